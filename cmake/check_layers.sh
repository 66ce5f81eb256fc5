#!/usr/bin/env bash
# Checks that dependencies point down only: testbenches -> rtl_bridge -> tlm -> models.
# Usage: check_layers.sh ROOT
set -euo pipefail
cd "$1"

include='^\s*#\s*include\s*'
status=0

# forbid RULE PATTERN GREP_ARGUMENTS...
forbid() {
    local found outcome=0
    found=$(grep -rnP "$2" "${@:3}") || outcome=$?
    case $outcome in
        0) printf 'layer rule: %s\n%s\n' "$1" "$found" && status=1 ;;
        1) ;;
        *) exit "$outcome" ;;
    esac
}

forbid "models/ uses no layer above it" "${include}[\"<](tlm|rtl_bridge|testbenches)/" models
forbid "models/ has no SystemC" "${include}[\"<](systemc|sysc/|tlm[_.>\"])|PkgConfig::systemc" models
forbid "tlm/ never names rtl_bridge" 'rtl_bridge|stormsim_bridge' tlm
forbid "tlm/ and rtl_bridge/ do not use testbenches/" "${include}[\"<]testbenches/" tlm rtl_bridge
forbid "microcode includes no library header but <stdint.h>" "${include}(<(?!stdint\.h>)|\"(?!models/))" \
    --exclude='*_test.cpp' --exclude-dir=testing models/microcode
forbid "what is installed includes no inner header" "${include}[\"<](models|tlm|rtl_bridge|testbenches)/" \
    include examples
forbid "includes start at the repository root" "${include}[\"<][^\">]*\.\./" models tlm rtl_bridge testbenches

exit "$status"

#!/usr/bin/env bash
# Plants one line at a time in an empty tree, and checks the verdict of check_layers.sh.
set -euo pipefail
check=$(dirname "$0")/check_layers.sh
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
mkdir -p "$tree"/{models/microcode,tlm,rtl_bridge,testbenches,include,examples}

# expect EXIT_CODE FILE LINE
expect() {
    local output code=0
    echo "$3" >"$tree/$2"
    output=$("$check" "$tree") || code=$?
    rm "$tree/$2"
    if ((code != $1)) || { ((code != 0)) && [[ $output != *"$2:1:"* ]]; }; then
        echo "expected exit $1 for '$3' in $2, got $code: $output"
        exit 1
    fi
}

expect 0 testbenches/a.cpp '#include "rtl_bridge/bridge.h"'
expect 0 rtl_bridge/a.cpp '#include "tlm/soc/soc.h"'
expect 0 tlm/a.cpp '#include <systemc>'
expect 0 models/a.cpp '#include <vector>'
expect 0 models/microcode/a.cpp '#include <stdint.h>'
expect 0 models/microcode/a.cpp '#include "models/base/ids.h"'
expect 0 models/microcode/a_test.cpp '#include <gtest/gtest.h>'
expect 0 include/a.h '#include <tlm>'

expect 1 include/a.h '#include "models/base/ids.h"'
expect 1 examples/a.cpp '#include "tlm/soc/soc.h"'
expect 1 models/a.h '#include "tlm/soc/soc.h"'
expect 1 models/a.h '#  include <testbenches/host/verbs.h>'
expect 1 models/a.h '#include "../tlm/soc/soc.h"'
expect 1 models/a.h '#include <systemc>'
expect 1 models/a.h '#include <tlm>'
expect 1 models/a_test.cpp '#include <tlm_utils/simple_target_socket.h>'
expect 1 models/CMakeLists.txt 'stormsim_library(a USES PkgConfig::systemc)'
expect 1 models/microcode/a.cpp '#include <cstring>'
expect 1 models/microcode/a.cpp '#include "string.h"'
expect 1 tlm/a.cpp '#include "rtl_bridge/bridge.h"'
expect 1 tlm/CMakeLists.txt 'stormsim_library(a USES stormsim_bridge)'
expect 1 tlm/a.cpp '#include "testbenches/host/verbs.h"'
expect 1 rtl_bridge/a.cpp '#include "testbenches/host/verbs.h"'

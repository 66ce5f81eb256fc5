#!/usr/bin/env bash
# Runs clang-tidy on each of our C++ files that BUILD_DIR compiles, and names those that it does not.
# Usage, from the repository root: clang_tidy.sh BUILD_DIR
set -euo pipefail
build=$1

# A library that is compiled as one file is checked as one, too.
mapfile -t files < <(sed -nE 's/.*"file": "(.*unity_[^"]*\.cxx)".*/\1/p' "$build/compile_commands.json" | sort)
unities=("${files[@]}")
while read -r file; do
    if grep -q "\"file\": \".*/$file\"" "$build/compile_commands.json"; then
        files+=("$file")
    elif ! grep -q "/$file\"" "${unities[@]}"; then
        echo "clang-tidy: $file is not part of this host build"
    fi
done < <(find models tlm rtl_bridge testbenches examples -name '*.cpp' | sort)

commands=$build/clang-tidy
mkdir -p "$commands"
sed -E 's/ -(fprofile-use|fprofile-correction|mstringop-strategy=libcall|Wno-coverage-mismatch|Wno-missing-profile)//g' \
    "$build/compile_commands.json" >"$commands/compile_commands.json"

echo "clang-tidy: checking ${#files[@]} files"
# The count of warnings is of those suppressed in system headers.
printf '%s\n' "${files[@]}" | xargs -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p "$commands" 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'

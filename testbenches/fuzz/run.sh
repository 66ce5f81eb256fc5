#!/usr/bin/env bash
# Runs fuzz targets in turn, or all of them, and prints a line for each. It fails if any has a finding.
# Usage, from the repository root: run.sh BUILD_DIR SECONDS|quick [TARGET...]
set -euo pipefail
build=$1 length=$2
shift 2

# Name, longest input, and executions of a quick run.
table="frames 1024 20000
mpa 2048 1500
descriptors 2048 3000
trace 2048 300
scenario 2048 400
flows 1024 2000
distribution 256 5000"

# clang comes with binutils, but not with its own symbolizer. The quarantine and the stacks are cut for speed.
symbolizer=external_symbolizer_path=$(command -v addr2line)
export ASAN_OPTIONS=$symbolizer:handle_abort=1:malloc_context_size=8:quarantine_size_mb=32
export UBSAN_OPTIONS=$symbolizer:print_stacktrace=1

for name in "$@"; do
    grep -q "^$name " <<<"$table" || { echo "fuzz: there is no target $name" >&2 && exit 2; }
done

status=0
while read -r name longest runs; do
    [[ $# == 0 || " $* " == *" $name "* ]] || continue
    work=$build/runs/$name
    if [[ $length == quick ]]; then
        corpus=$work/quick options=(-seed=1 "-runs=$runs")
        rm -rf "$corpus"
    else
        corpus=$work/corpus options=("-max_total_time=$length")
    fi
    mkdir -p "$corpus"
    folders=("$corpus" "$work/seeds")
    [[ ! -d vectors/fuzz/$name ]] || folders+=("vectors/fuzz/$name")
    if "$build/bin/fuzz_$name" "--seeds=$work" "-dict=$work/dictionary" "-max_len=$longest" -timeout=60 \
        -reload=0 -print_funcs=0 "-artifact_prefix=$work/" "${options[@]}" "${folders[@]}" >"$work/log" 2>&1 </dev/null; then
        sed -nE "s/^#([0-9]+)\s+DONE +cov: ([0-9]+).*/fuzz: $name: \1 executions, \2 edges, no finding/p" "$work/log"
    else
        grep -vE '^(#[0-9]|INFO:)' "$work/log" | tail -n 80
        echo "fuzz: $name failed; see $work/log"
        status=1
    fi
done <<<"$table"
exit "$status"

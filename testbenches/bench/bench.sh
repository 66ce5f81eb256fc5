#!/usr/bin/env bash
# Measures stormsim beside ns-3 and bare SystemC on the same machine. Each figure is the best of three runs.
# Usage: bench.sh BUILD_DIR [PART...]
set -euo pipefail
export LC_ALL=C SYSTEMC_DISABLE_COPYRIGHT_MESSAGE=1
stormsim=$1/bin/stormsim
baselines=$1/testbenches/bench
parts=("${@:2}")
((${#parts[@]})) || parts=(speed start scale rtl sweep)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
echo '{}' >"$scratch/defaults.json"

# once 'KEY=VALUE ...' [COMMAND [OPTION...]] prints result.json and host.json as one object. `seconds` is the wall
# time of the whole process, connection set-up included.
once() {
    local setting settings=() start
    for setting in $1; do
        [[ $setting == *.*=* || $setting == protocol=* ]] || setting=workload.$setting
        settings+=(--set "$setting")
    done
    rm -rf "$scratch/out"
    start=$EPOCHREALTIME
    "$stormsim" "${2:-run}" "${@:3}" "$scratch/defaults.json" "${settings[@]}" -o "$scratch/out" >"$scratch/log" 2>&1 ||
        { cat "$scratch/log" >&2 && return 1; }
    jq -cs --argjson start "$start" --argjson stop "$EPOCHREALTIME" 'add + {seconds: ($stop - $start)}' \
        "$scratch/out/result.json" "$scratch/out/host.json"
}

best() { { once "$@" && once "$@" && once "$@"; } | jq -cs 'min_by(.seconds)'; }

# row FORMAT TITLE JQ_LIST [JQ_OPTION...] prints figures of the object on standard input.
row() {
    local line figures
    line=$(jq -er "${@:4}" "$3 | @tsv")
    read -ra figures <<<"$line"
    # shellcheck disable=SC2059 # The format is the caller's
    printf "%-46s $1\n" "$2" "${figures[@]}"
}

highest() { sort -g "$1" | tail -n 1; }

# The rounds are interleaved, so that a slow spell of the machine falls on all alike.
part_speed() {
    local cases=(
        '64 KiB Writes (target 12)|messages=10000'
        '64 KiB Writes, iWARP (target 8)|protocol=iwarp messages=10000'
        '64 B Sends (target 4)|op=send size=64 messages=200000'
        '64 KiB Reads|op=read messages=10000'
        '64 B Writes on 32,768 QPs|size=64 qps=32768 messages=262144'
        '64 KiB Writes, incast of 16 nodes|pattern=incast fabric.topology=star fabric.nodes=16 messages=6000'
        '64 KiB Writes, loose timing|timing.mode=loose messages=10000'
        '64 B Sends, loose timing|timing.mode=loose op=send size=64 messages=200000'
    ) index
    for _ in 1 2 3; do
        "$baselines/ns3_baseline" >>"$scratch/ns3"
        "$baselines/systemc_baseline" >>"$scratch/systemc"
        for index in "${!cases[@]}"; do
            once "${cases[index]#*|}" >>"$scratch/case$index"
        done
    done
    local ns3 systemc
    ns3=$(highest "$scratch/ns3") systemc=$(highest "$scratch/systemc")
    printf '%-46s %13s %10s %12s %12s %9s\n' '' 'Data frames/s' 'Times ns-3' 'Events/frame' 'Alarms/frame' 'Peak MiB'
    printf '%-46s %13.0f %10.1f\n' 'ns-3, one TCP flow' "$ns3" 1
    for index in "${!cases[@]}"; do
        # shellcheck disable=SC2016 # The variables are jq's
        row '%13.0f %10.1f %12.2f %12.1f %9.0f' "${cases[index]%|*}" \
            'min_by(.seconds) | .frames.data as $frames | [$frames / .seconds, $frames / .seconds / $ns3,
             .kernel_events / $frames, .alarms / $frames, .peak_rss_bytes / 1048576]' \
            --slurp --argjson ns3 "$ns3" <"$scratch/case$index"
    done
    printf '%-46s %13.0f %10.0f\n' 'Bare SystemC, activations' "$systemc" "$(jq -n "$systemc / $ns3")"
}

part_start() {
    local shown='[1000 * .seconds, .peak_rss_bytes / 1048576]'
    printf '%-46s %13s %10s\n' 'Start-up, to the end of one 64 B Write' Milliseconds 'Peak MiB'
    best 'size=64 messages=1' | row '%13.0f %10.0f' 'One QP (target 50)' "$shown"
    best 'size=64 messages=1 qps=32768' | row '%13.0f %10.0f' '32,768 QPs (target 2,000)' "$shown"
}

# tenfold TITLE COMMON SMALL LARGE
tenfold() {
    { best "$2 $3" && best "$2 $4"; } | row '%8.2f %8.2f %7.1f %8.2f' "$1" \
        '[.[0].seconds, .[1].seconds, .[1].seconds / .[0].seconds, .[1].peak_rss_bytes / .[0].peak_rss_bytes]' --slurp
}

part_scale() {
    local star='pattern=permutation fabric.topology=star'
    printf '%-46s %8s %8s %7s %8s\n' 'Ten times the work' 'Before, s' 'After, s' Time Memory
    tenfold 'Messages: 1,000 to 10,000 of 64 KiB' '' messages=1000 messages=10000
    tenfold 'Messages: 30,000 to 300,000 Sends of 64 B' 'op=send size=64' messages=30000 messages=300000
    tenfold 'QPs: 1,000 to 10,000, with 8 Writes of 64 B' size=64 qps=1000 qps=10000
    tenfold 'Nodes: 4 to 40, with 200 Writes of 64 KiB' "$star" 'fabric.nodes=4 messages=800' \
        'fabric.nodes=40 messages=8000'
    tenfold 'Nodes: 6 to 60, with 1,000 QPs and Writes' "$star qps=1000 size=4KiB" 'fabric.nodes=6 messages=6000' \
        'fabric.nodes=60 messages=60000'
}

part_rtl() {
    printf '%-46s %13s\n' '64 KiB Writes with RTL' 'A second'
    best messages=600 cosim --rtl storms | row %13.0f 'Core cycles, storms in lock-step' '[([.rtl[].cycles] | add) / .seconds]'
    best messages=200 cosim --rtl all | row %13.0f 'Data frames, all in lock-step' '[.frames.data / .seconds]'
    best messages=200 run --rtl all | row %13.0f 'Data frames, all in the loop' '[.frames.data / .seconds]'
}

part_sweep() {
    local sweep=(sweep --vary=workload.qps=1..16 --seeds=2)
    printf '%-46s %8s %8s %7s\n' '' '-j 1, s' '-j 2, s' Ratio
    { best '' "${sweep[@]}" -j1 && best '' "${sweep[@]}" -j2; } |
        row '%8.1f %8.1f %7.2f' 'A sweep of 32 runs' '[.[0].seconds, .[1].seconds, .[0].seconds / .[1].seconds]' --slurp
}

for part in "${parts[@]}"; do
    declare -F "part_$part" >/dev/null || { echo "bench: there is no part called $part" >&2 && exit 2; }
done
for part in "${parts[@]}"; do
    "part_$part"
    echo
done

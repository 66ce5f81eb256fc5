#!/usr/bin/env bash
# Runs rping between the model and a Linux guest, with siw and with rxe; see docs/peer.md.
# Usage: linux_test.sh STORMSIM GUEST_FOLDER [PATTERN]
set -euo pipefail
stormsim=$(realpath "$1")
guest_folder=$(realpath "$2")
pattern=${3:-}
model=192.0.2.1 linux=192.0.2.2
readonly pings=10 patience=120
port=7174
passed=0
failed=0
exec 3>&2

# A socket's path must be short.
scratch=$(mktemp -d)
coproc GUEST { exec "$guest_folder/make-peer.sh" run 1 "$scratch/link" 2>&1; }
qemu=$!
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT

# Prints the guest's console up to a line that starts with $1, and leaves the rest of that in $rest.
read_until() {
    local line
    while IFS= read -r -t $((patience + 30)) -u "${GUEST[0]}" line; do
        line=${line%$'\r'}
        if [[ $line == *"$1"* ]]; then
            rest=${line#*"$1"}
            return
        fi
        echo "$line"
    done
    echo "linux_test: the guest (process $qemu) does not answer" >&3
    exit 1
}

# Runs a line of shell in the guest, and returns its status.
guest() {
    echo "$1; echo STATUS' '\$?" >&"${GUEST[1]}"
    read_until 'STATUS '
    return "$rest"
}

# Each end prints every buffer as it has it. This leaves their number and their digest.
readonly digest="sed -n 's/^.*ping data: //p' log >data; echo \$(wc -l <data) \$(md5sum <data)"

# exchange ROLE RPING_OPTIONS EXEC_OPTION... in the case's folder. ROLE is the model's.
exchange() {
    local options="$2 -V -v -C $pings -p $((++port))" status=0 server
    local run=("$stormsim" exec --peer "qemu:$scratch/link" --seed "$port" -o out --pcap "${@:3}"
        -- timeout "$patience" stdbuf -oL rping)
    # shellcheck disable=SC2086 # $options is several words
    if [[ $1 == client ]]; then
        # The console's shell exits when a background job of its own ends, so another starts it.
        server="timeout $patience rping -s -a $linux $options & echo \$! >pid; wait \$!; echo \$? >status"
        guest "rm -f status; sh -c '($server) >log 2>errors &'"
        guest 'until rdma resource show cm_id | grep -q LISTEN || [ -s status ]; do sleep 0.1; done'
        "${run[@]}" -c -a "$linux" $options >log || { status=1 && guest "kill \$(cat pid)"; }
        guest 'until [ -s status ]; do sleep 0.1; done; grep -qx 0 status' || status=1
    else
        "${run[@]}" -s -d -a "$model" $options >log &
        server=$!
        until grep -qs rdma_listen log || ! kill -0 "$server"; do sleep 0.05; done
        guest "timeout $patience rping -c -a $model $options >log 2>errors" || { status=1 && kill "$server"; }
        wait "$server" || status=1
    fi
    guest 'cat errors; dmesg -c'
    return "$status"
}

expect() {
    [[ $2 == "$3" ]] || { echo "$1: '$2', not '$3'" && return 1; }
}

# check DRIVER ROLE CRC LOSS
check() {
    local settings=(--set "link.loss=$4") size=4001
    [[ $4 == 0 ]] || size=65000
    guest 'rdma link del r0 2>/dev/null; dmesg -c >/dev/null'
    if [[ $1 == siw ]]; then
        settings+=(--set protocol=iwarp --set "iwarp.crc=$([[ $3 == 1 ]] && echo true || echo false)")
        # siw sends its Reply before it watches the socket, and overlooks what comes in between.
        [[ $2 == server ]] || settings+=(--set link.delay=1ms)
        guest "echo $3 >/sys/module/siw/parameters/mpa_crc_required" || return
    fi
    guest "rdma link add r0 type $1 netdev eth0" || return
    exchange "$2" "-S $size" "${settings[@]}" "${extra[@]}" || return

    guest "$digest" >theirs
    sh -c "$digest" >ours
    expect "pings" "$(cut -d' ' -f1 ours)" "$pings" || return
    expect "the guest's buffers" "$(<theirs)" "$(<ours)" || return
    if [[ $1 == siw ]]; then
        expect "the CRC flag of MPA's Reply" \
            "$(tshark -r out/wire.pcap -Y iwarp_mpa.rep -T fields -e iwarp_mpa.crc_flag | sort -u)" "$3" || return
    fi
    if [[ $4 != 0 ]]; then
        expect "frames were dropped, and sent again" \
            "$(jq '.frames | .dropped > 0 and .retransmitted > 0' out/result.json)" true
    fi
}

# run_case NAME DRIVER ROLE CRC LOSS EXEC_OPTION...
run_case() {
    [[ $1 =~ $pattern ]] || return 0
    local folder=$guest_folder/cases/$1 start=$SECONDS extra=("${@:6}")
    rm -rf "$folder"
    mkdir -p "$folder"
    cd "$folder"
    if check "${@:2:4}" >messages 2>&1; then
        passed=$((passed + 1))
        printf 'pass  %-28s %3d s  %s\n' "$1" $((SECONDS - start)) "$(jq -r '"\(.frames.sent) frames out, " +
            "\(.peer.frames_sent) in, \(.frames.dropped) dropped, \(.frames.retransmitted) sent again"' out/result.json)"
    else
        failed=$((failed + 1))
        echo "FAIL  $1, in $folder"
        cat messages
    fi
}

read_until PEER-READY >/dev/null
# The guest that listens starts with storm0's addresses. Its new MAC address is none that the model could guess.
guest true >/dev/null
guest "cd /tmp && /usr/bin/ip addr flush dev eth0 scope global && /usr/bin/ip link set eth0 address 02:00:00:00:00:77"
guest "/usr/bin/ip addr add $linux/25 dev eth0 && /usr/bin/ip addr add 2001:db8::2/64 dev eth0"

for role in client server; do
    run_case "rxe-$role" rxe "$role" - 0
    run_case "rxe-$role-loss" rxe "$role" - 1%
    model=2001:db8::1 linux=2001:db8::2 run_case "rxe-$role-ipv6" rxe "$role" - 0 --set ip.version=ipv6
    model=2001:db8::1 linux=2001:db8::2 run_case "siw-qed-$role-crc-ipv6" siw "$role" 1 0 --set ip.version=ipv6
    for personality in qed i40iw; do
        run_case "siw-$personality-$role" siw "$role" 0 0 --set "personality=$personality"
        run_case "siw-$personality-$role-crc" siw "$role" 1 0 --set "personality=$personality"
        run_case "siw-$personality-$role-crc-loss" siw "$role" 1 2% --set "personality=$personality"
    done
done
echo "linux_test: $passed passed, $failed failed"
((passed > 0 && failed == 0))

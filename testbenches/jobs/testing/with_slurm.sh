#!/usr/bin/env bash
# Runs a command beside a one-node Slurm cluster of real daemons, and exits as the command did, or with 77 where
# no such cluster can be had. The cluster has its own network, key and configuration. It also has its own process
# namespace, so nothing of it survives this script. Arrays hold at most four tasks, and two run at once.
# Usage: with_slurm.sh COMMAND...
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

skip() {
    echo "with_slurm.sh: $1" >&2
    exit 77
}

if [[ ${1:-} != --inside ]]; then
    for program in slurmctld slurmd sbatch munged ip unshare; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
    ((EUID == 0)) || skip "Slurm's daemons need root"
    isolated=(unshare --net --uts --pid --fork --kill-child --mount-proc)
    refusal=$("${isolated[@]}" true 2>&1) || skip "namespaces are not permitted here: $refusal"
    # Not under TMPDIR, because the name of a socket must be short.
    home=$(mktemp -d /tmp/stormsim-slurm-XXXXXX)
    trap 'rm -rf "$home"' EXIT
    setpriv --pdeathsig KILL "${isolated[@]}" "$BASH" "$0" --inside "$home" "$@"
    exit
fi
home=$2
shift 2

hostname localhost
ip link set lo up
# Slurm resolves names only for address families that are configured, and loopback does not count.
ip address add 192.0.2.1/32 dev lo

head -c 128 /dev/urandom >"$home/munge.key"
chmod 600 "$home/munge.key"
mkdir "$home/state" "$home/spool"
export SLURM_CONF=$home/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MaxArraySize=4
NodeName=localhost CPUs=2
PartitionName=all Nodes=localhost Default=YES
END

# await COMMAND...
await() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "with_slurm.sh: the cluster did not start" >&2
            tail -n 20 "$home"/*.log >&2
            exit 1
        fi
        sleep 0.1
    done
}
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

munged --foreground --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
    --pid-file="$home/munged.pid" --seed-file="$home/munged.seed" >"$home/munged.log" 2>&1 &
await test -S "$home/munge.socket"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
slurmd -D >"$home/slurmd.log" 2>&1 &
await node_is_idle

"$@"

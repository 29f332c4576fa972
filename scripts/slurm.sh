#!/usr/bin/env bash
# A Slurm cluster of one node on loopback, with all its state in DIR.
# Needs Debian's packages slurmctld, slurmd, slurm-client and munge.
# Usage: scripts/slurm.sh start DIR    then: export SLURM_CONF=DIR/slurm.conf
#        scripts/slurm.sh stop DIR
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || { echo "usage: $0 start|stop DIR" >&2; exit 2; }
state=$(realpath -m "$2")
[[ $state =~ ^[[:alnum:]/._-]+$ ]] || { echo "slurm.conf cannot hold the path $state" >&2; exit 2; }
export SLURM_CONF=$state/slurm.conf PATH=$PATH:/usr/sbin
port=${SLURM_PORT:-16817}

# Tries a command for half a minute.
await() {
    for _ in $(seq 150); do "$@" && return; sleep 0.2; done
    echo "gave up waiting for: $*; the logs are in $state" >&2
    return 1
}
is_idle() { [[ $(sinfo --noheader --format=%T 2> /dev/null) == idle ]]; }
is_empty() { [[ -z $(squeue --noheader) ]]; }
# An old file may name a process that is no longer ours.
is_running() { [[ -s $state/$1.pid ]] && grep -qsaF "$state/" "/proc/$(< "$state/$1.pid")/cmdline"; }
is_gone() { ! is_running "$1"; }

start() {
    local node user
    node=$(hostname -s) user=$(id -un)
    # The daemons listen on the address of the host's name.
    [[ $(getent ahostsv4 "$(hostname)") == 127.* ]] || { echo "$(hostname) is no loopback address" >&2; exit 1; }
    is_gone munged || { echo "a cluster is running in $state" >&2; exit 1; }
    mkdir -p "$state"/{controller,node}
    trap stop EXIT
    mungekey --create --force --keyfile="$state/munge.key"
    munged --force --socket="$state/munge.socket" --key-file="$state/munge.key" --pid-file="$state/munged.pid" \
        --log-file="$state/munged.log" --seed-file="$state/munged.seed"
    cat > "$SLURM_CONF" << END
ClusterName=icpsolve
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$user
SlurmdUser=$user
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
PlugStackConfig=$state/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MaxArraySize=${MAX_ARRAY_SIZE:-1001}
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=$(awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo)
PartitionName=main Nodes=$node Default=YES State=UP
END
    slurmctld -c -f "$SLURM_CONF"
    slurmd -f "$SLURM_CONF"
    await is_idle
    trap - EXIT
    echo "export SLURM_CONF=$SLURM_CONF"
}

stop() {
    if is_running slurmctld; then
        { scancel --partition=main && await is_empty; } || true
    fi
    for daemon in slurmd slurmctld munged; do
        if is_running $daemon; then
            kill "$(< "$state/$daemon.pid")"
            await is_gone $daemon
        fi
    done
}

"$1"

#!/usr/bin/env bash
# Runs a campaign on the cluster of scripts/slurm.sh, cancels a running task and requeues another, resumes, and
# compares the verdicts with a local run's.
# Usage: scripts/check_slurm.sh [EVERY]    with every n-th row of benchmarks/paper.csv (default 1)
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
icpsolve=$(realpath "${ICPSOLVE:-$root/target/release/icpsolve}")
scratch=$(mktemp -d)
trap '"$root/scripts/slurm.sh" stop "$scratch/cluster"; rm -r "$scratch"' EXIT
MAX_ARRAY_SIZE=50 "$root/scripts/slurm.sh" start "$scratch/cluster" > /dev/null
export SLURM_CONF=$scratch/cluster/slurm.conf

folder="$scratch/it's 100%a \"\$HOME\""
mkdir "$folder"
cd "$folder"
ln -s "$root"/benchmarks/*/ .
# The first two rows never end by themselves, which leaves time to cancel them.
echo 'DECL int [0, 1000000000] n; INIT n = 0; TRANS n'"'"' = n + 1; TARGET n = 1000000000;' > endless.hys
{
    head -n 1 "$root/benchmarks/paper.csv"
    printf ',endless.hys,10,,\n,endless.hys,10,,\n'
    tail -n +2 "$root/benchmarks/paper.csv" | awk -v every="${1:-1}" '(NR - 1) % every == 0'
} > suite.csv
total=$(($(wc -l < suite.csv) - 1))

fail() { echo "FAILED: $1" >&2; exit 1; }
bench() { "$icpsolve" bench suite.csv "$@"; }
await_running() { until [[ $(squeue --noheader --jobs="$1" --format=%T) == RUNNING ]]; do sleep 0.2; done; sleep 1; }
verdicts() { cut -d, -f1-6 "$1/results.csv"; }

bench --out cluster --slurm --detach 2>&1 | tee submitted
job=$(awk '/^submitted job/ { print $3 + 0; exit }' submitted)
await_running "${job}_0"
bench --out cluster --slurm --detach 2>&1 | tee again
! grep -q submitted again || fail 'a task was submitted twice'
scancel "${job}_0"
await_running "${job}_1"
scontrol requeue "${job}_1"
until [[ $(squeue --noheader --jobs="${job}_1" --format=%T) == PENDING ]]; do sleep 0.2; done
# A requeued task would wait for two minutes, but Slurm kills one that starts in the second of its requeueing.
sleep 2
scontrol update JobId="${job}_1" StartTime=now
while [[ -n $(squeue --noheader) ]]; do sleep 1; done
grep -h CANCELLED cluster/slurm/*/0.log || fail 'the cancelled task has no log'

bench --out cluster --slurm 2>&1 | tee resumed
grep -q "^resuming: $((total - 1)) of $total " resumed || fail 'not exactly one task was lost'
bench --out local
diff <(verdicts local) <(verdicts cluster) || fail 'the verdicts differ'
diff <(ls local) <(ls cluster) || fail 'the files differ'
echo "All $total verdicts are the same."

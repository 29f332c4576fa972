#!/usr/bin/env bash
# Prints the CPU time that `icpsolve explore` takes for 9 and for 12 ifs in a row, and their ratio.
# Usage: scripts/time_paths.sh [RUNS]
set -euo pipefail
icpsolve=${ICPSOLVE:-$(dirname "$0")/../target/release/icpsolve}
runs=${1:-20}
program=$(mktemp)
trap 'rm "$program"' EXIT
TIMEFORMAT='%3U %3S'

# The user and system seconds of all runs, for so many copies of a statement with @ as its number.
seconds() {
    { echo 's = 0;'; for i in $(seq "$1"); do echo "${2//@/$i}"; done; echo 'return s;'; } > "$program"
    "$icpsolve" explore "$program" | grep "^paths: $((1 << $1)) feasible, 0 undecided" > /dev/null || return
    { time for _ in $(seq "$runs"); do "$icpsolve" explore "$program" > /dev/null; done; } 2>&1
}

for statement in 'if (x@ > 0) s = s + 1;' 'if (x@ * x@ > @) s = s + x@;' 'if (x@ > s) s = s + x@;'; do
    few=$(seconds 9 "$statement")
    many=$(seconds 12 "$statement")
    awk -v runs="$runs" -v statement="$statement" '{
        few = 1000 * ($1 + $2) / runs; many = 1000 * ($3 + $4) / runs
        printf "%-32s %8.1f ms %8.1f ms %6.1f\n", statement, few, many, many / few
    }' <<< "$few $many"
done

#!/usr/bin/env bash
# VNN-COMP's timed step. ICPSOLVE names another binary than the one that install_tool.sh builds.
set -euo pipefail
[[ $# == 6 && $1 == v1 ]] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT" >&2; exit 2; }

# Several networks come as a Python list of names and paths: [('f', 'a.onnx'), ('g', 'b.onnx')].
networks=()
quoted="('[^']*'|\"[^\"]*\")"
pair="$quoted *, *$quoted(.*)"
rest=$3
while [[ $3 == \[* && $rest =~ $pair ]]; do
    networks+=("--network=${BASH_REMATCH[1]:1:-1}=${BASH_REMATCH[2]:1:-1}")
    rest=${BASH_REMATCH[3]}
done
((${#networks[@]})) || networks=("--network=$3")

binary=${ICPSOLVE:-$(dirname "$0")/../../target/release/icpsolve}
verify() { "$binary" verify "${networks[@]}" --arithmetic="$1" --timeout="$2" -- "$property"; }
property=$4
answer=$(verify real "$6") || answer=error
[[ $answer == timed-out ]] && answer=timeout

# The verdict has to hold in floating point too, unless the time is too short to tell. The clock counts whole seconds.
left=$(LC_ALL=C awk -v limit="$6" -v spent="$SECONDS" 'BEGIN { left = 0.8 * (limit - spent - 1); print (left > 0 ? left : 0) }')
if [[ $answer == sat* || $answer == unsat ]]; then
    rounded=$(verify float "$left") || rounded=error
    if [[ $rounded == sat* || $rounded == unsat || ($rounded == unknown && $answer == unsat) ]]; then
        answer=$rounded
    else
        echo "this verdict is about the real numbers: in floating point, the answer is $rounded" >&2
    fi
fi
printf '%s\n' "$answer" >"$5"

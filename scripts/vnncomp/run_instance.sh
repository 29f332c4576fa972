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
answer=$("$binary" verify "${networks[@]}" --timeout="$6" -- "$4") || answer=error
[[ $answer == timed-out ]] && answer=timeout
printf '%s\n' "$answer" >"$5"

#!/usr/bin/env bash
# VNN-COMP's timed step. ICPSOLVE names another binary than the one that install_tool.sh builds.
set -euo pipefail
[[ $# == 6 && $1 == v1 ]] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT" >&2; exit 2; }

binary=${ICPSOLVE:-$(dirname "$0")/../../target/release/icpsolve}
answer=$("$binary" verify --network="$3" --timeout="$6" -- "$4") || answer=error
[[ $answer == timed-out ]] && answer=timeout
printf '%s\n' "$answer" >"$5"

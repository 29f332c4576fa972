#!/usr/bin/env bash
# VNN-COMP's first step: install_tool.sh v1. Needs a Rust toolchain and a C compiler.
set -euo pipefail
[[ ${1-} == v1 ]] || { echo "usage: $0 v1" >&2; exit 2; }

cd "$(dirname "$0")/../.."
cargo build --release --locked

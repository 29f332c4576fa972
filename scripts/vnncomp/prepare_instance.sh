#!/usr/bin/env bash
# VNN-COMP's untimed step. icpsolve reads the files as they are, so there is nothing to convert.
[[ $# == 4 && $1 == v1 ]] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB" >&2; exit 2; }

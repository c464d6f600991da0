#!/usr/bin/env bash
# Builds the core with warnings as errors and runs the C++ tests, for each toolchain named. They
# must all train the same model bytes and give the same answers.
# usage: tools/compilers.sh [gcc] [clang] [aarch64]
set -euo pipefail

for toolchain in "$@"; do
  options=() runner=()
  case $toolchain in
    gcc) export CXX=g++ ;;
    clang) export CXX=clang++ ;;
    aarch64)
      unset CXX
      options=(--cross-file tools/aarch64.ini)
      runner=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
      ;;
    *) echo "unknown toolchain: $toolchain" >&2 && exit 2 ;;
  esac
  build=build/$toolchain
  echo "== $toolchain"
  meson setup --reconfigure "$build" -Dtests=true -Dwerror=true -Dwarning_level=3 \
    -Dunity=on -Dunity_size=16 "${options[@]}" > /dev/null
  meson compile -C "$build"
  "${runner[@]}" "$build/tests/cpp/api_tests"
  "${runner[@]}" "$build/tests/cpp/api_tests" --fingerprints > "$build/fingerprints"
  diff "build/$1/fingerprints" "$build/fingerprints"
done
echo "The same models and answers from: $*"

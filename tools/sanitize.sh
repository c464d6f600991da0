#!/usr/bin/env bash
# Runs pytest on a build of the package with AddressSanitizer and UBSan, or with ThreadSanitizer.
# usage: tools/sanitize.sh address|thread [pytest arguments]
set -euo pipefail
kind=$1
shift
case $kind in
  address) sanitizers=address,undefined runtime=libasan.so ;;
  thread) sanitizers=thread runtime=libtsan.so ;;
esac
build=$PWD/build/$kind

python -m pip install --quiet --no-deps --no-build-isolation --upgrade --target "$build/site" . \
  -Cbuild-dir="$build/meson" -Csetup-args=-Db_sanitize=$sanitizers -Csetup-args=-Db_ndebug=false \
  -Csetup-args=-Doptimization=1 -Csetup-args=-Dcpp_args='-g1 -fno-sanitize-recover=all'

# Python itself is not instrumented, so the runtime is loaded first, and with it the C++ library
# whose exceptions it intercepts. Python frees little at exit, which would count as leaks.
LD_PRELOAD="$(g++ -print-file-name=$runtime) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
  TSAN_OPTIONS=halt_on_error=1 PYTHONPATH="$build/site" \
  python -m pytest --capture=sys -m 'not no_sanitizer' "$@"

// Per-function instruction sets. The library itself is compiled for the baseline CPU.
#pragma once

#include "hornbeam/execution.hpp"

#if defined(__x86_64__) && defined(__GNUC__)
#define HORNBEAM_X86 1
#define HORNBEAM_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define HORNBEAM_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")))
#else
#define HORNBEAM_X86 0
#endif

namespace hornbeam {

/// Four doubles that arithmetic takes lane by lane, in whatever registers the path has. A short
/// loop over these has none of the set-up of one that the compiler vectorises.
using FourDoubles [[gnu::vector_size(32)]] = double;

/// The same at any address.
struct [[gnu::packed, gnu::may_alias]] UnalignedFour {
  FourDoubles lanes;
};

inline const UnalignedFour& four_at(const double* first) {
  return *reinterpret_cast<const UnalignedFour*>(first);
}
inline UnalignedFour& four_at(double* first) { return *reinterpret_cast<UnalignedFour*>(first); }

#if HORNBEAM_X86
template <class Body>
HORNBEAM_AVX2 __attribute__((flatten)) void compiled_for_avx2(Body body) {
  body();
}

template <class Body>
HORNBEAM_AVX512 __attribute__((flatten)) void compiled_for_avx512(Body body) {
  body();
}
#endif

/// Runs plain loops, written once, as the compiler vectorises them for `path`.
template <class Body>
void vectorised([[maybe_unused]] CpuPath path, Body body) {
#if HORNBEAM_X86
  if (path == CpuPath::avx512) return compiled_for_avx512(body);
  if (path == CpuPath::avx2) return compiled_for_avx2(body);
#endif
  body();
}

/// The widest path this CPU runs.
CpuPath widest_cpu_path();

}  // namespace hornbeam

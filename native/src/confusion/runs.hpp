// Finding runs: stretches in which neither the truth nor the prediction changes.
//
//   truth       3 3 3 3 7 7 7 7
//   prediction  3 3 3 3 3 7 7 7
//   starts      0       4 5       8
//
// A segmentation mask has one run in about fifty pixels, and only a run's first pixel is looked at
// again. Elements are compared by their bits, so this step needs no dtype.
#pragma once

#include <cstddef>
#include <cstdint>

#include "hornbeam/dtype.hpp"
#include "hornbeam/execution.hpp"

namespace hornbeam {

struct PackedLabels {
  const std::byte* data;
  DType dtype;
  std::size_t width;
};

inline constexpr std::size_t kRunBlock = 16384;
/// find_runs may write this far past the starts that it reports.
inline constexpr std::size_t kRunSlack = 8;

/// Writes where each run starts, then `count`, and returns the number of runs; or returns 0 if
/// there are more than `most`. `count` is 65 to kRunBlock.
std::size_t find_runs(PackedLabels truth, PackedLabels prediction, std::size_t count,
                      std::size_t most, std::uint16_t* starts, CpuPath cpu);

/// Asks for the memory that lies a little way past [data, data + size), and need not belong to the
/// array. It goes to the outer caches only: on Zen 4, a prefetch into the first level halves the
/// rate of a stream. Out of line, GCC could find that it has no effect, and drop the call.
[[gnu::always_inline]] inline void prefetch_ahead(const std::byte* data, std::size_t size) {
  constexpr std::size_t kDistance = 4096;
  for (std::size_t line = 0; line < size; line += 64) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data) + kDistance + line;
    __builtin_prefetch(reinterpret_cast<void*>(address), 0, 1);  // NOLINT(*-no-int-to-ptr)
  }
}

}  // namespace hornbeam

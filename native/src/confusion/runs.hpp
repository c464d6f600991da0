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

#include "hornbeam/execution.hpp"

namespace hornbeam {

/// Packed elements of `width` bytes.
struct PackedLabels {
  const std::byte* data;
  std::size_t width;
};

/// find_runs may write this far past the starts that it reports.
inline constexpr std::size_t kRunSlack = 8;

/// Writes where each run starts, then `count`, and returns the number of runs; or returns 0 if
/// there are more than `most`. `count` is 1 to kLabelBlock.
std::size_t find_runs(PackedLabels truth, PackedLabels prediction, std::size_t count,
                      std::size_t most, std::uint16_t* starts, CpuPath cpu);

/// Asks for the cache line `distance` bytes on, which need not belong to the array.
inline void prefetch_ahead(const std::byte* data, std::size_t distance) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the array
  __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(data) + distance));
}

}  // namespace hornbeam

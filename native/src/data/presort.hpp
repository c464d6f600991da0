// Sorting one column into entries.
//
// Values are radix-sorted by their float32 rounding. Only where rounding merged different values
// is the run sorted again by the full ones, so float64 stays exact at float32's cost.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "data/sample.hpp"

namespace hornbeam {

inline constexpr std::uint32_t kMissingKey = 0xFFFFFFFF;

/// An integer that orders as the float does, with both zeros equal and NaN last.
inline std::uint32_t sort_key(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);
  const std::uint32_t flip = (0 - (bits >> 31)) | 0x80000000;
  return value == value ? bits ^ flip : kMissingKey;
}

class Presorter {
 public:
  using ExactValue = std::function<double(std::uint32_t position)>;

  /// Room for the items to sort, each made by item().
  std::uint64_t* prepare(std::size_t count) {
    count_ = count;
    return items_.reserve(count);
  }

  static std::uint64_t item(std::uint32_t key, std::size_t position) {
    return std::uint64_t{key} << 32 | entry_for(position);
  }

  /// Writes the flagged entries; equal values keep their order. `exact` is empty if the keys
  /// lose nothing.
  void sort(const ExactValue& exact, Entry* out);

 private:
  const std::uint64_t* sort_by_key();
  void sort_run(std::span<Entry> run, const ExactValue& exact);

  std::size_t count_ = 0;
  Buffer<std::uint64_t> items_;
  Buffer<std::uint64_t> spare_;
  std::vector<std::uint32_t> counts_;
  std::vector<std::pair<double, Entry>> run_;
};

}  // namespace hornbeam

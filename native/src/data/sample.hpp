// The rows of one node.
//
// A *row* is a row number in the caller's table. A sample lists its rows in order of target, and a
// row's place in that list is its *position*. So the rows of one class are adjacent, and in
// regression a position is a rank. Every node numbers its positions afresh from 0, which keeps
// the per-position arrays of a small node in the cache.
//
// For each presorted predictor the sample also holds its *order*: the positions sorted by value,
// as *entries* of 4 bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "support/buffer.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

/// The rows of a node no larger than this fit the bits of one word.
inline constexpr std::size_t kSmallNodeRows = 64;

/// position << 2 | flags.
using Entry = std::uint32_t;

inline constexpr Entry kTied = 1;    ///< some other row of the table has the same value
inline constexpr Entry kAbsent = 2;  ///< the value is missing; such entries come last
inline constexpr Entry kFlags = kTied | kAbsent;

constexpr std::uint32_t position_of(Entry entry) { return entry >> 2; }
constexpr Entry entry_for(std::size_t position) { return static_cast<Entry>(position << 2); }

/// The memory of samples that lie side by side.
struct SampleStore {
  Buffer<std::uint32_t> rows;
  Buffer<double> weights;
  Buffer<std::uint32_t> cells;
};

struct Sample {
  std::size_t size = 0;
  std::uint32_t* rows = nullptr;
  double* weights = nullptr;       ///< null if all are 1
  std::uint32_t* cells = nullptr;  ///< order after order; null if there is none
  std::size_t cell_stride = 0;
  /// Null if the memory is shared with other trees, and so must not be written to.
  std::shared_ptr<SampleStore> store = nullptr;

  double weight(std::size_t position) const { return weights ? weights[position] : 1; }

  double weight_between(std::size_t begin, std::size_t end, RowLoops loops) const {
    if (!weights) return static_cast<double>(end - begin);
    return loops.sum(end - begin, [first = weights + begin](std::size_t i) { return first[i]; });
  }
  double total_weight(RowLoops loops) const { return weight_between(0, size, loops); }

  std::span<const Entry> order(std::size_t slot) const {
    return {cells + slot * cell_stride, size};
  }
};

/// How many entries of an order have a value.
inline std::size_t count_present(std::span<const Entry> order) {
  if (order.empty() || (order.back() & kAbsent) == 0) return order.size();
  return std::ranges::partition_point(order, [](Entry e) { return (e & kAbsent) == 0; }) -
         order.begin();
}

}  // namespace hornbeam

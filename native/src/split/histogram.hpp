// A node's sums for every bin of the rank table, made in one pass over its rows.
//
// Each channel has a *slab* of all the bins, so only the classes that the node holds cost anything.
// Counts of classes are the same at any node, so a child can inherit its parent's, less the rows
// of its siblings. Weights and residuals are scaled afresh at each node, and are added up again.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/training_table.hpp"
#include "split/channels.hpp"

namespace hornbeam {

class Histogram {
 public:
  /// Makes it hold this sample's sums and returns true, unless grouping each column's rows on its
  /// own would cost less.
  bool tabulate(const TrainingTable& table, const Sample& sample, std::span<const Channel> channels,
                RowLoops loops);

  /// By bin.
  const std::int64_t* sums(std::size_t channel) const { return slab(slab_of_channel_[channel]); }
  const std::int64_t* rows() const { return slab(slabs_); }

  /// Takes out the rows of all children but one, if that saves work. Returns whether it did, and
  /// then the next sample to be tabulated must be the heir.
  bool hand_down(const TrainingTable& table, std::span<const Sample> children, std::size_t heir,
                 RowLoops loops);
  /// Call it on moving to a node that is no heir.
  void forget() { state_ = State::stale; }

 private:
  enum class State : std::uint8_t { stale, class_counts, handed_down };

  std::int64_t* slab(std::size_t s) const { return cells_.data() + s * bins_; }
  void fill(const RankTable& ranks, const Sample& sample, std::span<const Channel> channels,
            RowLoops loops);

  State state_ = State::stale;
  std::size_t bins_ = 0;
  std::size_t slabs_ = 0;  // one more holds the rows
  Buffer<std::int64_t> cells_;
  std::vector<std::uint32_t> slab_of_channel_;
  Buffer<std::uint32_t> slab_of_label_;  // set only for the classes that have one
};

/// Adds amount(i) to the bins of row i of `rows`, in the columns from `first` to `end`.
template <class Cell, class Amount>
void add_to_bins(const RankTable& ranks, std::span<const std::uint32_t> rows, std::size_t first,
                 std::size_t end, Cell* bins, const Amount amount) {
  constexpr std::size_t kRowsAhead = 16;
  const std::uint32_t* offsets = ranks.offsets().data();
  const std::uint8_t* table = ranks.row(0);
  const std::size_t width = ranks.width();
  std::size_t i = 0;
  // Four rows share the look-up of each column's bins.
  for (; i + 4 <= rows.size(); i += 4) {
    for (std::size_t ahead = i + kRowsAhead; ahead < i + kRowsAhead + 4; ++ahead)
      __builtin_prefetch(table + rows[std::min(ahead, rows.size() - 1)] * width + first);
    const std::uint8_t* codes[4];
    Cell amounts[4];
    for (std::size_t k = 0; k < 4; ++k) {
      codes[k] = table + rows[i + k] * width;
      amounts[k] = amount(i + k);
    }
    for (std::size_t j = first; j < end; ++j) {
      Cell* column = bins + offsets[j];
      for (std::size_t k = 0; k < 4; ++k) column[codes[k][j]] += amounts[k];
    }
  }
  for (; i < rows.size(); ++i) {
    const std::uint8_t* codes = table + rows[i] * width;
    const Cell own = amount(i);
    for (std::size_t j = first; j < end; ++j) bins[offsets[j] + codes[j]] += own;
  }
}

}  // namespace hornbeam

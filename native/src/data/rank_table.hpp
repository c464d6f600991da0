// The few-valued columns of a table, a byte a cell.
//
// A cell's *code* is 1 + the rank of its value among the column's distinct values, or 0 if it is
// missing. Codes lie row by row, so one visit to a row serves every column. They are never moved.
//
// The codes of all columns are numbered on as *bins*, which is how a histogram is laid out:
//
//   column         a         b        c (has gaps)
//   code           1  2      1  2     0  1  2  3
//   bin         0  1  2      3  4     5  6  7  8      offsets 0, 2 and 5
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/column_reader.hpp"
#include "support/buffer.hpp"
#include "support/thread_pool.hpp"

namespace hornbeam {

class RankTable {
 public:
  struct Coded {
    std::uint32_t source;    ///< its place among the columns that were offered
    std::uint32_t distinct;  ///< its highest code
    bool has_missing;
  };

  /// A column on offer is taken if it has no more than `most_distinct` values.
  struct Offer {
    const ColumnReader* reader;
    std::size_t most_distinct;
  };
  static constexpr std::size_t kMostDistinct = 255;

  RankTable() = default;
  /// Only the `used` rows count, and only they get codes. They must rise.
  RankTable(std::span<const Offer> offers, std::span<const std::uint32_t> used,
            ThreadPool& threads);

  /// Those that were taken, the one with the fewest values first.
  std::span<const Coded> columns() const { return columns_; }
  std::size_t width() const { return columns_.size(); }
  const std::uint8_t* row(std::size_t row) const { return codes_.data() + row * width(); }

  bool outgrows_cache() const { return outgrows_cache_; }

  std::size_t bins() const { return values_.size(); }
  /// By column: what to add to a code to get its bin.
  std::span<const std::uint32_t> offsets() const { return offsets_; }
  /// By bin: the number, or the level's code.
  std::span<const double> values() const { return values_; }
  std::uint32_t column_of_bin(std::size_t bin) const { return column_of_bin_[bin]; }

 private:
  std::vector<Coded> columns_;
  std::vector<std::uint32_t> offsets_;
  std::vector<double> values_;
  std::vector<std::uint32_t> column_of_bin_;
  Buffer<std::uint8_t> codes_;
  bool outgrows_cache_ = false;
};

}  // namespace hornbeam

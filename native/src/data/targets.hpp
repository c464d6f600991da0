// Which rows of a dataset count, with what weight, and what they should be predicted as.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "hornbeam/learners.hpp"

namespace hornbeam {

struct WeightedRows {
  explicit WeightedRows(const Dataset& data);

  double weight(std::uint32_t row) const { return weights.empty() ? 1 : weights[row]; }
  bool contains(std::size_t row) const { return std::ranges::binary_search(rows, row); }

  std::vector<std::uint32_t> rows;  ///< those of positive weight, rising
  std::vector<double> weights;      ///< by row; empty if all in `rows` weigh 1
  double total = 0;
  /// Cases per unit of weight, for rules that count cases: 1, or more if weights average below 1.
  double case_scale = 1;
};

/// The distinct values of a column among `rows`, sorted.
std::vector<Value> levels_seen(const Column& column, std::span<const std::uint32_t> rows);

/// Refuses a missing or continuous label.
std::vector<Value> find_classes(const Column& target, std::span<const std::uint32_t> rows);

/// Each row's class index, by row. Refuses a label that is not among the classes.
std::vector<std::uint32_t> read_labels(const Column& target, std::span<const std::uint32_t> rows,
                                       const std::vector<Value>& classes);

/// Each row's target, by row. Refuses one that is missing or infinite.
std::vector<double> read_values(const Column& target, std::span<const std::uint32_t> rows);

}  // namespace hornbeam

// Sending many rows of the caller's table through one node.
#pragma once

#include <cstdint>
#include <span>

#include "data/column_reader.hpp"
#include "model/route.hpp"

namespace hornbeam {

/// Sets branches[i] as decide() would for row_at(i), and returns how many rows got none. A plain
/// column is read in one tight loop, so that the rows' cache misses overlap.
template <class RowAt>
std::size_t decide_rows(const Node& node, std::span<const ColumnReader> readers,
                        const RowAt& row_at, std::span<std::uint32_t> branches) {
  const Split& primary = node.splits.front();
  const bool plain = primary.kind == SplitKind::threshold && readers[primary.feature].is_plain();
  std::size_t undecided = 0;
  if (plain) {
    const VectorView values = readers[primary.feature].column().values;
    const double threshold = primary.threshold;
    const bool inversed = primary.inversed;
    visit_dtype(values.dtype, [&]<class T>(T) {
      for (std::size_t i = 0; i < branches.size(); ++i) {
        const auto x = static_cast<double>(load<T>(values.at(row_at(i))));
        undecided += (branches[i] = side_of(x, threshold, inversed)) == kNoBranch;
      }
    });
    if (undecided == 0 || node.splits.size() == 1) return undecided;
    undecided = 0;
  }
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (plain && branches[i] != kNoBranch) continue;
    const auto row = [&](std::uint32_t feature) { return readers[feature].at(row_at(i)); };
    undecided += (branches[i] = decide(node, row, plain ? 1 : 0).branch) == kNoBranch;
  }
  return undecided;
}

}  // namespace hornbeam

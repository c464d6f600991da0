// Sending many rows of the caller's table through one node.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "data/column_reader.hpp"
#include "model/route.hpp"

namespace hornbeam {

/// Sets branches[i] as decide() would for row_at(i), and returns how many rows got none. The
/// primary split's column is read in one tight loop, so that the rows' cache misses overlap.
template <class RowAt>
std::size_t decide_rows(const Node& node, std::span<const ColumnReader> readers,
                        const RowAt& row_at, std::span<std::uint32_t> branches) {
  constexpr std::size_t kAtOnce = 128;
  const Split& primary = node.splits.front();
  const bool one_column = primary.kind != SplitKind::linear;
  std::size_t undecided = 0;
  for (std::size_t first = 0; first < branches.size(); first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, branches.size() - first);
    std::array<std::uint32_t, kAtOnce> rows;
    std::array<double, kAtOnce> values;
    for (std::size_t i = 0; i < count; ++i) rows[i] = row_at(first + i);
    if (one_column) readers[primary.feature].gather({rows.data(), count}, values.data());
    std::uint32_t* out = &branches[first];
    std::uint32_t any = one_column ? 0 : kNoBranch;
    if (primary.kind == SplitKind::threshold) {
      const double threshold = primary.threshold;
      const bool inversed = primary.inversed;
      for (std::size_t i = 0; i < count; ++i)
        any |= out[i] = side_of(values[i], threshold, inversed);
    } else if (one_column) {
      for (std::size_t i = 0; i < count; ++i) any |= out[i] = branch_of_value(primary, values[i]);
    }
    if (any != kNoBranch) continue;
    for (std::size_t i = 0; (!one_column || node.splits.size() > 1) && i < count; ++i) {
      if (one_column && out[i] != kNoBranch) continue;
      const auto row = [&](std::uint32_t feature) { return readers[feature].at(rows[i]); };
      out[i] = decide(node, row, one_column ? 1 : 0).branch;
    }
    undecided += std::count(out, out + count, kNoBranch);
  }
  return undecided;
}

}  // namespace hornbeam

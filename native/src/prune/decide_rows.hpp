// Sending many rows of the caller's table through one node.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "data/column_reader.hpp"
#include "model/route.hpp"

namespace hornbeam {

/// Sets branches[i] as decide() would for items[i].row. A plain threshold is taken in one tight
/// loop, so that the rows' cache misses overlap.
template <class Item>
void decide_rows(const Node& node, std::span<const ColumnReader> readers,
                 std::span<const Item> items, std::uint32_t* branches) {
  const Split& primary = node.splits.front();
  const bool plain = primary.kind == SplitKind::threshold && readers[primary.feature].is_plain();
  if (plain) {
    const VectorView values = readers[primary.feature].column().values;
    const double threshold = primary.threshold;
    const bool inversed = primary.inversed;
    visit_dtype(values.dtype, [&]<class T>(T) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        const auto x = static_cast<double>(load<T>(values.at(items[i].row)));
        branches[i] = std::isnan(x) ? kNoBranch : (x > threshold) != inversed;
      }
    });
  }
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (plain && branches[i] != kNoBranch) continue;
    const auto row = [&](std::uint32_t feature) { return readers[feature].at(items[i].row); };
    branches[i] = decide(node, row, plain ? 1 : 0).branch;
  }
}

}  // namespace hornbeam

// Sending training cases one step down a grown tree, in fractions where a value is missing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/column_reader.hpp"
#include "hornbeam/model.hpp"
#include "support/buffer.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

struct Case {
  std::uint32_t row;
  std::uint32_t label;
  double weight;
};
using Cases = RowVector<Case>;

/// The cases of a node, parted among its children.
struct Division {
  std::vector<Cases> parts;
  std::vector<double> shares;
  bool in_fractions = false;  ///< some case went down several branches
};

/// Cases keep their order.
Division divide_cases(const Node& node, std::span<const Case> cases,
                      std::span<const ColumnReader> readers, MissingRule rule, RowLoops loops);

}  // namespace hornbeam

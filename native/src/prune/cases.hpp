// Sending training cases one step down a grown tree, in fractions where a value is missing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/column_reader.hpp"
#include "data/division.hpp"
#include "hornbeam/model.hpp"

namespace hornbeam {

struct Case {
  std::uint32_t row;
  std::uint32_t label;
  double weight;
};
using Cases = RowVector<Case>;

/// The cases of a node, parted among its children.
struct DividedCases {
  std::span<Case> all;  ///< child after child
  std::vector<std::uint32_t> starts;
  std::vector<double> shares;
  Cases copies;  ///< what `all` lies in, if some case went down several branches

  bool in_fractions() const { return !copies.empty(); }
  std::span<Case> part(std::size_t branch) const {
    return all.subspan(starts[branch], starts[branch + 1] - starts[branch]);
  }
};

/// Holds its working memory, so one serves one node at a time.
class CaseDivider {
 public:
  /// Each child's cases keep their order. Unless some are divided they are rearranged where they
  /// lie, so that a deep tree takes no more memory than a shallow one.
  DividedCases divide(const Node& node, std::span<Case> cases,
                      std::span<const ColumnReader> readers, MissingRule rule, RowLoops loops);

 private:
  Buffer<std::uint32_t> branches_;
  Buffer<Case> spare_;
  Division division_;
};

}  // namespace hornbeam

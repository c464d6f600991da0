// The rule that sends a row down a tree. `row(feature)` gives a number, a level's code or NaN.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "hornbeam/tree.hpp"

namespace hornbeam {

inline constexpr std::uint32_t kNoBranch = std::numeric_limits<std::uint32_t>::max();

/// What the split tests: the feature's value, or the sum of the terms.
template <class Row>
double tested_value(const Split& split, const Row& row) {
  if (split.kind != SplitKind::linear) return row(split.feature);
  double sum = 0;
  for (const Term& term : split.terms) sum += term.coefficient * row(term.feature);
  return sum;
}

inline std::uint32_t branch_of_value(const Split& split, double value) {
  if (std::isnan(value)) return kNoBranch;
  if (split.kind != SplitKind::levels) return (value > split.threshold) != split.inversed ? 1 : 0;
  const auto level = static_cast<LevelCode>(static_cast<std::uint32_t>(value));
  const auto found = std::ranges::lower_bound(split.levels, level, {}, &LevelBranch::level);
  return found != split.levels.end() && found->level == level ? found->branch : kNoBranch;
}

struct Decision {
  std::uint32_t branch = kNoBranch;
  std::int32_t split = -1;
};

/// The answer of the first of the node's splits, from `first` on, that has one.
template <class Row>
Decision decide(const Node& node, const Row& row, std::size_t first = 0) {
  for (std::size_t s = first; s < node.splits.size(); ++s) {
    const Split& split = node.splits[s];
    const std::uint32_t branch = branch_of_value(split, tested_value(split, row));
    if (branch != kNoBranch) return {branch, static_cast<std::int32_t>(s)};
  }
  return {};
}

/// The child that the row goes to if it may not be divided.
template <class Row>
std::uint32_t child_of(const Node& node, const Row& row) {
  const std::uint32_t branch = decide(node, row).branch;
  return node.first_child + (branch == kNoBranch ? node.fallback : branch);
}

/// Calls visit(feature) for each feature that the split reads.
template <class Visit>
void for_each_feature(const Split& split, const Visit& visit) {
  if (split.kind != SplitKind::linear) visit(split.feature);
  for (const Term& term : split.terms) visit(term.feature);
}

}  // namespace hornbeam

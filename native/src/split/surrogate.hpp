// Surrogates: for each other predictor, the split that best imitates the primary.
#pragma once

#include <span>

#include "split/workspace.hpp"

namespace hornbeam {

struct SurrogateRules {
  std::size_t at_most = 5;
  std::size_t min_level_rows = 1;
};

/// Appends to the node's splits, best first, those that beat sending every row the heavier way.
/// `branches` holds the primary's answer by position.
void add_surrogates(const TrainingTable& table, const Sample& sample,
                    std::span<const std::uint32_t> branches, const SurrogateRules& rules,
                    Node& node, Workspace& work);

}  // namespace hornbeam

// CART's primary split: the best threshold or subset over all predictors.
#pragma once

#include "split/workspace.hpp"

namespace hornbeam {

struct BinaryRules {
  SubsetLimits limits;
  std::size_t min_level_rows = 1;
  /// Missing values go to the side that gains most, or make up a side. Otherwise they are left out.
  bool learn_missing = false;
};

/// Null if no split gains anything. Ties go to the earlier predictor. Valid until the workspace
/// searches again.
const Candidate* best_binary_split(const TrainingTable& table, const Sample& sample,
                                   const Criterion& criterion, const BinaryRules& rules,
                                   Workspace& work);

}  // namespace hornbeam

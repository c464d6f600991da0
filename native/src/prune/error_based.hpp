// Quinlan's pruning, which needs no held-out rows: a leaf is charged the upper confidence limit of
// its training errors.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "grow/objective.hpp"
#include "hornbeam/model.hpp"

namespace hornbeam {

struct ErrorBasedRules {
  double confidence = 0.25;
  /// Whether a node's heaviest child may take its place, and all its rows.
  bool raise = true;
  MissingRule missing = MissingRule::fractional;
};

/// Makes a leaf of every node whose subtree has no fewer training errors.
Tree collapse_useless(Tree tree, double case_scale);

/// `sample` holds the rows and weights that the tree was grown on.
Tree prune_by_estimated_errors(Tree tree, const TrainingTable& table, const Sample& sample,
                               const ClassObjective& objective, const ErrorBasedRules& rules,
                               ThreadPool& threads);

}  // namespace hornbeam

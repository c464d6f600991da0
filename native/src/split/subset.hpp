// The best way to part a node's level groups in two, for a summed criterion.
//
// - Two classes, or least squares: sort the groups by mean and try each prefix.
// - Otherwise, up to max_categories groups: try every subset.
// - Above that: cluster the groups by class mix, try every subset of the clusters, and then move
//   single groups across while that helps.
#pragma once

#include "split/summed.hpp"

namespace hornbeam {

/// As Criterion::best_subset, given SummedCriterion::sum_groups().
double search_subsets(const SummedCriterion& criterion, Batch sums, const SubsetLimits& limits,
                      double floor, Scratch& scratch);

}  // namespace hornbeam

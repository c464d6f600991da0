// Splits on a linear combination of numeric columns.
//
// 1. The target is turned into a few *responses*: itself, and two-way groupings of it.
// 2. Each response is fitted on the standardised columns (split/hyperplane.hpp), which gives a
//    direction with its weak terms dropped.
// 3. The one scan finds the best cut along each direction, under the tree's own criterion.
// 4. The best direction loses the terms it can do without, and the rest are nudged while that
//    helps.
//
// Rows that lack a term are left out, and surrogates place them.
#pragma once

#include "split/candidate.hpp"
#include "split/node_view.hpp"

namespace hornbeam {

/// A linear split is harder to read and fits noise more easily, so it must gain this many times
/// what the best single column gains.
inline constexpr double kLinearAdvantage = 1.02;

/// Has no gain if no combination of two or more columns was found.
Candidate best_linear_split(const NodeView& node, const Criterion& criterion, std::size_t min_rows);

}  // namespace hornbeam

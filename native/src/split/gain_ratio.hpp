// Quinlan's choice of split: by information gain (ID3), or by gain ratio among the splits whose
// gain passes a guard (C4.5, C5.0). Gains here are in bits per case.
#pragma once

#include <vector>

#include "split/candidate.hpp"
#include "split/class_criterion.hpp"
#include "split/node_view.hpp"

namespace hornbeam {

/// Amounts of cases or bits that differ by less than this are equal, as in J48.
inline constexpr double kQuinlanTolerance = 1e-6;

enum class QuinlanStyle : std::uint8_t { id3, c45, c50 };

struct QuinlanRules {
  QuinlanStyle style = QuinlanStyle::c45;
  double min_cases = 0;  ///< in each of at least two branches
  /// Missing values count as the node's commonest one. Otherwise they dilute the gain, and make
  /// one more branch in the split information.
  bool missing_as_commonest = false;
  bool observed_thresholds = false;
  bool group_levels = false;
};

/// The best of `candidates`, which it fills by predictor; null if no split qualifies. `criterion`
/// must be entropy, prepared for the node, which weighs `weight`.
const Candidate* best_quinlan_split(const NodeView& node, double weight,
                                    const ClassCriterion& criterion, const QuinlanRules& rules,
                                    std::vector<Candidate>& candidates);

}  // namespace hornbeam

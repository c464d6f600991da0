// Splits with a branch for each level, or for each group of levels, scored as Quinlan does.
#pragma once

#include <span>
#include <vector>

#include "split/candidate.hpp"
#include "split/class_criterion.hpp"

namespace hornbeam {

/// A node's size, for rules that count cases.
struct CaseScale {
  double cases;
  double cases_per_unit;  ///< of the criterion's sums
  double min_cases;

  /// Sets the candidate's children, gain and gain ratio. `branches` holds their known cases.
  void score(Candidate& candidate, double gain, std::span<const double> branches) const;
};

/// Works on scratch.groups. A group of missing values joins the commonest level.
class Multiway {
 public:
  Multiway(const ClassCriterion& criterion, const CaseScale& scale, Scratch& scratch);

  /// Scores a branch for every level, but leaves listing the levels to the caller, who need do it
  /// only for the winner. The fallback, if any, is a level's code.
  void keep_levels_apart(Candidate& candidate);

  /// Merges the two branches that lose the least information, again and again, and keeps the stage
  /// with the best gain ratio. Each stage is charged the bits it takes to name its grouping.
  void group_levels(Candidate& candidate);

 private:
  void fold_in_missing();
  void pool_by_cluster(std::vector<std::uint32_t>& branch_of_group);
  void measure();
  void merge(std::size_t into, std::size_t from);
  /// Cases times entropy, of one branch or of two together.
  double information(std::size_t a, std::size_t b) const;
  bool is_valid() const;
  double gain() const;

  const CaseScale& scale_;
  Scratch& scratch_;
  Batch sums_;  // by branch; merged in place
  std::size_t classes_;
  std::size_t branches_;
  std::uint32_t commonest_ = kNoBranch;  // a group, if values are missing
  double whole_information_ = 0;
  double* cases_;        // by branch
  double* information_;  // by branch
};

}  // namespace hornbeam

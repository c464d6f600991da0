// The scan of an ordered column that has been grouped by value. It finds what split/scan.hpp would
// on the same rows, but its cuts and ranges count groups, not entries.
#pragma once

#include <cstddef>

#include "split/scan.hpp"
#include "split/summed.hpp"

namespace hornbeam {

class GroupScan {
 public:
  /// Works on scratch.groups, and leaves the sums over all of them in scratch.totals.
  GroupScan(const SummedScorer& scorer, Scratch& scratch);

  /// Moves the group of missing values from the end to the start.
  void put_missing_first();

  std::size_t size() const { return groups_.size(); }
  double value(std::size_t i) const { return group(i).value; }
  double rows(std::size_t i) const { return group(i).rows; }
  /// The sums over the first `left` groups, as candidate 0.
  Batch sums_before(std::size_t left) const { return running_.from(left - 1); }
  double sum(std::size_t channel, std::size_t i) const {
    return running_.channel(channel)[i] - (i > 0 ? running_.channel(channel)[i - 1] : 0);
  }

  /// The cuts that leave groups whose amount(i) adds up to `least` on each side.
  template <class Amount>
  CutRange leaving(double least, const Amount& amount) const {
    CutRange range{1, size() - 1};
    for (double sum = amount(0); sum < least && range.first < size();) sum += amount(range.first++);
    for (double sum = amount(size() - 1); sum < least && range.last > 0;)
      sum += amount(--range.last);
    return range;
  }

  /// The best cut that reaches `floor`; the lowest one on a tie.
  Cut best_cut(CutRange range, double floor) const;

 private:
  const ValueGroups::Group& group(std::size_t i) const {
    return groups_[!missing_first_ ? i : i > 0 ? i - 1 : size() - 1];
  }

  const SummedScorer& scorer_;
  Scratch& scratch_;
  const ValueGroups& groups_;
  std::size_t channels_;
  Batch running_;
  bool missing_first_ = false;
};

}  // namespace hornbeam

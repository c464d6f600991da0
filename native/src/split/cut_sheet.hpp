// The best split over many columns at once.
//
// In a small node, and in a few-valued column, setting a search up costs more than its few cuts do.
// So the cuts of all such columns are written on one *sheet*, from a histogram or from row masks,
// and the criterion scores them together. Columns that need more care are left to be searched
// alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "split/node_view.hpp"
#include "split/summed.hpp"

namespace hornbeam {

class CutSheet {
 public:
  struct Rules {
    std::size_t min_rows = 1;  ///< on each side
    /// Up to this many levels, a column's search is sure to find the best of all subsets.
    std::size_t exact_levels = 0;
    bool learn_missing = false;
  };

  /// Each makes `best` the best split on the sheet that reaches `floor`. A split by level may be
  /// left with no levels listed, for its column's own search to find.
  void search(const NodeView& node, const Histogram& histogram, const SummedCriterion& criterion,
              const Rules& rules, double floor, Candidate& best);
  void search(const NodeView& node, RowMasks& masks, const SummedCriterion& criterion,
              const Rules& rules, double floor, Candidate& best);

  /// The places of the predictors that the last search left out.
  std::span<const std::uint32_t> left_out() const { return left_out_; }

 private:
  std::size_t list_cuts(const NodeView& node, const Histogram& histogram, const Rules& rules);
  std::size_t append_cuts(const NodeView& node, RowMasks& masks, const Predictor& predictor,
                          const Rules& rules, std::size_t count);
  void score(const RowMasks& masks, const RowMask* cuts, std::size_t begin, std::size_t end,
             const double* totals, const SummedCriterion& criterion, Scratch& scratch);

  PaddedDoubles gains_;
  std::vector<std::uint32_t> left_out_;
  std::vector<std::uint32_t> with_gaps_;
  // A histogram's cut sends one bin left and, where `carried` is all ones, what the cut before
  // does.
  Buffer<std::uint32_t> bins_;
  Buffer<std::int64_t> carried_;
};

}  // namespace hornbeam

// Least squares. With s the sum of weighted residuals on a side, the gain is
// (sL R - sR L)^2 / (L R W).
#pragma once

#include <span>

#include "hornbeam/tree.hpp"
#include "split/tallies.hpp"

namespace hornbeam {

class SquaredError final : public SummedCriterion {
 public:
  /// `values` holds the targets by row.
  explicit SquaredError(std::span<const double> values) : values_(values) {}

  /// Residuals are taken from the node's own mean, so an offset in the target costs no precision.
  void prepare(const Sample& sample, const Node& node, RowLoops loops) override;

  const Tally& tally() const override { return tally_; }
  void score(Batch left, std::size_t count, const double* total, double* out,
             Scratch& scratch) const override;
  void bound(Batch left, std::size_t count, const double* total, double* out,
             Scratch& scratch) const override;
  void means(Batch sums, std::size_t count, double* out) const override;
  bool has_shortcut() const override { return true; }

 private:
  std::span<const double> values_;
  FixedWeights weights_;
  Buffer<std::int64_t> amounts_;
  AmountTally tally_;
  CpuPath cpu_ = CpuPath::portable;
};

}  // namespace hornbeam

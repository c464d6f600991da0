// The criterion of surrogates: how much weight a split sends the way the primary sends it.
//
// A row's amount is +weight if the primary sent it left, -weight if right, and 0 if it could not
// tell. With s the sum on a cut's left, S the whole sum and M the weight routed, the better of
// the cut and its inverse agrees on M / 2 + |s - S / 2|.
#pragma once

#include <span>

#include "split/tallies.hpp"

namespace hornbeam {

class Agreement final : public SummedScorer {
 public:
  /// `branches` holds the primary's answer by position: 0, 1 or kNoBranch.
  void prepare(const Sample& sample, double weight, std::span<const std::uint32_t> branches,
               RowLoops loops);

  /// The weight that the primary sent down a branch.
  double sent(std::size_t branch) const { return sent_[branch]; }

  bool routed_all() const { return routed_all_; }
  /// Whether the weight channel, which leaves out the rows with no branch, counts rows.
  bool counts_rows() const { return weights_.data() == nullptr; }

  const Tally& tally() const override { return tally_; }
  void score(Batch left, std::size_t count, const double* total, double* out,
             Scratch& scratch) const override;
  void bound(Batch left, std::size_t count, const double* total, double* out,
             Scratch& scratch) const override;

 private:
  FixedWeights weights_;
  Buffer<std::int64_t> amounts_;
  Buffer<std::int64_t> routed_weights_;
  AmountTally tally_;

  bool routed_all_ = false;
  double sent_[2] = {};
  CpuPath cpu_ = CpuPath::portable;
};

}  // namespace hornbeam

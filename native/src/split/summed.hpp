// Criteria whose gain depends only on a few sums over each side, called *channels*: the weight of
// each class, say. The sums are whole numbers, so they are exact in any order and on any CPU path.
//
// Such a criterion supplies the sums (a Tally) and two formulas, score() and bound(). It gets the
// survey, the gains and the subset search from here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "split/criterion.hpp"

namespace hornbeam {

/// The sums of many candidates, channel by channel, so that a formula vectorises across them.
struct Batch {
  double* data;
  std::ptrdiff_t stride;

  double* channel(std::size_t c) const { return data + static_cast<std::ptrdiff_t>(c) * stride; }
  Batch from(std::size_t candidate) const { return {data + candidate, stride}; }
};

/// Adds rows up. Outputs have room for PaddedDoubles::kLanes more candidates than are asked for.
class Tally {
 public:
  virtual ~Tally() = default;

  std::size_t channels() const { return channels_; }

  /// Candidate b of `out` becomes the sum of the first b blocks, for b up to blocks.count().
  virtual void by_block(const Blocks& blocks, Batch out, Scratch& scratch) const = 0;
  /// Candidate i of `out` becomes candidate 0 of `start` plus entries 0 to i.
  virtual void running(std::span<const Entry> entries, Batch start, Batch out,
                       Scratch& scratch) const = 0;
  /// Sets sums[slot * channels + channel], which start at 0.
  virtual void by_slot(std::span<const std::uint32_t> slot_of_position,
                       std::span<std::int64_t> sums) const = 0;

 protected:
  std::size_t channels_ = 0;
};

class SummedScorer : public virtual CutScorer {
 public:
  const double* bound_blocks(const Blocks& blocks, Scratch& scratch) const final;
  const double* gains(const Blocks& blocks, std::size_t b, Scratch& scratch) const final;

  /// The sums over the first `left` entries, as candidate 0. Follows best_cut(), which also leaves
  /// the sums over all entries in scratch.totals.
  Batch sums_before(const Blocks& blocks, std::size_t left, Scratch& scratch) const;
  /// The sums of each of scratch.groups, with their total in scratch.totals.
  Batch sum_groups(Scratch& scratch) const;

  virtual const Tally& tally() const = 0;
  /// out[i] = the gain of putting candidate i on the left. `count` is a multiple of kLanes.
  virtual void score(Batch left, std::size_t count, const double* total, double* out,
                     Scratch& scratch) const = 0;
  /// out[i] >= the gain of any cut on the way from candidate i to candidate i + 1.
  virtual void bound(Batch left, std::size_t count, const double* total, double* out,
                     Scratch& scratch) const = 0;

 private:
  Batch running_sums(const Blocks& blocks, std::size_t b, Scratch& scratch) const;
};

class SummedCriterion : public Criterion, public SummedScorer {
 public:
  double best_subset(const SubsetLimits& limits, double floor, Scratch& scratch) const final;

  /// The mean target of candidate 0.
  virtual double mean(Batch sums) const = 0;
  /// Whether some prefix of the groups, sorted by mean, is always a best subset.
  virtual bool has_shortcut() const = 0;
};

/// A Batch in `memory` with room for this many candidates.
inline Batch make_batch(PaddedDoubles& memory, std::size_t channels, std::size_t candidates) {
  const std::size_t stride = round_up(candidates, PaddedDoubles::kLanes) + PaddedDoubles::kLanes;
  return {memory.reserve(channels * stride), static_cast<std::ptrdiff_t>(stride)};
}

}  // namespace hornbeam

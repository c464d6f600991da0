#include "split/summed.hpp"

#include <algorithm>

#include "split/subset.hpp"

namespace hornbeam {
namespace {

Batch block_sums(const Blocks& blocks, std::size_t channels, Scratch& scratch) {
  return make_batch(scratch.block_sums, channels, blocks.count() + 1);
}

void keep_as_totals(Batch sums, std::size_t channels, Scratch& scratch) {
  double* total = scratch.totals.reserve(channels);
  for (std::size_t c = 0; c < channels; ++c) total[c] = sums.channel(c)[0];
}

}  // namespace

const double* SummedScorer::bound_blocks(const Blocks& blocks, Scratch& scratch) const {
  // A single block is simply opened.
  if (blocks.order.size() <= blocks.block) return &kInfinity;
  const std::size_t count = blocks.count();
  const std::size_t channels = tally().channels();
  const Batch sums = block_sums(blocks, channels, scratch);
  tally().by_block(blocks, sums, scratch);
  keep_as_totals(sums.from(count), channels, scratch);
  double* bounds = scratch.bounds.reserve(count);
  bound(sums, round_up(count, PaddedDoubles::kLanes), scratch.totals.data(), bounds, scratch);
  return bounds;
}

Batch SummedScorer::running_sums(const Blocks& blocks, std::size_t b, Scratch& scratch) const {
  const std::size_t channels = tally().channels();
  const Batch sums = make_batch(scratch.running_sums, channels, blocks.block);
  if (blocks.order.size() > blocks.block) {
    tally().running(blocks[b], block_sums(blocks, channels, scratch).from(b), sums, scratch);
  } else {
    double zero = 0;
    tally().running(blocks.order, {&zero, 0}, sums, scratch);
    keep_as_totals(sums.from(blocks.order.size() - 1), channels, scratch);
  }
  return sums;
}

const double* SummedScorer::gains(const Blocks& blocks, std::size_t b, Scratch& scratch) const {
  const Batch sums = running_sums(blocks, b, scratch);
  double* out = scratch.gains.reserve(blocks.block);
  score(sums, round_up(blocks[b].size(), PaddedDoubles::kLanes), scratch.totals.data(), out,
        scratch);
  return out;
}

Batch SummedScorer::sums_before(const Blocks& blocks, std::size_t left, Scratch& scratch) const {
  return running_sums(blocks, blocks.block_of(left - 1), scratch)
      .from((left - 1) & (blocks.block - 1));
}

Batch SummedScorer::sum_groups(Scratch& scratch) const {
  const LevelGroups& groups = scratch.groups;
  const std::size_t channels = tally().channels();
  std::int64_t* by_slot = scratch.fixed.reserve(groups.slots() * channels);
  std::fill_n(by_slot, groups.slots() * channels, 0);
  tally().by_slot(groups.slot_of_position(), {by_slot, groups.slots() * channels});
  const Batch sums = make_batch(scratch.group_sums, channels, groups.size());
  double* total = scratch.totals.reserve(channels);
  for (std::size_t c = 0; c < channels; ++c) {
    total[c] = 0;
    for (std::size_t g = 0; g < groups.size(); ++g) {
      total[c] += sums.channel(c)[g] = static_cast<double>(by_slot[groups[g].slot * channels + c]);
    }
  }
  return sums;
}

double SummedCriterion::best_subset(const SubsetLimits& limits, double floor,
                                    Scratch& scratch) const {
  return search_subsets(*this, sum_groups(scratch), limits, floor, scratch);
}

}  // namespace hornbeam

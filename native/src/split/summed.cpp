#include "split/summed.hpp"

#include <algorithm>

#include "split/subset.hpp"

namespace hornbeam {
namespace {

Batch block_sums(const Blocks& blocks, std::size_t channels, Scratch& scratch) {
  return make_batch(scratch.block_sums, channels + 1, blocks.count() + 1);
}

void keep_as_totals(Batch sums, std::size_t channels, Scratch& scratch) {
  double* total = scratch.totals.reserve(channels);
  for (std::size_t c = 0; c < channels; ++c) total[c] = sums.channel(c)[0];
}

}  // namespace

Batch SummedScorer::sum_blocks(const Blocks& blocks, Scratch& scratch) const {
  const std::size_t channels = tally().channels().size();
  const Batch sums = block_sums(blocks, channels, scratch);
  tally().by_block(blocks, sums, scratch);
  keep_as_totals(sums.from(blocks.count()), channels, scratch);
  return sums;
}

const double* SummedScorer::bound_blocks(const Blocks& blocks, Scratch& scratch) const {
  // A single block is simply opened.
  if (blocks.order.size() <= blocks.block) return &kInfinity;
  const Batch sums = sum_blocks(blocks, scratch);
  double* bounds = scratch.bounds.reserve(blocks.count());
  bound(sums, round_up(blocks.count(), PaddedDoubles::kLanes), scratch.totals.data(), bounds,
        scratch);
  return bounds;
}

Batch SummedScorer::running_sums(const Blocks& blocks, std::size_t b, Scratch& scratch) const {
  const std::size_t channels = tally().channels().size();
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
  const auto channels = tally().channels();
  const std::size_t groups = scratch.groups.size();
  const Batch sums = make_batch(scratch.group_sums, channels.size(), groups);
  scratch.groups.add_up(channels, sums);
  double* total = scratch.totals.reserve(channels.size());
  for (std::size_t c = 0; c < channels.size(); ++c) total[c] = sum_of({sums.channel(c), groups});
  return sums;
}

double SummedCriterion::best_subset(const SubsetLimits& limits, double floor,
                                    Scratch& scratch) const {
  return search_subsets(*this, sum_groups(scratch), limits, floor, scratch);
}

}  // namespace hornbeam

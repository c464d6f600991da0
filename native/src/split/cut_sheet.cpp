#include "split/cut_sheet.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "support/simd.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kSheetLanes = PaddedDoubles::kLanes;
/// So many cuts of row masks are scored at a time, which keeps their sums in the cache.
constexpr std::size_t kCutsAtOnce = 128;
/// Writing out the subsets of more levels takes longer than the column's own search.
constexpr std::size_t kMostWrittenLevels = 6;
constexpr std::size_t kNoCut = ~std::size_t{0};

/// Of the cuts that tie for the highest gain, the one with the lowest id.
std::size_t first_best_cut(double* gains, const std::uint32_t* ids, std::size_t count, double floor,
                           CpuPath cpu) {
  std::fill_n(gains + count, kSheetLanes, 0.0);
  std::size_t winner = kNoCut;
  vectorised(cpu, [=, &winner] {
    std::array<double, kSheetLanes> highest{};
    for (std::size_t first = 0; first < count; first += kSheetLanes) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < kSheetLanes; ++i)
        highest[i] = gains[first + i] > highest[i] ? gains[first + i] : highest[i];
    }
    double most = 0;
    for (const double gain : highest) most = std::max(most, gain);
    if (most < floor) return;
    const double tied = std::max(most * (1 - kTie), floor);
    std::uint64_t lowest = kNoCut;
    for (std::size_t i = 0; i < count; ++i)
      lowest =
          std::min(lowest, (std::uint64_t{ids[i]} << 32 | i) | -std::uint64_t{gains[i] < tied});
    winner = static_cast<std::uint32_t>(lowest);
  });
  return winner;
}

/// A column's gain is the highest of those that tie, as when it is searched alone.
double highest_gain(const double* gains, const std::uint32_t* ids, std::size_t winner,
                    std::size_t count, std::uint32_t end_id) {
  double gain = gains[winner];
  for (std::size_t i = winner + 1; i < count && ids[i] >= ids[winner] && ids[i] < end_id; ++i)
    gain = std::max(gain, gains[i]);
  return gain;
}

}  // namespace

std::size_t CutSheet::list_cuts(const NodeView& node, const Histogram& histogram,
                                const Rules& rules) {
  const RankTable& ranks = node.table.ranks();
  std::uint32_t* before = before_.reserve(ranks.bins());
  std::uint32_t* last = last_.reserve(ranks.bins());
  const std::int64_t* rows = histogram.rows();
  const std::size_t min_rows = rules.min_rows;
  const std::size_t slack = node.sample.size - 2 * min_rows;
  const std::size_t most_levels = std::min(rules.exact_levels, RowMasks::kMostListedLevels);
  std::size_t count = 0;
  left_out_.clear();
  for (const Predictor& predictor : node.table.predictors()) {
    if (predictor.storage != Storage::ranks) {
      left_out_.push_back(predictor.place);
      continue;
    }
    const std::uint32_t offset = ranks.offsets()[predictor.slot];
    const std::uint32_t end = offset + 1 + ranks.columns()[predictor.slot].distinct;
    const std::size_t first = count;
    std::size_t left = 0;
    for (std::uint32_t bin = offset + 1; bin < end; ++bin) {
      left = (predictor.ordered ? left : 0) + rows[bin];
      before[count] = predictor.ordered ? offset : bin - 1;
      last[count] = bin;
      count += std::size_t{rows[bin] > 0} & (left - min_rows <= slack);
    }
    const bool has_gaps = predictor.has_missing && rows[offset] > 0;
    if (has_gaps || (!predictor.ordered && (most_levels == 0 || count - first > most_levels))) {
      count = first;
      left_out_.push_back(predictor.place);
    }
  }
  return count;
}

void CutSheet::search(const NodeView& node, const Histogram& histogram,
                      const SummedCriterion& criterion, const Rules& rules, double floor,
                      Candidate& best) {
  best.gain = 0;
  const std::size_t count = list_cuts(node, histogram, rules);
  if (count == 0) return;
  const RankTable& ranks = node.table.ranks();
  Scratch& scratch = node.columns.scratch;
  const std::size_t channels = criterion.tally().channels().size();
  const std::uint32_t* before = before_.data();
  const std::uint32_t* last = last_.data();
  const double* totals = criterion.tally().totals();
  double* gains = gains_.reserve(count);
  std::uint64_t* running = running_.reserve(ranks.bins());
  for (std::size_t first = 0, end = 0; first < count; first = end) {
    end = std::min(first + 2 * kCutsAtOnce, count);
    const Batch left = make_batch(scratch.running_sums, channels, end - first);
    for (std::size_t c = 0; c < channels; ++c) {
      // The sums run on from column to column, and may wrap round: only differences are read.
      const std::int64_t* sums = histogram.sums(c);
      std::uint64_t sum = running[before[first]] = 0;
#pragma GCC unroll 4
      for (std::size_t bin = before[first] + 1; bin <= last[end - 1]; ++bin)
        running[bin] = sum += sums[bin];
      double* out = left.channel(c);
#pragma GCC unroll 4
      for (std::size_t i = first; i < end; ++i) {
        out[i - first] =
            static_cast<double>(static_cast<std::int64_t>(running[last[i]] - running[before[i]]));
      }
    }
    criterion.score(left, round_up(end - first, kSheetLanes), totals, gains + first, scratch);
  }

  const std::size_t winner = first_best_cut(gains, last, count, floor, scratch.threads->cpu());
  if (winner == kNoCut) return;
  const std::uint32_t slot = ranks.column_of_bin(last[winner]);
  const Predictor& predictor = node.table.predictors()[ranks.columns()[slot].source];
  best.reset(predictor);
  best.gain = highest_gain(gains, last, winner, count,
                           ranks.offsets()[slot] + ranks.columns()[slot].distinct + 1);
  if (!predictor.ordered) return;
  std::size_t next = last[winner] + 1;
  while (histogram.rows()[next] == 0) ++next;
  place_threshold(best.split, ranks.values()[last[winner]], ranks.values()[next]);
}

/// Writes an unlisted predictor's cuts after the first `count`, and returns the new count.
std::size_t CutSheet::append_cuts(const NodeView& node, RowMasks& masks, const Predictor& predictor,
                                  const Rules& rules, std::size_t count) {
  const auto [first_step, end_step, present] = masks.column(predictor.place);
  masks.reserve_cuts(count + kSmallNodeRows);
  RowMask* cuts = masks.cut_rows();
  std::uint32_t* steps = masks.cut_steps();
  if (predictor.ordered) {
    const std::size_t rows = std::popcount(present & masks.rows());
    if (rows < 2 * rules.min_rows) return count;
    vectorised(node.columns.threads().cpu(), [&, first = first_step, end = end_step] {
      RowMask last = 0;
      for (std::uint32_t step = first; step < end; ++step) {
        const RowMask left = cuts[count] = masks.step_rows(step);
        steps[count] = step;
        count += std::size_t{std::popcount(left) - rules.min_rows <= rows - 2 * rules.min_rows} &
                 (left != std::exchange(last, left));
      }
    });
    return count;
  }
  std::array<RowMask, kSmallNodeRows + 1> levels;
  std::size_t found = 0;
  for (std::uint32_t step = first_step; step < end_step; ++step)
    found += (levels[found] = masks.step_rows(step)) != 0;
  if (found < 2) return count;
  if (found > std::min(rules.exact_levels, kMostWrittenLevels)) {
    left_out_.push_back(predictor.place);
    return count;
  }
  // The last level stays on the right. One level changes side a step, as in a Gray code.
  const std::size_t subsets = (std::size_t{1} << (found - 1)) - 1;
  RowMask left = 0;
  for (std::size_t i = 1; i <= subsets; ++i, ++count) {
    cuts[count] = left ^= levels[std::countr_zero(i)];
    steps[count] = first_step;
  }
  return count;
}

void CutSheet::score(const RowMasks& masks, const RowMask* cuts, std::size_t begin, std::size_t end,
                     const double* totals, const SummedCriterion& criterion, Scratch& scratch) {
  const auto channels = criterion.tally().channels();
  double* gains = gains_.reserve(end);
  for (; begin < end; begin += kCutsAtOnce) {
    const std::size_t count = round_up(std::min(kCutsAtOnce, end - begin), kSheetLanes);
    const Batch left = make_batch(scratch.running_sums, channels.size(), count);
    masks.add_up(channels, {cuts + begin, count}, left, scratch.threads->cpu());
    criterion.score(left, count, totals, gains + begin, scratch);
  }
}

void CutSheet::search(const NodeView& node, RowMasks& masks, const SummedCriterion& criterion,
                      const Rules& rules, double floor, Candidate& best) {
  Scratch& scratch = node.columns.scratch;
  const CpuPath cpu = scratch.threads->cpu();
  const auto predictors = node.table.predictors();
  masks.narrow_cuts(rules.min_rows, cpu);
  std::size_t count = masks.cuts().end - masks.cuts().begin;
  left_out_.clear();
  with_gaps_.clear();
  for (const std::uint32_t place : masks.unlisted()) {
    const bool has_gaps = (masks.rows() & ~masks.column(place).present) != 0;
    if (predictors[place].storage == Storage::codes || (has_gaps && rules.learn_missing)) {
      left_out_.push_back(place);
    } else if (has_gaps) {
      with_gaps_.push_back(place);
    } else {
      count = append_cuts(node, masks, predictors[place], rules, count);
    }
  }
  score(masks, masks.cut_rows(), 0, count, criterion.tally().totals(), criterion, scratch);

  // A column with gaps is scored on the rows that have it.
  for (const std::uint32_t place : with_gaps_) {
    const std::size_t begin = count;
    count = append_cuts(node, masks, predictors[place], rules, count);
    if (count == begin) continue;
    const auto channels = criterion.tally().channels();
    double* totals = scratch.totals.reserve(channels.size());
    masks.add_up(channels, masks.column(place).present, totals, cpu);
    score(masks, masks.cut_rows(), begin, count, totals, criterion, scratch);
  }

  best.gain = 0;
  if (count == 0) return;
  const std::uint32_t* steps = masks.cut_steps();
  const std::size_t winner = first_best_cut(gains_.data(), steps, count, floor, cpu);
  if (winner == kNoCut) return;
  const Predictor& predictor = predictors[masks.place_of_step(steps[winner])];
  const RowMasks::Column& column = masks.column(predictor.place);
  best.reset(predictor);
  best.gain = highest_gain(gains_.data(), steps, winner, count, column.end_step);
  if (!predictor.ordered) return;
  const RowMask left = masks.cut_rows()[winner];
  std::size_t next = steps[winner] + 1;
  while (masks.step_rows(next) == left) ++next;
  place_threshold(best.split, masks.value(steps[winner]), masks.value(next));
  if ((masks.rows() & ~column.present) == 0) best.goes_left = left;
}

}  // namespace hornbeam

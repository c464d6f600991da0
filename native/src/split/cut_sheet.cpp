#include "split/cut_sheet.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "split/gains.hpp"

namespace hornbeam {
namespace {

/// So many cuts are scored at a time, which keeps their sums in the cache.
constexpr std::size_t kCutsAtOnce = 256;
/// Writing out the subsets of more levels takes longer than the column's own search.
constexpr std::size_t kMostWrittenLevels = 6;

struct BestCut {
  std::size_t index;
  double tied;  ///< a gain that ties with the highest; 0 if none reaches the floor
  double highest;
};

BestCut first_best_cut(const double* gains, std::size_t count, double floor, CpuPath cpu) {
  const double highest = highest_gain(gains, count, cpu);
  if (highest < floor) return {};
  const double tied = std::max(highest * (1 - kTie), floor);
  return {first_reaching(gains, count, tied, cpu), tied, highest};
}

/// A column's gain is the highest of its cuts that tie, as when it is searched alone.
double gain_of_column(const double* gains, const std::uint32_t* ids, const BestCut& best,
                      std::size_t count, std::uint32_t end_id) {
  double gain = gains[best.index];
  for (std::size_t i = best.index + 1;
       gain < best.highest && i < count && ids[i] >= ids[best.index] && ids[i] < end_id; ++i)
    gain = std::max(gain, gains[i]);
  return gain;
}

/// Makes a split of two sides, with the lower mean on the left; on a tie, the last level goes
/// right.
void list_subset(const RowMasks& masks, const RowMasks::Column& column,
                 std::array<RowMask, 4> sides, const SummedCriterion& criterion, Candidate& best,
                 Scratch& scratch) {
  const auto channels = criterion.tally().channels();
  const Batch sums = make_batch(scratch.running_sums, channels.size(), sides.size());
  masks.add_up(channels, sides, sums, scratch.threads->cpu());
  std::array<double, 2> means;
  criterion.means(sums, 2, means.data());
  std::size_t last = column.end_step - 1;
  while (masks.step_rows(last) == 0) --last;
  const bool swapped =
      means[0] == means[1] ? (masks.step_rows(last) & sides[0]) != 0 : means[0] > means[1];
  const RowMask right = sides[swapped ? 0 : 1];
  for (std::size_t step = column.first_step; step <= last; ++step) {
    if (const RowMask rows = masks.step_rows(step); rows != 0)
      best.split.levels.push_back(
          {static_cast<LevelCode>(static_cast<std::uint32_t>(masks.value(step))),
           (rows & right) != 0});
  }
  if ((sides[0] | sides[1]) == masks.rows()) best.goes_left = masks.rows() ^ right;
}

}  // namespace

/// Lists, predictor by predictor, the bins that hold rows, except each column's last. Returns how
/// many.
std::size_t CutSheet::list_cuts(const NodeView& node, const Histogram& histogram,
                                const Rules& rules) {
  const RankTable& ranks = node.table.ranks();
  std::uint32_t* bins = bins_.reserve(ranks.bins());
  std::int64_t* carried = carried_.reserve(ranks.bins());
  std::fill_n(carried, ranks.bins(), -1);
  const std::int64_t* rows = histogram.rows();
  const std::size_t most_levels = std::min(rules.exact_levels, RowMasks::kMostListedLevels);
  std::size_t count = 0;
  left_out_.clear();
  for (const Predictor& predictor : node.table.predictors()) {
    const bool ranked = predictor.storage == Storage::ranks;
    const std::size_t offset = ranked ? ranks.offsets()[predictor.slot] : 0;
    if (!ranked || (predictor.has_missing && rows[offset] > 0)) {
      left_out_.push_back(predictor.place);
      continue;
    }
    const std::size_t last = offset + ranks.columns()[predictor.slot].distinct;
    std::size_t end = count;
    for (std::size_t bin = offset + 1; bin <= last; ++bin) {
      bins[end] = bin;
      end += rows[bin] != 0;
    }
    if (predictor.ordered ||
        end - count <= std::max<std::size_t>(std::min<std::size_t>(most_levels, 2), 1)) {
      carried[count] = 0;
      count = end - 1;
    } else if (end - count <= most_levels) {
      for (; count < end; ++count) carried[count] = 0;
    } else {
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
  Scratch& scratch = node.columns.scratch;
  const std::size_t channels = criterion.tally().channels().size();
  const std::uint32_t* bins = bins_.data();
  const std::int64_t* carried = carried_.data();
  double* gains = gains_.reserve(count);
  std::int64_t* running = scratch.fixed.reserve(channels);
  std::fill_n(running, channels, 0);
  for (std::size_t first = 0; first < count; first += kCutsAtOnce) {
    const std::size_t size = std::min(kCutsAtOnce, count - first);
    const Batch left = make_batch(scratch.running_sums, channels, size);
    for (std::size_t c = 0; c < channels; ++c) {
      const std::int64_t* sums = histogram.sums(c);
      double* out = left.channel(c);
      std::int64_t sum = running[c];
#pragma GCC unroll 4
      for (std::size_t i = 0; i < size; ++i)
        out[i] = static_cast<double>(sum = (sum & carried[first + i]) + sums[bins[first + i]]);
      running[c] = sum;
    }
    criterion.score(left, round_up(size, PaddedDoubles::kLanes), criterion.tally().totals(),
                    gains + first, scratch);
  }
  const std::int64_t* rows = histogram.rows();
  for (std::size_t i = 0, left = 0; rules.min_rows > 1 && i < count; ++i) {
    left = (left & carried[i]) + rows[bins[i]];
    if (std::min(left, node.sample.size - left) < rules.min_rows) gains[i] = 0;
  }

  const BestCut cut = first_best_cut(gains, count, floor, scratch.threads->cpu());
  if (cut.tied == 0) return;
  const RankTable& ranks = node.table.ranks();
  const std::size_t bin = bins[cut.index];
  const std::uint32_t slot = ranks.column_of_bin(bin);
  const Predictor& predictor = node.table.predictors()[ranks.columns()[slot].source];
  best.reset(predictor);
  best.gain = gain_of_column(gains, bins, cut, count,
                             ranks.offsets()[slot] + ranks.columns()[slot].distinct + 1);
  if (!predictor.ordered) return;
  std::size_t next = bin + 1;
  while (rows[next] == 0) ++next;
  place_threshold(best.split, ranks.values()[bin], ranks.values()[next]);
}

/// Writes an unlisted predictor's cuts after the first `count`, and returns the new count.
std::size_t CutSheet::append_cuts(const NodeView& node, RowMasks& masks, const Predictor& predictor,
                                  const Rules& rules, std::size_t count) {
  const auto [first_step, end_step, present] = masks.column(predictor.place);
  masks.reserve_cuts(count + kSmallNodeRows);
  RowMask* cuts = masks.own_cuts().rows;
  std::uint32_t* steps = masks.own_cuts().steps;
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
    const std::size_t count = round_up(std::min(kCutsAtOnce, end - begin), PaddedDoubles::kLanes);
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
  masks.narrow(rules.min_rows, cpu);
  const std::size_t listed = masks.cuts().end - masks.cuts().begin;
  std::size_t count = listed;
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
  score(masks, masks.own_cuts().rows, 0, count, criterion.tally().totals(), criterion, scratch);

  // A column with gaps is scored on the rows that have it.
  for (const std::uint32_t place : with_gaps_) {
    const std::size_t begin = count;
    count = append_cuts(node, masks, predictors[place], rules, count);
    if (count == begin) continue;
    const auto channels = criterion.tally().channels();
    double* totals = scratch.totals.reserve(channels.size());
    masks.add_up(channels, masks.column(place).present, totals, cpu);
    score(masks, masks.own_cuts().rows, begin, count, totals, criterion, scratch);
  }

  best.gain = 0;
  if (count == 0) return;
  const std::uint32_t* steps = masks.own_cuts().steps;
  const double* gains = gains_.data();
  BestCut cut = first_best_cut(gains, count, floor, cpu);
  if (cut.tied == 0) return;
  // Ties go to the lowest step, and the cuts that were appended are out of that order.
  for (std::size_t i = std::max(listed, cut.index + 1); i < count; ++i) {
    i += first_reaching(gains + i, count - i, cut.tied, cpu);
    if (i < count && steps[i] < steps[cut.index]) cut.index = i;
  }
  const std::size_t winner = cut.index;
  const Predictor& predictor = predictors[masks.place_of_step(steps[winner])];
  const RowMasks::Column& column = masks.column(predictor.place);
  best.reset(predictor);
  best.gain = gain_of_column(gains, steps, cut, count, column.end_step);
  const RowMask left = masks.own_cuts().rows[winner];
  if (!predictor.ordered) {
    // Among subsets that tie, the column's own search has its rule.
    const RowMask right = (masks.rows() & column.present) ^ left;
    for (std::size_t i = winner + 1; i < count && masks.place_of_step(steps[i]) == predictor.place;
         ++i) {
      const RowMask other = masks.own_cuts().rows[i];
      if (gains[i] >= cut.tied && other != left && other != right) return;
    }
    return list_subset(masks, column, {left, right}, criterion, best, scratch);
  }
  std::size_t next = steps[winner] + 1;
  while (masks.step_rows(next) == left) ++next;
  place_threshold(best.split, masks.value(steps[winner]), masks.value(next));
  if ((masks.rows() & ~column.present) == 0) best.goes_left = left;
}

}  // namespace hornbeam

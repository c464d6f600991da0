#include "split/gain_ratio.hpp"

#include <algorithm>

#include "split/group_scan.hpp"
#include "split/multiway.hpp"

namespace hornbeam {
namespace {

/// A gain this far below the guard still passes it.
constexpr double kGuardSlack = 1e-3;

/// While predictors are searched, a candidate with no children is one that has no valid split.
class QuinlanSearch {
 public:
  QuinlanSearch(const NodeView& node, double weight, const ClassCriterion& criterion,
                const QuinlanRules& rules)
      : node_(node),
        table_(node.table),
        criterion_(criterion),
        rules_(rules),
        histogram_(node.tabulate(criterion.tally().channels(), node.histogram)),
        weights_(criterion.tally().weights()),
        scale_{.cases = weight * table_.used().case_scale,
               .cases_per_unit = weights_.unit() * table_.used().case_scale,
               .min_cases = rules.min_cases} {}

  void search(const Predictor& predictor, Candidate& candidate, Scratch& scratch) const {
    candidate.reset(predictor);
    candidate.n_children = 0;
    const bool fills_gaps = rules_.missing_as_commonest && predictor.has_missing;
    if (predictor.ordered && (predictor.storage == Storage::presorted || fills_gaps))
      return search_cuts(node_.sorted(predictor, scratch), candidate, scratch);
    node_.group(predictor, histogram_, {.group_missing = fills_gaps}, scratch);
    if (scratch.groups.size() < 2) return;
    if (predictor.ordered) return search_cuts(GroupScan(criterion_, scratch), candidate, scratch);
    Multiway multiway(criterion_, scale_, scratch);
    return rules_.group_levels ? multiway.group_levels(candidate)
                               : multiway.keep_levels_apart(candidate);
  }

  /// The least gain that a split needs; infinite if no predictor counts towards it.
  double guard(std::span<const Candidate> candidates) const {
    const double all_cases = table_.used().total * table_.used().case_scale;
    // Columns with very many levels have inflated gains, and would drag the average up.
    const auto has_many_levels = [&](const Predictor& p) {
      return !p.ordered && table_.level_count(p) >= 0.3 * all_cases - kQuinlanTolerance;
    };
    const bool all_have_many = std::ranges::all_of(table_.predictors(), has_many_levels);
    double sum = 0;
    double counted = 0;
    for (std::size_t p = 0; p < candidates.size(); ++p) {
      if (candidates[p].n_children == 0 ||
          (!all_have_many && has_many_levels(table_.predictors()[p])))
        continue;
      sum += candidates[p].gain;
      ++counted;
    }
    if (counted == 0) return kInfinity;
    if (rules_.style != QuinlanStyle::c50) return sum / counted - kGuardSlack;
    // With plenty of data a split need only pay for naming its column.
    const double plenty =
        std::clamp(all_cases / table_.schema().classes.size() / 500 - 1, 0.0, 1.0);
    return (1 - plenty) * sum / counted + plenty * 0.9 * portable_log2(counted) / scale_.cases -
           kGuardSlack * (1 - plenty);
  }

 private:
  double cases_at(std::span<const Entry> order, std::size_t i) const {
    return static_cast<double>(weights_[position_of(order[i])]) * scale_.cases_per_unit;
  }

  double cases_in(std::span<const Entry> entries) const {
    std::int64_t units = 0;
    for (const Entry entry : entries) units += weights_[position_of(entry)];
    return static_cast<double>(units) * scale_.cases_per_unit;
  }

  /// Moves the absent entries in among those of the commonest value; the middle one on a tie.
  SortedColumn fill_with_commonest(SortedColumn column, Scratch& scratch) const {
    const SortedColumn present = present_part(column);
    BestGains& best_gains = scratch.best_gains;
    best_gains.reset(0);
    for (std::size_t begin = 0, end = 0; begin < present.order.size(); begin = end) {
      end = present.end_of_run(begin);
      const double cases = cases_in(present.order.subspan(begin, end - begin));
      if (cases >= best_gains.floor()) best_gains.add(cases, begin);
    }
    const std::size_t begin = best_gains.middle_winner();
    const auto order = column.order;
    Entry* filled = scratch.entries.reserve(order.size());
    std::copy_n(order.begin(), begin, filled);
    std::ranges::rotate_copy(order.subspan(begin), order.begin() + present.order.size(),
                             filled + begin);
    filled[begin + order.size() - present.order.size()] |= kTied;
    column.absent_value = present.value(begin);
    column.order = {filled, order.size()};
    return column;
  }

  /// Each side needs a tenth of an average class, but between min_cases and 25.
  double needed_a_side(double known) const {
    const double tenth = 0.1 * known / static_cast<double>(table_.schema().classes.size());
    return std::max(rules_.min_cases, std::min(tenth, 25.0)) - kQuinlanTolerance;
  }

  CutRange admissible(std::span<const Entry> order, double known) const {
    const double needed = needed_a_side(known);
    CutRange range{0, order.size()};
    for (double cases = 0; range.first < order.size() && (cases < needed || range.first == 0);)
      cases += cases_at(order, range.first++);
    for (double cases = 0; range.last > 0 && (cases < needed || range.last == order.size());)
      cases += cases_at(order, --range.last);
    return range;
  }

  void search_cuts(const SortedColumn& whole, Candidate& candidate, Scratch& scratch) const {
    SortedColumn column = present_part(whole);
    if (column.order.size() < 2 || column.same(0, column.order.size() - 1)) return;
    if (rules_.missing_as_commonest && column.order.size() < whole.order.size())
      column = fill_with_commonest(whole, scratch);
    const double unknown = cases_in(whole.order.subspan(column.order.size()));
    const CutRange range = admissible(column.order, scale_.cases - unknown);
    const std::size_t cuts = count_cuts(column, range);
    if (cuts == 0) return;
    const Cut cut = best_cut(criterion_, column, range, gain_needed(cuts), scratch);
    if (cut.left == 0) return;
    score_cut(cut, cuts, criterion_.sums_before(blocks_of(column.order), cut.left, scratch),
              unknown, candidate);
    place_threshold(candidate.split, column.value(cut.left - 1), column.value(cut.left));
    if (!std::isnan(column.absent_value))
      candidate.fallback = branch_of_value(candidate.split, column.absent_value);
  }

  void search_cuts(const GroupScan& column, Candidate& candidate, Scratch& scratch) const {
    const std::size_t classes = criterion_.tally().channels().size();
    const double unknown = (sum_of({criterion_.tally().totals(), classes}) -
                            sum_of({scratch.totals.data(), classes})) *
                           scale_.cases_per_unit;
    const CutRange range =
        column.leaving(needed_a_side(scale_.cases - unknown), [&](std::size_t i) {
          double units = 0;
          for (std::size_t c = 0; c < classes; ++c) units += column.sum(c, i);
          return units * scale_.cases_per_unit;
        });
    if (range.first > range.last) return;
    const std::size_t cuts = range.last - range.first + 1;
    const Cut cut = column.best_cut(range, gain_needed(cuts));
    if (cut.left == 0) return;
    score_cut(cut, cuts, column.sums_before(cut.left), unknown, candidate);
    place_threshold(candidate.split, column.value(cut.left - 1), column.value(cut.left));
  }

  /// Naming one of the cuts takes this many bits, which the split has to earn back.
  static double charge(std::size_t cuts) { return portable_log2(static_cast<double>(cuts)); }

  double gain_needed(std::size_t cuts) const {
    return (charge(cuts) + kQuinlanTolerance * scale_.cases) / scale_.cases_per_unit;
  }

  void score_cut(const Cut& cut, std::size_t cuts, Batch on_left, double unknown,
                 Candidate& candidate) const {
    double left = 0;
    for (std::size_t c = 0; c < criterion_.tally().channels().size(); ++c)
      left += on_left.channel(c)[0] * scale_.cases_per_unit;
    const double branches[] = {left, scale_.cases - unknown - left};
    scale_.score(candidate, (cut.gain * scale_.cases_per_unit - charge(cuts)) / scale_.cases,
                 branches);
  }

  const NodeView& node_;
  const TrainingTable& table_;
  const ClassCriterion& criterion_;
  const QuinlanRules& rules_;
  const Histogram* histogram_;
  const FixedWeights& weights_;
  CaseScale scale_;
};

/// Lowers the threshold to the largest value, in the whole table, that is not above it.
void lower_to_observed(const TrainingTable& table, Split& split) {
  const Predictor& predictor = table.predictor_of(split.feature);
  if (predictor.storage == Storage::ranks) {
    const RankTable& ranks = table.ranks();
    const auto values = ranks.values().subspan(ranks.offsets()[predictor.slot] + 1,
                                               ranks.columns()[predictor.slot].distinct);
    split.threshold = std::ranges::upper_bound(values, split.threshold)[-1];
  } else {
    const Sample& root = table.root();
    const SortedColumn column =
        present_part({root.order(predictor.slot), root.rows, &table.reader(split.feature)});
    split.threshold = column.value(column.count_up_to(split.threshold) - 1) + 0.0;
  }
  split.clearance = 0;
}

}  // namespace

const Candidate* best_quinlan_split(const NodeView& node, double weight,
                                    const ClassCriterion& criterion, const QuinlanRules& rules,
                                    std::vector<Candidate>& candidates) {
  const TrainingTable& table = node.table;
  const QuinlanSearch search(node, weight, criterion, rules);
  candidates.resize(table.predictors().size());
  node.columns.for_each(candidates.size(), node.sample.size, [&](std::size_t p, Scratch& scratch) {
    search.search(table.predictors()[p], candidates[p], scratch);
  });
  const bool by_gain = rules.style == QuinlanStyle::id3;
  const double guard = by_gain ? 0 : search.guard(candidates);
  Candidate* best = nullptr;
  double best_merit = 0;
  for (Candidate& candidate : candidates) {
    const double merit = by_gain ? candidate.gain : candidate.split.gain_ratio;
    const double margin = by_gain ? std::max(best_merit * kTie, 1e-12) : kQuinlanTolerance;
    if (candidate.n_children > 0 && candidate.gain >= guard && merit > best_merit + margin) {
      best = &candidate;
      best_merit = merit;
    }
  }
  if (best == nullptr) return nullptr;
  Split& split = best->split;
  split.improvement = best->gain * weight;
  if (split.kind == SplitKind::threshold && rules.observed_thresholds)
    lower_to_observed(table, split);
  if (split.kind == SplitKind::levels && !rules.group_levels) {
    best->n_children = table.schema().features[split.feature].levels.size();
    for (std::uint32_t code = 0; code < best->n_children; ++code)
      split.levels.push_back({static_cast<LevelCode>(code), code});
  }
  return best;
}

}  // namespace hornbeam

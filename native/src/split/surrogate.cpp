#include "split/surrogate.hpp"

#include <algorithm>

namespace hornbeam {
namespace {

using enum AmountTally::Channel;

/// A threshold that set one row apart would imitate nothing but noise.
constexpr int kFewestRowsASide = 2;

void imitate_by_threshold(const Agreement& agreement, const SortedColumn& column,
                          std::span<const std::uint32_t> branches, double floor,
                          Candidate& candidate, Scratch& scratch) {
  const std::size_t rows = column.order.size();
  const auto routed = [&](std::size_t i) {
    return branches[position_of(column.order[i])] != kNoBranch;
  };
  CutRange range{0, rows};
  for (int found = 0; found < kFewestRowsASide && range.first < rows; ++range.first)
    found += routed(range.first);
  for (int found = 0; found < kFewestRowsASide && range.last > 0;) found += routed(--range.last);
  if (rows == 0 || column.same(0, rows - 1)) return;
  const Cut cut = best_cut(agreement, column, range, floor, scratch);
  if (cut.left == 0) return;
  candidate.gain = cut.gain;
  candidate.around_cut = {column.order[cut.left - 1], column.order[cut.left]};
  const double on_left =
      agreement.sums_before(blocks_of(column.order), cut.left, scratch).channel(kSum)[0];
  candidate.split.inversed = on_left < scratch.totals.data()[kSum] / 2;
}

/// Each level follows its own majority; an even one follows the node's.
void imitate_by_levels(const Agreement& agreement, double floor, Candidate& candidate,
                       Scratch& scratch) {
  const LevelGroups& groups = scratch.groups;
  const Batch sums = agreement.sum_groups(scratch);
  double agreed = 0;
  for (std::size_t g = 0; g < groups.size(); ++g)
    agreed += (sums.channel(kMagnitude)[g] + std::abs(sums.channel(kSum)[g])) / 2;
  if (agreed < floor) return;
  candidate.gain = agreed;
  const std::uint32_t heavier = agreement.sent(0) * (1 - kTie) > agreement.sent(1) ? 0 : 1;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const double lean = sums.channel(kSum)[g];
    const double magnitude = sums.channel(kMagnitude)[g];
    if (magnitude == 0) continue;
    const std::uint32_t branch = std::abs(lean) <= magnitude * kTie ? heavier : lean < 0;
    candidate.split.levels.push_back({static_cast<LevelCode>(groups[g].code - 1), branch});
  }
}

}  // namespace

void add_surrogates(const TrainingTable& table, const Sample& sample,
                    std::span<const std::uint32_t> branches, const SurrogateRules& rules,
                    Node& node, Workspace& work) {
  Agreement& agreement = work.agreement;
  agreement.prepare(sample, node.weight, branches, work.row_loops());
  const double routed = agreement.sent(0) + agreement.sent(1);
  const double majority = std::max(agreement.sent(0), agreement.sent(1));
  const double floor = majority * (1 + kTie);
  const Split& primary = node.splits.front();
  const double improvement = primary.improvement;

  work.search_predictors(
      table, sample, [&](const Predictor& predictor, Candidate& candidate, Scratch& scratch) {
        if (primary.kind != SplitKind::linear && predictor.feature == primary.feature) return;
        if (predictor.sorted) {
          imitate_by_threshold(agreement, present_part(column_of(table, sample, predictor)),
                               branches, floor, candidate, scratch);
        } else {
          scratch.groups.assign(sample.codes(predictor.slot), table.level_count(predictor),
                                {.min_rows = rules.min_level_rows, .count_rows = false});
          imitate_by_levels(agreement, floor, candidate, scratch);
        }
      });

  const std::size_t found =
      std::ranges::count_if(work.candidates, [](const Candidate& c) { return c.gain > 0; });
  const std::size_t splits = 1 + std::min(found, rules.at_most);
  node.splits.reserve(splits);
  while (node.splits.size() < splits) {
    Candidate& next = first_best(work.candidates);
    place_threshold(table, sample, next);
    next.split.agreement = next.gain / routed;
    next.split.improvement = improvement * (next.gain - majority) / (routed - majority);
    node.splits.push_back(next.split);
    next.gain = 0;
  }
}

}  // namespace hornbeam

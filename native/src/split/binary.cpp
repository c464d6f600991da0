#include "split/binary.hpp"

#include <algorithm>
#include <atomic>

namespace hornbeam {
namespace {

CutRange leaving(std::size_t min_rows, std::size_t rows) {
  return {min_rows, rows - std::min(rows, min_rows)};
}

void take_cut(const SortedColumn& column, const Cut& cut, Candidate& candidate) {
  candidate.gain = cut.gain;
  candidate.around_cut = {column.order[cut.left - 1], column.order[cut.left]};
}

/// Scans with the missing values last, where they may also stand alone, and then with them first.
void place_missing(const Criterion& criterion, SortedColumn column, std::size_t present,
                   std::size_t min_rows, double floor, Candidate& candidate, Scratch& scratch) {
  const std::size_t rows = column.order.size();
  const CutRange range = leaving(min_rows, rows);
  const Cut last =
      best_cut(criterion, column, {range.first, std::min(range.last, present)}, floor, scratch);
  if (last.left > 0) {
    take_cut(column, last, candidate);
    candidate.fallback = 1;
  }
  Entry* rotated = scratch.entries.reserve(rows);
  std::ranges::rotate_copy(column.order, column.order.begin() + present, rotated);
  column.order = {rotated, rows};
  const Cut first =
      best_cut(criterion, column, {std::max(range.first, rows - present + 1), range.last},
               std::max(floor, last.gain), scratch);
  if (first.gain * (1 - kTie) > last.gain) {
    take_cut(column, first, candidate);
    candidate.fallback = 0;
  }
}

void search_threshold(const Criterion& criterion, const SortedColumn& column,
                      const BinaryRules& rules, double floor, Candidate& candidate,
                      Scratch& scratch) {
  const SortedColumn present = present_part(column);
  const std::size_t rows = present.order.size();
  if (rules.learn_missing && rows < column.order.size()) {
    return place_missing(criterion, column, rows, rules.limits.min_rows, floor, candidate, scratch);
  }
  if (rows < 2 || present.same(0, rows - 1)) return;
  const Cut cut =
      best_cut(criterion, present, leaving(rules.limits.min_rows, rows), floor, scratch);
  if (cut.left > 0) take_cut(present, cut, candidate);
}

void search_levels(const Criterion& criterion, const BinaryRules& rules, double floor,
                   Candidate& candidate, Scratch& scratch) {
  const LevelGroups& groups = scratch.groups;
  if (groups.size() < 2) return;
  candidate.gain = criterion.best_subset(rules.limits, floor, scratch);
  if (candidate.gain == 0) return;
  groups.list_levels(scratch.sides, candidate.split.levels);
  if (groups[groups.size() - 1].code == 0) candidate.fallback = scratch.sides.back();
}

}  // namespace

const Candidate* best_binary_split(const TrainingTable& table, const Sample& sample,
                                   const Criterion& criterion, const BinaryRules& rules,
                                   Workspace& work) {
  // Searches share the best gain so far. Which of them finishes first changes only how much the
  // others can skip: the floor stays below anything that could tie with a tie.
  std::atomic<double> best = 0;
  const double least = std::max(criterion.negligible(), std::numeric_limits<double>::min());
  work.search_predictors(
      table, sample, [&](const Predictor& predictor, Candidate& candidate, Scratch& scratch) {
        const double floor = std::max(least, best.load(std::memory_order_relaxed) * (1 - 4 * kTie));
        if (predictor.sorted) {
          search_threshold(criterion, column_of(table, sample, predictor), rules, floor, candidate,
                           scratch);
        } else {
          scratch.groups.assign(sample.codes(predictor.slot), table.level_count(predictor),
                                {rules.min_level_rows, rules.learn_missing});
          search_levels(criterion, rules, floor, candidate, scratch);
        }
        if (candidate.gain > best.load(std::memory_order_relaxed))
          best.store(candidate.gain, std::memory_order_relaxed);
      });
  Candidate& winner = first_best(work.candidates);
  if (winner.gain == 0) return nullptr;
  place_threshold(table, sample, winner);
  winner.split.improvement = winner.gain * criterion.unit();
  return &winner;
}

}  // namespace hornbeam

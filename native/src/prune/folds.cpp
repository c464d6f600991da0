#include "prune/folds.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "data/class_runs.hpp"
#include "support/counting_sort.hpp"
#include "support/message.hpp"

namespace hornbeam {

Folds::Folds(const TrainingTable& table, const HoldOut& settings, ThreadPool& threads)
    : table_(table), settings_(settings), loops_{threads} {
  if (!listed_.empty()) {
    check_listed();
    return;
  }
  fold_of_row_.resize(table.source_rows());
  if (!settings.fold_of_row.empty()) {
    count_ = number_ids(settings.fold_of_row, "cv");
  } else if (!settings.groups.empty()) {
    groups_ = number_ids(settings.groups, "groups");
    count_ = std::min<std::size_t>(settings.n_folds, groups_);
  } else if (table.root().size > 1) {
    count_ = std::min<std::size_t>(settings.n_folds, table.root().size);
  }
}

void Folds::deal() {
  if (count_ == 0 || !listed_.empty()) return;
  if (settings_.fold_of_row.empty()) groups_ > 0 ? deal_groups() : deal_rows();
  const std::uint32_t* rows =
      table_.schema().is_classifier() ? table_.root().rows : table_.used().rows.data();
  rows_by_fold_.resize(table_.root().size);
  by_fold_.count(loops_, rows_by_fold_.size(), count_,
                 [&](std::size_t begin, std::size_t end, std::uint32_t* sizes) {
                   for (std::size_t i = begin; i < end; ++i) ++sizes[fold_of_row_[rows[i]]];
                 });
  by_fold_.place([&](std::size_t begin, std::size_t end, std::uint32_t* next) {
    for (std::size_t i = begin; i < end; ++i)
      rows_by_fold_[next[fold_of_row_[rows[i]]]++] = rows[i];
  });
}

void Folds::check_listed() {
  count_ = listed_.size();
  const auto counts = [&](std::size_t row) { return table_.used().contains(row); };
  bool any_test = false;
  for (std::size_t fold = 0; fold < count_; ++fold) {
    for (const auto* rows : {&listed_[fold].train, &listed_[fold].test}) {
      if (!rows->empty() && std::ranges::max(*rows) >= table_.source_rows()) {
        refuse("cv fold ", fold, " names row ", std::ranges::max(*rows), ", but the table has ",
               table_.source_rows(), " rows");
      }
    }
    if (std::ranges::none_of(listed_[fold].train, counts))
      refuse("cv fold ", fold, " has no training rows");
    any_test = any_test || std::ranges::any_of(listed_[fold].test, counts);
  }
  if (!any_test) refuse("no cv fold has any test rows");
}

std::size_t Folds::number_ids(std::span<const std::int64_t> ids, const char* name) {
  if (ids.size() != table_.source_rows()) {
    refuse("the table has ", table_.source_rows(), " rows, but ", name, " has ", ids.size(),
           " ids");
  }
  const std::span<const std::uint32_t> rows = table_.used().rows;
  const auto without_repeats = [](std::vector<std::int64_t> some) {
    std::ranges::sort(some);
    return std::vector(some.begin(), std::unique(some.begin(), some.end()));
  };
  const auto ids_between = [&](std::size_t begin, std::size_t end) {
    std::vector<std::int64_t> some;
    for (std::size_t i = begin; i < end; ++i) some.push_back(ids[rows[i]]);
    return without_repeats(std::move(some));
  };
  std::vector<std::int64_t> distinct;
  for (const auto& some : loops_.by_range(rows.size(), ids_between))
    distinct.insert(distinct.end(), some.begin(), some.end());
  distinct = without_repeats(std::move(distinct));
  if (distinct.size() < 2)
    refuse(name, " puts every row in one fold; cross-validation needs two or more");
  loops_.each(rows.size(), [&](std::size_t i) {
    fold_of_row_[rows[i]] = std::ranges::lower_bound(distinct, ids[rows[i]]) - distinct.begin();
  });
  return distinct.size();
}

void Folds::deal_rows() {
  const Sample& root = table_.root();
  const bool by_class = table_.schema().is_classifier();
  const std::uint32_t* first = by_class ? root.rows : table_.used().rows.data();
  std::vector<std::uint32_t> rows(first, first + root.size);
  Random random(settings_.random_state);
  if (by_class) {
    for_each_class(root, table_.labels(), [&](const ClassRun& run) {
      random.shuffle(std::span(rows).subspan(run.begin, run.end - run.begin));
    });
  } else {
    random.shuffle(std::span(rows));
  }
  loops_.each(rows.size(), [&](std::size_t i) {
    fold_of_row_[rows[i]] = static_cast<std::uint32_t>(i) % static_cast<std::uint32_t>(count_);
  });
}

/// The largest group first, each to the fold that has the fewest rows so far.
void Folds::deal_groups() {
  std::vector<std::size_t> rows_of_group(groups_);
  for (const std::uint32_t row : table_.used().rows) ++rows_of_group[fold_of_row_[row]];
  std::vector<std::uint32_t> groups(rows_of_group.size());
  std::iota(groups.begin(), groups.end(), 0);
  Random(settings_.random_state).shuffle(std::span(groups));
  std::ranges::stable_sort(groups, std::greater(),
                           [&](std::uint32_t group) { return rows_of_group[group]; });

  using Load = std::pair<std::size_t, std::uint32_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> lightest;
  for (std::uint32_t fold = 0; fold < count_; ++fold) lightest.emplace(0, fold);
  std::vector<std::uint32_t> fold_of_group(groups.size());
  for (const std::uint32_t group : groups) {
    const auto [rows, fold] = lightest.top();
    lightest.pop();
    lightest.emplace(rows + rows_of_group[group], fold);
    fold_of_group[group] = fold;
  }
  for (const std::uint32_t row : table_.used().rows)
    fold_of_row_[row] = fold_of_group[fold_of_row_[row]];
}

RowVector<std::uint32_t> Folds::left_out(std::size_t fold) const {
  std::vector<bool> listed(listed_.empty() ? 0 : table_.source_rows());
  if (!listed_.empty()) {
    for (const std::size_t row : listed_[fold].train) listed[row] = true;
  }
  const Sample& root = table_.root();
  RowVector<std::uint32_t> mask(root.size);
  if (listed_.empty()) {
    loops_.each(root.size, [out = mask.data(), rows = root.rows, folds = fold_of_row_.data(),
                            fold](std::size_t i) { out[i] = folds[rows[i]] == fold; });
  } else {
    loops_.each(root.size, [&](std::size_t i) { mask[i] = !listed[root.rows[i]]; });
  }
  return mask;
}

RowVector<double> Folds::repeated_weights(std::size_t fold) const {
  if (listed_.empty()) return {};
  std::vector<std::size_t> times(table_.source_rows());
  for (const std::size_t row : listed_[fold].train) ++times[row];
  if (std::ranges::max(times) == 1) return {};
  const Sample& root = table_.root();
  RowVector<double> weights(root.size);
  loops_.each(root.size, [&](std::size_t i) {
    weights[i] = root.weight(i) * static_cast<double>(times[root.rows[i]]);
  });
  return weights;
}

RowVector<std::uint32_t> Folds::test_rows(std::size_t fold) const {
  if (!listed_.empty()) {
    const std::vector<std::size_t>& rows = listed_[fold].test;
    return select_rows(
        loops_, rows.size(), [&](std::size_t i) { return rows[i]; },
        [&](std::size_t row) { return table_.used().contains(row); });
  }
  return {rows_by_fold_.begin() + by_fold_.starts()[fold],
          rows_by_fold_.begin() + by_fold_.starts()[fold + 1]};
}

}  // namespace hornbeam

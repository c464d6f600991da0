#include "prune/folds.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "split/tallies.hpp"
#include "support/message.hpp"

namespace hornbeam {

Folds::Folds(const TrainingTable& table, const HoldOut& settings)
    : table_(table), listed_(settings.folds) {
  if (!listed_.empty()) {
    check_listed();
    return;
  }
  fold_of_row_.resize(table.source_rows());
  if (!settings.fold_of_row.empty()) {
    count_ = number_ids(settings.fold_of_row, "cv");
  } else if (!settings.groups.empty()) {
    deal_groups(settings);
  } else {
    deal_rows(settings);
  }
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
  std::vector<std::int64_t> distinct;
  for (const std::uint32_t row : table_.used().rows) distinct.push_back(ids[row]);
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  if (distinct.size() < 2)
    refuse(name, " puts every row in one fold; cross-validation needs two or more");
  for (const std::uint32_t row : table_.used().rows) {
    fold_of_row_[row] = std::ranges::lower_bound(distinct, ids[row]) - distinct.begin();
  }
  return distinct.size();
}

void Folds::deal_rows(const HoldOut& settings) {
  const Sample& root = table_.root();
  if (root.size < 2) return;
  count_ = std::min<std::size_t>(settings.n_folds, root.size);
  Random random(settings.random_state);
  std::vector<std::uint32_t> rows = table_.used().rows;
  if (table_.schema().is_classifier()) {
    rows.assign(root.rows, root.rows + root.size);
    for_each_class(root, table_.labels(), [&](const ClassRun& run) {
      random.shuffle(std::span(rows).subspan(run.begin, run.end - run.begin));
    });
  } else {
    random.shuffle(std::span(rows));
  }
  for (std::size_t i = 0; i < rows.size(); ++i) fold_of_row_[rows[i]] = i % count_;
}

/// The largest group first, each to the fold that has the fewest rows so far.
void Folds::deal_groups(const HoldOut& settings) {
  std::vector<std::size_t> rows_of_group(number_ids(settings.groups, "groups"));
  for (const std::uint32_t row : table_.used().rows) ++rows_of_group[fold_of_row_[row]];
  std::vector<std::uint32_t> groups(rows_of_group.size());
  std::iota(groups.begin(), groups.end(), 0);
  Random(settings.random_state).shuffle(std::span(groups));
  std::ranges::stable_sort(groups, std::greater(),
                           [&](std::uint32_t group) { return rows_of_group[group]; });

  count_ = std::min<std::size_t>(settings.n_folds, groups.size());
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

std::vector<bool> Folds::training_mask(std::size_t fold) const {
  std::vector<bool> listed(listed_.empty() ? 0 : table_.source_rows());
  if (!listed_.empty()) {
    for (const std::size_t row : listed_[fold].train) listed[row] = true;
  }
  const Sample& root = table_.root();
  std::vector<bool> mask(root.size);
  for (std::size_t i = 0; i < root.size; ++i) {
    mask[i] = listed_.empty() ? fold_of_row_[root.rows[i]] != fold : listed[root.rows[i]];
  }
  return mask;
}

std::vector<std::uint32_t> Folds::test_rows(std::size_t fold) const {
  std::vector<std::uint32_t> rows;
  if (listed_.empty()) {
    std::ranges::copy_if(table_.used().rows, std::back_inserter(rows),
                         [&](std::uint32_t row) { return fold_of_row_[row] == fold; });
  } else {
    std::ranges::copy_if(listed_[fold].test, std::back_inserter(rows),
                         [&](std::size_t row) { return table_.used().contains(row); });
  }
  return rows;
}

}  // namespace hornbeam

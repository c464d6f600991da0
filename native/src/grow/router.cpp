#include "grow/router.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

namespace hornbeam {

std::uint32_t heaviest_branch(std::span<const double> weights) {
  const double most = std::ranges::max(weights);
  auto branch = static_cast<std::uint32_t>(weights.size() - 1);
  while (weights[branch] < most * (1 - kTie)) --branch;
  return branch;
}

void Router::follow_primary(const TrainingTable& table, const Sample& sample, const Node& node,
                            RowLoops loops) {
  const Split& split = node.splits.front();
  const Predictor& predictor = table.predictor_of(split.feature);
  size_ = sample.size;
  std::uint32_t* branches = branches_.reserve(size_);
  counted_ = false;
  if (split.kind == SplitKind::threshold)
    return follow_threshold(column_of(table, sample, predictor), split, loops);
  if (split.kind == SplitKind::levels)
    return follow_levels(sample.codes(predictor.slot), table.level_count(predictor), split, loops);
  loops.run(size_, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      branches[i] = branch_of_value(split, tested_value(split, table.row(sample.rows[i])));
  });
}

void Router::follow_threshold(const SortedColumn& column, const Split& split, RowLoops loops) {
  const std::size_t present = count_present(column.order);
  const std::size_t left = column.count_up_to(split.threshold);
  rows_of_branch_ = {left, present - left};
  counted_ = present == size_;
  std::uint32_t* branches = branches_.data();
  const auto send = [&](std::span<const Entry> entries, std::uint32_t branch) {
    loops.run(entries.size(), [=](std::size_t begin, std::size_t end) {
      for (const Entry entry : entries.subspan(begin, end - begin))
        branches[position_of(entry)] = branch;
    });
  };
  // Only the smaller side is written row by row.
  const std::uint32_t smaller = 2 * left < present ? 0 : 1;
  loops.run(size_, [=](std::size_t begin, std::size_t end) {
    std::fill(branches + begin, branches + end, smaller ^ 1);
  });
  send(column.order.subspan(smaller * left, rows_of_branch_[smaller]), smaller);
  send(column.order.subspan(present), kNoBranch);
}

void Router::follow_levels(std::span<const std::uint32_t> codes, std::size_t levels,
                           const Split& split, RowLoops loops) {
  if (branch_of_code_.size() <= levels) branch_of_code_.resize(levels + 1, kNoBranch);
  for (const auto [level, branch] : split.levels) branch_of_code_[index(level) + 1] = branch;
  loops.run(size_, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) branches_[i] = branch_of_code_[codes[i]];
  });
  for (const LevelBranch& listed : split.levels)
    branch_of_code_[index(listed.level) + 1] = kNoBranch;
}

void Router::follow_surrogates_and_count(const TrainingTable& table, const Sample& sample,
                                         const Node& node, RowLoops loops) {
  rows_of_branch_.assign(node.n_children, 0);
  std::mutex mutex;
  loops.run(size_, [&](std::size_t begin, std::size_t end) {
    std::vector<std::size_t> rows(node.n_children);
    for (std::size_t i = begin; i < end; ++i) {
      std::uint32_t& branch = branches_[i];
      if (branch == kNoBranch) branch = decide(node, table.row(sample.rows[i]), 1).branch;
      if (branch != kNoBranch) ++rows[branch];
    }
    const std::lock_guard lock(mutex);
    std::ranges::transform(rows_of_branch_, rows, rows_of_branch_.begin(), std::plus());
  });
}

void Router::finish(const TrainingTable& table, const Sample& sample, MissingRule rule, Node& node,
                    RowLoops loops) {
  if (!counted_) follow_surrogates_and_count(table, sample, node, loops);
  const std::uint32_t children = node.n_children;
  const std::size_t unrouted = size_ - std::reduce(rows_of_branch_.begin(), rows_of_branch_.end());
  // For now a last share holds the rows that have no branch.
  if (sample.weights) {
    shares_.assign(children + 1, 0);
    loops.add_up(size_, shares_, [&](std::size_t begin, std::size_t end, double* sums) {
      for (std::size_t i = begin; i < end; ++i)
        sums[std::min(branches_[i], children)] += sample.weights[i];
    });
  } else {
    shares_.assign(rows_of_branch_.begin(), rows_of_branch_.end());
    shares_.push_back(static_cast<double>(unrouted));
  }
  const double unrouted_weight = shares_.back();
  shares_.pop_back();
  if (node.fallback == kNoBranch) node.fallback = heaviest_branch(shares_);
  if (rule == MissingRule::fallback && unrouted > 0) {
    loops.each(size_, [branches = branches_.data(), fallback = node.fallback](std::size_t i) {
      branches[i] = branches[i] == kNoBranch ? fallback : branches[i];
    });
    shares_[node.fallback] += unrouted_weight;
    rows_of_branch_[node.fallback] += unrouted;
  }
  const double routed = sum_of(shares_);
  for (double& share : shares_) share /= routed;
}

}  // namespace hornbeam

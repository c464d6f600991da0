#include "grow/router.hpp"

#include <algorithm>

namespace hornbeam {

std::uint32_t heaviest_branch(std::span<const double> weights) {
  const double most = std::ranges::max(weights);
  auto branch = static_cast<std::uint32_t>(weights.size() - 1);
  while (weights[branch] < most * (1 - kTie)) --branch;
  return branch;
}

void Router::follow_primary(const TrainingTable& table, const Sample& sample, const Node& node,
                            Workspace& work) {
  const Split& split = node.splits.front();
  const Predictor& predictor = table.predictor_of(split.feature);
  size_ = sample.size;
  std::uint32_t* branches = branches_.reserve(size_);
  unrouted_.clear();
  rows_of_branch_.assign(node.n_children, 0);
  if (split.kind == SplitKind::threshold)
    return follow_threshold(column_of(table, sample, predictor), split, work);
  if (split.kind == SplitKind::levels) {
    follow_levels(sample.codes(predictor.slot), table.level_count(predictor), split);
  } else {
    for (std::size_t i = 0; i < size_; ++i)
      branches[i] = branch_of_value(split, tested_value(split, table.row(sample.rows[i])));
  }
  count_rows();
}

void Router::follow_threshold(const SortedColumn& column, const Split& split, Workspace& work) {
  const std::size_t present = count_present(column.order);
  const std::size_t left = column.count_up_to(split.threshold);
  rows_of_branch_ = {left, present - left};
  // Only the smaller side is written row by row.
  const std::uint32_t smaller = 2 * left < present ? 0 : 1;
  std::uint32_t* branches = branches_.data();
  work.for_ranges(size_, [=](std::size_t begin, std::size_t end) {
    std::fill(branches + begin, branches + end, smaller ^ 1);
  });
  const auto side = column.order.subspan(smaller * left, rows_of_branch_[smaller]);
  work.for_ranges(side.size(), [=](std::size_t begin, std::size_t end) {
    for (const Entry entry : side.subspan(begin, end - begin))
      branches[position_of(entry)] = smaller;
  });
  for (const Entry entry : column.order.subspan(present)) {
    branches[position_of(entry)] = kNoBranch;
    unrouted_.push_back(position_of(entry));
  }
}

void Router::follow_levels(std::span<const std::uint32_t> codes, std::size_t levels,
                           const Split& split) {
  if (branch_of_code_.size() <= levels) branch_of_code_.resize(levels + 1, kNoBranch);
  for (const auto [level, branch] : split.levels) branch_of_code_[index(level) + 1] = branch;
  for (std::size_t i = 0; i < size_; ++i) branches_[i] = branch_of_code_[codes[i]];
  for (const LevelBranch& listed : split.levels)
    branch_of_code_[index(listed.level) + 1] = kNoBranch;
}

void Router::count_rows() {
  for (std::uint32_t i = 0; i < size_; ++i) {
    if (branches_[i] == kNoBranch) {
      unrouted_.push_back(i);
    } else {
      ++rows_of_branch_[branches_[i]];
    }
  }
}

void Router::finish(const TrainingTable& table, const Sample& sample, MissingRule rule,
                    Node& node) {
  if (node.splits.size() > 1) {
    std::erase_if(unrouted_, [&](std::uint32_t i) {
      branches_[i] = decide(node, table.row(sample.rows[i]), 1).branch;
      if (branches_[i] != kNoBranch) ++rows_of_branch_[branches_[i]];
      return branches_[i] != kNoBranch;
    });
  }
  if (sample.weights) {
    shares_.assign(node.n_children, 0);
    for (std::size_t i = 0; i < size_; ++i) {
      if (branches_[i] != kNoBranch) shares_[branches_[i]] += sample.weights[i];
    }
  } else {
    shares_.assign(rows_of_branch_.begin(), rows_of_branch_.end());
  }
  if (node.fallback == kNoBranch) node.fallback = heaviest_branch(shares_);
  if (rule == MissingRule::fallback) {
    for (const std::uint32_t i : unrouted_) {
      branches_[i] = node.fallback;
      shares_[node.fallback] += sample.weight(i);
    }
    rows_of_branch_[node.fallback] += unrouted_.size();
  }
  const double routed = sum_of(shares_);
  for (double& share : shares_) share /= routed;
}

}  // namespace hornbeam

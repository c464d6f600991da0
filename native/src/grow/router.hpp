// Deciding which branch each row of a node takes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/model.hpp"
#include "split/workspace.hpp"

namespace hornbeam {

class Router {
 public:
  /// Routes by the primary split alone.
  void follow_primary(const TrainingTable& table, const Sample& sample, const Node& node,
                      RowLoops loops);

  /// Routes the rest by the surrogates. Then it settles the fallback, unless the node has one, and
  /// the shares. Rows still left take the fallback, or keep kNoBranch if the rule divides them.
  void finish(const TrainingTable& table, const Sample& sample, MissingRule rule, Node& node,
              RowLoops loops);

  /// By position.
  std::span<const std::uint32_t> branches() const { return {branches_.data(), size_}; }
  std::span<const std::size_t> rows_of_branch() const { return rows_of_branch_; }
  std::span<const double> shares() const { return shares_; }

 private:
  void follow_threshold(const SortedColumn& column, const Split& split, RowLoops loops);
  void follow_levels(std::span<const std::uint32_t> codes, std::size_t levels, const Split& split,
                     RowLoops loops);
  void follow_surrogates_and_count(const TrainingTable& table, const Sample& sample,
                                   const Node& node, RowLoops loops);

  std::size_t size_ = 0;
  Buffer<std::uint32_t> branches_;
  bool counted_ = false;  // every row is routed, and rows_of_branch_ is up to date
  std::vector<std::size_t> rows_of_branch_;
  std::vector<double> shares_;
  std::vector<std::uint32_t> branch_of_code_;  // all kNoBranch between calls
};

/// The branch with the most weight; the last on a tie.
std::uint32_t heaviest_branch(std::span<const double> weights);

}  // namespace hornbeam

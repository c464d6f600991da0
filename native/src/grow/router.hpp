// Deciding which branch each row of a node takes. The answers are those of model/route.hpp, read
// from the training table's own forms of the columns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/model.hpp"
#include "model/level_set.hpp"
#include "split/node_view.hpp"

namespace hornbeam {

class Router {
 public:
  /// Routes by the primary split alone, and returns how many rows that cannot place.
  std::size_t follow_primary(const NodeView& view, const Node& node);

  /// Routes the rest by the surrogates. Then it settles the fallback, unless the node has one, and
  /// the shares. Rows still left take the fallback, or keep kNoBranch if the rule divides them.
  void finish(const NodeView& view, MissingRule rule, Node& node);

  /// By position.
  std::span<const std::uint32_t> branches() const { return {branches_.data(), size_}; }
  std::span<const std::size_t> rows_of_branch() const { return rows_of_branch_; }
  std::span<const double> shares() const { return shares_; }

 private:
  void follow_masks(const RowMasks& masks, const Predictor& predictor, const Split& split);
  void follow_ranks(const NodeView& view, const Predictor& predictor, const Split& split);
  void follow_order(const SortedColumn& column, const Split& split, RowLoops loops);
  void follow_codes(const NodeView& view, const Predictor& predictor, const Split& split);
  void count(std::uint32_t children, RowLoops loops);

  std::size_t size_ = 0;
  Buffer<std::uint32_t> branches_;
  std::vector<std::size_t> rows_of_branch_;
  std::size_t unrouted_ = 0;
  std::vector<double> shares_;
  LevelSet listed_;
};

}  // namespace hornbeam

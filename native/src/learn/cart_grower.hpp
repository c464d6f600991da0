// CART's way of growing, for whole trees and for single nodes of an existing one.
#pragma once

#include <memory>
#include <vector>

#include "grow/builder.hpp"
#include "grow/objective.hpp"
#include "hornbeam/learners.hpp"

namespace hornbeam {

/// Figures are in the table's target unit. Only reads the table, so threads may share one.
class CartGrower {
 public:
  /// All four must outlive it. A tree given to it must have been grown on a table of this schema.
  CartGrower(const TrainingTable& table, const Objective& objective, const CartSettings& settings,
             ThreadPool& threads)
      : table_(table), objective_(objective), settings_(settings), threads_(threads) {}

  /// Whether any node can have surrogates under these settings.
  bool uses_surrogates() const;

  Tree grow(Sample root, const Growth& growth) const;

  /// The tree with a new subtree in the place of `node`, which may be a leaf.
  Tree regrow(const Tree& tree, std::uint32_t node) const;

  /// For the rows that reach `node`, the best split of each of up to `at_most` columns, best first.
  /// Limits on depth and on the node's own size do not apply. Changes nothing.
  std::vector<Candidate> best_splits(const Tree& tree, std::uint32_t node,
                                     std::size_t at_most) const;

 private:
  const TrainingTable& table_;
  const Objective& objective_;
  const CartSettings& settings_;
  ThreadPool& threads_;
};

}  // namespace hornbeam

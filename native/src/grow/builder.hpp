// The one builder. A learner supplies a Splitter; the builder moves rows and shares out the work.
//
// Large nodes are split with their columns shared among the threads, and the subtrees below them
// go to one thread each. Nodes are numbered afterwards, so the schedule leaves no trace.
#pragma once

#include <cstddef>
#include <span>

#include "hornbeam/model.hpp"
#include "split/workspace.hpp"

namespace hornbeam {

/// Called from many threads at once.
class Splitter {
 public:
  virtual ~Splitter() = default;

  /// Sets what a node says as a leaf: weight, counts, label or value, and risk.
  virtual void describe(const Sample& sample, Node& node, RowLoops loops) const = 0;

  /// A cheap test; if no child passes it, the cells need not be moved.
  virtual bool may_split(const Sample& sample, const Node& node, std::size_t depth) const = 0;

  /// Applies a Candidate to the node, or leaves it a leaf.
  virtual void choose(const Sample& sample, Node& node, Workspace& work) const = 0;

  /// May append surrogates, given the primary's answer by position.
  virtual void add_surrogates_to(const Sample&, std::span<const std::uint32_t> /*branches*/, Node&,
                                 Workspace&) const {}

  virtual MissingRule missing_rule() const { return MissingRule::fallback; }
};

/// Inner nodes get tn 0; pruning may assign others.
Tree grow_tree(const TrainingTable& table, Sample root, const Splitter& splitter,
               ThreadPool& threads);

}  // namespace hornbeam

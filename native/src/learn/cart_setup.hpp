// Turning CART's settings into what the builder works with.
#pragma once

#include "grow/builder.hpp"
#include "grow/objective.hpp"
#include "hornbeam/learners.hpp"
#include "split/binary.hpp"

namespace hornbeam {

Task task_of(CriterionKind criterion);

/// Refuses a setting that is out of range, or that belongs to the other task.
void check_settings(const CartSettings& settings);

/// Priors, class weights and costs as factors for rows with these labels and weights.
ClassObjective::Settings class_settings(const CartSettings& settings, const Schema& schema,
                                        std::span<const std::uint32_t> labels,
                                        const WeightedRows& rows, ThreadPool& threads);

/// The rank of each class in an ordered target; empty if the target has no order of its own.
std::vector<std::uint32_t> class_ranks(const Column& target, const Schema& schema);

/// What one unit of a node's risk is in the caller's units.
double risk_unit(const TrainingTable& table, CriterionKind criterion);

class CartSplitter final : public Splitter {
 public:
  /// A fold's tree is thrown away, so it gets only the surrogates that some row may need.
  enum class Use : std::uint8_t { model, fold };

  CartSplitter(const TrainingTable& table, const Objective& objective, const CartSettings& settings,
               const Sample& root, Use use, ThreadPool& threads);

  void describe(const Sample& sample, Node& node, RowLoops loops) const override {
    objective_.describe(sample, node, loops);
  }
  bool may_split(const Sample& sample, const Node& node, std::size_t depth) const override;
  void choose(const Sample& sample, Node& node, Workspace& work) const override;
  void add_surrogates_to(const Sample& sample, std::span<const std::uint32_t> branches, Node& node,
                         Workspace& work) const override;

 private:
  bool places_every_row(const Split& split) const;

  const TrainingTable& table_;
  const Objective& objective_;
  const CartSettings& settings_;
  BinaryRules rules_;
  double least_improvement_ = 0;
  Use use_;
};

}  // namespace hornbeam

// What ID3, C4.5 and C5.0 share: growing one tree by Quinlan's rules.
#pragma once

#include "grow/builder.hpp"
#include "grow/objective.hpp"
#include "split/gain_ratio.hpp"

namespace hornbeam {

class QuinlanSplitter final : public Splitter {
 public:
  QuinlanSplitter(const TrainingTable& table, const QuinlanRules& rules)
      : table_(table), rules_(rules), objective_(table, {.rules = {CriterionKind::entropy}}) {}

  const ClassObjective& objective() const { return objective_; }

  void describe(const Sample& sample, Node& node, RowLoops loops) const override {
    objective_.describe(sample, node, loops);
  }

  bool may_split(const Sample& sample, const Node& node, std::size_t) const override {
    return node.weight * table_.used().case_scale >= 2 * rules_.min_cases - kQuinlanTolerance &&
           !objective_.is_settled(sample, node);
  }

  void choose(const Sample& sample, Node& node, Workspace& work) const override {
    const ClassCriterion& entropy = objective_.prepare(sample, node, work);
    if (const Candidate* best = best_quinlan_split(table_, sample, node, entropy, rules_, work))
      best->apply_to(node);
  }

  MissingRule missing_rule() const override {
    return rules_.missing_as_commonest ? MissingRule::fallback : MissingRule::fractional;
  }

 private:
  const TrainingTable& table_;
  QuinlanRules rules_;
  ClassObjective objective_;
};

}  // namespace hornbeam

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

  std::unique_ptr<Splitter> fresh_copy() const override {
    return std::make_unique<QuinlanSplitter>(table_, rules_);
  }

  void summarise(const Sample& sample, bool with_counts, Node& node,
                 RowLoops loops) const override {
    objective_.summarise(sample, with_counts, node, loops);
  }

  bool may_split(const Sample& sample, const Node& node, std::size_t) const override {
    return node.weight * table_.used().case_scale >= 2 * rules_.min_cases - kQuinlanTolerance &&
           !objective_.is_settled(sample, node);
  }

  const Candidate* choose(const NodeView& view, const Node& node) override {
    entropy_.prepare(view.sample, node, view.row_loops());
    return best_quinlan_split(view, node.weight, entropy_, rules_, candidates_);
  }

  MissingRule missing_rule() const override {
    return rules_.missing_as_commonest ? MissingRule::fallback : MissingRule::fractional;
  }

 private:
  const TrainingTable& table_;
  QuinlanRules rules_;
  ClassObjective objective_;
  ClassCriterion entropy_{table_.labels(), objective_.rules()};
  std::vector<Candidate> candidates_;
};

}  // namespace hornbeam

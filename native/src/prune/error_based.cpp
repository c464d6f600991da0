#include "prune/error_based.hpp"

#include <algorithm>
#include <iterator>
#include <numbers>
#include <optional>

#include "model/route.hpp"
#include "model/subtree.hpp"
#include "prune/cases.hpp"

namespace hornbeam {
namespace {

/// The simpler tree wins unless it is estimated to make more errors than this beyond the other's.
constexpr double kSimplicityMargin = 0.1 + 1e-6;
/// A subtree with fewer cases than this is one thread's task.
constexpr std::size_t kFewestSharedCases = 4096;

void cut_off(Node& node) {
  make_leaf(node);
  node.tn = -1;
}

class ErrorEstimate {
 public:
  explicit ErrorEstimate(double confidence) : confidence_(confidence) {
    for (int halvings = 0; halvings < 55; ++halvings) {
      const double step = std::ldexp(20.0, -halvings);
      if (std::erfc((z_ + step) / std::numbers::sqrt2) / 2 >= confidence) z_ += step;
    }
  }

  double operator()(double cases, double errors) const {
    if (cases <= 1e-6) return 0;
    if (errors >= 1) return upper_limit(cases, errors);
    const double at_zero = cases * (1 - std::pow(confidence_, 1 / cases));
    return at_zero + errors * (upper_limit(cases, 1) - at_zero);
  }

 private:
  /// Wilson's, with a continuity correction.
  double upper_limit(double n, double errors) const {
    if (errors + 0.5 >= n) return std::max(n, errors);
    const double f = (errors + 0.5) / n;
    const double zz = z_ * z_;
    return n * (f + zz / (2 * n) + z_ * std::sqrt(f * (1 - f) / n + zz / (4 * n * n))) /
           (1 + zz / n);
  }

  double confidence_;
  double z_ = 0;  // the normal quantile of 1 - confidence
};

/// Children are pruned first. A node that takes over its heaviest child's split starts again.
class Pruner {
 public:
  Pruner(Tree& tree, const TrainingTable& table, const ClassObjective& objective,
         const ErrorBasedRules& rules, ThreadPool& threads)
      : nodes_(tree.nodes),
        table_(table),
        objective_(objective),
        rules_(rules),
        threads_(threads),
        estimate_(rules.confidence),
        verdicts_(nodes_.size()) {}

  /// Opens the large nodes a level at a time, and settles them on the way back. Each level's nodes
  /// are pruned at once, since their subtrees have nothing in common.
  void prune(std::span<Case> all) {
    std::vector<std::vector<Visit>> levels;
    std::vector<Visit> level;
    level.push_back({0, all});
    while (!level.empty()) {
      threads_.for_each(level.size(), [&](std::size_t i) {
        if (threads_.size() > 1 && level[i].cases.size() >= kFewestSharedCases)
          return enter(level[i]);
        prune_subtree(level[i].id, level[i].cases);
      });
      std::erase_if(level, [&](const Visit& visit) { return verdicts_[visit.id].settled; });
      for (Visit& visit : levels.emplace_back(std::exchange(level, {}))) {
        while (visit.next_branch < nodes_[visit.id].n_children) level.push_back(next_child(visit));
      }
    }
    for (; !levels.empty(); levels.pop_back()) {
      threads_.for_each(levels.back().size(), [&](std::size_t i) {
        Visit& visit = levels.back()[i];
        if (!settle(visit)) prune_subtree(visit.id, visit.cases);
      });
    }
  }

 private:
  struct Visit {
    std::uint32_t id;
    std::span<Case> cases;  // empty unless raising is on
    DividedCases division = {};
    std::uint32_t next_branch = 0;
  };

  struct Verdict {
    double errors = 0;  // of the pruned subtree
    bool settled = false;
    bool in_fractions = false;  // as the node's own division
  };

  /// Cases on their way down a pruned subtree, and the charge for those that have arrived.
  struct Descent {
    struct Arrival {
      std::uint32_t id;
      std::span<Case> cases;
      std::shared_ptr<const Cases> memory;
    };

    std::vector<Arrival> pending;
    double errors = 0;
    bool exact = true;

    bool goes_on(double limit) const { return exact && !pending.empty() && errors <= limit; }
  };

  void prune_subtree(std::uint32_t top, std::span<Case> cases) {
    std::vector<Visit> stack;
    enter(stack.emplace_back(Visit{top, cases}));
    while (!stack.empty()) {
      Visit& visit = stack.back();
      if (verdicts_[visit.id].settled) {
        stack.pop_back();
      } else if (visit.next_branch < nodes_[visit.id].n_children) {
        enter(stack.emplace_back(next_child(visit)));
      } else if (!settle(visit)) {
        enter(visit);
      }
    }
  }

  Visit next_child(Visit& visit) const {
    const std::uint32_t branch = visit.next_branch++;
    const std::uint32_t id = nodes_[visit.id].first_child + branch;
    return rules_.raise ? Visit{id, visit.division.part(branch)} : Visit{id, {}};
  }

  double errors_as_leaf(const Node& node) const {
    const double scale = table_.used().case_scale;
    return estimate_(node.weight * scale, node.risk * scale);
  }

  void add_cases(Node& node, std::span<const Case> cases) const {
    loops_.add_up(cases.size(), node.counts, [=](std::size_t i, std::size_t end, double* counts) {
      // Cases come in runs of one class, so a class's sum stays in a register.
      while (i < end) {
        const std::uint32_t label = cases[i].label;
        double sum = counts[label];
        for (; i < end && cases[i].label == label; ++i) sum += cases[i].weight;
        counts[label] = sum;
      }
    });
    objective_.label(node);
  }

  DividedCases divide(const Node& node, std::span<Case> cases, CaseDivider& divider) const {
    if (cases.size() > kSmallNodeRows) threads_.check_interrupt();
    return divider.divide(node, cases, table_.readers(), rules_.missing, loops_);
  }

  /// Undoes what dividing has done to the order of a node's cases, on which sums of fractions
  /// depend.
  static void restore_order(std::span<Case> cases) {
    const auto place = [](const Case& c) { return std::uint64_t{c.label} << 32 | c.row; };
    if (std::ranges::all_of(cases, [](const Case& c) { return c.weight == 1; })) return;
    if (!std::ranges::is_sorted(cases, {}, place)) std::ranges::sort(cases, {}, place);
  }

  /// Brings the node's figures up to date with its cases, which raising may have changed. A subtree
  /// that gets the same cases again stays settled.
  void enter(Visit& visit) {
    visit.next_branch = 0;
    if (!rules_.raise) return;
    Node& node = nodes_[visit.id];
    Verdict& verdict = verdicts_[visit.id];
    const double old_weight = node.weight;
    const ClassIndex inherited = node.label;
    const auto old_counts = std::exchange(node.counts, std::vector<double>(node.counts.size()));
    add_cases(node, visit.cases);
    if (visit.cases.empty()) node.label = inherited;
    if (node.n_samples != visit.cases.size() || node.counts != old_counts) verdict.settled = false;
    node.n_samples = visit.cases.size();
    if (node.is_leaf() || verdict.settled) return;

    if (old_weight > 0) node.splits.front().improvement *= node.weight / old_weight;
    threads_.check_interrupt_at(visit.id);
    dividers_.lend(
        [&](CaseDivider& divider) { visit.division = divide(node, visit.cases, divider); });
    verdict.in_fractions = visit.division.in_fractions();
    for (std::uint32_t b = 0; b < node.n_children; ++b) {
      nodes_[node.first_child + b].share = visit.division.shares[b];
      nodes_[node.first_child + b].label = node.label;  // kept only if no case arrives
    }
    if (rules_.missing == MissingRule::fractional)
      node.fallback = heaviest_branch(visit.division.shares);
  }

  /// Sends cases down from a node until past `limit`: all the way if they are few, else one step.
  Descent descend(const Descent::Arrival& top, bool on_top, double limit) const {
    Descent descent;
    Node leaf;
    const auto step_down = [&](const Descent::Arrival& arrival, CaseDivider& divider) {
      const Node& node = nodes_[arrival.id];
      DividedCases division = divide(node, arrival.cases, divider);
      descent.exact = !on_top || !(division.in_fractions() || verdicts_[arrival.id].in_fractions);
      const auto memory = division.in_fractions()
                              ? std::make_shared<const Cases>(std::move(division.copies))
                              : arrival.memory;
      for (std::uint32_t b = 0; b < node.n_children; ++b) {
        const std::uint32_t child = node.first_child + b;
        if (division.part(b).empty()) continue;
        if (!nodes_[child].is_leaf()) {
          descent.pending.push_back({child, division.part(b), memory});
          continue;
        }
        leaf.counts = nodes_[child].counts;
        if (!on_top) std::ranges::fill(leaf.counts, 0.0);
        add_cases(leaf, division.part(b));
        descent.errors += errors_as_leaf(leaf) - (on_top ? verdicts_[child].errors : 0);
      }
    };
    dividers_.lend([&](CaseDivider& divider) {
      step_down(top, divider);
      while (top.cases.size() < kFewestSharedCases && descent.goes_on(limit)) {
        const auto next = std::move(descent.pending.back());
        descent.pending.pop_back();
        step_down(next, divider);
      }
    });
    return descent;
  }

  /// What a pruned subtree would be charged for these cases, alone or `on_top` of its own. Stops
  /// once past `limit`. Cases on top would change the shares of any that are divided, so there is
  /// no answer if they meet one.
  std::optional<double> errors_if_given(std::uint32_t top, Cases cases, bool on_top,
                                        double limit) const {
    const double own = on_top ? verdicts_[top].errors : 0;
    Descent all = descend({top, cases, nullptr}, on_top, limit - own);
    all.errors += own;
    while (all.goes_on(limit)) {
      const auto level = std::exchange(all.pending, {});
      std::vector<Descent> below(level.size());
      threads_.for_each(level.size(), [&](std::size_t i) {
        below[i] = descend(level[i], on_top, limit - all.errors);
      });
      for (Descent& descent : below) {
        all.errors += descent.errors;
        all.exact = all.exact && descent.exact;
        std::ranges::move(descent.pending, std::back_inserter(all.pending));
      }
    }
    return all.exact ? std::optional(all.errors) : std::nullopt;
  }

  /// Sending down only the lighter branches' cases is far quicker, since these trees are lopsided.
  double errors_if_raised(const Visit& visit, std::uint32_t branch, double limit) const {
    const std::uint32_t child = nodes_[visit.id].first_child + branch;
    if (!visit.division.in_fractions()) {
      const auto heavy = visit.division.part(branch);
      Cases others(visit.cases.begin(), heavy.begin());
      others.insert(others.end(), heavy.end(), visit.cases.end());
      if (const auto errors = errors_if_given(child, std::move(others), true, limit))
        return *errors;
    }
    return errors_if_given(child, {visit.cases.begin(), visit.cases.end()}, false, limit)
        .value_or(kInfinity);
  }

  /// Chooses among the leaf, the subtree and the heaviest child. Returns false if it raised that.
  bool settle(const Visit& visit) {
    Node& node = nodes_[visit.id];
    Verdict& verdict = verdicts_[visit.id];
    const double as_leaf = verdict.errors = errors_as_leaf(node);
    if (node.is_leaf()) return verdict.settled = true;
    double as_subtree = 0;
    std::vector<double> weights;
    for (std::uint32_t id = node.first_child; id < node.first_child + node.n_children; ++id) {
      as_subtree += verdicts_[id].errors;
      weights.push_back(nodes_[id].weight);
    }
    const std::uint32_t branch = heaviest_branch(weights);
    Node& heaviest = nodes_[node.first_child + branch];
    const double as_raised = rules_.raise && !heaviest.is_leaf()
                                 ? errors_if_raised(visit, branch, as_subtree + kSimplicityMargin)
                                 : kInfinity;

    if (as_leaf <= std::min(as_subtree, as_raised) + kSimplicityMargin) {
      cut_off(node);
    } else if (as_raised <= as_subtree + kSimplicityMargin) {
      restore_order(visit.cases);
      heaviest.share = node.share;
      node = std::move(heaviest);
      return false;
    } else {
      verdict.errors = as_subtree;
    }
    return verdict.settled = true;
  }

  std::vector<Node>& nodes_;
  const TrainingTable& table_;
  const ClassObjective& objective_;
  const ErrorBasedRules& rules_;
  ThreadPool& threads_;
  RowLoops loops_{threads_};
  ErrorEstimate estimate_;
  mutable ObjectPool<CaseDivider> dividers_;
  std::vector<Verdict> verdicts_;  // by node
};

}  // namespace

Tree collapse_useless(Tree tree, double case_scale) {
  std::vector<double> errors(tree.nodes.size());
  for (std::size_t id = errors.size(); id-- > 0;) {
    Node& node = tree.nodes[id];
    errors[id] = node.is_leaf()
                     ? node.risk
                     : sum_of(std::span(errors).subspan(node.first_child, node.n_children));
    if ((node.risk - errors[id]) * case_scale <= 1e-3) cut_off(node);
  }
  return renumbered(std::move(tree));
}

Tree prune_by_estimated_errors(Tree tree, const TrainingTable& table, const Sample& sample,
                               const ClassObjective& objective, const ErrorBasedRules& rules,
                               ThreadPool& threads) {
  Cases all(rules.raise ? sample.size : 0);
  RowLoops{threads}.each(all.size(), [&](std::size_t i) {
    all[i] = {sample.rows[i], table.labels()[sample.rows[i]], sample.weight(i)};
  });
  Pruner(tree, table, objective, rules, threads).prune(all);
  return renumbered(std::move(tree));
}

}  // namespace hornbeam

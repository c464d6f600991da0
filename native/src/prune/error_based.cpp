#include "prune/error_based.hpp"

#include <algorithm>
#include <numbers>

#include "grow/router.hpp"
#include "model/subtree.hpp"

namespace hornbeam {
namespace {

/// The simpler tree wins unless it is estimated to make more errors than this beyond the other's.
constexpr double kSimplicityMargin = 0.1 + 1e-6;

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

struct Case {
  std::uint32_t row;
  double weight;
};
using Cases = std::vector<Case>;

class Pruner {
 public:
  Pruner(Tree& tree, const TrainingTable& table, const ClassObjective& objective,
         const ErrorBasedRules& rules, Team& team)
      : nodes_(tree.nodes),
        table_(table),
        objective_(objective),
        rules_(rules),
        team_(team),
        estimate_(rules.confidence),
        subtree_errors_(nodes_.size()) {}

  /// Children first. A node that takes over its heaviest child's split starts again.
  void prune(Cases all) {
    std::vector<Visit> stack;
    enter(stack.emplace_back(0, std::move(all)));
    while (!stack.empty()) {
      Visit& visit = stack.back();
      const Node& node = nodes_[visit.id];
      if (visit.next_branch < node.n_children) {
        const std::uint32_t branch = visit.next_branch++;
        Visit child(node.first_child + branch,
                    rules_.raise ? std::move(visit.parts[branch]) : Cases());
        if (rules_.raise) nodes_[child.id].label = node.label;  // kept only if no case arrives
        enter(stack.emplace_back(std::move(child)));
      } else if (settle(visit)) {
        stack.pop_back();
      } else {
        enter(visit);
      }
    }
  }

 private:
  struct Visit {
    Visit(std::uint32_t node, Cases rows) : id(node), cases(std::move(rows)) {}

    std::uint32_t id;
    Cases cases;
    std::vector<Cases> parts;
    std::uint32_t next_branch = 0;
  };

  double errors_as_leaf(const Node& node) const {
    const double scale = table_.used().case_scale;
    return estimate_(node.weight * scale, node.risk * scale);
  }

  void recount(Node& node, const Cases& cases) const {
    const ClassIndex inherited = node.label;
    node.n_samples = cases.size();
    node.counts.assign(table_.schema().classes.size(), 0);
    for (const auto [row, weight] : cases) node.counts[table_.labels()[row]] += weight;
    objective_.label(node);
    if (cases.empty()) node.label = inherited;
  }

  /// Parts the cases among a node's children, and leaves the children's shares in shares_.
  std::vector<Cases> divide(const Node& node, const Cases& cases) {
    team_.check_interrupt();
    const bool fractional = rules_.missing == MissingRule::fractional;
    branches_.resize(cases.size());
    shares_.assign(node.n_children, 0);
    std::vector<std::size_t> sizes(node.n_children);
    std::size_t divided = 0;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const std::uint32_t branch = decide(node, table_.row(cases[i].row)).branch;
      branches_[i] = branch == kNoBranch && !fractional ? node.fallback : branch;
      ++(branches_[i] == kNoBranch ? divided : sizes[branches_[i]]);
      if (branches_[i] != kNoBranch) shares_[branches_[i]] += cases[i].weight;
    }
    const double known = sum_of(shares_);
    std::vector<Cases> parts(node.n_children);
    for (std::uint32_t b = 0; b < node.n_children; ++b) {
      shares_[b] = known > 0 ? shares_[b] / known : 1.0 / node.n_children;
      if (shares_[b] > 0) parts[b].reserve(sizes[b] + divided);
    }
    for (std::size_t i = 0; i < cases.size(); ++i) {
      if (branches_[i] != kNoBranch) parts[branches_[i]].push_back(cases[i]);
      for (std::uint32_t b = 0; branches_[i] == kNoBranch && b < node.n_children; ++b) {
        if (shares_[b] > 0) parts[b].push_back({cases[i].row, cases[i].weight * shares_[b]});
      }
    }
    return parts;
  }

  /// Brings the node's figures up to date with its cases, which raising may have changed.
  void enter(Visit& visit) {
    visit.next_branch = 0;
    if (!rules_.raise) return;
    Node& node = nodes_[visit.id];
    const double old_weight = node.weight;
    recount(node, visit.cases);
    if (node.is_leaf()) return;
    if (old_weight > 0) node.splits.front().improvement *= node.weight / old_weight;
    visit.parts = divide(node, visit.cases);
    for (std::uint32_t b = 0; b < node.n_children; ++b)
      nodes_[node.first_child + b].share = shares_[b];
    if (rules_.missing == MissingRule::fractional) node.fallback = heaviest_branch(shares_);
  }

  /// What a subtree would be charged if it were given these cases. Gives up once past `limit`.
  double errors_if_given(std::uint32_t top, const Cases& cases, double limit) {
    std::vector<std::pair<std::uint32_t, Cases>> pending;
    Node leaf;
    double errors = 0;
    const auto send_down = [&](const Node& node, const Cases& arriving) {
      std::vector<Cases> parts = divide(node, arriving);
      for (std::uint32_t b = 0; b < node.n_children; ++b) {
        if (parts[b].empty()) continue;
        if (nodes_[node.first_child + b].is_leaf()) {
          recount(leaf, parts[b]);
          errors += errors_as_leaf(leaf);
        } else {
          pending.emplace_back(node.first_child + b, std::move(parts[b]));
        }
      }
    };
    send_down(nodes_[top], cases);
    while (!pending.empty() && errors <= limit) {
      const auto next = std::move(pending.back());
      pending.pop_back();
      send_down(nodes_[next.first], next.second);
    }
    return errors;
  }

  /// Chooses among the leaf, the subtree and the heaviest child. Returns false if it raised that.
  bool settle(const Visit& visit) {
    Node& node = nodes_[visit.id];
    const double as_leaf = subtree_errors_[visit.id] = errors_as_leaf(node);
    if (node.is_leaf()) return true;
    const double as_subtree =
        sum_of(std::span(subtree_errors_).subspan(node.first_child, node.n_children));
    shares_.clear();
    for (std::uint32_t b = 0; b < node.n_children; ++b)
      shares_.push_back(nodes_[node.first_child + b].weight);
    const std::uint32_t heaviest = node.first_child + heaviest_branch(shares_);
    const bool can_raise = rules_.raise && !nodes_[heaviest].is_leaf();
    const double as_raised =
        can_raise ? errors_if_given(heaviest, visit.cases, as_subtree + kSimplicityMargin)
                  : kInfinity;

    if (as_leaf <= std::min(as_subtree, as_raised) + kSimplicityMargin) {
      cut_off(node);
    } else if (as_raised <= as_subtree + kSimplicityMargin) {
      nodes_[heaviest].share = node.share;
      node = std::move(nodes_[heaviest]);
      return false;
    } else {
      subtree_errors_[visit.id] = as_subtree;
    }
    return true;
  }

  std::vector<Node>& nodes_;
  const TrainingTable& table_;
  const ClassObjective& objective_;
  const ErrorBasedRules& rules_;
  Team& team_;
  ErrorEstimate estimate_;
  std::vector<double> subtree_errors_;
  std::vector<std::uint32_t> branches_;
  std::vector<double> shares_;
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
                               Team& team) {
  Cases all;
  for (std::size_t i = 0; rules.raise && i < sample.size; ++i)
    all.push_back({sample.rows[i], sample.weight(i)});
  Pruner(tree, table, objective, rules, team).prune(std::move(all));
  return renumbered(std::move(tree));
}

}  // namespace hornbeam

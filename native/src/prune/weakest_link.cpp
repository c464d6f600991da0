#include "prune/weakest_link.hpp"

#include <algorithm>
#include <utility>

#include "support/numbers.hpp"

namespace hornbeam {
namespace {

constexpr std::uint32_t kNoLink = 0xFFFFFFFF;
/// A smaller drop, relative to the node's risk, is rounding error.
constexpr double kNoDrop = 1e-10;

/// Splits that fall together: the risk they save and the leaves they add. Also a skew-heap item.
struct Link {
  double saving = 0;
  double leaves = 0;
  std::uint32_t left = kNoLink;
  std::uint32_t right = kNoLink;

  double alpha() const { return saving / leaves; }
};

/// Joins two heaps that keep their strongest link on top.
std::uint32_t merge(std::vector<Link>& links, std::uint32_t a, std::uint32_t b) {
  std::uint32_t top = kNoLink;
  std::uint32_t* hook = &top;
  while (a != kNoLink && b != kNoLink) {
    if (links[a].alpha() < links[b].alpha()) std::swap(a, b);
    Link& link = links[*hook = a];
    a = std::exchange(link.right, link.left);
    hook = &link.left;
  }
  *hook = a != kNoLink ? a : b;
  return top;
}

double own_saving(const Tree& tree, const Node& node) {
  double saving = node.risk;
  for (std::uint32_t b = 0; b < node.n_children; ++b)
    saving -= tree.nodes[node.first_child + b].risk;
  return saving > kNoDrop * node.risk ? saving : 0;
}

/// The alpha at which each inner node stops being one. From the leaves up, a split absorbs the
/// links below it that are stronger than itself, since they cannot outlive it.
std::vector<double> collapse_points(const Tree& tree, Team& team) {
  std::vector<Link> links(tree.nodes.size());
  for (std::size_t id = links.size(); id-- > 0;) {
    team.check_interrupt_at(id);
    const Node& node = tree.nodes[id];
    if (node.is_leaf()) continue;
    std::uint32_t below = kNoLink;
    for (std::uint32_t child = node.first_child; child < node.first_child + node.n_children;
         ++child) {
      if (!tree.nodes[child].is_leaf()) below = merge(links, below, child);
    }
    Link& link = links[id] = {own_saving(tree, node), node.n_children - 1.0};
    while (below != kNoLink && links[below].alpha() > link.alpha()) {
      link.saving += links[below].saving;
      link.leaves += links[below].leaves;
      below = merge(links, links[below].left, links[below].right);
    }
    link.left = below;
  }
  std::vector<double> alphas(links.size(), kInfinity);
  for (std::size_t id = 0; id < links.size(); ++id) {
    const Node& node = tree.nodes[id];
    if (node.is_leaf()) continue;
    alphas[id] = std::min(alphas[id], links[id].alpha());
    std::fill_n(alphas.begin() + node.first_child, node.n_children, alphas[id]);
  }
  return alphas;
}

}  // namespace

std::vector<Subtree> assign_pruning_steps(Tree& tree, Team& team) {
  const std::vector<double> alphas = collapse_points(tree, team);
  std::vector<std::pair<double, std::uint32_t>> falls;
  Subtree step{.cv_error = kNaN, .cv_std = kNaN};
  for (std::uint32_t id = 0; id < tree.nodes.size(); ++id) {
    if (tree.nodes[id].is_leaf()) {
      ++step.n_leaves;
      step.train_error += tree.nodes[id].risk;
    } else {
      falls.emplace_back(alphas[id], id);
    }
  }
  team.check_interrupt();
  std::ranges::sort(falls);

  std::vector<Subtree> path;
  for (const auto& [alpha, id] : falls) {
    team.check_interrupt_at(id);
    if (alpha * (1 - kTie) > step.alpha) {
      path.push_back(step);
      ++step.index;
      step.alpha = alpha;
    }
    Node& node = tree.nodes[id];
    node.tn = step.index;
    step.n_leaves -= node.n_children - 1;
    step.train_error += own_saving(tree, node);
  }
  const Node& root = tree.root();
  step.train_error = root.risk;
  path.push_back(step);
  for (Subtree& row : path) {
    row.cp = root.risk > 0 ? row.alpha / root.risk : 0;
    row.alpha /= root.weight;
    row.train_error /= root.weight;
  }
  return path;
}

}  // namespace hornbeam

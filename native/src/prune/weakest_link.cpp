#include "prune/weakest_link.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "data/presort.hpp"
#include "support/numbers.hpp"

namespace hornbeam {
namespace {

constexpr std::uint32_t kNoLink = 0xFFFFFFFF;
/// A smaller drop, relative to the node's risk, is rounding error.
constexpr double kNoDrop = 1e-10;
constexpr std::size_t kLinksPerTask = 1024;

/// Splits that fall together: the risk they save and the leaves they add. Also a skew-heap item.
struct Link {
  double saving;
  double leaves;
  double alpha;  ///< the one over the other
  std::uint32_t left;
  std::uint32_t right;
};

/// Joins two heaps that keep their strongest link on top.
std::uint32_t merge(std::span<Link> links, std::uint32_t a, std::uint32_t b) {
  std::uint32_t top = kNoLink;
  std::uint32_t* hook = &top;
  while (a != kNoLink && b != kNoLink) {
    if (links[a].alpha < links[b].alpha) std::swap(a, b);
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

/// Where each level of the tree begins, and lastly where all end.
std::vector<std::size_t> level_starts(const Tree& tree) {
  std::vector<std::size_t> starts = {0, 1};
  while (starts.back() < tree.nodes.size()) {
    std::size_t last = starts.back() - 1;
    while (tree.nodes[last].is_leaf()) --last;
    starts.push_back(tree.nodes[last].first_child + tree.nodes[last].n_children);
  }
  return starts;
}

/// What an inner node's going does to the tree.
struct Collapse {
  double alpha;
  double saving;
  std::uint32_t leaves;  ///< how many it takes away; 0 for a leaf
  std::int32_t tn;
};

/// By node. From the leaves up, a split absorbs the links below it that are stronger than itself,
/// since they cannot outlive it. The nodes of a level have no link in common.
RowVector<Collapse> find_collapses(const Tree& tree, ThreadPool& threads) {
  const std::vector<std::size_t> starts = level_starts(tree);
  const auto for_each_node = [&](std::size_t level, const auto& visit) {
    threads.check_interrupt_at(level);
    threads.for_chunks(starts[level + 1] - starts[level], kLinksPerTask,
                       [&, first = starts[level]](std::size_t begin, std::size_t end) {
                         for (std::size_t id = first + begin; id < first + end; ++id)
                           visit(id, tree.nodes[id]);
                       });
  };
  RowVector<Link> links(tree.nodes.size());
  RowVector<Collapse> collapses(tree.nodes.size());
  for (std::size_t level = starts.size() - 1; level-- > 0;) {
    for_each_node(level, [&](std::size_t id, const Node& node) {
      collapses[id] = {0, 0, 0, node.tn};
      if (node.is_leaf()) return;
      std::uint32_t below = kNoLink;
      for (std::uint32_t b = 0; b < node.n_children; ++b) {
        if (collapses[node.first_child + b].leaves > 0)
          below = merge(links, below, node.first_child + b);
      }
      const double saving = own_saving(tree, node);
      Link link = {saving, node.n_children - 1.0, saving / (node.n_children - 1.0), kNoLink,
                   kNoLink};
      while (below != kNoLink && links[below].alpha > link.alpha) {
        link.saving += links[below].saving;
        link.leaves += links[below].leaves;
        link.alpha = link.saving / link.leaves;
        below = merge(links, links[below].left, links[below].right);
      }
      link.left = below;
      links[id] = link;
      collapses[id] = {link.alpha, saving, node.n_children - 1, node.tn};
    });
  }
  for (std::size_t level = 0; level + 1 < starts.size(); ++level) {
    for_each_node(level, [&](std::size_t id, const Node& node) {
      for (Collapse& child : std::span(collapses).subspan(node.first_child, node.n_children))
        child.alpha = std::min(child.alpha, collapses[id].alpha);
    });
  }
  return collapses;
}

/// The inner nodes by alpha, and then by id.
RowVector<std::uint32_t> in_order_of_collapse(std::span<const Collapse> collapses, RowLoops loops) {
  const RowVector<std::uint32_t> inner =
      select_rows(loops, collapses.size(), std::identity(),
                  [&](std::size_t id) { return collapses[id].leaves > 0; });
  RowVector<std::uint32_t> order(inner.size());
  if (order.empty()) return order;
  const auto alpha = [&](std::uint32_t i) { return collapses[inner[i]].alpha; };
  Presorter sorter;
  std::uint32_t* keys = sorter.prepare(order.size());
  loops.each(order.size(),
             [&](std::size_t i) { keys[i] = sort_key(static_cast<float>(alpha(i))); });
  sorter.sort(alpha, order.data(), loops);
  loops.each(order.size(), [&](std::size_t i) { order[i] = inner[position_of(order[i])]; });
  return order;
}

}  // namespace

std::vector<Subtree> assign_pruning_steps(Tree& tree, ThreadPool& threads) {
  const RowLoops loops{threads};
  RowVector<Collapse> collapses = find_collapses(tree, threads);
  const RowVector<std::uint32_t> order = in_order_of_collapse(collapses, loops);
  Subtree step{.cv_error = kNaN, .cv_std = kNaN};
  step.n_leaves = collapses.size() - order.size();
  step.train_error = loops.sum(collapses.size(), [&](std::size_t id) {
    return tree.nodes[id].is_leaf() ? tree.nodes[id].risk : 0;
  });

  std::vector<Subtree> path;
  path.reserve(order.size() + 1);
  for (const std::uint32_t id : order) {
    threads.check_interrupt_at(id);
    Collapse& collapse = collapses[id];
    if (collapse.alpha * (1 - kTie) > step.alpha) {
      path.push_back(step);
      ++step.index;
      step.alpha = collapse.alpha;
    }
    collapse.tn = step.index;
    step.n_leaves -= collapse.leaves;
    step.train_error += collapse.saving;
  }
  loops.each(collapses.size(), [&](std::size_t id) { tree.nodes[id].tn = collapses[id].tn; });
  const Node& root = tree.root();
  step.train_error = root.risk;
  path.push_back(step);
  for (Subtree& row : path) {
    row.cp = root.risk > 0 ? row.alpha / root.risk : 0;
    row.alpha /= root.weight;
    row.train_error /= root.weight;
  }
  path.shrink_to_fit();
  return path;
}

}  // namespace hornbeam

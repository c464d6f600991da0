#include "grow/growing_tree.hpp"

#include <algorithm>

namespace hornbeam {

Tree number_nodes(GrowingNode& root, std::size_t count, HeldOutRows* held_out,
                  ThreadPool& threads) {
  Tree tree;
  tree.nodes.reserve(count);
  if (held_out) held_out->leaves.resize(held_out->rows.size());
  RowVector<GrowingNode*> queue(count);
  queue[0] = &root;
  for (std::size_t id = 0, queued = 1; id < count; ++id) {
    threads.check_interrupt_at(id);
    GrowingNode& source = *queue[id];
    constexpr std::size_t kAhead = 8;
    __builtin_prefetch(queue[std::min(id + kAhead, queued - 1)]);
    const std::uint32_t children = source.node.n_children;
    source.node.first_child = children > 0 ? queued : 0;
    for (std::uint32_t branch = 0; branch < children; ++branch)
      queue[queued++] = source.children + branch;
    tree.nodes.push_back(std::move(source.node));
    if (held_out == nullptr || children > 0) continue;
    std::fill(held_out->leaves.begin() + source.first_held_out,
              held_out->leaves.begin() + source.end_held_out, id);
  }
  return tree;
}

}  // namespace hornbeam

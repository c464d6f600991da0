#include "grow/growing_tree.hpp"

#include <algorithm>

namespace hornbeam {

Tree number_nodes(GrowingNode& root, std::size_t count, HeldOutRows* held_out,
                  ThreadPool& threads) {
  constexpr std::size_t kNodesPerTask = 1024;
  Tree tree;
  tree.nodes.resize(count);
  if (held_out) held_out->leaves.resize(held_out->rows.size());
  // By id: first the node itself, and once that is emptied, its children.
  RowVector<GrowingNode*> sources(count);
  sources[0] = &root;
  for (std::size_t id = 0, queued = 1, depth = 0; id < count; ++depth) {
    const std::size_t level_end = queued;
    threads.check_interrupt_at(depth);
    threads.for_chunks(level_end - id, kNodesPerTask, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = id + begin; i < id + end; ++i) {
        GrowingNode& source = *sources[i];
        tree.nodes[i] = std::move(source.node);
        sources[i] = source.children;
        if (source.children == nullptr && source.first_held_out < source.end_held_out)
          std::fill_n(&held_out->leaves[source.first_held_out],
                      source.end_held_out - source.first_held_out, i);
      }
    });
    for (; id < level_end; ++id) {
      Node& node = tree.nodes[id];
      if (!node.is_leaf()) node.first_child = queued;
      for (std::uint32_t branch = 0; branch < node.n_children; ++branch)
        sources[queued++] = sources[id] + branch;
    }
  }
  return tree;
}

}  // namespace hornbeam

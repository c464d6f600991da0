// Cutting trees down, and finding subtrees on a pruning path.
#pragma once

#include <cstdint>
#include <span>

#include "hornbeam/model.hpp"

namespace hornbeam {

void make_leaf(Node& node);

/// The nodes that the root still reaches, numbered breadth first.
Tree renumbered(Tree tree);

/// Subtree `index`: every node with tn <= index becomes a leaf.
Tree subtree_at(Tree tree, std::int32_t index);

/// The position on the path of the largest subtree with at most this many leaves.
std::size_t position_for_leaves(std::span<const Subtree> path, std::size_t at_most);

/// The position on the path of the smallest subtree that is best at this relative complexity.
std::size_t position_for_cp(std::span<const Subtree> path, double cp);

}  // namespace hornbeam

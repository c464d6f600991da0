// Most nodes of a full tree hold a few rows. Below a node of at most 64, a node is a mask of those
// (split/row_masks.hpp), and nothing is allocated or moved but its own short list of rows.

#include <array>
#include <bit>

#include "grow/node_grower.hpp"

namespace hornbeam {
namespace {

struct SmallNode {
  GrowingNode* grown;
  RowMask rows;
  RowMasks::CutList cuts;  ///< its parent's
  std::uint32_t first;     ///< where its rows are listed
  std::uint32_t size;
  std::size_t depth;
};

/// The rows of the nodes that are open, each node's side by side and in order.
class RowLists {
 public:
  explicit RowLists(const Sample& root) : root_(root) {}

  /// Lists the rows from `first` on, and returns how many they are.
  std::uint32_t write(RowMask rows, std::uint32_t first) {
    std::uint32_t next = first;
    for (; rows != 0; rows &= rows - 1, ++next) {
      bits_[next] = rows & (0 - rows);
      rows_[next] = root_.rows[std::countr_zero(rows)];
    }
    for (std::uint32_t i = first; root_.weights && i < next; ++i)
      weights_[i] = root_.weights[std::countr_zero(bits_[i])];
    return next - first;
  }

  const RowMask* bits(const SmallNode& node) const { return &bits_[node.first]; }
  void view(const SmallNode& node, Sample& sample) {
    sample.size = node.size;
    sample.rows = &rows_[node.first];
    sample.weights = root_.weights ? &weights_[node.first] : nullptr;
  }

 private:
  const Sample& root_;
  std::array<RowMask, kSmallNodeRows> bits_;
  std::array<std::uint32_t, kSmallNodeRows> rows_;
  std::array<double, kSmallNodeRows> weights_;
};

}  // namespace

void NodeGrower::grow_small_subtree(const OpenNode& top) {
  const bool list_levels = splitter_->mask_use() == Splitter::MaskUse::cuts_and_levels;
  const RowMask all = ~RowMask{0} >> (kSmallNodeRows - top.sample.size);
  RowLists lists(top.sample);
  std::array<SmallNode, kSmallNodeRows> stack;
  stack[0] = {top.grown,           all,      masks_.assign(table_, top.sample, list_levels), 0,
              lists.write(all, 0), top.depth};
  Sample sample;
  const NodeView view{table_, sample, columns_, histogram_, &masks_};

  for (std::size_t open = 1; open > 0;) {
    const SmallNode parent = stack[--open];
    Node& node = parent.grown->node;
    lists.view(parent, sample);
    masks_.visit(parent.rows, lists.bits(parent), parent.cuts);
    const Candidate* chosen = splitter_->choose(view, node);
    if (chosen == nullptr) continue;
    take_split(*chosen, node);

    RowMask left = chosen->goes_left;
    if (left == 0 && chosen->split.kind == SplitKind::levels) {
      const auto sent = masks_.route(chosen->split, table_.predictor_of(chosen->split.feature));
      if ((sent[0] | sent[1]) == parent.rows) left = sent[0];
    }
    std::array<double, 2> shares;
    const bool is_plain = left != 0 && !sample.weights && !growth_.all_surrogates &&
                          route_held_out(*parent.grown) == 0;
    if (!is_plain) {
      route(view, *parent.grown);
      left = 0;
      for (std::size_t i = 0; i < sample.size; ++i)
        left |= lists.bits(parent)[i] & (RowMask{router_.branches()[i]} - 1);
      shares = {router_.shares()[0], router_.shares()[1]};
    }
    const std::uint32_t left_size = lists.write(left, parent.first);
    const std::uint32_t right_size = lists.write(parent.rows ^ left, parent.first + left_size);
    if (is_plain) {
      shares = {static_cast<double>(left_size), static_cast<double>(right_size)};
      if (node.fallback == kNoBranch) node.fallback = heaviest_branch(shares);
      weights_to_shares(shares);
    }
    GrowingNode* children = add_children(*parent.grown, shares);
    release_splits(node);

    const std::array<SmallNode, 2> both = {
        {{children + 1, parent.rows ^ left, masks_.cuts(), parent.first + left_size, right_size,
          parent.depth + 1},
         {children, left, masks_.cuts(), parent.first, left_size, parent.depth + 1}}};
    for (const SmallNode& child : both) {
      lists.view(child, sample);
      summarise(sample, child.grown->node);
    }
    for (const SmallNode& child : both) {
      if (child.size == 1 || !matters(*parent.grown, *child.grown)) continue;
      lists.view(child, sample);
      if (splitter_->may_split(sample, child.grown->node, child.depth)) stack[open++] = child;
    }
  }
}

}  // namespace hornbeam

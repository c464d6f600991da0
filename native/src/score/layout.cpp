#include "score/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/elements.hpp"
#include "support/numbers.hpp"

namespace hornbeam {
namespace {

constexpr std::uint32_t kEscape = 0;
/// Level tables get this many entries shared among the trees, and some more for each node, so
/// that memory stays in proportion to the model.
constexpr std::size_t kSharedLevelJumps = std::size_t{1} << 22;
constexpr std::size_t kLevelJumpsANode = 256;

/// The depth by which a good part of the training weight had reached its leaves.
std::size_t typical_depth(const Tree& tree) {
  std::size_t depth = 0;
  double arrived = 0;
  for (std::size_t begin = 0, end = 1; begin < end; ++depth) {
    std::size_t children = 0;
    for (const Node& node : std::span(tree.nodes).subspan(begin, end - begin)) {
      children += node.n_children;
      arrived += node.is_leaf() ? node.weight : 0;
    }
    if (children == 0 || arrived >= 0.4 * tree.root().weight) break;
    begin = std::exchange(end, end + children);
  }
  return depth;
}

void fetch(const Upcoming& upcoming, std::size_t first_row, std::size_t rows) {
  constexpr std::size_t kLine = 64;
  const std::size_t begin = round_up(first_row * upcoming.bytes_a_row, kLine);
  for (std::size_t at = begin; at < (first_row + rows) * upcoming.bytes_a_row; at += kLine) {
    for (const char* start : upcoming.starts) __builtin_prefetch(start + at, 0, 2);
  }
}

}  // namespace

Layout::Layout(const Tree& tree, const Model& model)
    : tiles_(tree, model),
      wide_steps_(tree.nodes.size() + 1),
      moving_(wide_steps_.size()),
      jump_budget_(std::min(kSharedLevelJumps, kSharedLevelJumps / model.trees().size() +
                                                   kLevelJumpsANode * tree.nodes.size())) {
  if (!model.used_features().empty()) first_feature_ = model.used_features().front();
  for (const Node& node : tree.nodes) {
    for (const Split& split : node.splits) has_jumps_ |= split.kind == SplitKind::levels;
  }
  first_steps_ = typical_depth(tree);
  lead_to(kEscape, kEscape);
  for (std::uint32_t id = 0; id < tree.nodes.size(); ++id) add_node(tree.nodes[id], id + 1, model);
  narrow_steps_.reserve(wide_steps_.size());
  for (const Step<double>& step : wide_steps_) {
    narrow_steps_.push_back({narrowed(step.cut), step.place, step.next, step.other});
  }
}

std::uint32_t Layout::add_state() {
  wide_steps_.emplace_back();
  moving_.emplace_back();
  return wide_steps_.size() - 1;
}

void Layout::lead_to(std::uint32_t state, std::uint32_t target) {
  moving_[state] = state != target;
  wide_steps_[state] = {kInfinity, 0, target, target};
  if (!has_jumps_) return;
  wide_steps_[state] = {kInfinity, 0, static_cast<std::uint32_t>(jumps_.size()), 0};
  jumps_.insert(jumps_.end(), 3, target);
}

void Layout::add_node(const Node& node, std::uint32_t state, const Model& model) {
  if (node.is_leaf()) return lead_to(state, state);
  const bool divides = model.data().missing == MissingRule::fractional;
  const std::uint32_t first_child = node.first_child + 1;
  for (const Split& split : node.splits) {
    std::uint32_t if_missing = divides ? kEscape : first_child + node.fallback;
    if (&split != &node.splits.back()) if_missing = add_state();
    set_step(state, split, first_child, if_missing, model.schema());
    state = if_missing;
  }
}

void Layout::set_step(std::uint32_t state, const Split& split, std::uint32_t first_child,
                      std::uint32_t if_missing, const Schema& schema) {
  moving_[state] = 1;
  const Feature& feature = schema.features[split.feature];
  const auto start = static_cast<std::uint32_t>(jumps_.size());
  const std::uint32_t place = split.feature - first_feature_;
  const bool by_level = split.kind == SplitKind::levels;
  if (split.kind == SplitKind::linear || (by_level && (feature.kind == FeatureKind::ordered ||
                                                       feature.levels.size() > jump_budget_))) {
    wide_steps_[state] = wide_steps_[kEscape];
  } else if (by_level) {
    jump_budget_ -= feature.levels.size();
    wide_steps_[state] = {kInfinity, place, start, 0xFFFFFFFF};
    jumps_.insert(jumps_.end(), feature.levels.size() + 1, if_missing);
    for (const auto [level, branch] : split.levels)
      jumps_[start + 1 + index(level)] = first_child + branch;
  } else if (has_jumps_) {
    wide_steps_[state] = {split.threshold, place, start, 0};
    jumps_.insert(jumps_.end(),
                  {first_child + split.inversed, first_child + !split.inversed, if_missing});
  } else {
    std::uint32_t low = first_child;
    if (split.inversed) {
      // A step only adds its comparison to a state, so a pair of further states crosses over.
      lead_to(low = add_state(), first_child + 1);
      lead_to(add_state(), first_child);
    }
    wide_steps_[state] = {split.threshold, place, low, if_missing};
  }
}

template <class Real, bool kJumps, bool kSideBySide>
void Layout::walk(const Block& block, const Step<Real>* steps, std::uint32_t* leaves) const {
  constexpr std::size_t kLanes = 8;
  constexpr std::size_t kStepsAPass = 4;
  const std::uint32_t* jumps = jumps_.data();
  const char* const* columns = block.columns + first_feature_;
  const std::ptrdiff_t stride = block.byte_stride;
  const auto locate = [=](std::uint32_t row) {
    if constexpr (kSideBySide) {
      return columns[0] + row * stride;
    } else {
      return row * stride;
    }
  };

  const auto advance = [=](std::uint32_t state, auto row) -> std::uint32_t {
    const Step<Real>& step = steps[state];
    const char* cell = nullptr;
    if constexpr (kSideBySide) {
      cell = row + step.place * sizeof(Real);
    } else {
      cell = columns[step.place] + row;
    }
    const Real x = load<Real>(cell);
    // Put this way round, the comparison sets the carry flag, which x86 adds in one instruction.
    const bool above_or_missing = !std::isgreaterequal(step.cut, x);
    const bool missing = std::isunordered(step.cut, x);
    if constexpr (kJumps) {
      const std::uint32_t slot = load<BitsOf<Real>>(cell) & step.other;
      return jumps[step.next + slot + above_or_missing + missing];
    } else {
      if (missing) [[unlikely]]
        return step.other;
      return step.next + above_or_missing;
    }
  };

  // Rows still on their way are packed together after each pass, so that one deep path does not
  // hold up the rest. Spare lanes repeat a row.
  std::array<std::uint32_t, kBlockRows + kLanes> active;
  std::size_t count = block.rows;
  Upcoming upcoming = block.upcoming;
  if (block.for_tiles && !tiles_.empty()) {
    tiles_.find_leaves(block, leaves);
    if (std::count(leaves, leaves + block.rows, kUnfinished) == 0) return;
    upcoming = {};
    count = 0;
    for (std::uint32_t row = 0; row < block.rows; ++row) {
      active[count] = row;
      count += leaves[row] == kUnfinished;
      leaves[row] = std::max(leaves[row] + 1, 1U);
    }
  } else {
    std::iota(active.begin(), active.begin() + count, 0);
    std::fill_n(leaves, count, 1);
  }
  for (std::size_t pass_steps = first_steps_; count > 0; pass_steps = kStepsAPass, upcoming = {}) {
    std::fill_n(active.begin() + count, kLanes, active[count - 1]);
    for (std::size_t first = 0; first < count; first += kLanes) {
      fetch(upcoming, first, kLanes);
      std::array<std::uint32_t, kLanes> state;
      std::array<decltype(locate(0)), kLanes> row;
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        state[lane] = leaves[active[first + lane]];
        row[lane] = locate(active[first + lane]);
      }
      for (std::size_t step = 0; step < pass_steps; ++step) {
#pragma GCC unroll 8
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          state[lane] = advance(state[lane], row[lane]);
      }
      for (std::size_t lane = 0; lane < kLanes; ++lane) leaves[active[first + lane]] = state[lane];
    }
    std::size_t kept = 0;
    for (const std::uint32_t row : std::span(active).first(count)) {
      active[kept] = row;
      kept += moving_[leaves[row]];
    }
    count = kept;
  }
  for (std::size_t row = 0; row < block.rows; ++row) --leaves[row];
}

template <class Real>
void Layout::find_leaves(const Block& block, std::uint32_t* leaves) const {
  const Step<Real>* steps = nullptr;
  if constexpr (std::is_same_v<Real, float>) {
    steps = narrow_steps_.data();
  } else {
    steps = wide_steps_.data();
  }
  if (has_jumps_) return walk<Real, true, false>(block, steps, leaves);
  return block.side_by_side ? walk<Real, false, true>(block, steps, leaves)
                            : walk<Real, false, false>(block, steps, leaves);
}

template void Layout::find_leaves<float>(const Block&, std::uint32_t*) const;
template void Layout::find_leaves<double>(const Block&, std::uint32_t*) const;

}  // namespace hornbeam

#include "score/layout.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "support/elements.hpp"
#include "support/numbers.hpp"

namespace hornbeam {
namespace {

constexpr std::uint32_t kEscape = 0;
constexpr std::size_t kMostLevelJumps = std::size_t{1} << 22;

/// The largest float that is not above `cut`, so that a float compares with both alike.
float narrowed(double cut) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (cut < -kLargest) return -std::numeric_limits<float>::infinity();
  const auto nearest = static_cast<float>(std::isinf(cut) ? cut : std::min(cut, kLargest));
  return nearest > cut ? std::nextafter(nearest, -std::numeric_limits<float>::infinity()) : nearest;
}

}  // namespace

Layout::Layout(const Tree& tree, const Model& model)
    : wide_steps_(tree.nodes.size() + 1),
      moving_(wide_steps_.size()),
      jump_budget_(kMostLevelJumps) {
  if (!model.used_features().empty()) any_feature_ = model.used_features().front();
  for (const Node& node : tree.nodes) {
    for (const Split& split : node.splits) has_jumps_ |= split.kind == SplitKind::levels;
  }
  make_final(kEscape);
  for (std::uint32_t id = 0; id < tree.nodes.size(); ++id) add_node(tree.nodes[id], id + 1, model);
  narrow_steps_.reserve(wide_steps_.size());
  for (const Step<double>& step : wide_steps_) {
    narrow_steps_.push_back({narrowed(step.cut), step.feature, step.next, step.other});
  }
}

void Layout::make_final(std::uint32_t state) {
  wide_steps_[state] = {kInfinity, any_feature_, state, state};
  if (!has_jumps_) return;
  wide_steps_[state] = {kInfinity, any_feature_, static_cast<std::uint32_t>(jumps_.size()), 0};
  jumps_.insert(jumps_.end(), 3, state);
}

void Layout::add_node(const Node& node, std::uint32_t state, const Model& model) {
  if (node.is_leaf()) return make_final(state);
  const bool divides = model.data().missing == MissingRule::fractional;
  const std::uint32_t first_child = node.first_child + 1;
  for (const Split& split : node.splits) {
    std::uint32_t if_missing = divides ? kEscape : first_child + node.fallback;
    if (&split != &node.splits.back()) {
      if_missing = wide_steps_.size();
      wide_steps_.emplace_back();
      moving_.emplace_back();
    }
    set_step(state, split, first_child, if_missing, model.schema());
    state = if_missing;
  }
}

void Layout::set_step(std::uint32_t state, const Split& split, std::uint32_t first_child,
                      std::uint32_t if_missing, const Schema& schema) {
  moving_[state] = 1;
  const Feature& feature = schema.features[split.feature];
  const auto start = static_cast<std::uint32_t>(jumps_.size());
  const bool by_level = split.kind == SplitKind::levels;
  if (split.kind == SplitKind::linear || (by_level && (feature.kind == FeatureKind::ordered ||
                                                       feature.levels.size() > jump_budget_))) {
    wide_steps_[state] = wide_steps_[kEscape];
  } else if (by_level) {
    jump_budget_ -= feature.levels.size();
    wide_steps_[state] = {kInfinity, split.feature, start, 0xFFFFFFFF};
    jumps_.insert(jumps_.end(), feature.levels.size() + 1, if_missing);
    for (const auto [level, branch] : split.levels)
      jumps_[start + 1 + index(level)] = first_child + branch;
  } else {
    const std::uint32_t low = first_child + (split.inversed ? 1 : 0);
    const std::uint32_t high = first_child + (split.inversed ? 0 : 1);
    // In a binary tree siblings are states 2k and 2k + 1, so `high` is low ^ 1.
    wide_steps_[state] = {split.threshold, split.feature, has_jumps_ ? start : low,
                          has_jumps_ ? 0 : if_missing};
    if (has_jumps_) jumps_.insert(jumps_.end(), {low, high, if_missing});
  }
}

template <class Real, bool kJumps>
void Layout::walk(const Block& block, const Step<Real>* steps, std::uint32_t* leaves) const {
  constexpr std::size_t kLanes = 8;
  constexpr int kStepsAPass = 4;
  const std::uint32_t* jumps = jumps_.data();
  const std::uint8_t* moving = moving_.data();
  const char* const* columns = block.columns;
  const std::ptrdiff_t stride = block.byte_stride;

  const auto advance = [&](std::uint32_t state, std::ptrdiff_t offset) -> std::uint32_t {
    const Step<Real>& step = steps[state];
    const char* cell = columns[step.feature] + offset;
    const Real x = load<Real>(cell);
    if constexpr (kJumps) {
      return jumps[step.next + (load<BitsOf<Real>>(cell) & step.other) + !(x <= step.cut) +
                   std::isnan(x)];
    } else {
      const std::uint32_t present = step.next ^ (x > step.cut);
      return present ^ ((present ^ step.other) & -static_cast<std::uint32_t>(std::isnan(x)));
    }
  };

  // Rows still on their way are packed together after each pass, so that one deep path does not
  // hold up the rest. Spare lanes repeat a row.
  std::array<std::uint32_t, kBlockRows + kLanes> active;
  std::size_t count = block.rows;
  for (std::uint32_t row = 0; row < count; ++row) {
    active[row] = row;
    leaves[row] = 1;
  }
  if (moving[1] == 0) count = 0;
  std::size_t fetched = 0;
  while (count > 0) {
    std::fill_n(active.begin() + count, kLanes, active[count - 1]);
    std::size_t kept = 0;
    for (std::size_t first = 0; first < count; first += kLanes) {
      std::array<std::uint32_t, kLanes> state;
      std::array<std::ptrdiff_t, kLanes> offset;
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        state[lane] = leaves[active[first + lane]];
        offset[lane] = active[first + lane] * stride;
      }
      for (int pass = 0; pass < kStepsAPass; ++pass) {
        for (int line = 0; line < 2 && fetched < block.upcoming.size(); ++line, fetched += 64) {
          __builtin_prefetch(block.upcoming.data() + fetched);
        }
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          state[lane] = advance(state[lane], offset[lane]);
      }
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const std::uint32_t row = active[first + lane];
        leaves[row] = state[lane];
        active[kept] = row;
        kept += moving[state[lane]] & (first + lane < count);
      }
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
  return has_jumps_ ? walk<Real, true>(block, steps, leaves)
                    : walk<Real, false>(block, steps, leaves);
}

template void Layout::find_leaves<float>(const Block&, std::uint32_t*) const;
template void Layout::find_leaves<double>(const Block&, std::uint32_t*) const;

}  // namespace hornbeam

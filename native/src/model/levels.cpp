#include "model/levels.hpp"

#include <algorithm>
#include <limits>

#include "support/message.hpp"

namespace hornbeam {

double to_number(const Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_arithmetic_v<T>) {
          return static_cast<double>(held);
        } else {
          return kNaN;
        }
      },
      value);
}

Value canonical(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return std::int64_t{*flag};
  if (const auto* large = std::get_if<std::uint64_t>(&value); large && *large >> 63 == 0) {
    return static_cast<std::int64_t>(*large);
  }
  if (const auto* real = std::get_if<double>(&value); real && *real == std::floor(*real)) {
    if (*real >= -0x1p63 && *real < 0x1p63) return static_cast<std::int64_t>(*real);
    if (*real > 0 && *real < 0x1p64) return static_cast<std::uint64_t>(*real);
  }
  return value;
}

bool comes_before(const Value& a, const Value& b) {
  if (a.index() == b.index() || is_text(a) || is_text(b)) return a < b;
  const double x = to_number(a);
  const double y = to_number(b);
  return x != y ? x < y : canonical(a) < canonical(b);
}

std::string to_string(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return "'" + *text + "'";
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  return std::visit([](const auto& number) { return message(number); }, value);
}

template <class Position>
static std::optional<Position> position_of(const Value& value, std::span<const Value> values) {
  const auto found = std::ranges::find(values, canonical(value), canonical);
  if (found == values.end()) return std::nullopt;
  return static_cast<Position>(found - values.begin());
}

std::optional<LevelCode> Feature::code_of(const Value& level) const {
  return position_of<LevelCode>(level, levels);
}

std::optional<ClassIndex> Schema::class_of(const Value& label) const {
  return position_of<ClassIndex>(label, classes);
}

LevelIndex::LevelIndex(std::span<const Value> levels) {
  double highest = -kInfinity;
  lowest_ = kInfinity;
  bool all_small = !levels.empty();
  codes_.reserve(levels.size());
  for (std::uint32_t code = 0; code < levels.size(); ++code) {
    codes_.emplace(canonical(levels[code]), code);
    (is_text(levels[code]) ? has_text_ : has_numbers_) = true;
    const double number = to_number(levels[code]);
    all_small = all_small && std::abs(number) < 0x1p50 && number == std::floor(number);
    lowest_ = std::min(lowest_, number);
    highest = std::max(highest, number);
  }
  if (!all_small || highest - lowest_ > 256 + 8.0 * levels.size()) return;
  small_.assign(static_cast<std::size_t>(highest - lowest_) + 2, kNaN);
  for (std::uint32_t code = 0; code < levels.size(); ++code) {
    small_[static_cast<std::size_t>(to_number(levels[code]) - lowest_)] = code;
  }
}

double LevelIndex::find(const Value& level) const {
  const auto found = codes_.find(canonical(level));
  return found == codes_.end() ? kNaN : found->second;
}

}  // namespace hornbeam

// What a model knows about its columns and classes.
//
// A *level* is one value of a categorical column and a *label* is one value of a class target.
// Both are Values. Their positions in the schema are a LevelCode and a ClassIndex.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace hornbeam {

inline constexpr std::size_t kMaxRows = (std::size_t{1} << 30) - 1;  ///< of a training table
inline constexpr std::size_t kMaxFeatures = 1'000'000;
inline constexpr std::size_t kMaxLevels = 16'000'000;  ///< of one column; exact in a float
inline constexpr std::size_t kMaxClasses = 10'000;

/// Numbers match by value whatever their type (true, 1 and 1.0 are one level). Text is UTF-8.
using Value = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

enum class LevelCode : std::uint32_t {};
enum class ClassIndex : std::uint32_t {};

constexpr std::uint32_t index(LevelCode code) { return static_cast<std::uint32_t>(code); }
constexpr std::uint32_t index(ClassIndex label) { return static_cast<std::uint32_t>(label); }

/// The four time kinds are numbers of microseconds, the first three since 1970-01-01.
enum class FeatureKind : std::uint8_t {
  numeric,
  categorical,
  ordered,   ///< levels in rising order, split by rank
  date,      ///< whole days; interchangeable with datetime
  datetime,  ///< a clock reading with no time zone
  instant,   ///< a time with a zone, counted in UTC
  duration,
};

constexpr bool has_levels(FeatureKind kind) {
  return kind == FeatureKind::categorical || kind == FeatureKind::ordered;
}

struct Feature {
  std::string name;
  FeatureKind kind = FeatureKind::numeric;
  std::vector<Value> levels = {};

  /// Takes time linear in the number of levels: look codes up once, not for every row.
  std::optional<LevelCode> code_of(const Value& level) const;
  const Value& level(LevelCode code) const { return levels.at(index(code)); }
};

struct Schema {
  std::vector<Feature> features;
  /// False if the training columns had no names; they are then called x0, x1, ...
  bool named = true;
  std::string target = {};
  /// Sorted by every learner. Empty for regression.
  std::vector<Value> classes = {};
  /// How a language binding gives labels back, such as a NumPy dtype. The core only stores it.
  std::string label_type = {};

  bool is_classifier() const { return !classes.empty(); }
  /// Takes time linear in the number of classes.
  std::optional<ClassIndex> class_of(const Value& label) const;
  const Value& label(ClassIndex label) const { return classes.at(index(label)); }
};

/// A value as messages show it: text in quotes.
std::string to_string(const Value& value);

}  // namespace hornbeam

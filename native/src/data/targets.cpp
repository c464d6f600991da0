#include "data/targets.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "data/column_reader.hpp"
#include "hornbeam/errors.hpp"
#include "support/message.hpp"

namespace hornbeam {
namespace {

/// Sums of squares of larger amounts could overflow.
constexpr double kLargestTotalWeight = 1e100;
constexpr double kLargestTarget = 1e100;

/// Gives up once there are more than `limit`, so that a column of ids is refused cheaply.
std::vector<Value> distinct_numbers(const Column& column, std::span<const std::uint32_t> rows,
                                    std::size_t limit) {
  return visit_dtype(column.values.dtype, [&]<class T>(T) {
    std::array<bool, 256> small{};
    std::unordered_set<T> others;
    for (const std::uint32_t row : rows) {
      if (column.missing.size > 0 && is_missing(column, row)) continue;
      const T element = load<T>(column.values.at(row));
      const auto x = static_cast<double>(element);
      if (x >= 0 && x < small.size() && x == static_cast<int>(x)) {
        small[static_cast<int>(x)] = true;
      } else if (!std::isnan(x)) {
        others.insert(element);
        if (others.size() > limit) break;
      }
    }
    std::vector<Value> found;
    const auto add = [&](T number) {
      found.push_back(std::is_same_v<T, bool> ? to_value(number) : canonical(to_value(number)));
    };
    for (std::size_t x = 0; x < small.size(); ++x) {
      if (small[x]) add(static_cast<T>(x));
    }
    std::ranges::for_each(others, add);
    return found;
  });
}

std::vector<Value> sorted_levels(const Column& column, std::span<const std::uint32_t> rows,
                                 std::size_t limit) {
  std::vector<Value> levels =
      distinct_numbers(column, rows, column.dictionary ? rows.size() : limit);
  if (column.dictionary) {
    std::erase_if(levels, [](const Value& position) { return to_number(position) < 0; });
    for (Value& level : levels) {
      const double position = to_number(level);
      if (position >= static_cast<double>(column.dictionary->size())) {
        refuse("column '", column.name, "' has position ", position, " in a dictionary of ",
               column.dictionary->size());
      }
      level = (*column.dictionary)[static_cast<std::size_t>(position)];
    }
    std::erase_if(
        levels, [](const Value& level) { return !is_text(level) && std::isnan(to_number(level)); });
  }
  std::ranges::stable_sort(levels, comes_before);
  const auto same = [](const Value& a, const Value& b) { return canonical(a) == canonical(b); };
  levels.erase(std::unique(levels.begin(), levels.end(), same), levels.end());
  return levels;
}

/// The column read as a feature of this kind, by row.
template <class Real>
std::vector<Real> read_target(const Column& target, FeatureKind kind,
                              const std::vector<Value>& classes) {
  const Feature feature{target.name.empty() ? "y" : target.name, kind, classes};
  const LevelIndex index(classes);
  std::vector<Real> cells(target.values.size);
  ColumnReader(target, feature, index).read<Real>(0, cells);
  return cells;
}

[[noreturn]] void refuse_missing_target(std::uint32_t row) {
  refuse("the target is missing (NaN or null) in row ", row,
         "; drop such rows or give them weight 0");
}

}  // namespace

WeightedRows::WeightedRows(const Dataset& data)
    : weights(data.weights.begin(), data.weights.end()) {
  const std::size_t count = data.features.rows;
  if (count == 0) refuse("the table has no rows");
  if (count > kMaxRows) refuse("the table has ", count, " rows, and the limit is ", kMaxRows);
  if (data.target.values.size != count) {
    refuse("the table has ", count, " rows, but the target has ", data.target.values.size);
  }
  check_length(data.target, "target", count);
  if (!weights.empty() && weights.size() != count) {
    refuse("the table has ", count, " rows, but sample_weight has ", weights.size());
  }
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (!(weights[row] >= 0 && weights[row] < kInfinity)) {
      refuse("sample_weight must be finite and not negative, got ", weights[row], " in row ", row);
    }
  }
  if (!data.rows.empty()) {
    std::vector<double> listed(count);
    for (const std::size_t row : data.rows) {
      if (row >= count) refuse("row ", row, " is outside a table of ", count, " rows");
      listed[row] += weight(row);
    }
    weights = std::move(listed);
  }
  rows.reserve(count);
  bool all_one = true;
  for (std::uint32_t row = 0; row < count; ++row) {
    if (weight(row) == 0) continue;
    rows.push_back(row);
    total += weight(row);
    all_one = all_one && weight(row) == 1;
  }
  if (rows.empty()) refuse("every sample weight is zero; at least one must be positive");
  if (total > kLargestTotalWeight || total < 1 / kLargestTotalWeight) {
    refuse("sample_weight adds up to ", total, "; rescale it to a total between 1e-100 and 1e100");
  }
  if (all_one) weights = {};
  case_scale = std::max(1.0, static_cast<double>(rows.size()) / total);
}

std::vector<Value> levels_seen(const Column& column, std::span<const std::uint32_t> rows) {
  return sorted_levels(column, rows, kMaxLevels);
}

std::vector<Value> find_classes(const Column& target, std::span<const std::uint32_t> rows) {
  const auto refuse_continuous = [](double label) {
    if (std::isnan(label) || (std::isfinite(label) && label == std::floor(label))) return;
    refuse("Unknown label type: the target is continuous, with values such as ", label,
           "; a classifier needs classes, so use a regressor or give the labels as text");
  };
  // Looked at first, since collecting the values of a continuous column is slow.
  if (!target.dictionary && !is_missing(target, rows.front())) {
    refuse_continuous(number_at(target.values, rows.front()));
  }
  std::vector<Value> classes = sorted_levels(target, rows, kMaxClasses);
  if (classes.empty()) refuse_missing_target(rows.front());
  for (const Value& label : classes) refuse_continuous(to_number(label));
  if (classes.size() > kMaxClasses) {
    refuse("the target has at least ", classes.size(), " classes, and the limit is ", kMaxClasses,
           "; if it is a quantity, use a regressor");
  }
  return classes;
}

std::vector<Value> classes_of(const Dataset& data) {
  return find_classes(data.target, WeightedRows(data).rows);
}

std::vector<std::uint32_t> read_labels(const Column& target, std::span<const std::uint32_t> rows,
                                       const std::vector<Value>& classes) {
  const std::vector<float> cells = read_target<float>(target, FeatureKind::categorical, classes);
  std::vector<std::uint32_t> labels(cells.size());
  for (const std::uint32_t row : rows) {
    if (std::isnan(cells[row])) {
      const std::vector<Value> found = levels_seen(target, std::span(&row, 1));
      if (found.empty()) refuse_missing_target(row);
      refuse("the label ", to_string(found.front()), " in row ", row,
             " is not among the training classes");
    }
    labels[row] = static_cast<std::uint32_t>(cells[row]);
  }
  return labels;
}

std::vector<double> read_values(const Column& target, std::span<const std::uint32_t> rows) {
  if (target.dictionary && std::ranges::any_of(*target.dictionary, is_text)) {
    refuse("the target holds text such as ",
           to_string(*std::ranges::find_if(*target.dictionary, is_text)),
           "; regression needs numbers, so use a classifier");
  }
  std::vector<double> values = read_target<double>(target, FeatureKind::numeric, {});
  for (const std::uint32_t row : rows) {
    if (std::isnan(values[row])) refuse_missing_target(row);
    if (std::abs(values[row]) > kLargestTarget) {
      refuse("the target is ", values[row], " in row ", row,
             "; it must be finite and within 1e100 of zero");
    }
  }
  return values;
}

}  // namespace hornbeam

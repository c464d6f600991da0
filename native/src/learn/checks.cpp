#include "learn/checks.hpp"

#include <algorithm>

#include "data/class_runs.hpp"
#include "model/level_set.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kManyLevels = 32;
constexpr std::size_t kFewRowsPerLevel = 20;
/// The same, counting only rows outside the largest class.
constexpr std::size_t kFewMinorityRowsPerLevel = 3;
constexpr std::size_t kManyClasses = 20;
constexpr double kLargestAmount = 1e50;

std::size_t count_levels(const TrainingTable& table, const Predictor& predictor) {
  if (predictor.storage == Storage::ranks) return table.ranks().columns()[predictor.slot].distinct;
  std::vector<std::uint32_t> codes;
  codes.reserve(table.used().rows.size());
  for (const std::uint32_t row : table.used().rows) codes.push_back(table.codes(predictor)[row]);
  LevelSet seen;
  seen.assign(codes, table.level_count(predictor) + 1);
  return seen.size() - (predictor.has_missing ? 1 : 0);
}

void check_amounts(const char* name, std::span<const double> values) {
  for (const double value : values) {
    if (!(value >= 0 && value <= kLargestAmount))
      refuse(name, " must lie between 0 and 1e50, got ", value);
  }
}

}  // namespace

void check_per_class(const char* name, std::span<const double> values, const Schema& schema) {
  if (values.empty()) return;
  if (values.size() != schema.classes.size()) {
    refuse(name, " has ", values.size(), " values, but the target has ", schema.classes.size(),
           " classes");
  }
  check_amounts(name, values);
  if (sum_of(values) == 0) refuse(name, " must not be zero for every class");
}

void check_costs(std::span<const double> costs, const Schema& schema) {
  if (costs.empty()) return;
  const std::size_t classes = schema.classes.size();
  if (costs.size() != classes * classes) {
    refuse("costs has ", costs.size(), " values, but ", classes, " classes need ", classes, " x ",
           classes);
  }
  check_amounts("costs", costs);
  for (std::size_t k = 0; k < classes; ++k) {
    if (const double own = costs[k * classes + k]; own != 0) {
      refuse("costs must be 0 for a right answer, got ", own, " for class ",
             to_string(schema.classes[k]));
    }
  }
  if (classes > 1 && sum_of(costs) == 0) refuse("costs must not be zero for every error");
}

void check_quinlan_limits(double confidence, double min_cases) {
  if (!(confidence > 0 && confidence <= 0.5))
    refuse("confidence must be above 0 and at most 0.5, got ", confidence);
  require_at_least("min_cases", min_cases, 1);
}

void warn_of_thin_classes(const TrainingTable& table, const Observer& observer) {
  const std::size_t classes = table.schema().classes.size();
  const double cases = table.used().total * table.used().case_scale;
  if (!observer.warn || classes <= kManyClasses || cases >= 2.0 * classes) return;
  observer.warn(message("the target has ", classes, " classes for ", table.root().size,
                        " rows, so it looks like an identifier or a quantity; check that it is the "
                        "right column, or use a regressor"));
}

void warn_of_thin_levels(const TrainingTable& table, const Observer& observer, const char* remedy,
                         ThreadPool& threads) {
  if (!observer.warn) return;
  const Sample& root = table.root();
  std::size_t largest_class = 0;
  if (table.schema().is_classifier()) {
    for_each_class(root, table.labels(), [&](const ClassRun& run) {
      largest_class = std::max<std::size_t>(largest_class, run.end - run.begin);
    });
  }
  if (largest_class == root.size) return;
  const auto predictors = table.predictors();
  std::vector<std::size_t> levels_seen(predictors.size());
  threads.for_each(predictors.size(), [&](std::size_t p) {
    if (predictors[p].ordered || table.level_count(predictors[p]) <= kManyLevels) return;
    levels_seen[p] = count_levels(table, predictors[p]);
  });
  for (const Predictor& predictor : predictors) {
    const std::size_t levels = levels_seen[predictor.place];
    if (levels > kManyLevels && (root.size < kFewRowsPerLevel * levels ||
                                 root.size - largest_class < kFewMinorityRowsPerLevel * levels)) {
      observer.warn(message("column '", table.schema().features[predictor.feature].name, "' has ",
                            levels, " levels for ", root.size,
                            " rows, so splits on it can fit noise; ", remedy));
    }
  }
}

}  // namespace hornbeam

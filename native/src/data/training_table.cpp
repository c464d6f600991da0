#include "data/training_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "data/presort.hpp"
#include "support/message.hpp"
#include "support/simd.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kCellsPerThread = 20'000;
constexpr std::size_t kRowsPerTile = 256;
constexpr std::size_t kCellsPerTask = std::size_t{1} << 18;
constexpr double kLargestExactInteger = 0x1p53;

std::vector<Value> levels_of(const Column& column, const std::string& name,
                             std::span<const std::uint32_t> rows) {
  const bool declared =
      column.dictionary && (column.declared_levels || column.kind == FeatureKind::ordered);
  std::vector<Value> levels = declared ? *column.dictionary : levels_seen(column, rows);
  if (levels.size() > kMaxLevels) {
    refuse("column '", name, "' has at least ", levels.size(), " levels, and the limit is ",
           kMaxLevels);
  }
  return levels;
}

/// Cuts are doubles, so integers that round to the same one could never be told apart.
void refuse_merged_integers(const ColumnReader& reader, const std::string& name,
                            std::span<const Entry> order, const std::uint32_t* rows) {
  const VectorView& values = reader.column().values;
  if (values.dtype != DType::int64 && values.dtype != DType::uint64) return;
  for (std::size_t i = 1; i < order.size(); ++i) {
    if ((order[i - 1] & order[i] & kTied) == 0) continue;
    const std::uint32_t a = rows[position_of(order[i - 1])];
    const std::uint32_t b = rows[position_of(order[i])];
    if (load<std::int64_t>(values.at(a)) != load<std::int64_t>(values.at(b)) &&
        reader.at(a) == reader.at(b)) {
      refuse("column '", name, "' has integers beyond 2^53 (rows ", a, " and ", b,
             ") that no cut can tell apart; subtract an offset, or make the column categorical");
    }
  }
}

}  // namespace

std::string feature_name(const Table& table, std::size_t j) {
  return table.named ? table.columns[j].name : std::string("x").append(std::to_string(j));
}

bool uses_column(const Dataset& data, std::size_t j) {
  return data.columns.empty() || std::ranges::find(data.columns, j) != data.columns.end();
}

std::size_t TrainingTable::useful_threads(const Dataset& data, std::size_t trees) {
  return data.features.rows * data.features.columns.size() * trees / kCellsPerThread;
}

TrainingTable::TrainingTable(const Dataset& data, Task task, Team& team)
    : source_rows_(data.features.rows), used_(data) {
  schema_.target = data.target.name;
  schema_.label_type = data.label_type;
  root_.size = used_.rows.size();
  root_.rows = store_.rows.reserve(root_.size);
  // The target is one column, so it is put in order while the others are being read.
  std::vector<std::uint8_t> rounded;
  team.for_each(2, [&](std::size_t half) {
    if (half == 0) return order_rows(data.target, task, team);
    describe_features(data, team);
    choose_predictors(data);
    rounded = read_cells(team);
  });
  arrange_columns(rounded, team);
}

void TrainingTable::order_rows(const Column& target, Task task, Team& team) {
  if (task == Task::classification) {
    order_by_class(target);
  } else {
    order_by_value(target, team);
  }
  if (used_.weights.empty()) return;
  root_.weights = store_.weights.reserve(root_.size);
  for (std::size_t i = 0; i < root_.size; ++i) root_.weights[i] = used_.weights[root_.rows[i]];
}

const Predictor& TrainingTable::predictor_of(std::uint32_t feature) const {
  return *std::ranges::lower_bound(predictors_, feature, {}, &Predictor::feature);
}

void TrainingTable::order_by_class(const Column& target) {
  schema_.classes = find_classes(target, used_.rows);
  labels_ = read_labels(target, used_.rows, schema_.classes);
  std::vector<std::uint32_t> next(schema_.classes.size());
  for (const std::uint32_t row : used_.rows) ++next[labels_[row]];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
  for (const std::uint32_t row : used_.rows) root_.rows[next[labels_[row]]++] = row;
}

void TrainingTable::order_by_value(const Column& target, Team& team) {
  values_ = read_values(target, used_.rows);
  double largest = 0;
  for (const std::uint32_t row : used_.rows) largest = std::max(largest, std::abs(values_[row]));
  if (largest > 0) target_unit_ = std::ldexp(1.0, std::ilogb(largest));
  Presorter sorter;
  std::uint32_t* keys = sorter.prepare(root_.size);
  for (std::size_t i = 0; i < root_.size; ++i) {
    double& value = values_[used_.rows[i]];
    value /= target_unit_;
    keys[i] = sort_key(static_cast<float>(value));
  }
  sorter.sort([&](std::uint32_t i) { return values_[used_.rows[i]]; }, root_.rows, team);
  for (std::size_t i = 0; i < root_.size; ++i)
    root_.rows[i] = used_.rows[position_of(root_.rows[i])];
}

void TrainingTable::describe_features(const Dataset& data, Team& team) {
  const std::vector<Column>& columns = data.features.columns;
  if (columns.empty()) refuse("the table has no columns");
  if (columns.size() > kMaxFeatures) {
    refuse("the table has ", columns.size(), " columns, and the limit is ", kMaxFeatures);
  }
  schema_.named = data.features.named;
  schema_.features.resize(columns.size());
  level_indexes_.resize(columns.size());
  team.for_each(columns.size(), [&](std::size_t j) {
    Feature& feature = schema_.features[j];
    feature.name = feature_name(data.features, j);
    feature.kind = columns[j].kind;
    check_length(columns[j], feature.name, source_rows_);
    if (columns[j].levels_as == LevelsAs::codes)
      refuse("LevelsAs::codes is for scoring; to train, give a dictionary");
    if (!has_levels(feature.kind)) return;
    feature.levels = levels_of(columns[j], feature.name, used_.rows);
    level_indexes_[j] = LevelIndex(feature.levels);
    if (level_indexes_[j].size() != feature.levels.size())
      refuse("column '", feature.name, "' declares a level twice");
  });
}

void TrainingTable::choose_predictors(const Dataset& data) {
  std::vector<std::uint32_t> wanted;
  for (std::uint32_t j = 0; data.columns.empty() && j < schema_.features.size(); ++j)
    wanted.push_back(j);
  for (const std::size_t j : data.columns) {
    if (j >= schema_.features.size())
      refuse("column ", j, " is outside a table of ", schema_.features.size(), " columns");
    wanted.push_back(j);
  }
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  readers_ = bind_columns(data.features, schema_, level_indexes_, wanted);
  for (std::uint32_t slot = 0; slot < wanted.size(); ++slot) {
    predictors_.push_back(
        {wanted[slot], schema_.features[wanted[slot]].kind != FeatureKind::categorical, slot});
  }
  root_.cell_stride = source_rows_;
  root_.cells = store_.cells.reserve(wanted.size() * source_rows_);
}

/// Fills the cells, by row, with level codes and sort keys. It goes tile by tile so that a
/// row-major table is fetched from memory once. Returns, by predictor, whether any key is rounded.
std::vector<std::uint8_t> TrainingTable::read_cells(Team& team) {
  std::vector<std::atomic<bool>> rounded(predictors_.size());
  const std::size_t rows_per_task = round_up(kCellsPerTask / predictors_.size() + 1, kRowsPerTile);
  team.for_chunks(source_rows_, rows_per_task, [&](std::size_t begin, std::size_t end) {
    std::array<double, kRowsPerTile> tile;
    for (std::size_t first = begin; first < end; first += kRowsPerTile) {
      const std::size_t count = std::min(kRowsPerTile, end - first);
      for (std::size_t p = 0; p < predictors_.size(); ++p) {
        const Predictor& predictor = predictors_[p];
        readers_[predictor.feature].read(first, std::span(tile.data(), count));
        std::uint32_t* out = root_.cells + p * source_rows_ + first;
        vectorised(team.cpu(), [&, out, count] {
          if (!predictor.sorted) {
            for (std::size_t i = 0; i < count; ++i)
              out[i] = static_cast<std::int32_t>(tile[i] > -1 ? tile[i] : -1) + 1;
            return;
          }
          std::int64_t inexact = 0;
          for (std::size_t i = 0; i < count; ++i) {
            const auto narrow = static_cast<float>(tile[i]);
            out[i] = sort_key(narrow);
            inexact |= int{narrow < tile[i]} | (narrow > tile[i]) |
                       (std::abs(tile[i]) >= kLargestExactInteger);
          }
          if (inexact != 0 && !rounded[p]) rounded[p] = true;
        });
      }
    }
  });
  return {rounded.begin(), rounded.end()};
}

void TrainingTable::arrange_columns(const std::vector<std::uint8_t>& rounded, Team& team) {
  Pool<Presorter> sorters;
  const std::uint32_t* rows = root_.rows;
  team.for_each(predictors_.size(), [&](std::size_t p) {
    Predictor& predictor = predictors_[p];
    const ColumnReader& reader = readers_[predictor.feature];
    std::uint32_t* cells = root_.cells + p * source_rows_;
    sorters.lend([&](Presorter& sorter) {
      std::uint32_t* keys = sorter.prepare(root_.size);
      for (std::size_t i = 0; i < root_.size; ++i) keys[i] = cells[rows[i]];
      const Presorter::ExactValue exact = [&](std::uint32_t i) { return reader.at(rows[i]); };
      if (predictor.sorted) return sorter.sort(rounded[p] ? exact : nullptr, cells, team);
      std::copy_n(keys, root_.size, cells);
    });
    if (!predictor.sorted) {
      predictor.has_missing = std::find(cells, cells + root_.size, 0) < cells + root_.size;
      return;
    }
    const auto order = root_.order(predictor.slot);
    predictor.has_missing = count_present(order) < order.size();
    if (rounded[p] && !reader.column().dictionary) {
      refuse_merged_integers(reader, schema_.features[predictor.feature].name, order, rows);
    }
  });
}

}  // namespace hornbeam

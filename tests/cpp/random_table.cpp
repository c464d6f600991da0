#include "random_table.hpp"

#include <cmath>
#include <limits>
#include <string>

namespace hb = hornbeam;

RandomTable::RandomTable(Dice& dice, const Shape& shape) : shape_(shape) {
  std::vector<double> hidden(shape.rows);
  for (double& value : hidden) value = dice.fraction();
  for (std::size_t j = 0; j < shape.columns; ++j) add_column(dice, hidden);

  const bool whole_targets = dice.one_in(2);
  for (std::size_t i = 0; i < shape.rows; ++i) {
    const double signal = dice.one_in(4) ? dice.fraction() : hidden[i];
    if (shape.classes > 0) {
      target_.push_back(i < shape.classes ? i : std::floor(signal * shape.classes));
    } else {
      target_.push_back(whole_targets ? std::floor(signal * 10) : signal * 37 - 5);
    }
    if (shape.weights == Weights::none) continue;
    const double weight =
        shape.weights == Weights::whole ? 1 + dice.below(3) : 0.1 + dice.fraction();
    weights_.push_back(i > shape.classes && dice.one_in(8) ? 0 : weight);
  }
}

void RandomTable::add_column(Dice& dice, const std::vector<double>& hidden) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  using enum hb::FeatureKind;
  const bool declared = cells_.empty() && shape_.declared_levels > 0;
  if (!cells_.empty() && shape_.declared_levels == 0 && dice.one_in(8)) {
    // A copy ties with its original at every node.
    cells_.push_back(cells_.back());
    kinds_.push_back(kinds_.back());
    return;
  }
  const bool levels = declared || shape_.only_levels || dice.one_in(3);
  const double values = declared ? 500
                        : levels ? dice.pick({1, 2, 3, 4, 6, 9, 20, 70, 400})
                                 : dice.pick({1, 2, 2, 3, 5, 16, 60, 255, 256, 400, 1 << 30});
  const double noise = dice.pick({0.1, 0.5, 1.0});
  const std::size_t gap_every = shape_.gaps ? dice.pick({0, 2, 10, 50}) : 0;
  const bool extremes = !levels && dice.one_in(5);
  std::vector<double>& column = cells_.emplace_back();
  kinds_.push_back(levels ? categorical : numeric);
  for (const double truth : hidden) {
    double cell = std::floor(values * ((1 - noise) * truth + noise * dice.fraction()));
    // Scatters the levels, so that their order says nothing.
    if (levels) cell = std::fmod(cell * 7919, declared ? shape_.declared_levels : values);
    if (!levels) cell = (cell - std::floor(values / 2)) / 10;
    if (extremes && dice.one_in(4)) cell = dice.pick({-0.0, 0.0, kInfinite, -kInfinite});
    if (gap_every > 0 && dice.one_in(gap_every)) cell = declared ? -1 : std::nan("");
    column.push_back(cell);
  }
}

hb::Dataset RandomTable::dataset() const {
  hb::Dataset data{
      .features = {.rows = shape_.rows}, .target = {.values = target_}, .weights = weights_};
  for (std::size_t j = 0; j < cells_.size(); ++j) {
    data.features.columns.push_back(
        {.name = std::to_string(j), .values = cells_[j], .kind = kinds_[j]});
  }
  if (shape_.declared_levels > 0) {
    hb::Column& first = data.features.columns.front();
    first.declared_levels = true;
    std::vector<hb::Value>& levels = first.dictionary.emplace();
    levels.reserve(shape_.declared_levels);
    for (std::size_t code = 0; code < shape_.declared_levels; ++code)
      levels.emplace_back(static_cast<std::int64_t>(code));
  }
  return data;
}

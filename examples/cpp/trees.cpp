// Trains and scores hornbeam models without Python.
//
//   trees train DATA.csv TARGET MODEL.hb   fits a pruned CART tree and prints its confusion matrix
//   trees score MODEL.hb DATA.csv          prints each row's answer and class probabilities
#include <cmath>
#include <hornbeam/hornbeam.hpp>
#include <iomanip>
#include <iostream>
#include <map>

#include "csv.hpp"

namespace hb = hornbeam;

namespace {

/// Column `j` as numbers, or as text if any cell is no number. The view points into `values`.
hb::Column column_of(const Csv& csv, std::size_t j, std::vector<double>& values) {
  const bool numeric = std::ranges::all_of(
      csv.rows, [&](const auto& row) { return is_missing(row[j]) || number_in(row[j]); });
  std::map<std::string, double> positions;
  std::vector<hb::Value> dictionary;
  for (const auto& row : csv.rows) {
    if (numeric || is_missing(row[j])) {
      values.push_back(number_in(row[j]).value_or(NAN));
      continue;
    }
    const auto [entry, is_new] = positions.try_emplace(row[j], dictionary.size());
    if (is_new) dictionary.emplace_back(row[j]);
    values.push_back(entry->second);
  }
  if (numeric) return {.name = csv.names[j], .values = values};
  return {.name = csv.names[j],
          .values = values,
          .kind = hb::FeatureKind::categorical,
          .dictionary = dictionary};
}

void train(const Csv& csv, const std::string& target, const std::string& model_path) {
  std::vector<std::vector<double>> storage(csv.names.size());
  const std::size_t target_at = csv.position(target);
  hb::Dataset data{.features = {.rows = csv.rows.size()},
                   .target = column_of(csv, target_at, storage[target_at])};
  for (std::size_t j = 0; j < csv.names.size(); ++j) {
    if (j != target_at) data.features.columns.push_back(column_of(csv, j, storage[j]));
  }

  const hb::Model model = hb::train_cart(data, {.max_depth = 8});
  model.save(model_path);

  std::vector<hb::ClassIndex> predicted(csv.rows.size());
  hb::Scorer(model).predict(data.features, predicted);

  const hb::Schema& schema = model.schema();
  std::vector<hb::ClassIndex> truth;
  for (const auto& row : csv.rows) {
    const std::string& cell = row[target_at];
    const hb::Value label = data.target.dictionary ? hb::Value(cell) : hb::Value(std::stod(cell));
    const std::optional<hb::ClassIndex> known = schema.class_of(label);
    if (!known) throw std::runtime_error("the model has no class " + cell);
    truth.push_back(*known);
  }
  hb::ConfusionMatrix matrix(schema.classes.size());
  matrix.update(truth, predicted);
  for (std::size_t t = 0; t < matrix.n_classes(); ++t) {
    std::cout << hb::to_string(schema.classes[t]);
    for (std::size_t p = 0; p < matrix.n_classes(); ++p) std::cout << ' ' << matrix.at(t, p);
    std::cout << '\n';
  }
}

/// A number as it is and a level as its code. NaN stands for a gap or a level never seen.
double encode(const hb::Feature& feature, const std::string& cell) {
  if (is_missing(cell)) return NAN;
  const std::optional<double> number = number_in(cell);
  if (!hb::has_levels(feature.kind)) {
    if (!number) throw std::runtime_error(feature.name + " must be a number, got " + cell);
    return *number;
  }
  std::optional<hb::LevelCode> code = feature.code_of(cell);
  if (!code && number) code = feature.code_of(*number);
  if (!code) return NAN;
  return hb::index(*code);
}

void score(const hb::Model& model, const Csv& csv) {
  const hb::Schema& schema = model.schema();
  hb::RowScorer scorer(hb::Scorer(model), hb::LevelsAs::codes);
  std::vector<double> row(schema.features.size());
  std::cout << std::setprecision(17);
  for (const auto& cells : csv.rows) {
    for (const std::uint32_t j : model.used_features()) {
      row[j] = encode(schema.features[j], cells[csv.position(schema.features[j].name)]);
    }
    if (schema.is_classifier()) {
      std::cout << hb::to_string(schema.label(scorer.predict_class(row)));
      for (const double probability : scorer.predict_proba(row)) std::cout << ',' << probability;
    } else {
      std::cout << scorer.predict_value(row);
    }
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 4 && words[0] == "train") {
    train(Csv(words[1]), words[2], words[3]);
  } else if (words.size() == 3 && words[0] == "score") {
    score(hb::Model::load(words[1]), Csv(words[2]));
  } else {
    std::cerr << "usage: trees train DATA.csv TARGET MODEL.hb\n"
                 "       trees score MODEL.hb DATA.csv\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

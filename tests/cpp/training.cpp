// Learning, saving and loading.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "checks.hpp"
#include "samples.hpp"

namespace {

namespace hb = hornbeam;

/// The share of the errors of a constant answer that the model avoids.
double skill(const hb::Model& model, const Sample& sample) {
  const hb::Scorer scorer(model);
  hb::RowScorer rows(scorer);
  const hb::Node& root = model.trees().front().root();
  double errors = 0;
  double constant_errors = 0;
  for (std::size_t i = 0; i < sample.rows; ++i) {
    const hb::VectorView row = sample.matrix().row(i);
    if (model.schema().is_classifier()) {
      const hb::Value truth = std::int64_t{sample.labels[i]};
      errors += model.schema().label(rows.predict_class(row)) != truth;
      constant_errors += model.schema().label(root.label) != truth;
    } else {
      errors += std::abs(rows.predict_value(row) - sample.amounts[i]);
      constant_errors += std::abs(root.value - sample.amounts[i]);
    }
  }
  return 1 - errors / constant_errors;
}

void every_learner_learns(Checks& check) {
  const Sample sample(1000);
  const Sample unseen(500);
  for (const Learner& learner : learners()) {
    const hb::Model model = learner.train(sample, {});
    check.that(skill(model, unseen) > 0.5, learner.name + " halves the errors on new rows");
    const hb::Model copy = hb::Model::from_bytes(model.to_bytes());
    check.that(answers_of(copy, unseen.table()) == answers_of(model, unseen.table()),
               learner.name + " answers the same after a trip through memory");
  }
}

void threads_and_cpu_change_nothing(Checks& check) {
  const Sample sample(20'000);
  for (const Learner& learner : learners()) {
    const hb::Model alone = learner.train(sample, {.threads = 1, .cpu = hb::CpuPath::portable});
    check.that(learner.train(sample, {.threads = 4}).to_bytes() == alone.to_bytes(),
               learner.name + " gives the same bytes on four threads");
  }
}

void files(Checks& check) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("hornbeam-test-" + std::to_string(std::random_device()()) + ".hb");
  const Sample sample(200);
  const hb::Model model = hb::train_c45(sample.classification());
  model.save(path);
  check.that(hb::Model::load(path).to_bytes() == model.to_bytes(), "a saved model loads");
  std::filesystem::remove(path);
  check.refuses<std::filesystem::filesystem_error>(path.string(), [&] { hb::Model::load(path); });

  std::vector<std::byte> damaged = model.to_bytes();
  damaged[damaged.size() / 2] ^= std::byte{1};
  check.refuses("checksum", [&] { hb::Model::from_bytes(damaged); });
}

void missing_mask(Checks& check) {
  const Sample sample(300);
  std::vector<float> filled = sample.cells;
  std::vector<std::uint8_t> mask(filled.size());
  for (std::size_t i = 0; i < filled.size(); ++i) {
    mask[i] = std::isnan(filled[i]) ? 255 : 0;
    if (mask[i] != 0) filled[i] = 1;
  }
  hb::Dataset masked = sample.classification();
  masked.features =
      table_of(hb::MatrixView::row_major(filled.data(), sample.rows, Sample::kColumns),
               hb::MatrixView::row_major(mask.data(), sample.rows, Sample::kColumns));
  const hb::Model model = hb::train_cart(sample.classification());
  check.that(hb::train_cart(masked).to_bytes() == model.to_bytes(), "a mask trains as NaN does");
  check.that(answers_of(model, masked.features) == answers_of(model, sample.table()),
             "a mask scores as NaN does");
  check.refuses("the missing mask is 1 x 5", [&] {
    table_of(sample.matrix(), hb::MatrixView::row_major(mask.data(), 1, Sample::kColumns));
  });
}

void row_subset(Checks& check) {
  const Sample sample(400);
  const hb::CartSettings unpruned{.prune = hb::PruneRule::none};
  Sample copied(0);
  std::vector<std::size_t> rows;
  for (std::size_t i = 1; i < sample.rows; i += 3) {
    rows.push_back(i);
    const float* row = &sample.cells[i * Sample::kColumns];
    copied.cells.insert(copied.cells.end(), row, row + Sample::kColumns);
    copied.labels.push_back(sample.labels[i]);
    ++copied.rows;
  }
  hb::Dataset subset = sample.classification();
  subset.rows = rows;
  check.that(hb::train_cart(subset, unpruned).to_bytes() ==
                 hb::train_cart(copied.classification(), unpruned).to_bytes(),
             "a row subset trains as a copy of those rows does");

  rows.back() = sample.rows;
  check.refuses("400", [&] { hb::train_cart(subset); });
}

void column_subset(Checks& check) {
  const Sample sample(400);
  std::vector<std::size_t> columns{1, 4};
  hb::Dataset subset = sample.classification();
  subset.columns = columns;
  const hb::Model model = hb::train_cart(subset, {.prune = hb::PruneRule::none});
  check.that(std::ranges::equal(model.used_features(), columns), "only the listed columns split");
  check.that(model.schema().features.size() == Sample::kColumns, "the others stay in the schema");

  columns.back() = 77;
  check.refuses("77", [&] { hb::train_cart(subset); });
}

void pruning_afterwards(Checks& check) {
  const Sample sample(500);
  const hb::Model model = hb::train_cart(sample.classification(), {.truncate = false});
  const std::size_t leaves = model.trees().front().n_leaves();
  check.that(model.pruned(-1).trees().front().n_leaves() > leaves, "the grown tree is kept");
  check.that(leaves > 3 && model.pruned_to_leaves(3).trees().front().n_leaves() <= 3,
             "a smaller subtree can be chosen");
}

void refusals(Checks& check) {
  const Sample sample(50);
  hb::Dataset data = sample.classification();
  check.refuses("max_depth", [&] { hb::train_cart(data, {.max_depth = -1}); });
  check.refuses("priors has 2 values", [&] { hb::train_cart(data, {.priors = {1, 2}}); });
  check.refuses("confidence", [&] { hb::train_c45(data, {.confidence = 2}); });
  check.refuses("trials", [&] { hb::train_c50(data, {.trials = 0}); });
  data.target.values.size = 49;
  check.refuses("49", [&] { hb::train_cart(data); });
  data = sample.classification();
  data.features.columns[2].values.size = 48;
  check.refuses("48", [&] { hb::train_cart(data); });
}

}  // namespace

void test_training(Checks& check) {
  for (const auto test : {every_learner_learns, threads_and_cpu_change_nothing, files, missing_mask,
                          row_subset, column_subset, pruning_afterwards, refusals}) {
    test(check);
  }
}

#include "hornbeam/scorer.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "score/batch.hpp"

namespace hornbeam {
namespace {

using Plan = Scorer::Plan;

void check_output(std::size_t size, std::size_t rows, std::size_t per_row) {
  if (size != rows * per_row)
    refuse("the output has room for ", size, " items, not ", rows * per_row);
}

template <class Score>
void score_blocks(const Plan& plan, const Table& table, const Execution& run, const Score& score) {
  ThreadPool threads(run, table.rows / kScoredRowsPerTask);
  for_each_block(plan, table, threads, score);
}

/// Calls take(row, class, probabilities) for every row of the table.
template <class Take>
void classify(const Plan& plan, const Table& table, const Execution& run, const Take& take) {
  plan.require_classifier(true);
  const std::size_t classes = plan.classes();
  score_blocks(plan, table, run, [&](BlockScorer& block, std::size_t first, std::size_t rows) {
    if (plan.layouts.size() == 1) {
      return block.for_each_answer(0, [=](std::size_t i, const Answer& answer) {
        take(first + i, answer.label, answer.probabilities);
      });
    }
    block.votes.assign(rows * classes, 0);
    for (std::size_t tree = 0; tree < plan.layouts.size(); ++tree) {
      block.for_each_answer(tree, [&](std::size_t i, const Answer& answer) {
        block.votes[i * classes + index(answer.label)] += answer.confidence;
      });
    }
    for (std::size_t i = 0; i < rows; ++i) {
      const auto votes = std::span(block.votes).subspan(i * classes, classes);
      take(first + i, settle_votes(votes), votes);
    }
  });
}

std::vector<Gaps> gaps_between(const BoundTable& table, std::span<const std::uint32_t> features,
                               std::size_t begin, std::size_t end, ThreadPool& threads) {
  std::vector<Gaps> gaps(features.size());
  std::array<double, kBlockRows> cells;
  for (std::size_t first = begin; first < end; first += kBlockRows) {
    const auto block = std::span(cells).first(std::min(kBlockRows, end - first));
    threads.check_interrupt();
    for (std::size_t j = 0; j < features.size(); ++j) {
      const ColumnReader& reader = table.readers[features[j]];
      reader.read<double>(first, block);
      for (std::size_t i = 0; i < block.size(); ++i) {
        if (std::isnan(block[i]))
          ++(is_missing(reader.column(), first + i) ? gaps[j].missing : gaps[j].unseen);
      }
    }
  }
  return gaps;
}

Answer checked_answer(const Plan& plan, std::size_t tree, std::size_t node) {
  plan.require_classifier(true);
  const auto trees = plan.model.trees();
  if (tree >= trees.size() || node >= trees[tree].nodes.size()) {
    refuse("the model has no node ", node, " in tree ", tree);
  }
  return plan.answers[tree].at(node);
}

}  // namespace

Scorer::Scorer(Model model) : plan_(std::make_shared<Plan>(std::move(model))) {}

const Model& Scorer::model() const { return plan_->model; }

void Scorer::predict(const Table& table, std::span<ClassIndex> out, const Execution& run) const {
  check_output(out.size(), table.rows, 1);
  classify(*plan_, table, run,
           [out](std::size_t row, ClassIndex label, auto) { out[row] = label; });
}

void Scorer::predict(const Table& table, std::span<double> out, const Execution& run) const {
  plan_->require_classifier(false);
  check_output(out.size(), table.rows, 1);
  const double* values = plan_->values.data();
  score_blocks(*plan_, table, run, [&](BlockScorer& block, std::size_t first, std::size_t) {
    block.for_each_leaf(0,
                        [&](std::size_t i, std::uint32_t leaf) { out[first + i] = values[leaf]; });
  });
}

void Scorer::predict_labels(const Table& table, std::span<const std::byte> labels,
                            std::span<std::byte> out, const Execution& run) const {
  plan_->require_classifier(true);
  const std::size_t item_size = labels.size() / plan_->classes();
  check_output(out.size(), table.rows, item_size);
  const auto copy_items = [&](auto size) {
    classify(*plan_, table, run, [=](std::size_t row, ClassIndex label, auto) {
      std::memcpy(out.data() + row * size, labels.data() + index(label) * size, size);
    });
  };
  if (item_size == 8) return copy_items(std::integral_constant<std::size_t, 8>());
  if (item_size == 4) return copy_items(std::integral_constant<std::size_t, 4>());
  copy_items(item_size);
}

void Scorer::predict_proba(const Table& table, std::span<double> out, const Execution& run) const {
  plan_->require_classifier(true);
  check_output(out.size(), table.rows, plan_->classes());
  classify(*plan_, table, run, [out](std::size_t row, ClassIndex, std::span<const double> shares) {
    for (std::size_t k = 0; k < shares.size(); ++k) out[row * shares.size() + k] = shares[k];
  });
}

void Scorer::apply(const Table& table, std::span<std::int64_t> out, const Execution& run) const {
  const std::size_t trees = plan_->layouts.size();
  check_output(out.size(), table.rows, trees);
  score_blocks(*plan_, table, run, [&](BlockScorer& block, std::size_t first, std::size_t) {
    for (std::size_t tree = 0; tree < trees; ++tree) {
      block.for_each_leaf(
          tree, [&](std::size_t i, std::uint32_t leaf) { out[(first + i) * trees + tree] = leaf; });
    }
  });
}

std::vector<Gaps> Scorer::count_gaps(const Table& table, const Execution& run) const {
  ThreadPool threads(run, table.rows / kScoredRowsPerTask);
  const BoundTable bound(*plan_, table);
  std::vector<Gaps> gaps;
  for (const std::uint32_t feature : model().used_features()) gaps.push_back({feature});
  std::mutex mutex;
  threads.for_chunks(table.rows, kScoredRowsPerTask, [&](std::size_t begin, std::size_t end) {
    const std::vector<Gaps> found =
        gaps_between(bound, model().used_features(), begin, end, threads);
    const std::lock_guard lock(mutex);
    for (std::size_t j = 0; j < gaps.size(); ++j) {
      gaps[j].missing += found[j].missing;
      gaps[j].unseen += found[j].unseen;
    }
  });
  return gaps;
}

std::vector<double> Scorer::encode_row(const Table& table, std::size_t row) const {
  if (row >= table.rows) refuse("row ", row, " is outside a table of ", table.rows, " rows");
  const BoundTable bound(*plan_, table);
  std::vector<double> cells(bound.readers.size(), kNaN);
  for (const std::uint32_t feature : model().used_features())
    cells[feature] = bound.readers[feature].at(row);
  return cells;
}

std::span<const double> Scorer::probabilities(std::size_t tree, std::size_t node) const {
  return checked_answer(*plan_, tree, node).probabilities;
}

double Scorer::confidence(std::size_t tree, std::size_t node) const {
  return checked_answer(*plan_, tree, node).confidence;
}

}  // namespace hornbeam

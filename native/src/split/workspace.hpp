// The working memory for splitting one node, and the threads to do it with.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "data/training_table.hpp"
#include "hornbeam/tree.hpp"
#include "model/route.hpp"
#include "split/absolute_error.hpp"
#include "split/agreement.hpp"
#include "split/class_criterion.hpp"
#include "split/scan.hpp"
#include "split/squared_error.hpp"

namespace hornbeam {

/// The best split of one predictor.
struct Candidate {
  double gain = 0;  ///< 0 if there is none
  Split split;
  std::uint32_t n_children = 2;
  std::uint32_t fallback = kNoBranch;  ///< set if the search itself placed the missing values

  std::array<Entry, 2> around_cut{};  ///< values are slow to look up, so only a winner's are

  /// Keeps the split's memory for the next node.
  void reset(const Predictor& predictor) {
    gain = 0;
    n_children = 2;
    fallback = kNoBranch;
    split.kind = predictor.sorted ? SplitKind::threshold : SplitKind::levels;
    split.feature = predictor.feature;
    split.inversed = false;
    split.threshold = split.clearance = split.improvement = split.agreement = split.gain_ratio = 0;
    split.levels.clear();
  }

  void apply_to(Node& node) const {
    node.splits.push_back(split);
    node.n_children = n_children;
    node.fallback = fallback;
  }
};

/// The first of those that tie for the highest gain.
inline Candidate& first_best(std::vector<Candidate>& candidates) {
  const double most = std::ranges::max_element(candidates, {}, &Candidate::gain)->gain;
  return *std::ranges::find_if(candidates,
                               [&](const Candidate& c) { return c.gain >= most * (1 - kTie); });
}

class Workspace {
 public:
  /// With `helpers`, the columns of a node are shared out among the threads.
  void join(ThreadPool& threads, ObjectPool<Scratch>* helpers) {
    scratch.threads = &threads;
    helpers_ = helpers;
  }

  ThreadPool& threads() const { return *scratch.threads; }
  RowLoops row_loops() const { return {threads(), helpers_ != nullptr}; }

  /// Runs body(i, scratch) for every i below `count`, each of which visits about `rows` rows.
  template <class Body>
  void for_each(std::size_t count, std::size_t rows, const Body& body) {
    if (helpers_ == nullptr) {
      for (std::size_t i = 0; i < count; ++i) {
        if (rows >= kRowsPerTask) threads().check_interrupt();
        body(i, scratch);
      }
      return;
    }
    threads().for_chunks(count, kRowsPerTask / rows + 1, [&](std::size_t begin, std::size_t end) {
      helpers_->lend([&](Scratch& lent) {
        lent.threads = scratch.threads;
        for (std::size_t i = begin; i < end; ++i) body(i, lent);
      });
    });
  }

  /// Runs search(predictor, candidate, scratch) for every predictor, on a reset candidate.
  template <class Search>
  void search_predictors(const TrainingTable& table, const Sample& sample, const Search& search) {
    const auto predictors = table.predictors();
    candidates.resize(predictors.size());
    for_each(predictors.size(), sample.size, [&](std::size_t p, Scratch& lent) {
      candidates[p].reset(predictors[p]);
      search(predictors[p], candidates[p], lent);
    });
  }

  Scratch scratch;
  std::vector<Candidate> candidates;  ///< by predictor
  ClassCriterion classes;
  SquaredError squared_error;
  AbsoluteError absolute_error;
  Agreement agreement;

 private:
  static constexpr std::size_t kRowsPerTask = 16'384;

  ObjectPool<Scratch>* helpers_ = nullptr;
};

/// All of a sample's entries for a sorted predictor, the absent ones last.
inline SortedColumn column_of(const TrainingTable& table, const Sample& sample,
                              const Predictor& predictor) {
  return {sample.order(predictor.slot), sample.rows, &table.reader(predictor.feature)};
}

/// Sets the threshold of a candidate that has only its entries around the cut so far.
inline void place_threshold(const TrainingTable& table, const Sample& sample,
                            Candidate& candidate) {
  Split& split = candidate.split;
  if (split.kind != SplitKind::threshold) return;
  const SortedColumn around{candidate.around_cut, sample.rows, &table.reader(split.feature)};
  if ((candidate.around_cut[1] & kAbsent) != 0) {
    split.threshold = kInfinity;
  } else {
    place_threshold(split, around.value(0), around.value(1));
  }
}

/// A column without its absent entries.
inline SortedColumn present_part(SortedColumn column) {
  column.order = column.order.first(count_present(column.order));
  return column;
}

}  // namespace hornbeam

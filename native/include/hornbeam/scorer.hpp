// Scoring. Make a Scorer once for a model and share it; give each thread its own RowScorer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hornbeam/execution.hpp"
#include "hornbeam/model.hpp"
#include "hornbeam/table.hpp"

namespace hornbeam {

/// The values of one feature that the model cannot use.
struct Gaps {
  std::uint32_t feature = 0;
  std::size_t missing = 0;
  std::size_t unseen = 0;  ///< levels that are not in the schema
};

/// One move of a row from a node to a child.
struct Move {
  static constexpr std::int32_t kNoSplit = -1;

  std::uint32_t tree = 0;
  std::uint32_t node = 0;
  std::uint32_t child = 0;
  std::int32_t split = kNoSplit;  ///< which of the node's splits decided; 0 is the primary
  double weight = 1;              ///< the part of the row that arrives
};

/// Where one pass puts its results. Whatever is left empty is not worked out.
struct ScoreOutputs {
  std::span<ClassIndex> labels = {};     ///< one a row
  std::span<double> values = {};         ///< one a row, in regression
  std::span<double> probabilities = {};  ///< rows x classes
  std::span<std::int64_t> leaves = {};   ///< rows x trees
  std::span<Gaps> gaps = {};             ///< one for each used feature
};

/// Scores whole tables, reading them in place. Each `out` must have exactly the size stated.
class Scorer {
 public:
  explicit Scorer(Model model);

  const Model& model() const;

  /// Any of the results below at once, reading each row and walking each tree once.
  void score(const Table& table, const ScoreOutputs& out, const Execution& run = {}) const;

  /// A class for each row.
  void predict(const Table& table, std::span<ClassIndex> out, const Execution& run = {}) const;
  /// A regression value for each row.
  void predict(const Table& table, std::span<double> out, const Execution& run = {}) const;
  /// For each row, a copy of its class's item in `labels`, which holds one item a class.
  void predict_labels(const Table& table, std::span<const std::byte> labels,
                      std::span<std::byte> out, const Execution& run = {}) const;
  /// rows x classes.
  void predict_proba(const Table& table, std::span<double> out, const Execution& run = {}) const;
  /// rows x trees leaf ids. Under MissingRule::fractional, those along the fallback branches.
  void apply(const Table& table, std::span<std::int64_t> out, const Execution& run = {}) const;

  /// One entry for each used feature.
  std::vector<Gaps> count_gaps(const Table& table, const Execution& run = {}) const;

  /// One row of a table, as a RowScorer with LevelsAs::codes takes it.
  std::vector<double> encode_row(const Table& table, std::size_t row) const;

  /// The class shares at a node, priors included; smoothed if trees vote.
  std::span<const double> probabilities(std::size_t tree, std::size_t node) const;
  /// The weight of a node's vote for its label.
  double confidence(std::size_t tree, std::size_t node) const;

  struct Plan;

 private:
  friend class RowScorer;
  std::shared_ptr<const Plan> plan_;
};

/// Scores one row at a time without allocating. A row has an element for every feature of the
/// schema, and NaN is missing.
class RowScorer {
 public:
  explicit RowScorer(const Scorer& scorer, LevelsAs levels_as = LevelsAs::values);
  RowScorer(RowScorer&&) noexcept;
  RowScorer& operator=(RowScorer&&) noexcept;
  ~RowScorer();

  ClassIndex predict_class(const VectorView& row);
  double predict_value(const VectorView& row);
  /// Valid until the next call.
  std::span<const double> predict_proba(const VectorView& row);
  std::uint32_t apply(const VectorView& row, std::size_t tree = 0);
  /// Every move the row makes, each parent before its children. This one allocates.
  std::vector<Move> trace(const VectorView& row);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hornbeam

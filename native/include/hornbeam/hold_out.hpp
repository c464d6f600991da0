// Which rows are held out of training, and how their errors choose a subtree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/dataset.hpp"

namespace hornbeam {

enum class PruneRule : std::uint8_t { none, one_se, min };

struct Fold {
  std::vector<std::size_t> train;
  std::vector<std::size_t> test;
};

/// How held-out error is measured. The first that is given of validation, folds, fold_of_row and
/// n_folds is used.
struct HoldOut {
  const Dataset* validation = nullptr;
  std::vector<Fold> folds = {};
  std::span<const std::int64_t> fold_of_row = {};
  /// Shuffled; stratified for classes. With fewer rows or groups than this, one fold for each.
  std::int64_t n_folds = 10;
  /// With n_folds: an id for each row. Rows with one id stay in one fold.
  std::span<const std::int64_t> groups = {};
  std::uint64_t random_state = 0;
};

}  // namespace hornbeam

// Which rows each fold trains and tests on.
#pragma once

#include <cstdint>
#include <vector>

#include "data/training_table.hpp"

namespace hornbeam {

class Folds {
 public:
  /// Has no folds if the table has a single row.
  Folds(const TrainingTable& table, const HoldOut& settings);

  std::size_t size() const { return count_; }
  /// By position in the table's root sample.
  std::vector<bool> training_mask(std::size_t fold) const;
  std::vector<std::uint32_t> test_rows(std::size_t fold) const;

 private:
  void check_listed();
  void deal_rows(const HoldOut& settings);
  void deal_groups(const HoldOut& settings);
  /// Numbers the distinct ids of the rows in use from 0, into fold_of_row_, and counts them.
  std::size_t number_ids(std::span<const std::int64_t> ids, const char* name);

  const TrainingTable& table_;
  const std::vector<Fold>& listed_;
  std::vector<std::uint32_t> fold_of_row_;  // unless they are listed
  std::size_t count_ = 0;
};

}  // namespace hornbeam

// Which rows each fold trains and tests on.
#pragma once

#include <cstdint>
#include <vector>

#include "data/training_table.hpp"
#include "hornbeam/hold_out.hpp"
#include "support/counting_sort.hpp"

namespace hornbeam {

class Folds {
 public:
  /// Has no folds if the table has a single row.
  Folds(const TrainingTable& table, const HoldOut& settings, ThreadPool& threads);

  std::size_t size() const { return count_; }
  /// Must come before the rows are asked for. A shuffle takes one thread, so this is kept apart, to
  /// run beside other work.
  void deal();
  /// By position in the table's root sample: 0 if the fold trains on the row, else 1.
  RowVector<std::uint32_t> left_out(std::size_t fold) const;
  /// By position: the weights, times how often the fold lists each row. Empty if it repeats none.
  RowVector<double> repeated_weights(std::size_t fold) const;
  RowVector<std::uint32_t> test_rows(std::size_t fold) const;

 private:
  void check_listed();
  void deal_rows();
  void deal_groups();
  /// Numbers the distinct ids of the rows in use from 0, into fold_of_row_, and counts them.
  std::size_t number_ids(std::span<const std::int64_t> ids, const char* name);

  const TrainingTable& table_;
  const HoldOut& settings_;
  RowLoops loops_;
  const std::vector<Fold>& listed_ = settings_.folds;
  RowVector<std::uint32_t> fold_of_row_;   // unless they are listed
  RowVector<std::uint32_t> rows_by_fold_;  // likewise; within a fold, class by class
  CountingSort by_fold_;
  std::size_t groups_ = 0;
  std::size_t count_ = 0;
};

}  // namespace hornbeam

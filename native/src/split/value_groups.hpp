// The rows of a node, grouped by their value in one column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/sample.hpp"
#include "hornbeam/tree.hpp"
#include "model/level_set.hpp"
#include "split/channels.hpp"

namespace hornbeam {

class Histogram;

/// Each position has a *slot*; slot 0 is for missing values. A *group* is a slot that takes part
/// in the search. Groups come in order of value, and that of the missing values last.
class ValueGroups {
 public:
  struct Group {
    std::uint32_t slot;
    std::uint32_t rows;
    double value;  ///< a number or a level's code; NaN for the group of missing values
  };

  struct Rules {
    std::size_t min_rows = 1;  ///< a rarer value counts as missing
    bool group_missing = false;
  };

  /// How a column numbers its values. Code 0 is missing.
  struct Codes {
    std::uint32_t highest;
    const double* values;  ///< by code; null if a code is a level's code + 1
  };

  /// Room for the codes of this many rows, by position.
  std::uint32_t* prepare(std::size_t rows) { return slots_.reserve(rows_ = rows); }
  /// Groups those. Takes time in proportion to the rows, however many values the column has.
  void assign(Codes codes, const Rules& rules);
  /// Takes the groups from a histogram, in which code 0 has bin `offset`.
  void assign(const Histogram& histogram, std::size_t offset, std::size_t rows, Codes codes,
              const Rules& rules);

  std::size_t size() const { return size_; }
  const Group& operator[](std::size_t g) const { return groups_[g]; }
  std::size_t rows() const { return grouped_rows_; }
  bool ends_with_missing() const { return size_ > 0 && groups_[size_ - 1].slot == 0; }

  /// Sets candidate g of `out` to the sums of group g.
  void add_up(std::span<const Channel> channels, Batch out);

  /// These two are not to be had from a histogram.
  std::size_t slots() const { return slot_count_; }
  std::span<const std::uint32_t> slot_of_position() const { return {slots_.data(), rows_}; }

  /// The split that sends each group's level to branch_of_group[g].
  template <class Branches>
  void list_levels(const Branches& branch_of_group, std::vector<LevelBranch>& levels) const {
    levels.resize(size_ - (ends_with_missing() ? 1 : 0));
    for (std::size_t g = 0; g < levels.size(); ++g) levels[g] = {level(g), branch_of_group[g]};
  }
  LevelCode level(std::size_t g) const {
    return static_cast<LevelCode>(static_cast<std::uint32_t>(groups_[g].value));
  }

 private:
  template <class Count, class ValueOf>
  void list_groups(const Count* rows_of_slot, const ValueOf& value_of_slot, const Rules& rules);

  std::size_t rows_ = 0;
  std::size_t grouped_rows_ = 0;
  std::size_t size_ = 0;
  std::size_t slot_count_ = 0;
  Buffer<Group> groups_;
  const Histogram* histogram_ = nullptr;
  std::size_t offset_ = 0;
  Buffer<std::uint32_t> slots_;
  Buffer<std::uint32_t> rows_of_slot_;
  Buffer<std::uint32_t> code_of_slot_;
  Buffer<std::int64_t> sum_of_slot_;
  LevelSet present_;
};

}  // namespace hornbeam

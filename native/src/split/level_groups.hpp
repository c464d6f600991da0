// The rows of a node, grouped by their level in one categorical column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "data/sample.hpp"
#include "hornbeam/tree.hpp"

namespace hornbeam {

/// Each position has a *slot*; slot 0 is for missing values. A *group* is a slot that takes part
/// in the search. Groups come in order of level.
class LevelGroups {
 public:
  struct Group {
    std::uint32_t slot;
    std::uint32_t code;  ///< the level's code + 1, or 0 for the group of missing values
    std::uint32_t rows;
  };

  struct Rules {
    std::size_t min_rows = 1;  ///< a rarer level counts as missing
    bool group_missing = false;
    /// If false and min_rows is 1, rows are not counted, and some groups may be empty.
    bool count_rows = true;
  };

  /// Takes time in proportion to the rows, however many levels the column has.
  void assign(std::span<const std::uint32_t> codes, std::size_t levels, const Rules& rules);

  std::size_t size() const { return groups_.size(); }
  const Group& operator[](std::size_t g) const { return groups_[g]; }
  std::size_t rows() const { return grouped_rows_; }
  std::size_t slots() const { return rows_of_slot_.size(); }
  std::span<const std::uint32_t> slot_of_position() const { return slots_; }

  /// The split that sends each group's level to branch_of_group[g].
  template <class Branches>
  void list_levels(const Branches& branch_of_group, std::vector<LevelBranch>& levels) const {
    levels.clear();
    for (std::size_t g = 0; g < size(); ++g) {
      if (groups_[g].code != 0)
        levels.push_back({static_cast<LevelCode>(groups_[g].code - 1), branch_of_group[g]});
    }
  }

 private:
  void number_sparsely(std::size_t levels);

  std::size_t grouped_rows_ = 0;
  std::span<const std::uint32_t> slots_;
  Buffer<std::uint32_t>
      renumbered_;  // what slots_ points at, unless slots are the codes themselves
  std::vector<Group> groups_;
  std::vector<std::uint32_t> rows_of_slot_;
  std::vector<std::uint32_t> code_of_slot_;  // empty if a slot is its code
  std::vector<std::uint32_t> slot_of_code_;  // all 0 between calls
};

}  // namespace hornbeam

#include "split/level_groups.hpp"

#include <algorithm>
#include <utility>

namespace hornbeam {

void LevelGroups::assign(std::span<const std::uint32_t> codes, std::size_t levels,
                         const Rules& rules) {
  const std::size_t count = codes.size();
  slots_ = codes;
  code_of_slot_.clear();
  if (levels > std::max<std::size_t>(count, 32)) number_sparsely(levels);
  const bool counted = rules.count_rows || rules.min_rows > 1;
  rows_of_slot_.assign(code_of_slot_.empty() ? levels + 1 : code_of_slot_.size(), 0);
  std::uint32_t* rows_of_slot = rows_of_slot_.data();
  if (counted) {
    for (const std::uint32_t slot : slots_) ++rows_of_slot[slot];
  }

  groups_.clear();
  grouped_rows_ = 0;
  for (std::uint32_t slot = 1; slot < rows_of_slot_.size(); ++slot) {
    if (counted && rows_of_slot[slot] < rules.min_rows) continue;
    groups_.push_back(
        {slot, code_of_slot_.empty() ? slot : code_of_slot_[slot], rows_of_slot[slot]});
    grouped_rows_ += rows_of_slot[slot];
  }
  const auto missing = static_cast<std::uint32_t>(count - grouped_rows_);
  if (counted && missing > rows_of_slot[0]) {
    std::uint32_t* slots = renumbered_.reserve(count);
    for (std::size_t i = 0; i < count; ++i)
      slots[i] = rows_of_slot[slots_[i]] < rules.min_rows ? 0 : slots_[i];
    slots_ = {slots, count};
  }
  if (rules.group_missing && missing > 0) {
    groups_.push_back({0, 0, missing});
    grouped_rows_ = count;
  }
}

void LevelGroups::number_sparsely(std::size_t levels) {
  if (slot_of_code_.size() <= levels) slot_of_code_.resize(levels + 1);
  std::uint32_t* slots = renumbered_.reserve(slots_.size());
  code_of_slot_.reserve(slots_.size() + 1);
  code_of_slot_.push_back(0);
  for (const std::uint32_t code : slots_) {
    if (code != 0 && std::exchange(slot_of_code_[code], 1) == 0) code_of_slot_.push_back(code);
  }
  std::ranges::sort(code_of_slot_);
  for (std::uint32_t slot = 0; slot < code_of_slot_.size(); ++slot)
    slot_of_code_[code_of_slot_[slot]] = slot;
  for (std::size_t i = 0; i < slots_.size(); ++i) slots[i] = slot_of_code_[slots_[i]];
  slots_ = {slots, slots_.size()};
  for (const std::uint32_t code : code_of_slot_) slot_of_code_[code] = 0;
}

}  // namespace hornbeam

#include "split/level_groups.hpp"

#include <algorithm>
#include <utility>

namespace hornbeam {

void LevelGroups::assign(const Sample& sample, const std::uint32_t* codes, std::size_t levels,
                         const Rules& rules) {
  const std::size_t count = positions_ = sample.size;
  std::uint32_t* slots = slots_.reserve(count);
  const std::uint32_t* rows = sample.rows;
  for (std::size_t i = 0; i < count; ++i) slots[i] = codes[rows[i]];
  code_of_slot_.clear();
  if (levels > std::max<std::size_t>(count, 32)) number_sparsely(levels);
  rows_of_slot_.assign(code_of_slot_.empty() ? levels + 1 : code_of_slot_.size(), 0);
  std::uint32_t* rows_of_slot = rows_of_slot_.data();
  for (std::size_t i = 0; i < count; ++i) ++rows_of_slot[slots[i]];

  groups_.clear();
  grouped_rows_ = 0;
  for (std::uint32_t slot = 1; slot < rows_of_slot_.size(); ++slot) {
    if (rows_of_slot[slot] < rules.min_rows) continue;
    groups_.push_back(
        {slot, code_of_slot_.empty() ? slot : code_of_slot_[slot], rows_of_slot[slot]});
    grouped_rows_ += rows_of_slot[slot];
  }
  const auto missing = static_cast<std::uint32_t>(count - grouped_rows_);
  if (missing > rows_of_slot[0]) {
    for (std::size_t i = 0; i < count; ++i)
      slots[i] = rows_of_slot[slots[i]] < rules.min_rows ? 0 : slots[i];
  }
  if (rules.group_missing && missing > 0) {
    groups_.push_back({0, 0, missing});
    grouped_rows_ = count;
  }
}

void LevelGroups::number_sparsely(std::size_t levels) {
  if (slot_of_code_.size() <= levels) slot_of_code_.resize(levels + 1);
  const std::span<std::uint32_t> slots(slots_.data(), positions_);
  code_of_slot_.reserve(positions_ + 1);
  code_of_slot_.push_back(0);
  for (const std::uint32_t code : slots) {
    if (code != 0 && std::exchange(slot_of_code_[code], 1) == 0) code_of_slot_.push_back(code);
  }
  std::ranges::sort(code_of_slot_);
  for (std::uint32_t slot = 0; slot < code_of_slot_.size(); ++slot)
    slot_of_code_[code_of_slot_[slot]] = slot;
  for (std::uint32_t& slot : slots) slot = slot_of_code_[slot];
  for (const std::uint32_t code : code_of_slot_) slot_of_code_[code] = 0;
}

}  // namespace hornbeam

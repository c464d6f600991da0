#include "split/value_groups.hpp"

#include <algorithm>

#include "split/histogram.hpp"

namespace hornbeam {

template <class Count, class ValueOf>
void ValueGroups::list_groups(const Count* rows_of_slot, const ValueOf& value_of_slot,
                              const Rules& rules) {
  Group* groups = groups_.reserve(slot_count_);
  std::size_t size = 0;
  std::size_t grouped = 0;
  for (std::uint32_t slot = 1; slot < slot_count_; ++slot) {
    const auto rows = static_cast<std::uint32_t>(rows_of_slot[slot]);
    groups[size] = {slot, rows, value_of_slot(slot)};
    const std::size_t counts = rows >= rules.min_rows;
    size += counts;
    grouped += counts * rows;
  }
  if (rules.group_missing && grouped < rows_) {
    groups[size++] = {0, static_cast<std::uint32_t>(rows_ - grouped), kNaN};
    grouped = rows_;
  }
  size_ = size;
  grouped_rows_ = grouped;
}

void ValueGroups::assign(Codes codes, const Rules& rules) {
  histogram_ = nullptr;
  const std::span<std::uint32_t> slots(slots_.data(), rows_);
  slot_count_ = codes.highest + 1;
  // Where most codes are absent, a slot is a code's rank among those that are present.
  const bool sparse = codes.highest > std::max<std::size_t>(rows_, 16);
  if (sparse) {
    present_.assign(slots, slot_count_);
    const std::uint32_t skip = present_.rank(0) == LevelSet::kAbsent ? 1 : 0;
    slot_count_ = present_.size() + skip;
    std::uint32_t* next = code_of_slot_.reserve(slot_count_) + skip;
    present_.for_each([&](std::uint32_t code) { *next++ = code; });
    for (std::uint32_t& slot : slots) slot = present_.rank(slot) + skip;
  }
  std::uint32_t* rows_of_slot = rows_of_slot_.reserve(slot_count_);
  std::fill_n(rows_of_slot, slot_count_, 0);
  for (const std::uint32_t slot : slots) ++rows_of_slot[slot];
  const auto value_of_slot = [&](std::uint32_t slot) {
    const std::uint32_t code = sparse ? code_of_slot_[slot] : slot;
    return codes.values ? codes.values[code] : code - 1.0;
  };
  list_groups(rows_of_slot, value_of_slot, rules);
  if (rules.min_rows == 1) return;
  for (std::uint32_t& slot : slots) slot = rows_of_slot[slot] < rules.min_rows ? 0 : slot;
}

void ValueGroups::assign(const Histogram& histogram, std::size_t offset, std::size_t rows,
                         Codes codes, const Rules& rules) {
  histogram_ = &histogram;
  offset_ = offset;
  rows_ = rows;
  slot_count_ = codes.highest + 1;
  list_groups(
      histogram.rows() + offset, [=](std::uint32_t code) { return codes.values[code]; }, rules);
}

void ValueGroups::add_up(std::span<const Channel> channels, Batch out) {
  const Group* groups = groups_.data();
  const std::uint32_t* slots = slots_.data();
  const std::size_t size = size_;
  std::int64_t* own = histogram_ ? nullptr : sum_of_slot_.reserve(channels.size() * slot_count_);
  if (own) std::fill_n(own, channels.size() * slot_count_, 0);
  for (std::size_t c = 0; c < channels.size(); ++c) {
    if (own) {
      const auto [begin, end, amounts, label] = channels[c];
      std::int64_t* sums = own + c * slot_count_;
      for (std::size_t i = begin; i < end; ++i) sums[slots[i]] += amounts ? amounts[i] : 1;
    }
    const std::int64_t* sums = own ? own + c * slot_count_ : histogram_->sums(c) + offset_;
    double* to = out.channel(c);
    for (std::size_t g = 0; g < size; ++g) to[g] = static_cast<double>(sums[groups[g].slot]);
    if (own || !ends_with_missing()) continue;
    // The group also takes the rare values. If it has nothing else, bin 0 is another column's.
    std::int64_t missing = 0;
    std::int64_t rows = groups[size - 1].rows;
    for (std::size_t slot = 1, g = 0; slot < slot_count_; ++slot) {
      if (groups[g].slot == slot) {
        ++g;
      } else {
        missing += sums[slot];
        rows -= histogram_->rows()[offset_ + slot];
      }
    }
    to[size - 1] = static_cast<double>(missing + (rows > 0 ? sums[0] : 0));
  }
}

}  // namespace hornbeam

// The classes of a sample, whose rows are in order of class.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "data/sample.hpp"

namespace hornbeam {

/// The positions of one class.
struct ClassRun {
  std::uint32_t label;
  std::uint32_t begin;
  std::uint32_t end;
};

/// Calls visit(run) for each class in the sample, in order.
template <class Visit>
void for_each_class(const Sample& sample, std::span<const std::uint32_t> labels,
                    const Visit& visit) {
  const std::uint32_t* rows = sample.rows;
  const auto size = static_cast<std::uint32_t>(sample.size);
  if (size > 0 && labels[rows[0]] == labels[rows[size - 1]])
    return visit(ClassRun{labels[rows[0]], 0, size});
  if (size > 0 && size <= kSmallNodeRows) {
    // Looking at every row is quicker than a search, whose branches cannot be foreseen.
    std::uint64_t last_rows = 1;
    for (std::uint32_t i = size - 1, later = labels[rows[i]]; i-- > 0;) {
      const std::uint32_t label = labels[rows[i]];
      last_rows = 2 * last_rows + (label != later);
      later = label;
    }
    for (std::uint32_t begin = 0; last_rows != 0; last_rows &= last_rows - 1) {
      const std::uint32_t end = std::countr_zero(last_rows) + 1;
      visit(ClassRun{labels[rows[begin]], begin, end});
      begin = end;
    }
    return;
  }
  for (std::uint32_t begin = 0; begin < size;) {
    const std::uint32_t label = labels[rows[begin]];
    std::uint32_t last = begin;
    for (std::uint32_t rest = size - begin; rest > 1; rest -= rest / 2)
      last += labels[rows[last + rest / 2]] == label ? rest / 2 : 0;
    visit(ClassRun{label, begin, last + 1});
    begin = last + 1;
  }
}

}  // namespace hornbeam

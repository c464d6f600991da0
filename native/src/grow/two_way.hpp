// The hot loop of growing: parting one sorted column between two children.
#pragma once

#include <cstddef>
#include <span>

#include "data/sample.hpp"
#include "hornbeam/execution.hpp"

namespace hornbeam {

struct TwoWay {
  std::span<const Entry> order;
  const Entry* destinations;  ///< by position, as grow/partition.hpp draws them
  std::size_t left_rows;
  Entry* out;    ///< the left child's entries, then the right's; may be the order itself
  Entry* spare;  ///< a Buffer as long as the order
};

void part_two_ways(const TwoWay& job, CpuPath cpu);

}  // namespace hornbeam

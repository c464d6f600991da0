// The hot loops of growing: parting a node's rows, and each of its orders, between two children.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "data/sample.hpp"
#include "hornbeam/execution.hpp"

namespace hornbeam {

/// What the destinations of 32 positions follow from, in a sixteenth of their memory.
struct PackedBranches {
  static constexpr std::size_t kPositions = 32;

  std::uint32_t goes_right;  ///< a bit for each position, the first in the lowest
  std::uint32_t rights_before;
};

struct TwoWay {
  std::span<const Entry> cells;

  const Entry* destinations;     ///< by position, as grow/partition.hpp draws them
  const PackedBranches* packed;  ///< the same, if they would outgrow the cache; else null
  std::size_t left_rows;
  Entry* out;    ///< the left child's cells, then the right's; may be where they are now
  Entry* spare;  ///< a Buffer with room for as many
  std::array<bool, 2> wanted;  ///< a child that will not be split may be left with rubbish
};

/// A range of a node's positions, and the range of `out` that each side's rows from it go to.
struct RowsTwoWay {
  const std::uint32_t* rows;
  const std::uint32_t* branches;
  std::size_t begin, end;
  std::uint32_t left, left_end;
  std::uint32_t right, right_end;
  std::uint32_t* out;
  Entry* destinations;
};

/// Moves the rows, and sets their destinations.
void part_rows(const RowsTwoWay& job, CpuPath cpu);

void part_two_ways(const TwoWay& job, CpuPath cpu);

}  // namespace hornbeam

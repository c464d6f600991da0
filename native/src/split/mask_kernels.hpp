// The loops that run over every cut of a small node. Each has a plain twin, for the portable path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "hornbeam/execution.hpp"
#include "split/candidate.hpp"
#include "split/channels.hpp"

namespace hornbeam {

struct Cuts {
  RowMask* rows;  ///< that go left
  std::uint32_t* steps;
};

/// Writes the part of each of `count` cuts that lies in `node`, but only if it leaves `min_rows` a
/// side and differs from the one before. Returns how many it kept. The mask before the first and
/// the three after the last must be 0, and `out` needs room for three more.
std::size_t narrow_cuts(Cuts in, std::size_t count, RowMask node, std::size_t min_rows, Cuts out,
                        CpuPath cpu);

/// Sets candidate i of `out` to the sums over masks[i], for a multiple of four masks. `bits` holds
/// the mask of each position of `node`.
void add_up_masks(std::span<const Channel> channels, RowMask node, const RowMask* bits,
                  std::span<const RowMask> masks, Batch out, CpuPath cpu);

}  // namespace hornbeam

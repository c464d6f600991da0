// The sums that criteria are worked out from.
//
// A *channel* is one sum over rows: the weight of a class, say. Its terms are whole numbers, so it
// is exact in any order, and the same whether a scan, a histogram or a row mask adds it up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/numbers.hpp"

namespace hornbeam {

struct Channel {
  std::uint32_t begin;  ///< the positions that add to it
  std::uint32_t end;
  const std::int64_t* amounts;  ///< by position. Null for 1 each; such channels hold every row once
  std::uint32_t label = 0;      ///< of a class's channel
};

/// Two sums that one addition serves. Allocations are aligned for it.
using SumPair [[gnu::vector_size(16)]] = std::int64_t;

/// The sums of many candidates, channel by channel, so that a formula vectorises across them.
struct Batch {
  double* data;
  std::ptrdiff_t stride;

  double* channel(std::size_t c) const { return data + static_cast<std::ptrdiff_t>(c) * stride; }
  Batch from(std::size_t candidate) const { return {data + candidate, stride}; }
};

/// Zeroed when first allocated, since vector loops read a little past the end.
class PaddedDoubles {
 public:
  static constexpr std::size_t kLanes = 4;

  /// Growing keeps the contents.
  double* reserve(std::size_t size) {
    if (size >= room_) grow(size);
    return values_.data();
  }

  double* data() { return values_.data(); }

 private:
  [[gnu::noinline]] void grow(std::size_t size) { values_.resize((room_ = size + 1) + 4 * kLanes); }

  std::vector<double> values_;
  std::size_t room_ = 0;
};

/// A Batch in `memory` with room for this many candidates.
inline Batch make_batch(PaddedDoubles& memory, std::size_t channels, std::size_t candidates) {
  const std::size_t stride = round_up(candidates, 8) + 8;
  return {memory.reserve(channels * stride), static_cast<std::ptrdiff_t>(stride)};
}

}  // namespace hornbeam

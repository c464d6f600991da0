// One thread's private counts. There is a cell for every pair of codes, bad ones included, so
// counting needs no branch; whether a label was bad is read off the table afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "confusion/scanner.hpp"
#include "support/buffer.hpp"

namespace hornbeam {

class PairTally {
 public:
  PairTally(std::size_t n_codes, CpuPath cpu);

  void add(const CodedBlock& block);

  /// Encodes and counts in one loop, so that reading memory overlaps with counting. It takes only
  /// the usual case (one dtype, a RangeCodebook on both sides), and returns how many
  /// leading elements it counted.
  std::size_t add_fused(const RawBlock& block, const Codebooks& codebooks);

  /// Adds the count of each predicted code under `true_code` to `sums`.
  void add_row_to(std::span<std::uint64_t> sums, std::size_t true_code) const;

  std::uint64_t at(std::size_t true_code, std::size_t predicted_code) const {
    const std::size_t cell = true_code * n_codes_ + predicted_code;
    std::uint64_t count = spilled_.empty() ? 0 : spilled_[cell];
    if (!low_bytes_.empty()) count += low_bytes_[cell];
    for (std::size_t lane = 0; lane < lanes_; ++lane) count += counts_[cell * lanes_ + lane];
    return count;
  }

 private:
  std::size_t size() const { return n_codes_ * n_codes_ * lanes_; }
  void make_room(std::size_t elements);

  std::size_t n_codes_;
  /// Neighbouring elements use different copies of a cell, so that an increment need not wait for
  /// the one before it.
  std::size_t lanes_;
  CpuPath cpu_;
  /// 32 bits keep twice as many cells in cache. They move to spilled_ before they could overflow.
  Buffer<std::uint32_t> counts_;
  /// A large table would miss the cache, so the fused loop counts in these and carries to counts_.
  std::vector<std::uint8_t> low_bytes_;
  std::vector<std::uint64_t> spilled_;
  std::uint64_t since_spill_ = 0;
};

}  // namespace hornbeam

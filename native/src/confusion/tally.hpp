// One thread's private counts. There is a cell for every pair of codes, bad ones included, so
// counting needs no branch; whether a label was bad is read off the table afterwards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "confusion/scanner.hpp"

namespace hornbeam {

class PairTally {
 public:
  PairTally(std::size_t n_codes, CpuPath cpu);

  void add(const CodedBlock& block);

  std::uint64_t at(std::size_t true_code, std::size_t predicted_code) const {
    const std::size_t cell = true_code * n_codes_ + predicted_code;
    std::uint64_t count = spilled_.empty() ? 0 : spilled_[cell];
    for (std::size_t lane = 0; lane < lanes_; ++lane) count += counts_[cell * lanes_ + lane];
    return count;
  }

 private:
  template <class Index, std::size_t kLanes>
  void add_elements(const CodedBlock& block);
  void spill();

  std::size_t n_codes_;
  /// Neighbouring elements use different copies of a cell, so that an increment need not wait for
  /// the one before it.
  std::size_t lanes_;
  CpuPath cpu_;
  /// 32 bits keep twice as many cells in cache. They move to spilled_ before they could overflow.
  std::vector<std::uint32_t> counts_;
  std::vector<std::uint64_t> spilled_;
  std::uint64_t since_spill_ = 0;
};

}  // namespace hornbeam

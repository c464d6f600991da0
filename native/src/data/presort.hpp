// Sorting one column into entries.
//
// Values are radix-sorted by their float32 rounding: first by the top bits, into bins that fit the
// cache, then each bin from the lowest bits up. Only where rounding merged different values
// is the run sorted again by the full ones, so float64 stays exact at float32's cost.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "data/sample.hpp"
#include "support/numbers.hpp"
#include "support/team.hpp"

namespace hornbeam {

class Presorter {
 public:
  using ExactValue = std::function<double(std::uint32_t position)>;

  /// Room for the keys to sort, by position.
  std::uint32_t* prepare(std::size_t count) {
    count_ = count;
    return keys_.reserve(count);
  }

  /// Writes the flagged entries; equal values keep their order. `exact` is empty if the keys
  /// lose nothing.
  void sort(const ExactValue& exact, Entry* out, Team& team);

 private:
  using Item = std::uint64_t;  // key << 32 | entry

  /// Items whose keys all lie in [lowest, lowest + 2^bits).
  struct Bin {
    std::size_t begin;
    std::size_t count;
    std::uint32_t lowest;
    int bits;
  };

  template <class ItemAt>
  void divide(const ItemAt& item_at, std::size_t begin, std::size_t count);
  const Item* sort_bin(const Bin& bin);
  void emit(std::span<const Item> sorted, const ExactValue& exact, Entry* out);
  void sort_run(std::span<Entry> run, const ExactValue& exact);

  std::size_t count_ = 0;
  Buffer<std::uint32_t> keys_;
  Buffer<Item> items_;
  Buffer<Item> spare_;
  std::vector<Bin> bins_;
  std::vector<std::uint32_t> counts_;
  std::vector<std::pair<double, Entry>> run_;
};

}  // namespace hornbeam

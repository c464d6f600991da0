// A quick bound on the Gini gain of a whole presorted column, for two classes without weights.
//
// In a node of a few hundred rows the scan's bounds on blocks are loose, and most columns get some
// blocks opened. Working out every cut in float32, eight at a time, costs less than that, and rules
// out all but a column or two. It does not know which rows tie, so it can only be too high.
#pragma once

#include <cstddef>
#include <span>

#include "data/sample.hpp"
#include "hornbeam/execution.hpp"

namespace hornbeam {

class TwoClassBound {
 public:
  /// For a node of `rows` rows, of which the first `first_class` have one class.
  void prepare(std::size_t rows, std::size_t first_class, CpuPath cpu);
  void give_up() { rows_ = 0; }

  /// Infinite unless it was prepared for a node that suits it, and the order has all its rows.
  double operator()(std::span<const Entry> order) const;

 private:
  std::size_t rows_ = 0;
  std::size_t first_class_ = 0;
  Buffer<float> scales_;  // by cut: 1 / (L R)
};

}  // namespace hornbeam

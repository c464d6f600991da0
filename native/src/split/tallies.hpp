// The two ways of adding rows up: weight by class, and weight with a signed amount.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "hornbeam/execution.hpp"
#include "split/summed.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

/// A sample's weights as whole numbers, scaled afresh at each node so that none loses precision.
class FixedWeights {
 public:
  void assign(const Sample& sample, double total, RowLoops loops) {
    data_ = nullptr;
    unit_ = 1;
    if (sample.weights != nullptr) scale(sample, total, loops);
  }

  /// Null if every weight is 1.
  const std::int64_t* data() const { return data_; }
  /// The weight of these positions.
  std::int64_t sum(std::size_t begin, std::size_t end) const {
    return data_ ? std::reduce(data_ + begin, data_ + end) : static_cast<std::int64_t>(end - begin);
  }
  std::int64_t operator[](std::size_t position) const { return data_ ? data_[position] : 1; }
  /// The weight that 1 stands for.
  double unit() const { return unit_; }

 private:
  void scale(const Sample& sample, double total, RowLoops loops);

  Buffer<std::int64_t> memory_;
  const std::int64_t* data_ = nullptr;
  double unit_ = 1;
};

/// A channel for each class that the node holds.
class ClassTally final : public Tally {
 public:
  void prepare(const Sample& sample, std::span<const std::uint32_t> labels, double weight,
               RowLoops loops);

  const FixedWeights& weights() const { return weights_; }
  /// Only with more than two classes.
  const std::uint16_t* channel_of_position() const { return channel_of_position_.data(); }

  void by_block(const Blocks& blocks, Batch out, Scratch& scratch) const override;
  void running(std::span<const Entry> entries, Batch start, Batch out,
               Scratch& scratch) const override;

 private:
  Buffer<Channel> classes_;
  Buffer<double> class_totals_;
  FixedWeights weights_;
  Entry second_class_ = 0;  // with two classes, a comparison with this tells an entry's class
  Buffer<std::uint16_t> channel_of_position_;  // with more
  CpuPath cpu_ = CpuPath::portable;
};

class AmountTally final : public Tally {
 public:
  /// Only by_block() gives the third, the sum of the amounts' magnitudes.
  enum Sum : std::uint8_t { kWeight, kSum, kMagnitude };

  /// Both are by position, and must outlive the node. `weights` may be null for all 1.
  void prepare(const Sample& sample, const std::int64_t* weights, const std::int64_t* amounts,
               std::array<std::int64_t, 2> totals, RowLoops loops) {
    const auto end = static_cast<std::uint32_t>(sample.size);
    both_ = {{{0, end, weights}, {0, end, amounts}}};
    both_totals_ = {static_cast<double>(totals[kWeight]), static_cast<double>(totals[kSum])};
    channels_ = both_;
    totals_ = both_totals_.data();
    if (sample.size > Blocks::kLongestUnblocked) pair_with_magnitudes(loops);
  }

  void by_block(const Blocks& blocks, Batch out, Scratch& scratch) const override;
  void running(std::span<const Entry> entries, Batch start, Batch out,
               Scratch& scratch) const override;

 private:
  void pair_with_magnitudes(RowLoops loops);

  std::array<Channel, 2> both_{};
  std::array<double, 2> both_totals_{};
  Buffer<std::int64_t> pairs_;  // by position: the amount and its magnitude
};

}  // namespace hornbeam

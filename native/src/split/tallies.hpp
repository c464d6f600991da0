// The two ways of adding rows up: weight by class, and weight with a signed amount.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "hornbeam/execution.hpp"
#include "split/summed.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

/// A sample's weights as whole numbers, scaled afresh at each node so that none loses precision.
class FixedWeights {
 public:
  void assign(const Sample& sample, double total, RowLoops loops);

  /// Null if every weight is 1.
  const std::int64_t* data() const { return data_; }
  std::int64_t operator[](std::size_t position) const { return data_ ? data_[position] : 1; }
  /// The weight that 1 stands for.
  double unit() const { return unit_; }

 private:
  Buffer<std::int64_t> memory_;
  const std::int64_t* data_ = nullptr;
  double unit_ = 1;
};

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
  for (std::uint32_t begin = 0; begin < sample.size;) {
    const std::uint32_t label = labels[sample.rows[begin]];
    const auto in_class = [&](std::uint32_t row) { return labels[row] == label; };
    const std::uint32_t* last = sample.rows + sample.size;
    if (!in_class(last[-1]))
      last = std::partition_point<const std::uint32_t*>(sample.rows + begin, last, in_class);
    const auto end = static_cast<std::uint32_t>(last - sample.rows);
    visit(ClassRun{label, begin, end});
    begin = end;
  }
}

/// A channel for each class that the node holds.
class ClassTally final : public Tally {
 public:
  void prepare(const Sample& sample, std::span<const std::uint32_t> labels, double weight,
               RowLoops loops);

  std::span<const ClassRun> runs() const { return runs_; }
  const FixedWeights& weights() const { return weights_; }

  void by_block(const Blocks& blocks, Batch out, Scratch& scratch) const override;
  void running(std::span<const Entry> entries, Batch start, Batch out,
               Scratch& scratch) const override;
  void by_slot(std::span<const std::uint32_t> slot_of_position,
               std::span<std::int64_t> sums) const override;

 private:
  std::vector<ClassRun> runs_;
  FixedWeights weights_;
  Entry second_class_ = 0;  // with two classes, a comparison with this tells an entry's class
  Buffer<std::uint16_t> channel_of_position_;  // with more
  CpuPath cpu_ = CpuPath::portable;
};

class AmountTally final : public Tally {
 public:
  enum Channel : std::uint8_t { kWeight, kSum, kMagnitude };

  /// Unless it `weighs`, the weight channel is not to be read.
  explicit AmountTally(bool weighs) : weighs_(weighs) { channels_ = 3; }

  /// Returns room for the amounts, by position. `weights` may be null for all 1.
  std::int64_t* prepare(std::size_t positions, const std::int64_t* weights, CpuPath cpu);

  void by_block(const Blocks& blocks, Batch out, Scratch& scratch) const override;
  void running(std::span<const Entry> entries, Batch start, Batch out,
               Scratch& scratch) const override;
  void by_slot(std::span<const std::uint32_t> slot_of_position,
               std::span<std::int64_t> sums) const override;

 private:
  bool weighs_;
  Buffer<std::int64_t> amounts_;
  const std::int64_t* weights_ = nullptr;
  CpuPath cpu_ = CpuPath::portable;
};

}  // namespace hornbeam

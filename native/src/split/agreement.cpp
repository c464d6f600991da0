#include "split/agreement.hpp"

#include <atomic>

#include "support/simd.hpp"

namespace hornbeam {

using enum AmountTally::Channel;

void Agreement::prepare(const Sample& sample, double weight,
                        std::span<const std::uint32_t> branches, RowLoops loops) {
  cpu_ = loops.threads.cpu();
  weights_.assign(sample, weight, loops);
  std::int64_t* amounts = tally_.prepare(sample.size, nullptr, cpu_);
  std::atomic<std::int64_t> all_left = 0;
  std::atomic<std::int64_t> all_right = 0;
  loops.run(sample.size, [&](std::size_t begin, std::size_t end) {
    std::int64_t left = 0;
    std::int64_t right = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const std::int64_t to_left = weights_[i] * (branches[i] == 0);
      const std::int64_t to_right = weights_[i] * (branches[i] == 1);
      amounts[i] = to_left - to_right;
      left += to_left;
      right += to_right;
    }
    all_left += left;
    all_right += right;
  });
  sent_[0] = static_cast<double>(all_left);
  sent_[1] = static_cast<double>(all_right);
}

void Agreement::score(Batch left, std::size_t count, const double* total, double* out,
                      Scratch&) const {
  vectorised(cpu_, [=, half = total[kMagnitude] / 2, even = total[kSum] / 2] {
    const double* __restrict sum = left.channel(kSum);
    double* __restrict gains = out;
    for (std::size_t i = 0; i < count; ++i) gains[i] = half + std::abs(sum[i] - even);
  });
}

void Agreement::bound(Batch left, std::size_t count, const double* total, double* out,
                      Scratch&) const {
  vectorised(cpu_, [=, half = total[kMagnitude] / 2, even = total[kSum] / 2] {
    const double* __restrict sum = left.channel(kSum);
    const double* __restrict magnitude = left.channel(kMagnitude);
    double* __restrict bounds = out;
    for (std::size_t i = 0; i < count; ++i) {
      bounds[i] =
          half + std::abs((sum[i] + sum[i + 1]) / 2 - even) + (magnitude[i + 1] - magnitude[i]) / 2;
    }
  });
}

}  // namespace hornbeam

#include "split/agreement.hpp"

#include "model/route.hpp"
#include "support/simd.hpp"

namespace hornbeam {

using enum AmountTally::Sum;

void Agreement::prepare(const Sample& sample, double weight,
                        std::span<const std::uint32_t> branches, RowLoops loops) {
  cpu_ = loops.threads.cpu();
  weights_.assign(sample, weight, loops);
  std::int64_t* amounts = amounts_.reserve(sample.size);
  const std::int64_t lean = loops.whole_sum(sample.size, [=, this](std::size_t i) {
    return amounts[i] = weights_[i] * (std::int64_t{branches[i] == 0} - (branches[i] == 1));
  });
  routed_all_ =
      loops.count_if(sample.size, [=](std::size_t i) { return branches[i] == kNoBranch; }) == 0;
  const std::int64_t* weights = weights_.data();
  std::int64_t routed = 0;
  if (routed_all_) {
    routed = weights_.sum(0, sample.size);
  } else {
    std::int64_t* magnitudes = routed_weights_.reserve(sample.size);
    routed = loops.whole_sum(sample.size,
                             [=](std::size_t i) { return magnitudes[i] = std::abs(amounts[i]); });
    weights = magnitudes;
  }
  tally_.prepare(sample, weights, amounts, {routed, lean}, loops);
  sent_[0] = static_cast<double>(routed + lean) / 2;
  sent_[1] = static_cast<double>(routed - lean) / 2;
}

void Agreement::score(Batch left, std::size_t count, const double* total, double* out,
                      Scratch&) const {
  vectorised(cpu_, [=, half = total[kWeight] / 2, even = total[kSum] / 2] {
    const double* __restrict sum = left.channel(kSum);
    double* __restrict gains = out;
    for (std::size_t i = 0; i < count; ++i) gains[i] = half + std::abs(sum[i] - even);
  });
}

void Agreement::bound(Batch left, std::size_t count, const double* total, double* out,
                      Scratch&) const {
  vectorised(cpu_, [=, half = total[kWeight] / 2, even = total[kSum] / 2] {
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

#include "split/two_class_bound.hpp"

#include "support/avx2.hpp"
#include "support/numbers.hpp"

namespace hornbeam {
namespace {

/// Beyond this the scan's own bounds cost less. Products of two counts are exact in a float.
constexpr std::size_t kMostBoundedRows = 2048;

#if HORNBEAM_X86
/// For each 8-bit mask and lane, how many bits are set up to that lane.
alignas(32) constexpr auto kSetSoFar = [] {
  std::array<std::array<float, 8>, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (unsigned lane = 0; lane < 8; ++lane)
      table[mask][lane] = static_cast<float>(std::popcount(mask & ((2U << lane) - 1)));
  }
  return table;
}();

/// The most of (l W - t L)^2 / (L R), with l rows of the first class on the left and t in all.
HORNBEAM_AVX2 float most_imbalance(std::span<const Entry> order, std::size_t first_class,
                                   const float* scales) {
  const __m256i limit = _mm256_set1_epi32(static_cast<int>(entry_for(first_class)));
  const __m256 rows = _mm256_set1_ps(static_cast<float>(order.size()));
  const __m256 expected = _mm256_setr_ps(1, 2, 3, 4, 5, 6, 7, 8) * static_cast<float>(first_class);
  __m256 before = _mm256_setzero_ps();
  __m256 most = _mm256_setzero_ps();
  const auto in_first_class = [=](std::size_t i) HORNBEAM_AVX2 {
    return avx2::signs(_mm256_cmpgt_epi32(limit, avx2::load(&order[i])));
  };
  const auto take = [&](std::size_t i, std::size_t mask) HORNBEAM_AVX2 {
    const __m256 change = _mm256_load_ps(kSetSoFar[mask].data()) * rows - expected;
    const __m256 imbalance = before + change;
    before += _mm256_permutevar8x32_ps(change, _mm256_set1_epi32(7));
    most = _mm256_max_ps(most, imbalance * imbalance * _mm256_loadu_ps(scales + i));
  };
  const std::size_t whole = order.size() / 8 * 8;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < whole; i += 8) take(i, in_first_class(i));
  take(whole, in_first_class(order.size() - 8) >> (whole + 8 - order.size()));
  __m128 four = _mm_max_ps(_mm256_castps256_ps128(most), _mm256_extractf128_ps(most, 1));
  four = _mm_max_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_max_ss(four, _mm_movehdup_ps(four)));
}
#endif

}  // namespace

void TwoClassBound::prepare(std::size_t rows, std::size_t first_class, CpuPath cpu) {
  rows_ = cpu != CpuPath::portable && rows > kSmallNodeRows && rows <= kMostBoundedRows ? rows : 0;
  if (rows_ == 0) return;
  first_class_ = first_class;
  vectorised(cpu, [scales = scales_.reserve(rows), size = static_cast<int>(rows)] {
    for (int left = 1; left < size; ++left)
      scales[left - 1] = 1 / static_cast<float>(left * (size - left));
    std::fill_n(scales + size - 1, 9, 0.0F);
  });
}

double TwoClassBound::operator()([[maybe_unused]] std::span<const Entry> order) const {
#if HORNBEAM_X86
  constexpr double kRounding = 1e-6;
  if (rows_ > 0 && count_present(order) == rows_)
    return most_imbalance(order, first_class_, scales_.data()) * (2 + 2 * kRounding) /
           static_cast<double>(rows_);
#endif
  return kInfinity;
}

}  // namespace hornbeam

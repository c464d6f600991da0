#include "grow/two_way.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "support/simd.hpp"

#if HORNBEAM_X86
#include <immintrin.h>
#endif

namespace hornbeam {
namespace {

// Each kernel writes an entry to both sides and advances only one, so nothing depends on a branch.
// The left side never overtakes the reading, which is what allows it to work in place.

void part_portable(const TwoWay& job, std::size_t first, Entry* left, Entry* right) {
  const Entry boundary = entry_for(job.left_rows);
  const Entry* destinations = job.destinations;
  for (const Entry entry : job.order.subspan(first)) {
    const Entry moved = destinations[position_of(entry)] | (entry & kFlags);
    const std::size_t goes_left = moved < boundary;
    *left = moved;
    *right = moved - boundary;
    left += goes_left;
    right += goes_left ^ 1;
  }
}

#if HORNBEAM_X86

/// For each 8-bit mask, the lanes whose bit is set, a byte each.
constexpr auto kLanesOfMask = [] {
  std::array<std::uint64_t, 256> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (int lane = 7; lane >= 0; --lane) {
      if ((mask >> lane) & 1) table[mask] = table[mask] << 8 | lane;
    }
  }
  return table;
}();

HORNBEAM_AVX2 void store_lanes(Entry* out, __m256i entries, unsigned mask) {
  const __m256i lanes =
      _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(static_cast<long long>(kLanesOfMask[mask])));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(entries, lanes));
}

HORNBEAM_AVX2 void part_avx2(const TwoWay& job) {
  const __m256i boundary = _mm256_set1_epi32(static_cast<int>(entry_for(job.left_rows)));
  const __m256i flags = _mm256_set1_epi32(kFlags);
  const auto* destinations = reinterpret_cast<const int*>(job.destinations);
  const std::span<const Entry> order = job.order;
  Entry* left = job.out;
  Entry* right = job.spare;
  std::size_t i = 0;
  for (; i + 8 <= order.size(); i += 8) {
    const __m256i entries = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&order[i]));
    const __m256i moved =
        _mm256_or_si256(_mm256_i32gather_epi32(destinations, _mm256_srli_epi32(entries, 2), 4),
                        _mm256_and_si256(entries, flags));
    const __m256i goes_right = _mm256_cmpeq_epi32(_mm256_max_epu32(moved, boundary), moved);
    const auto mask = static_cast<unsigned>(_mm256_movemask_ps(_mm256_castsi256_ps(goes_right)));
    store_lanes(left, moved, mask ^ 0xFF);
    store_lanes(right, _mm256_sub_epi32(moved, boundary), mask);
    left += 8 - std::popcount(mask);
    right += std::popcount(mask);
  }
  part_portable(job, i, left, right);
}

HORNBEAM_AVX512 void part_avx512(const TwoWay& job) {
  const __m512i boundary = _mm512_set1_epi32(static_cast<int>(entry_for(job.left_rows)));
  const __m512i flags = _mm512_set1_epi32(kFlags);
  const Entry* destinations = job.destinations;
  const std::span<const Entry> order = job.order;
  Entry* left = job.out;
  Entry* right = job.spare;
  for (std::size_t i = 0; i < order.size(); i += 16) {
    const auto live =
        static_cast<__mmask16>(_bzhi_u32(0xFFFF, std::min<std::size_t>(order.size() - i, 16)));
    const __m512i entries = _mm512_maskz_loadu_epi32(live, &order[i]);
    const __m512i positions = _mm512_maskz_srli_epi32(live, entries, 2);
    const __m512i moved =
        _mm512_or_si512(_mm512_mask_i32gather_epi32(entries, live, positions, destinations, 4),
                        _mm512_and_si512(entries, flags));
    const __mmask16 goes_left = _mm512_mask_cmplt_epu32_mask(live, moved, boundary);
    const auto goes_right = static_cast<__mmask16>(live ^ goes_left);
    _mm512_mask_storeu_epi32(left, live, _mm512_mask_compress_epi32(moved, goes_left, moved));
    const __m512i lowered = _mm512_sub_epi32(moved, boundary);
    _mm512_storeu_si512(right, _mm512_mask_compress_epi32(lowered, goes_right, lowered));
    left += std::popcount(goes_left);
    right += std::popcount(goes_right);
  }
}

#endif

void part([[maybe_unused]] CpuPath cpu, const TwoWay& job) {
#if HORNBEAM_X86
  if (cpu == CpuPath::avx512) return part_avx512(job);
  if (cpu == CpuPath::avx2) return part_avx2(job);
#endif
  part_portable(job, 0, job.out, job.spare);
}

}  // namespace

void part_two_ways(const TwoWay& job, CpuPath cpu) {
  part(cpu, job);
  std::copy_n(job.spare, job.order.size() - job.left_rows, job.out + job.left_rows);
}

}  // namespace hornbeam

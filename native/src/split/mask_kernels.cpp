#include "split/mask_kernels.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "support/avx2.hpp"

namespace hornbeam {
namespace {

std::size_t narrow_portable(Cuts in, std::size_t count, RowMask node, std::size_t min_rows,
                            Cuts out) {
  const std::size_t slack = std::popcount(node) - 2 * min_rows;
  std::size_t kept = 0;
  RowMask last = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const RowMask left = out.rows[kept] = in.rows[i] & node;
    out.steps[kept] = in.steps[i];
    kept += std::size_t{std::popcount(left) - min_rows <= slack} & (left != last);
    last = left;
  }
  return kept;
}

RowMask members_of(const Channel& channel, RowMask node, const RowMask* bits) {
  return node & (2 * bits[channel.end - 1] - bits[channel.begin]);
}

/// A cut mostly differs from the one before by a few rows, so only those are added or taken away.
void add_up_portable(const Channel& channel, RowMask node, const RowMask* bits,
                     std::span<const RowMask> masks, double* out) {
  const RowMask members = members_of(channel, node, bits);
  if (channel.amounts == nullptr) {
    for (const RowMask mask : masks) *out++ = std::popcount(mask & members);
    return;
  }
  std::array<std::int64_t, kSmallNodeRows> amount_of_row{};
  for (std::size_t i = channel.begin; i < channel.end; ++i)
    amount_of_row[std::countr_zero(bits[i])] = channel.amounts[i];
  std::int64_t sum = 0;
  RowMask last = 0;
  for (const RowMask mask : masks) {
    for (RowMask changed = (mask ^ last) & members; changed != 0; changed &= changed - 1) {
      const int row = std::countr_zero(changed);
      sum += (mask >> row & 1) != 0 ? amount_of_row[row] : -amount_of_row[row];
    }
    last = mask;
    *out++ = static_cast<double>(sum);
  }
}

#if HORNBEAM_X86

HORNBEAM_AVX2 std::size_t narrow_avx2(Cuts in, std::size_t count, RowMask node, Cuts out) {
  // By the masks to drop: the lanes to keep, as the halves of four masks and as four steps.
  alignas(32) static constexpr auto kKept = [] {
    std::array<std::array<std::uint32_t, 16>, 16> table{};
    for (std::size_t dropped = 0; dropped < table.size(); ++dropped) {
      for (std::size_t lane = 0, next = 0; lane < 4; ++lane) {
        if ((dropped >> lane & 1) != 0) continue;
        table[dropped][2 * next] = 2 * lane;
        table[dropped][2 * next + 1] = 2 * lane + 1;
        table[dropped][8 + next++] = lane;
      }
    }
    return table;
  }();
  const __m256i all = _mm256_set1_epi64x(static_cast<long long>(node));
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; i += 4) {
    const __m256i left = avx2::load(in.rows + i) & all;
    const __m256i useless = _mm256_cmpeq_epi64(left, avx2::load(in.rows + i - 1) & all) |
                            _mm256_cmpeq_epi64(left, all) |
                            _mm256_cmpeq_epi64(left, _mm256_setzero_si256());
    const std::size_t dropped =
        static_cast<unsigned>(_mm256_movemask_pd(_mm256_castsi256_pd(useless)));
    avx2::store(out.rows + kept, _mm256_permutevar8x32_epi32(left, avx2::load(&kKept[dropped])));
    const __m128 steps = _mm_loadu_ps(reinterpret_cast<const float*>(in.steps + i));
    const __m128i lanes = _mm_load_si128(reinterpret_cast<const __m128i*>(&kKept[dropped][8]));
    _mm_storeu_ps(reinterpret_cast<float*>(out.steps + kept), _mm_permutevar_ps(steps, lanes));
    kept += 4 - std::popcount(dropped);
  }
  return kept;
}

HORNBEAM_AVX2 inline void count_avx2(RowMask members, std::span<const RowMask> masks, double* out) {
  const __m256i in_nibble =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  constexpr RowMask kLowNibbles = 0x0F0F0F0F0F0F0F0F;
  const __m256i low = _mm256_set1_epi64x(static_cast<long long>(members & kLowNibbles));
  const __m256i high = _mm256_set1_epi64x(static_cast<long long>(members >> 4 & kLowNibbles));
  const __m256d whole = _mm256_set1_pd(0x1p52);  // its low bits count in ones
  for (std::size_t i = 0; i < masks.size(); i += 4) {
    const __m256i four = avx2::load(&masks[i]);
    const __m256i in_bytes =
        _mm256_add_epi8(_mm256_shuffle_epi8(in_nibble, four & low),
                        _mm256_shuffle_epi8(in_nibble, _mm256_srli_epi64(four, 4) & high));
    const __m256i counts = _mm256_sad_epu8(in_bytes, _mm256_setzero_si256());
    _mm256_storeu_pd(out + i, _mm256_or_pd(_mm256_castsi256_pd(counts), whole) - whole);
  }
}

/// Packs a mask's bits together, and looks each `kBits` of them up in a table of all their sums.
template <std::size_t kBits, std::size_t kTables>
HORNBEAM_AVX2 inline void look_sums_up(std::span<const std::int64_t> amounts, RowMask members,
                                       std::span<const RowMask> masks, double* out) {
  alignas(32) double tables[kTables][1 << kBits];
  const auto amount = [=](std::size_t i) {
    return i < amounts.size() ? static_cast<double>(amounts[i]) : 0.0;
  };
  for (std::size_t t = 0; t < kTables; ++t) {
    const double first = amount(t * kBits);
    const double second = amount(t * kBits + 1);
    _mm256_store_pd(tables[t], _mm256_setr_pd(0, first, second, first + second));
#pragma GCC unroll 8
    for (std::size_t bit = 2; bit < kBits; ++bit) {
      const __m256d more = _mm256_set1_pd(amount(t * kBits + bit));
      for (std::size_t i = 0; i < std::size_t{1} << bit; i += 4)
        _mm256_store_pd(&tables[t][(1 << bit) + i], _mm256_load_pd(&tables[t][i]) + more);
    }
  }
  for (std::size_t i = 0; i < masks.size(); ++i) {
    const RowMask packed = _pext_u64(masks[i], members);
    double sum = tables[0][packed % (1 << kBits)];
#pragma GCC unroll 8
    for (std::size_t t = 1; t < kTables; ++t)
      sum += tables[t][(packed >> (t * kBits)) % (1 << kBits)];
    out[i] = sum;
  }
}

HORNBEAM_AVX2 void add_amounts_avx2(std::span<const std::int64_t> amounts, RowMask members,
                                    std::span<const RowMask> masks, double* out) {
  if (amounts.size() <= 4) return look_sums_up<4, 1>(amounts, members, masks, out);
  if (amounts.size() <= 10) return look_sums_up<5, 2>(amounts, members, masks, out);
  if (amounts.size() <= 18) return look_sums_up<6, 3>(amounts, members, masks, out);
  if (amounts.size() <= 32) return look_sums_up<8, 4>(amounts, members, masks, out);
  if (amounts.size() <= 48) return look_sums_up<8, 6>(amounts, members, masks, out);
  look_sums_up<8, 8>(amounts, members, masks, out);
}

HORNBEAM_AVX2 void add_up_avx2(std::span<const Channel> channels, RowMask node, const RowMask* bits,
                               std::span<const RowMask> masks, Batch out) {
  for (const Channel& channel : channels) {
    const RowMask members = members_of(channel, node, bits);
    if (channel.amounts == nullptr) {
      count_avx2(members, masks, out.data);
    } else {
      add_amounts_avx2({channel.amounts + channel.begin, channel.amounts + channel.end}, members,
                       masks, out.data);
    }
    out.data += out.stride;
  }
}

#endif

}  // namespace

std::size_t narrow_cuts(Cuts in, std::size_t count, RowMask node, std::size_t min_rows, Cuts out,
                        CpuPath cpu) {
#if HORNBEAM_X86
  if (cpu != CpuPath::portable && min_rows == 1) return narrow_avx2(in, count, node, out);
#endif
  std::size_t kept = 0;
  vectorised(cpu, [=, &kept] { kept = narrow_portable(in, count, node, min_rows, out); });
  return kept;
}

void add_up_masks(std::span<const Channel> channels, RowMask node, const RowMask* bits,
                  std::span<const RowMask> masks, Batch out, [[maybe_unused]] CpuPath cpu) {
#if HORNBEAM_X86
  if (cpu != CpuPath::portable) return add_up_avx2(channels, node, bits, masks, out);
#endif
  for (std::size_t c = 0; c < channels.size(); ++c)
    add_up_portable(channels[c], node, bits, masks, out.channel(c));
}

}  // namespace hornbeam

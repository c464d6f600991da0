#include "split/tallies.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "data/class_runs.hpp"
#include "support/avx2.hpp"

namespace hornbeam {
namespace {

/// Calls body(weight_of_position), so that the loops are compiled apart for unweighted rows.
template <class Body>
void with_weights(const std::int64_t* weights, const Body& body) {
  if (weights == nullptr) return body([](std::size_t) { return std::int64_t{1}; });
  body([weights](std::size_t position) { return weights[position]; });
}

#if HORNBEAM_X86
HORNBEAM_AVX512 inline std::size_t count_from_avx512(std::span<const Entry> entries, Entry least) {
  const __m512i wanted = _mm512_set1_epi32(static_cast<int>(least));
  std::size_t count = 0;
  std::size_t i = 0;
  for (; i + 16 <= entries.size(); i += 16)
    count +=
        std::popcount<unsigned>(_mm512_cmpge_epu32_mask(_mm512_loadu_si512(&entries[i]), wanted));
  if (i == entries.size()) return count;
  const auto live = static_cast<__mmask16>((1U << (entries.size() - i)) - 1);
  return count + std::popcount<unsigned>(_mm512_mask_cmpge_epu32_mask(
                     live, _mm512_maskz_loadu_epi32(live, &entries[i]), wanted));
}
#endif

/// Sets before[b] to how many entries of the first b blocks are below `limit`, from b = 1 on.
template <class CountFrom>
void count_below(const Blocks& blocks, Entry limit, double* before, const CountFrom& count_from) {
  std::int64_t reached = 0;
  for (std::size_t b = 0, count = blocks.count(); b < count; ++b)
    before[b + 1] = static_cast<double>(reached += blocks[b].size() - count_from(blocks[b], limit));
}

#if HORNBEAM_X86
/// For entries below 2^31, and blocks of 16 or more.
HORNBEAM_AVX2 void count_below_avx2(const Blocks& blocks, Entry limit, double* before) {
  const __m256i limits = _mm256_set1_epi32(static_cast<int>(limit));
  const auto below = [=](const Entry* eight)
                         HORNBEAM_AVX2 { return _mm256_cmpgt_epi32(limits, avx2::load(eight)); };
  const Entry* next = blocks.order.data();
  const Entry* end = next + blocks.order.size();
  const Entry* whole_end = next + (blocks.order.size() & (0 - blocks.block));
  std::int64_t twice = 0;  // each entry leaves two bits in the mask
  while (next < whole_end) {
    for (const Entry* stop = next + blocks.block; next < stop; next += 16)
      twice += std::popcount<unsigned>(
          _mm256_movemask_epi8(_mm256_packs_epi32(below(next), below(next + 8))));
    *++before = static_cast<double>(twice >> 1);
  }
  if (next == end) return;
  for (; next + 8 <= end; next += 8)
    twice += 2 * std::int64_t{std::popcount(avx2::signs(below(next)))};
  for (; next < end; ++next) twice += *next < limit ? 2 : 0;
  *++before = static_cast<double>(twice >> 1);
}
#endif

void count_below(const Blocks& blocks, Entry limit, double* before, [[maybe_unused]] CpuPath cpu) {
#if HORNBEAM_X86
  if (cpu == CpuPath::avx512) {
    return compiled_for_avx512([=] {
      count_below(blocks, limit, before,
                  [](auto entries, Entry least) { return count_from_avx512(entries, least); });
    });
  }
  if (cpu == CpuPath::avx2) return count_below_avx2(blocks, limit, before);
#endif
  count_below(blocks, limit, before, [](std::span<const Entry> entries, Entry least) {
    std::uint32_t count = 0;
    for (const Entry entry : entries) count += entry >= least;
    return count;
  });
}

/// Classes are ranges of positions, so without weights counting them takes only comparisons.
void count_classes(const Blocks& blocks, std::span<const Channel> runs, Batch out, CpuPath cpu) {
  if (runs.back().end >> 29 != 0 && cpu == CpuPath::avx2) cpu = CpuPath::portable;
  for (std::size_t c = 0; c + 1 < runs.size(); ++c)
    count_below(blocks, entry_for(runs[c].end), out.channel(c), cpu);
  vectorised(cpu, [=, count = static_cast<std::int32_t>(blocks.count()),
                   block = static_cast<double>(blocks.block),
                   size = static_cast<double>(blocks.order.size())] {
    double* all = out.channel(runs.size() - 1);
    for (std::int32_t b = 0; b < count; ++b) all[b] = b * block;
    all[count] = size;
    for (std::size_t c = runs.size() - 1; c > 0; --c) {
      double* __restrict later = out.channel(c);
      const double* __restrict earlier = out.channel(c - 1);
      for (std::size_t b = 0; b < round_up(count + 1, PaddedDoubles::kLanes); ++b)
        later[b] -= earlier[b];
    }
  });
}

}  // namespace

void FixedWeights::scale(const Sample& sample, double total, RowLoops loops) {
  const double scale = exact_sum_scale(total);
  std::int64_t* fixed = memory_.reserve(sample.size);
  loops.run(sample.size, [=, weights = sample.weights](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      fixed[i] = std::max<std::int64_t>(to_fixed(weights[i] * scale), 1);
  });
  data_ = fixed;
  unit_ = 1 / scale;
}

void ClassTally::prepare(const Sample& sample, std::span<const std::uint32_t> labels, double weight,
                         RowLoops loops) {
  cpu_ = loops.threads.cpu();
  weights_.assign(sample, weight, loops);
  const std::size_t most = std::min(sample.size, kMaxClasses);
  Channel* classes = classes_.reserve(most);
  double* totals = class_totals_.reserve(most);
  std::size_t count = 0;
  for_each_class(sample, labels, [&, weights = weights_.data()](const ClassRun& run) {
    classes[count] = {run.begin, run.end, weights, run.label};
    totals[count++] = static_cast<std::int32_t>(run.end - run.begin);
  });
  for (std::size_t c = 0; weights_.data() && c < count; ++c)
    totals[c] = static_cast<double>(weights_.sum(classes[c].begin, classes[c].end));
  channels_ = {classes, count};
  totals_ = totals;
  second_class_ = entry_for(classes[count - 1].begin);
  if (count == 2) return;
  // Short runs are many, so each is written a whole vector at a time, over the start of the next.
  constexpr std::size_t kAtOnce = 8;
  std::uint16_t* channel = channel_of_position_.reserve(sample.size);
  for (std::size_t c = 0; c < count; ++c) {
    std::array<std::uint16_t, kAtOnce> repeated;
    repeated.fill(c);
    for (std::size_t i = classes[c].begin, end = classes[c].end; i < end; i += kAtOnce)
      std::memcpy(channel + i, repeated.data(), sizeof repeated);
  }
}

void ClassTally::by_block(const Blocks& blocks, Batch out, Scratch& scratch) const {
  const std::size_t count = blocks.count();
  for (std::size_t c = 0; c < channels_.size(); ++c) out.channel(c)[0] = 0;
  if (weights_.data() == nullptr && channels_.size() <= (cpu_ == CpuPath::avx512 ? 10
                                                         : cpu_ == CpuPath::avx2 ? 6
                                                                                 : 4))
    return count_classes(blocks, channels_, out, cpu_);
  if (channels_.size() == 2) {
    return vectorised(cpu_, [=, second_class = second_class_, weights = weights_.data()] {
      std::int64_t all = 0;
      std::int64_t second = 0;
      for (std::size_t b = 0; b < count; ++b) {
        for (const Entry entry : blocks[b]) {
          const std::int64_t weight = weights[position_of(entry)];
          all += weight;
          second += weight & -std::int64_t{entry >= second_class};
        }
        out.channel(0)[b + 1] = static_cast<double>(all - second);
        out.channel(1)[b + 1] = static_cast<double>(second);
      }
    });
  }
  std::int64_t* sums = scratch.fixed.reserve(channels_.size());
  std::fill_n(sums, channels_.size(), 0);
  const std::uint16_t* channel = channel_of_position_.data();
  with_weights(weights_.data(), [&](auto weight) {
    for (std::size_t b = 0; b < count; ++b) {
      for (const Entry entry : blocks[b])
        sums[channel[position_of(entry)]] += weight(position_of(entry));
      for (std::size_t c = 0; c < channels_.size(); ++c)
        out.channel(c)[b + 1] = static_cast<double>(sums[c]);
    }
  });
}

void ClassTally::running(std::span<const Entry> entries, Batch start, Batch out,
                         Scratch& scratch) const {
  if (channels_.size() == 2) {
    return with_weights(weights_.data(), [=, second_class = second_class_](auto weight) {
      auto first = static_cast<std::int64_t>(start.channel(0)[0]);
      auto second = static_cast<std::int64_t>(start.channel(1)[0]);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        const std::int64_t amount = weight(position_of(entries[i]));
        const std::int64_t to_second = amount & -std::int64_t{entries[i] >= second_class};
        out.channel(0)[i] = static_cast<double>(first += amount - to_second);
        out.channel(1)[i] = static_cast<double>(second += to_second);
      }
    });
  }
  // An entry changes one channel. Writing the new sum a whole vector ahead fills the gap up to that
  // channel's next change, so the cost per entry grows only by a vector for eight classes.
  constexpr std::size_t kLanes = 8;
  double* sums = scratch.work.reserve(channels_.size());
  for (std::size_t c = 0; c < channels_.size(); ++c) sums[c] = start.channel(c)[0];
  vectorised(cpu_, [=, channels = channels_.size(), channel = channel_of_position_.data(),
                    weights = weights_.data()] {
    for (std::size_t first = 0; first < entries.size(); first += kLanes) {
      for (std::size_t c = 0; c < channels; ++c)
        std::fill_n(out.channel(c) + first, kLanes, double{sums[c]});
      for (std::size_t i = first; i < std::min(first + kLanes, entries.size()); ++i) {
        const std::uint32_t position = position_of(entries[i]);
        const double sum = sums[channel[position]] +=
            weights ? static_cast<double>(weights[position]) : 1;
        std::fill_n(out.channel(channel[position]) + i, kLanes, sum);
      }
    }
  });
}

void AmountTally::pair_with_magnitudes(RowLoops loops) {
  const Channel& channel = channels_[kSum];
  loops.run(channel.end, [cpu = loops.threads.cpu(), amounts = channel.amounts,
                          pairs = pairs_.reserve(2 * std::size_t{channel.end})](std::size_t begin,
                                                                                std::size_t end) {
    vectorised(cpu, [=] {
      for (std::size_t i = begin; i < end; ++i) {
        const std::int64_t amount = amounts[i];
        pairs[2 * i] = amount;
        pairs[2 * i + 1] = std::abs(amount);
      }
    });
  });
}

void AmountTally::by_block(const Blocks& blocks, Batch out, Scratch&) const {
  const std::int64_t* weights = channels_[kWeight].amounts;
  const auto* pairs = reinterpret_cast<const SumPair*>(pairs_.data());
  std::int64_t weight = 0;
  SumPair sums{};
  for (std::size_t b = 0, count = blocks.count();; ++b) {
    out.channel(kWeight)[b] = static_cast<double>(weight);
    out.channel(kSum)[b] = static_cast<double>(sums[0]);
    out.channel(kMagnitude)[b] = static_cast<double>(sums[1]);
    if (b == count) return;
    const std::span<const Entry> entries = blocks[b];
    constexpr std::size_t kAtOnce = 16;
    std::size_t first = 0;
    for (; first + kAtOnce <= entries.size(); first += kAtOnce) {
#pragma GCC unroll 16
      for (std::size_t i = 0; i < kAtOnce; ++i) sums += pairs[position_of(entries[first + i])];
    }
    for (; first < entries.size(); ++first) sums += pairs[position_of(entries[first])];
    if (weights == nullptr) {
      weight += std::ssize(entries);
    } else {
      for (const Entry entry : entries) weight += weights[position_of(entry)];
    }
  }
}

void AmountTally::running(std::span<const Entry> entries, Batch start, Batch out, Scratch&) const {
  with_weights(channels_[kWeight].amounts, [=, amounts = channels_[kSum].amounts](auto weight_of) {
    auto weight = static_cast<std::int64_t>(start.channel(kWeight)[0]);
    auto sum = static_cast<std::int64_t>(start.channel(kSum)[0]);

    for (std::size_t i = 0; i < entries.size(); ++i) {
      const std::int64_t amount = amounts[position_of(entries[i])];
      out.channel(kWeight)[i] = static_cast<double>(weight += weight_of(position_of(entries[i])));
      out.channel(kSum)[i] = static_cast<double>(sum += amount);
    }
  });
}

}  // namespace hornbeam

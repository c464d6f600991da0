#include "data/presort.hpp"

#include <algorithm>
#include <cstring>

#include "support/elements.hpp"
#include "support/simd.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kLargestBin = 32'768;
constexpr std::size_t kFewestRadixSorted = 32;
constexpr int kTopBits = 13;

std::uint32_t key_of(std::uint64_t item) { return item >> 32; }

/// Sorts by the `2 * width` bits of the key from `shift` up, the lower half first. The keys become
/// relative to `lowest`.
void radix_sort(std::uint64_t* items, std::uint64_t* spare, std::size_t count, std::uint32_t lowest,
                int shift, int width, std::vector<std::uint32_t>& counts) {
  const std::size_t buckets = std::size_t{1} << width;
  const auto low_digit = [=, shift = 32 + shift](std::uint64_t item) {
    return (item >> shift) & (buckets - 1);
  };
  const auto high_digit = [shift = 32 + shift + width](std::uint64_t item) {
    return item >> shift;
  };
  counts.assign(2 * buckets, 0);
  std::uint32_t* low = counts.data();
  std::uint32_t* high = low + 1;  // interleaved, so that one addition sums both
  for (std::size_t i = 0; i < count; ++i) items[i] -= std::uint64_t{lowest} << 32;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t item = items[i];
    ++low[2 * low_digit(item)];
    ++high[2 * high_digit(item)];
  }
  std::uint64_t starts = 0;
#pragma GCC unroll 8
  for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
    const auto sizes = load<std::uint64_t>(low + 2 * bucket);
    std::memcpy(low + 2 * bucket, &starts, sizeof starts);
    starts += sizes;
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t item = items[i];
    spare[low[2 * low_digit(item)]++] = item;
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t item = spare[i];
    items[high[2 * high_digit(item)]++] = item;
  }
  for (std::size_t i = 0; i < count; ++i) items[i] += std::uint64_t{lowest} << 32;
}

/// The first item, from `first` on, whose key is below that of the one before it; else `count`.
std::size_t find_descent(const std::uint64_t* items, std::size_t first, std::size_t count) {
  constexpr std::size_t kStretch = 16;
  for (; first + kStretch <= count; first += kStretch) {
    std::uint64_t descents = 0;
#pragma GCC unroll 1
    for (std::size_t i = first; i < first + kStretch; ++i)
      descents |= (items[i] >> 32) - (items[i - 1] >> 32);
    if (descents >> 63 != 0) break;
  }
  while (first < count && items[first - 1] <= items[first]) ++first;
  return first;
}

}  // namespace

template <class ItemAt>
void Presorter::divide(const ItemAt& item_at, std::size_t begin, std::size_t count,
                       SortBuffers& buffers, RowLoops loops) {
  const CpuPath cpu = loops.threads.cpu();
  std::uint32_t lowest = kMissingKey;
  std::uint32_t highest = 0;
  loops.run(count, [&](std::size_t first, std::size_t end) {
    vectorised(cpu, [&, item_at, first, end] {
      std::uint32_t low = kMissingKey;
      std::uint32_t high = 0;
      for (std::size_t i = first; i < end; ++i) {
        low = std::min(low, key_of(item_at(i)));
        high = std::max(high, key_of(item_at(i)));
      }
      const std::lock_guard lock(mutex_);
      lowest = std::min(lowest, low);
      highest = std::max(highest, high);
    });
  });
  const int bits = std::bit_width(highest - lowest);
  Item* out = items_.data() + begin;
  if (count <= kLargestBin || bits == 0) {
    loops.run(count, [=](std::size_t first, std::size_t end) {
      vectorised(cpu, [=] {
        for (std::size_t i = first; i < end; ++i) out[i] = item_at(i);
      });
    });
    const std::lock_guard lock(mutex_);
    bins_.push_back({begin, count, lowest, bits});
    return;
  }
  const int shift = std::max(bits - kTopBits, 0);
  const auto top_of = [=](Item item) { return (key_of(item) - lowest) >> shift; };
  const std::uint32_t tops = top_of(Item{highest} << 32) + 1;
  CountingSort& sort = buffers.by_top_bits;
  sort.count(loops, count, tops, [=](std::size_t first, std::size_t end, std::uint32_t* sizes) {
    vectorised(cpu, [=] {
      for (std::size_t i = first; i < end; ++i) ++sizes[top_of(item_at(i))];
    });
  });
  sort.place([=](std::size_t first, std::size_t end, std::uint32_t* next) {
    vectorised(cpu, [=] {
      for (std::size_t i = first; i < end; ++i) {
        const Item item = item_at(i);
        out[next[top_of(item)]++] = item;
      }
    });
  });
  const auto starts = sort.starts();
  const std::lock_guard lock(mutex_);
  for (std::uint32_t top = 0; top < tops; ++top) {
    if (const std::size_t size = starts[top + 1] - starts[top]; size > 0)
      bins_.push_back({begin + starts[top], size, lowest + (top << shift), shift});
  }
}

const Presorter::Item* Presorter::sort_bin(const Bin& bin, SortBuffers& buffers) {
  Item* items = items_.data() + bin.begin;
  if (bin.bits == 0) return items;
  if (bin.count < kFewestRadixSorted) {
    std::sort(items, items + bin.count);
    return items;
  }
  // A pass should not spend more on its counters than on its items.
  const int width = std::min(std::clamp<int>(std::bit_width(bin.count), 6, 11), (bin.bits + 1) / 2);
  const int shift = std::max(bin.bits - 2 * width, 0);
  Item* spare = buffers.spare.reserve(bin.count);
  radix_sort(items, spare, bin.count, bin.lowest, shift, width, buffers.counts);
  // As a rule few items share the bits that were sorted by, and fewer are out of order.
  for (std::size_t i = shift > 0 ? 1 : bin.count;
       (i = find_descent(items, i, bin.count)) < bin.count;) {
    const auto top_of = [&](std::size_t j) { return (key_of(items[j]) - bin.lowest) >> shift; };
    std::size_t begin = i - 1;
    const std::uint32_t top = top_of(i++);
    while (begin > 0 && top_of(begin - 1) == top) --begin;
    while (i < bin.count && top_of(i) == top) ++i;
    if (i - begin < kFewestRadixSorted) {
      std::sort(items + begin, items + i);
    } else {
      radix_sort(items + begin, spare, i - begin, bin.lowest + (top << shift), 0, (shift + 1) / 2,
                 buffers.counts);
    }
  }
  return items;
}

void Presorter::sort(const ExactValue& exact, Entry* out, RowLoops loops) {
  items_.reserve(count_);
  bins_.clear();
  buffers_.lend([&](SortBuffers& buffers) {
    divide([keys = keys_.data()](std::size_t i) { return Item{keys[i]} << 32 | entry_for(i); }, 0,
           count_, buffers, loops);
  });
  if (count_ <= kLargestBin) return work_through(bins_, exact, out, loops);
  while (!bins_.empty()) {
    const std::vector<Bin> bins = std::exchange(bins_, {});
    // A task is a stretch of bins that hold a range's worth of items between them.
    std::vector<std::span<const Bin>> tasks;
    for (std::size_t first = 0, end = 0, items = 0; end < bins.size();) {
      items += bins[end++].count;
      if (end < bins.size() && !(loops.shared && items >= RowLoops::kRowsPerRange)) continue;
      tasks.emplace_back(&bins[first], end - first);
      first = end;
      items = 0;
    }
    loops.threads.for_each(tasks.size(),
                           [&](std::size_t task) { work_through(tasks[task], exact, out, loops); });
  }
}

/// Sorts the bins that fit the cache, and divides the others again.
void Presorter::work_through(std::span<const Bin> bins, const ExactValue& exact, Entry* out,
                             RowLoops loops) {
  buffers_.lend([&](SortBuffers& buffers) {
    for (const Bin& bin : bins) {
      if (bin.count > kLargestBin / 8) loops.threads.check_interrupt();
      if (bin.count <= kLargestBin || bin.bits == 0) {
        vectorised(loops.threads.cpu(), [&] {
          emit({sort_bin(bin, buffers), bin.count}, exact, out + bin.begin, buffers);
        });
        continue;
      }
      const Item* items = items_.data() + bin.begin;
      Item* copy = buffers.spare.reserve(bin.count);
      loops.each(bin.count, [=](std::size_t i) { copy[i] = items[i]; });
      divide([copy](std::size_t i) { return copy[i]; }, bin.begin, bin.count, buffers, loops);
    }
  });
}

void Presorter::emit(std::span<const Item> sorted, const ExactValue& exact, Entry* out,
                     SortBuffers& buffers) {
  std::size_t present = sorted.size();
  for (; present > 0 && key_of(sorted[present - 1]) == kMissingKey; --present) {
    out[present - 1] = static_cast<Entry>(sorted[present - 1]) | kAbsent;
  }
  const auto same = [=](std::size_t i, std::size_t j) -> Entry {
    return key_of(sorted[i]) == key_of(sorted[j]);
  };
  if (present > 0) {
    out[0] = static_cast<Entry>(sorted[0]) | (present > 1 && same(0, 1));
    out[present - 1] =
        static_cast<Entry>(sorted[present - 1]) | (present > 1 && same(present - 2, present - 1));
  }
  const Item* __restrict items = sorted.data();
  for (std::size_t i = 1; i + 1 < present; ++i) {
    const auto is_tied = [](Item differences) { return ((differences >> 32) - 1) >> 63; };
    out[i] = static_cast<Entry>(items[i] | is_tied(items[i] ^ items[i - 1]) |
                                is_tied(items[i] ^ items[i + 1]));
  }
  if (!exact) return;
  for (std::size_t begin = 0; begin < present;) {
    std::size_t end = begin + 1;
    while (end < present && same(begin, end)) ++end;
    if (end - begin > 1) sort_run({out + begin, out + end}, exact, buffers);
    begin = end;
  }
}

[[gnu::noinline]] void Presorter::sort_run(std::span<Entry> run, const ExactValue& exact,
                                           SortBuffers& buffers) {
  auto& valued = buffers.run;
  valued.clear();
  for (const Entry entry : run) valued.emplace_back(exact(position_of(entry)), entry & ~kTied);
  const auto by_value = &std::pair<double, Entry>::first;
  if (!std::ranges::is_sorted(valued, {}, by_value)) std::ranges::sort(valued);
  for (std::size_t i = 0; i < run.size(); ++i) {
    const bool tied = (i > 0 && valued[i - 1].first == valued[i].first) ||
                      (i + 1 < run.size() && valued[i + 1].first == valued[i].first);
    run[i] = valued[i].second | (tied ? kTied : 0);
  }
}

}  // namespace hornbeam

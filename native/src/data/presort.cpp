#include "data/presort.hpp"

#include <algorithm>

#include "support/simd.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kLargestBin = 32'768;
constexpr int kTopBits = 13;

std::uint32_t key_of(std::uint64_t item) { return item >> 32; }

void starts_from_counts(std::span<std::uint32_t> counts) {
  std::uint32_t start = 0;
  for (std::uint32_t& count : counts) start += std::exchange(count, start);
}

/// Least significant digit first. Returns whichever of the two arrays ends up sorted.
template <int kPasses>
std::uint64_t* radix_sort(std::uint64_t* items, std::uint64_t* spare, std::size_t count,
                          std::uint32_t lowest, int bits, std::vector<std::uint32_t>& counts) {
  const int width = (bits + kPasses - 1) / kPasses;
  const std::uint32_t buckets = 1U << width;
  const auto digit = [=](std::uint64_t item, int pass) {
    return ((key_of(item) - lowest) >> (pass * width)) & (buckets - 1);
  };
  counts.assign(std::size_t{kPasses} * buckets, 0);
  std::uint32_t* next = counts.data();
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t item = items[i];
    for (int pass = 0; pass < kPasses; ++pass) ++next[pass * buckets + digit(item, pass)];
  }
  for (int pass = 0; pass < kPasses; ++pass, next += buckets) {
    if (next[digit(items[0], pass)] == count) continue;
    starts_from_counts({next, buckets});
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t item = items[i];
      spare[next[digit(item, pass)]++] = item;
    }
    std::swap(items, spare);
  }
  return items;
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
  if (bin.count < 32) {
    std::sort(items, items + bin.count);
    return items;
  }
  Item* spare = buffers.spare.reserve(bin.count);
  // A pass should not spend more on its counters than on its items.
  const int widest = std::clamp<int>(std::bit_width(bin.count), 8, 11);
  if (bin.bits <= 2 * widest)
    return radix_sort<2>(items, spare, bin.count, bin.lowest, bin.bits, buffers.counts);
  if (bin.bits <= 3 * widest)
    return radix_sort<3>(items, spare, bin.count, bin.lowest, bin.bits, buffers.counts);
  return radix_sort<4>(items, spare, bin.count, bin.lowest, bin.bits, buffers.counts);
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
  for (std::size_t i = 1; i + 1 < present; ++i) {
    out[i] = static_cast<Entry>(sorted[i]) | same(i - 1, i) | same(i, i + 1);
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

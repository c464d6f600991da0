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
void Presorter::divide(const ItemAt& item_at, std::size_t begin, std::size_t count) {
  std::uint32_t lowest = kMissingKey;
  std::uint32_t highest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    lowest = std::min(lowest, key_of(item_at(i)));
    highest = std::max(highest, key_of(item_at(i)));
  }
  const int bits = std::bit_width(highest - lowest);
  Item* out = items_.data() + begin;
  if (count <= kLargestBin || bits == 0) {
    for (std::size_t i = 0; i < count; ++i) out[i] = item_at(i);
    bins_.push_back({begin, count, lowest, bits});
    return;
  }
  const int shift = std::max(bits - kTopBits, 0);
  counts_.assign(((highest - lowest) >> shift) + 1, 0);
  std::uint32_t* next = counts_.data();
  for (std::size_t i = 0; i < count; ++i) ++next[(key_of(item_at(i)) - lowest) >> shift];
  for (std::uint32_t top = 0, start = 0; top < counts_.size(); start += next[top++]) {
    if (next[top] > 0) bins_.push_back({begin + start, next[top], lowest + (top << shift), shift});
  }
  starts_from_counts(counts_);
  for (std::size_t i = 0; i < count; ++i) {
    const Item item = item_at(i);
    out[next[(key_of(item) - lowest) >> shift]++] = item;
  }
}

const Presorter::Item* Presorter::sort_bin(const Bin& bin) {
  Item* items = items_.data() + bin.begin;
  if (bin.bits == 0) return items;
  if (bin.count < 32) {
    std::sort(items, items + bin.count);
    return items;
  }
  Item* spare = spare_.reserve(bin.count);
  // A pass should not spend more on its counters than on its items.
  const int widest = std::clamp<int>(std::bit_width(bin.count), 8, 11);
  if (bin.bits <= 2 * widest)
    return radix_sort<2>(items, spare, bin.count, bin.lowest, bin.bits, counts_);
  if (bin.bits <= 3 * widest)
    return radix_sort<3>(items, spare, bin.count, bin.lowest, bin.bits, counts_);
  return radix_sort<4>(items, spare, bin.count, bin.lowest, bin.bits, counts_);
}

void Presorter::sort(const ExactValue& exact, Entry* out, Team& team) {
  items_.reserve(count_);
  bins_.clear();
  vectorised(team.cpu(), [&] {
    divide([keys = keys_.data()](std::size_t i) { return Item{keys[i]} << 32 | entry_for(i); }, 0,
           count_);
  });
  while (!bins_.empty()) {
    const Bin bin = bins_.back();
    bins_.pop_back();
    if (bin.count > kLargestBin / 8) team.check_interrupt();
    if (bin.count > kLargestBin && bin.bits > 0) {
      Item* copy = spare_.reserve(bin.count);
      std::copy_n(items_.data() + bin.begin, bin.count, copy);
      divide([copy](std::size_t i) { return copy[i]; }, bin.begin, bin.count);
    } else {
      vectorised(team.cpu(), [&] { emit({sort_bin(bin), bin.count}, exact, out + bin.begin); });
    }
  }
}

void Presorter::emit(std::span<const Item> sorted, const ExactValue& exact, Entry* out) {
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
    if (end - begin > 1) sort_run({out + begin, out + end}, exact);
    begin = end;
  }
}

[[gnu::noinline]] void Presorter::sort_run(std::span<Entry> run, const ExactValue& exact) {
  run_.clear();
  for (const Entry entry : run) run_.emplace_back(exact(position_of(entry)), entry & ~kTied);
  const auto by_value = &std::pair<double, Entry>::first;
  if (!std::ranges::is_sorted(run_, {}, by_value)) std::ranges::sort(run_);
  for (std::size_t i = 0; i < run.size(); ++i) {
    const bool tied = (i > 0 && run_[i - 1].first == run_[i].first) ||
                      (i + 1 < run.size() && run_[i + 1].first == run_[i].first);
    run[i] = run_[i].second | (tied ? kTied : 0);
  }
}

}  // namespace hornbeam

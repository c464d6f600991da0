#include "data/presort.hpp"

#include <algorithm>

namespace hornbeam {
namespace {

std::uint32_t key_of(std::uint64_t item) { return item >> 32; }

/// Least significant digit first. Returns whichever of the two arrays ends up sorted.
template <int kBits>
std::uint64_t* radix_sort(std::uint64_t* items, std::uint64_t* spare, std::size_t count,
                          std::vector<std::uint32_t>& counts) {
  constexpr int kPasses = (32 + kBits - 1) / kBits;
  constexpr std::size_t kBuckets = std::size_t{1} << kBits;
  const auto digit = [](std::uint64_t item, int pass) {
    return (item >> (32 + pass * kBits)) & (kBuckets - 1);
  };
  counts.assign(kPasses * kBuckets, 0);
  for (std::size_t i = 0; i < count; ++i) {
    for (int pass = 0; pass < kPasses; ++pass) ++counts[pass * kBuckets + digit(items[i], pass)];
  }
  for (int pass = 0; pass < kPasses; ++pass) {
    std::uint32_t* next = counts.data() + pass * kBuckets;
    if (next[digit(items[0], pass)] == count) continue;
    std::uint32_t start = 0;
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket)
      start += std::exchange(next[bucket], start);
    for (std::size_t i = 0; i < count; ++i) spare[next[digit(items[i], pass)]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

}  // namespace

const std::uint64_t* Presorter::sort_by_key() {
  std::uint64_t* items = items_.data();
  if (count_ < 64) {
    std::sort(items, items + count_);
    return items;
  }
  std::uint64_t* spare = spare_.reserve(count_);
  return count_ < 4096 ? radix_sort<8>(items, spare, count_, counts_)
                       : radix_sort<11>(items, spare, count_, counts_);
}

void Presorter::sort(const ExactValue& exact, Entry* out) {
  const std::uint64_t* sorted = sort_by_key();
  std::size_t present = count_;
  for (; present > 0 && key_of(sorted[present - 1]) == kMissingKey; --present) {
    out[present - 1] = static_cast<Entry>(sorted[present - 1]) | kAbsent;
  }
  const auto same = [&](std::size_t i, std::size_t j) -> Entry {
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

void Presorter::sort_run(std::span<Entry> run, const ExactValue& exact) {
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

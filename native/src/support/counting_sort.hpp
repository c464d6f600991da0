// A stable counting sort whose passes over the items are shared among threads.
//
// Each thread counts one part of the items. That tells where every part's share of every bucket
// begins, so the parts are then placed at once, just where a single thread would have put them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "support/buffer.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

class CountingSort {
 public:
  /// tally(begin, end, sizes) adds to sizes[b] the places that those items need in bucket b.
  template <class Tally>
  void count(RowLoops loops, std::size_t items, std::size_t buckets, const Tally& tally) {
    cut_into_parts(loops, items, buckets);
    for_each_part(tally);
    starts_.resize(buckets + 1);
    std::uint32_t start = 0;
    for (std::size_t bucket = 0; bucket < buckets; ++bucket) {
      starts_[bucket] = start;
      for (std::size_t at = bucket; at < next_.size(); at += stride_)
        start += std::exchange(next_[at], start);
    }
    starts_[buckets] = start;
  }

  /// Where each bucket begins, and lastly where all end.
  std::span<const std::uint32_t> starts() const { return starts_; }

  /// put(begin, end, next) gives those items their places, taking each from next[b]++.
  template <class Put>
  void place(const Put& put) {
    for_each_part(put);
  }

 private:
  static constexpr std::size_t kCountersPerLine = 16;
  /// A part spends far less on its counters than on its items.
  static constexpr std::size_t kLeastItemsPerCounter = 16;

  void cut_into_parts(RowLoops loops, std::size_t items, std::size_t buckets) {
    const std::size_t smallest = std::max(RowLoops::kRowsPerRange, kLeastItemsPerCounter * buckets);
    const std::size_t parts =
        std::clamp<std::size_t>(items / smallest, 1, loops.shared ? loops.threads.size() : 1);
    threads_ = &loops.threads;
    items_ = items;
    part_ = (items + parts - 1) / parts;
    stride_ = buckets + (parts > 1 ? kCountersPerLine : 0);
    next_.assign(parts * stride_, 0);
  }

  template <class Body>
  void for_each_part(const Body& body) {
    threads_->for_chunks(items_, part_, [&](std::size_t begin, std::size_t end) {
      body(begin, end, next_.data() + (begin > 0 ? begin / part_ * stride_ : 0));
    });
  }

  ThreadPool* threads_ = nullptr;
  std::size_t items_ = 0;
  std::size_t part_ = 0;    // how many items one has
  std::size_t stride_ = 0;  // from one part's counters to the next's
  std::vector<std::uint32_t> next_;
  std::vector<std::uint32_t> starts_;
};

/// The rows row_at(i), for i below `count`, that pass keep(row).
template <class RowAt, class Keep>
RowVector<std::uint32_t> select_rows(RowLoops loops, std::size_t count, const RowAt& row_at,
                                     const Keep& keep) {
  CountingSort sort;
  sort.count(loops, count, 1, [&](std::size_t begin, std::size_t end, std::uint32_t* size) {
    std::uint32_t kept = 0;
    for (std::size_t i = begin; i < end; ++i) kept += keep(row_at(i));
    *size = kept;
  });
  RowVector<std::uint32_t> rows(sort.starts().back());
  sort.place([&](std::size_t begin, std::size_t end, const std::uint32_t* next) {
    std::uint32_t* out = rows.data() + *next;
    for (std::size_t i = begin; i < end; ++i) {
      if (keep(row_at(i))) *out++ = row_at(i);
    }
  });
  return rows;
}

}  // namespace hornbeam

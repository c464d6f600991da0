// Loops over many rows. Near the root they are shared out; below, one thread owns a node.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/numbers.hpp"
#include "support/thread_pool.hpp"

namespace hornbeam {

struct RowLoops {
  static constexpr std::size_t kRowsPerRange = 32'768;

  ThreadPool& threads;
  bool shared = true;

  static std::size_t count_ranges(std::size_t rows) {
    return (rows + kRowsPerRange - 1) / kRowsPerRange;
  }

  /// Runs body(begin, end) over ranges that cover [0, rows) and start at multiples of
  /// kRowsPerRange. How many there are depends on the threads, so no rounding may depend on them.
  template <class Body>
  void run(std::size_t rows, const Body& body) const {
    return shared ? threads.for_chunks(rows, kRowsPerRange, body) : body(std::size_t{0}, rows);
  }

  /// Runs body(row) for every row. If several throw, the lowest row's exception is the one seen.
  template <class Body>
  void each(std::size_t rows, const Body& body) const {
    run(rows, [&](std::size_t begin, std::size_t end) {
      for (std::size_t row = begin; row < end; ++row) body(row);
    });
  }

  /// The sum of term(row), a whole number.
  template <class Term>
  std::int64_t whole_sum(std::size_t rows, const Term& term) const {
    const auto add_range = [&](std::size_t begin, std::size_t end) {
      std::int64_t sum = 0;
      for (std::size_t row = begin; row < end; ++row) sum += term(row);
      return sum;
    };
    if (!shared || rows <= kRowsPerRange) return add_range(0, rows);
    std::atomic<std::int64_t> sum = 0;
    run(rows, [&](std::size_t begin, std::size_t end) { sum += add_range(begin, end); });
    return sum;
  }

  template <class Test>
  std::size_t count_if(std::size_t rows, const Test& test) const {
    return whole_sum(rows, test);
  }

  /// What body(begin, end) returns for each range of kRowsPerRange, whatever the threads.
  template <class Body>
  auto by_range(std::size_t rows, const Body& body) const {
    std::vector<decltype(body(rows, rows))> results(count_ranges(rows));
    run(rows, [&](std::size_t begin, std::size_t end) {
      for (; begin < end; begin += kRowsPerRange)
        results[begin / kRowsPerRange] = body(begin, std::min(end, begin + kRowsPerRange));
    });
    return results;
  }

  /// Has body(begin, end, sums) add its rows to `totals`. They are added
  /// range by range, and the ranges in order, so the rounding never depends on the threads.
  template <class Body>
  void add_up(std::size_t rows, std::span<double> totals, const Body& body) const {
    if (rows <= kRowsPerRange) return body(std::size_t{0}, rows, totals.data());
    const auto add_range = [&](std::size_t begin, std::size_t end) {
      std::vector<double> sums(totals.size());
      body(begin, end, sums.data());
      return sums;
    };
    for (const std::vector<double>& sums : by_range(rows, add_range)) {
      for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += sums[i];
    }
  }

  /// The sum of term(row), likewise.
  template <class Term>
  double sum(std::size_t rows, const Term& term) const {
    const auto add_range = [&](std::size_t begin, std::size_t end) {
      double sum = 0;
      for (std::size_t row = begin; row < end; ++row) sum += term(row);
      return sum;
    };
    return rows <= kRowsPerRange ? add_range(0, rows) : sum_of(by_range(rows, add_range));
  }
};

}  // namespace hornbeam

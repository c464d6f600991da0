#include "data/rank_table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "support/numbers.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kRowsPerRead = 256;
/// A cache line of float32 cells, so that a row-major table is fetched about once.
constexpr std::size_t kMostColumnsPerTask = 16;

/// Numbers a column's values in the order they are met. 0 is for NaN.
class ValueNumbers {
 public:
  explicit ValueNumbers(std::size_t limit) : limit_(limit) {
    keys_[0] = std::bit_cast<std::uint64_t>(kNaN);
  }

  /// Returns false if the column turns out to have too many values.
  bool number(std::span<const double> values, std::uint8_t* out) {
    for (const double value : values) {
      const auto key = std::bit_cast<std::uint64_t>(value);
      // Whole numbers differ only in their top bits, which a product alone would lose.
      std::size_t slot = ((key ^ key >> 32) * 0x9E3779B97F4A7C15) >> (64 - kSlotBits);
      while (keys_[slots_[slot]] != key) [[unlikely]] {
        if (slots_[slot] != 0) {
          slot = (slot + 1) % slots_.size();
        } else if (std::isnan(value)) {
          break;
        } else if (!add(slot, value)) {
          return false;
        }
      }
      *out++ = slots_[slot];
    }
    return true;
  }

  /// By number, from 1.
  std::vector<double> values() const {
    std::vector<double> values(count_);
    for (std::size_t i = 0; i < count_; ++i) values[i] = std::bit_cast<double>(keys_[i + 1]) + 0.0;
    return values;
  }

 private:
  static constexpr int kSlotBits = 12;

  bool add(std::size_t slot, double value) {
    // Integers this large may have merged as doubles, which the presort checks.
    if (count_ == limit_ || (std::isfinite(value) && std::abs(value) >= 0x1p53)) return false;
    keys_[++count_] = std::bit_cast<std::uint64_t>(value);
    slots_[slot] = count_;
    return true;
  }

  std::size_t limit_;
  std::size_t count_ = 0;
  std::array<std::uint8_t, 1 << kSlotBits> slots_{};
  std::array<std::uint64_t, RankTable::kMostDistinct + 1> keys_;
};

struct NumberedColumn {
  std::uint8_t* numbers;  ///< by place among the used rows
  bool few_valued = true;
  bool has_missing = false;
  std::vector<double> distinct = {};  ///< rising
  std::vector<std::uint8_t> code_of_number = {};

  void rank(const std::vector<double>& by_number, std::size_t rows) {
    distinct = by_number;
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    code_of_number.assign(1, 0);
    for (const double value : by_number)
      code_of_number.push_back(std::ranges::upper_bound(distinct, value) - distinct.begin());
    has_missing = std::memchr(numbers, 0, rows) != nullptr;
  }
};

void number_columns(std::span<const RankTable::Offer> offers, std::span<NumberedColumn> columns,
                    std::span<const std::uint32_t> used, ThreadPool& threads) {
  std::vector<ValueNumbers> numbers;
  numbers.reserve(offers.size());
  for (const RankTable::Offer& offer : offers)
    numbers.emplace_back(std::min(offer.most_distinct, RankTable::kMostDistinct));
  std::array<double, kRowsPerRead> tile;
  std::size_t left = columns.size();
  for (std::size_t first = 0; first < used.size() && left > 0; first += kRowsPerRead) {
    threads.check_interrupt_at(first);
    const auto rows = used.subspan(first, std::min(kRowsPerRead, used.size() - first));
    const auto values = std::span(tile).first(rows.size());
    for (std::size_t j = 0; j < columns.size(); ++j) {
      if (!columns[j].few_valued) continue;
      if (rows.back() - rows.front() < rows.size()) {
        offers[j].reader->read<double>(rows.front(), values);
      } else {
        offers[j].reader->gather(rows, values.data());
      }
      columns[j].few_valued = numbers[j].number(values, columns[j].numbers + first);
      left -= columns[j].few_valued ? 0 : 1;
    }
  }
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (columns[j].few_valued) columns[j].rank(numbers[j].values(), used.size());
  }
}

}  // namespace

RankTable::RankTable(std::span<const Offer> offers, std::span<const std::uint32_t> used,
                     ThreadPool& threads)
    : values_{kNaN}, column_of_bin_{0} {
  const Buffer<std::uint8_t> numbers(offers.size() * used.size());
  std::vector<NumberedColumn> numbered(offers.size());
  for (std::size_t j = 0; j < offers.size(); ++j) numbered[j].numbers = &numbers[j * used.size()];
  const std::size_t per_task =
      std::clamp<std::size_t>(offers.size() / threads.size(), 1, kMostColumnsPerTask);
  threads.for_chunks(offers.size(), per_task, [&](std::size_t begin, std::size_t end) {
    number_columns(offers.subspan(begin, end - begin),
                   std::span(numbered).subspan(begin, end - begin), used, threads);
  });

  for (std::uint32_t j = 0; j < offers.size(); ++j) {
    const NumberedColumn& column = numbered[j];
    if (!column.few_valued) continue;
    if (column.has_missing) values_.push_back(kNaN);
    offsets_.push_back(values_.size() - 1);
    values_.insert(values_.end(), column.distinct.begin(), column.distinct.end());
    column_of_bin_.resize(values_.size(), columns_.size());
    columns_.push_back({j, static_cast<std::uint32_t>(column.distinct.size()), column.has_missing});
  }
  if (columns_.empty()) return;

  std::uint8_t* codes = codes_.reserve((used.back() + std::size_t{1}) * width());
  threads.for_chunks(used.size(), 16 * kRowsPerRead, [&](std::size_t begin, std::size_t end) {
    const std::size_t stride = width();
    const std::uint32_t* rows = used.data();
    for (; begin < end; begin += kRowsPerRead) {
      const std::size_t stop = std::min(end, begin + kRowsPerRead);
      for (std::size_t j = 0; j < stride; ++j) {
        const std::uint8_t* from = numbered[columns_[j].source].numbers;
        const std::uint8_t* code_of_number = numbered[columns_[j].source].code_of_number.data();
        std::uint8_t* out = codes + j;
#pragma GCC unroll 4
        for (std::size_t i = begin; i < stop; ++i) out[rows[i] * stride] = code_of_number[from[i]];
      }
    }
  });
}

}  // namespace hornbeam

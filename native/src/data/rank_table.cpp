#include "data/rank_table.hpp"

#include <algorithm>
#include <array>

#include <cmath>
#include <type_traits>
#include <utility>

#include "support/numbers.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kRowsPerRead = 256;
/// A continuous column gives itself away within these, before it has taken memory for all rows.
constexpr std::size_t kRowsOnTrial = 4096;
constexpr std::size_t kCacheBytes = std::size_t{1} << 19;
/// A cache line of float32 cells, so that a row-major table is fetched about once.
constexpr std::size_t kMostColumnsPerTask = 16;

/// Numbers a column's elements in the order they are met. It goes by their bits, so an element is
/// converted only once, and equal values may get several numbers.
class NumberedColumn {
 public:
  NumberedColumn(const RankTable::Offer& offer, std::span<const std::uint32_t> used,
                 RowVector<std::uint8_t>& numbers)
      : reader_(*offer.reader),
        in_place_(reader_.column().missing.size == 0 && used.back() - used.front() < used.size()),
        limit_(std::min(offer.most_distinct, RankTable::kMostDistinct) + 1),
        rows_(used.size()),
        numbers_(numbers) {
    numbers_.reserve(std::min(rows_, kRowsOnTrial));
  }

  bool is_few_valued() const { return few_valued_; }

  /// Numbers the next rows, at most kRowsPerRead.
  void add(std::span<const std::uint32_t> rows) {
    const Column& column = reader_.column();
    std::array<double, kRowsPerRead> values;
    VectorView view = column.values;
    view.data = view.at(rows.front());
    if (!in_place_) {
      reader_.gather(rows, values.data());
      view = VectorView(values.data(), rows.size());
    }
    visit_dtype(view.dtype, [&]<class T>(T) {
      using Bits = std::conditional_t<
          sizeof(T) == 8, std::uint64_t,
          std::conditional_t<sizeof(T) == 4, std::uint32_t,
                             std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;
      add_elements<Bits>(static_cast<const char*>(view.data), view.byte_stride, rows);
    });
  }

  /// By number.
  std::vector<double> values() const {
    std::vector<double> values(count_);
    reader_.gather({first_rows_.data(), count_}, values.data());
    return values;
  }

 private:
  static constexpr int kSlotBits = 12;

  template <class Bits>
  void add_elements(const char* next, std::ptrdiff_t stride, std::span<const std::uint32_t> rows) {
    if (count_ == 0) {
      keys_[count_++] = load<Bits>(next);
      first_rows_[0] = rows.front();
    }
    const std::size_t count = rows.size();
    if (numbers_.size() + count > numbers_.capacity()) numbers_.reserve(rows_);
    numbers_.resize(numbers_.size() + count);
    std::uint8_t* out = numbers_.data() + numbers_.size() - count;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t key = load<Bits>(next + static_cast<std::ptrdiff_t>(i) * stride);
      std::size_t slot = (key * 0x9E3779B97F4A7C15) >> (64 - kSlotBits);
      std::size_t number = slots_[slot];
      if (keys_[number] != key) [[unlikely]] {
        number = find_or_add(slot, key, rows[i]);
        if (!few_valued_) return;
      }
      out[i] = number;
    }
  }

  /// An empty slot holds 0, which is also the number of the first element.
  [[gnu::noinline]] std::size_t find_or_add(std::size_t slot, std::uint64_t key,
                                            std::uint32_t row) {
    for (; slots_[slot] != 0; slot = (slot + 1) % slots_.size()) {
      if (keys_[slots_[slot]] == key) return slots_[slot];
    }
    if (keys_[0] == key) return 0;
    few_valued_ = count_ < limit_;
    if (!few_valued_) return 0;
    keys_[count_] = key;
    first_rows_[count_] = row;
    return slots_[slot] = count_++;
  }

  const ColumnReader& reader_;
  bool in_place_;  // else the rows are gathered first
  std::size_t limit_;
  std::size_t rows_;
  RowVector<std::uint8_t>& numbers_;
  std::size_t count_ = 0;
  bool few_valued_ = true;
  std::array<std::uint8_t, 1 << kSlotBits> slots_{};
  std::array<std::uint64_t, RankTable::kMostDistinct + 1> keys_;
  std::array<std::uint32_t, RankTable::kMostDistinct + 1> first_rows_;
};

struct RankedColumn {
  RowVector<std::uint8_t> numbers;  ///< by place among the used rows
  bool has_missing = false;
  std::vector<double> distinct = {};              ///< rising
  std::vector<std::uint8_t> code_of_number = {};  ///< empty unless the column is taken

  void rank(const std::vector<double>& by_number) {
    for (const double value : by_number) {
      // Integers this large may have merged as doubles, which the presort checks.
      if (std::isfinite(value) && std::abs(value) >= 0x1p53) return;
      has_missing |= std::isnan(value);
      if (!std::isnan(value)) distinct.push_back(value + 0.0);
    }
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    if (distinct.size() > RankTable::kMostDistinct) return;
    for (const double value : by_number)
      code_of_number.push_back(
          std::isnan(value) ? 0 : std::ranges::upper_bound(distinct, value) - distinct.begin());
  }
};

void rank_columns(std::span<const RankTable::Offer> offers, std::span<RankedColumn> ranked,
                  std::span<const std::uint32_t> used, ThreadPool& threads) {
  std::vector<NumberedColumn> columns;
  columns.reserve(offers.size());
  for (std::size_t j = 0; j < offers.size(); ++j)
    columns.emplace_back(offers[j], used, ranked[j].numbers);
  for (std::size_t first = 0;
       first < used.size() && std::ranges::any_of(columns, &NumberedColumn::is_few_valued);
       first += kRowsPerRead) {
    threads.check_interrupt_at(first);
    for (NumberedColumn& column : columns) {
      if (column.is_few_valued())
        column.add(used.subspan(first, std::min(kRowsPerRead, used.size() - first)));
    }
  }
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (columns[j].is_few_valued()) ranked[j].rank(columns[j].values());
  }
}

}  // namespace

RankTable::RankTable(std::span<const Offer> offers, std::span<const std::uint32_t> used,
                     ThreadPool& threads)
    : values_{kNaN}, column_of_bin_{0} {
  std::vector<RankedColumn> ranked(offers.size());

  const std::size_t per_task =
      std::clamp<std::size_t>(offers.size() / threads.size(), 1, kMostColumnsPerTask);
  threads.for_chunks(offers.size(), per_task, [&](std::size_t begin, std::size_t end) {
    rank_columns(offers.subspan(begin, end - begin), std::span(ranked).subspan(begin, end - begin),
                 used, threads);
  });

  std::vector<std::uint32_t> taken;
  for (std::uint32_t j = 0; j < offers.size(); ++j) {
    if (!ranked[j].code_of_number.empty()) taken.push_back(j);
  }
  std::ranges::stable_sort(taken, {}, [&](std::uint32_t j) { return ranked[j].distinct.size(); });
  for (const std::uint32_t j : taken) {
    const RankedColumn& column = ranked[j];
    if (column.has_missing) values_.push_back(kNaN);
    offsets_.push_back(values_.size() - 1);
    values_.insert(values_.end(), column.distinct.begin(), column.distinct.end());
    column_of_bin_.resize(values_.size(), columns_.size());
    columns_.push_back({j, static_cast<std::uint32_t>(column.distinct.size()), column.has_missing});
  }
  if (columns_.empty()) return;

  outgrows_cache_ = used.size() * width() > kCacheBytes;
  std::uint8_t* codes = codes_.reserve((used.back() + std::size_t{1}) * width());
  threads.for_chunks(used.size(), 16 * kRowsPerRead, [&](std::size_t begin, std::size_t end) {
    const std::size_t stride = width();
    const auto write_columns = [&]<std::size_t... kNext>(std::size_t j, std::size_t first,
                                                         std::size_t stop,
                                                         std::index_sequence<kNext...>) {
      const std::uint8_t* const numbers[] = {ranked[taken[j + kNext]].numbers.data()...};
      const std::uint8_t* const code_of_number[] = {
          ranked[taken[j + kNext]].code_of_number.data()...};
      const std::uint32_t* rows = used.data();
      std::uint8_t* column = codes + j;
      for (std::size_t i = first, step = stride; i < stop; ++i) {
        std::uint8_t* out = column + rows[i] * step;
        ((out[kNext] = code_of_number[kNext][numbers[kNext][i]]), ...);
      }
    };
    for (; begin < end; begin += kRowsPerRead) {
      const std::size_t stop = std::min(end, begin + kRowsPerRead);
      std::size_t j = 0;
      for (; j + 4 <= stride; j += 4) write_columns(j, begin, stop, std::make_index_sequence<4>());
      for (; j < stride; ++j) write_columns(j, begin, stop, std::make_index_sequence<1>());
    }
  });
}

}  // namespace hornbeam

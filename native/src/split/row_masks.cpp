#include "split/row_masks.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "split/histogram.hpp"
#include "support/simd.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kMasksAtOnce = PaddedDoubles::kLanes;

constexpr auto kCountAsDouble = [] {
  std::array<double, kSmallNodeRows + 1> counts{};
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = static_cast<double>(i);
  return counts;
}();

void count_rows(RowMask members, std::span<const RowMask> masks, double* __restrict out) {
  for (std::size_t first = 0; first < masks.size(); first += kMasksAtOnce) {
#pragma GCC unroll 8
    for (std::size_t i = first; i < first + kMasksAtOnce; ++i)
      out[i] = kCountAsDouble[std::popcount(masks[i] & members)];
  }
}

void add_amounts(const Channel& channel, const RowMask* bits, std::span<const RowMask> masks,
                 double* __restrict out) {
  for (std::size_t first = 0; first < masks.size(); first += kMasksAtOnce) {
    std::array<std::int64_t, kMasksAtOnce> sums{};
    for (std::size_t position = channel.begin; position < channel.end; ++position) {
      const RowMask bit = bits[position];
      const std::int64_t amount = channel.amounts[position];
#pragma GCC unroll 1
      for (std::size_t i = 0; i < kMasksAtOnce; ++i)
        sums[i] += (masks[first + i] & bit) == 0 ? 0 : amount;
    }
    for (std::size_t i = 0; i < kMasksAtOnce; ++i) out[first + i] = static_cast<double>(sums[i]);
  }
}

}  // namespace

RowMasks::CutList RowMasks::assign(const TrainingTable& table, const Sample& root,
                                   bool list_levels) {
  root_ = {root.size, root.rows, nullptr, root.cells, root.cell_stride};
  const auto predictors = table.predictors();
  const std::size_t most_steps = predictors.size() * root.size + 1;
  step_rows_.reserve(most_steps);
  step_values_.reserve(most_steps);
  step_places_.reserve(most_steps);
  columns_.resize(predictors.size());
  unlisted_.clear();
  steps_ = 0;
  cuts_ = {};
  reserve_cuts(most_steps);

  const RankTable& ranks = table.ranks();
  rows_of_bin_.resize(ranks.bins());
  if (ranks.width() > 0) {
    add_to_bins(ranks, {root.rows, root.size}, 0, ranks.width(), rows_of_bin_.data(),
                [](std::size_t position) { return RowMask{1} << position; });
  }
  const RowMask all = ~RowMask{0} >> (kSmallNodeRows - root.size);
  std::uint32_t cuts = 0;
  for (const Predictor& predictor : predictors) {
    const std::uint32_t first = steps_;
    if (predictor.storage == Storage::codes) {
      columns_[predictor.place] = {first, first, all};
      unlisted_.push_back(predictor.place);
      continue;
    }
    const RowMask present = predictor.storage == Storage::ranks
                                ? add_ranked_steps(table, predictor)
                                : add_presorted_steps(table, predictor);
    columns_[predictor.place] = {first, steps_, present};
    const std::uint32_t steps = steps_ - first;
    if (present == all && steps == 1) continue;
    if (present != all || (!predictor.ordered && (!list_levels || steps > kMostListedLevels))) {
      unlisted_.push_back(predictor.place);
      continue;
    }
    const std::uint32_t end = predictor.ordered || steps == 2 ? steps_ - 1 : steps_;
    for (std::uint32_t step = first; step < end; ++step, ++cuts) {
      cut_rows_[cuts] = step_rows_[step];
      cut_steps_[cuts] = step;
    }
  }
  return {0, cuts};
}

RowMask RowMasks::add_ranked_steps(const TrainingTable& table, const Predictor& predictor) {
  const RankTable& ranks = table.ranks();
  const std::size_t offset = ranks.offsets()[predictor.slot];
  const std::size_t distinct = ranks.columns()[predictor.slot].distinct;
  RowMask* rows_of_code = rows_of_bin_.data() + offset;
  const double* values = ranks.values().data() + offset;
  const RowMask carried = predictor.ordered ? ~RowMask{0} : 0;
  RowMask present = 0;
  std::size_t step = steps_;
  const auto take = [&, place = predictor.place](std::size_t code) {
    const RowMask rows = std::exchange(rows_of_code[code], 0);
    step_rows_[step] = rows | (present & carried);
    step_values_[step] = values[code];
    step_places_[step] = place;
    step += rows != 0;
    present |= rows;
  };
  if (distinct <= root_.size + 8) {
    for (std::size_t code = 1; code <= distinct; ++code) take(code);
  } else {
    std::array<std::uint64_t, (RankTable::kMostDistinct + 1) / 64> met{};
    for (std::size_t i = 0; i < root_.size; ++i) {
      const std::uint8_t code = ranks.row(root_.rows[i])[predictor.slot];
      met[code / 64] |= std::uint64_t{1} << code % 64;
    }
    met[0] &= ~std::uint64_t{1};
    for (std::size_t word = 0; word <= distinct / 64; ++word) {
      for (std::uint64_t rest = met[word]; rest != 0; rest &= rest - 1)
        take(64 * word + std::countr_zero(rest));
    }
  }
  if (predictor.has_missing) rows_of_code[0] = 0;
  steps_ = step;
  return present;
}

RowMask RowMasks::add_presorted_steps(const TrainingTable& table, const Predictor& predictor) {
  std::array<double, kSmallNodeRows> values;
  table.reader(predictor.feature).gather({root_.rows, root_.size}, values.data());
  const auto order = root_.order(predictor.slot);
  RowMask present = 0;
  std::size_t end = steps_;
  double last = kNaN;
  for (const Entry entry : order.first(count_present(order))) {
    const double value = values[position_of(entry)];
    end += value != last;
    step_rows_[end - 1] = present |= RowMask{1} << position_of(entry);
    step_values_[end - 1] = last = value;
    step_places_[end - 1] = predictor.place;
  }
  steps_ = end;
  return present;
}

void RowMasks::reserve_cuts(std::size_t more) {
  const std::size_t needed = cuts_.end + more + kMasksAtOnce;
  if (cut_rows_.size() >= needed) return;
  cut_rows_.resize(2 * needed);
  cut_steps_.resize(2 * needed);
}

void RowMasks::narrow_cuts(std::size_t min_rows, CpuPath cpu) {
  reserve_cuts(cuts_.end - cuts_.begin);
  std::size_t end = cuts_.end;
  vectorised(cpu, [&end, min_rows, from = cuts_, node = rows_, rows = cut_rows_.data(),
                   steps = cut_steps_.data()] {
    const std::size_t slack = std::popcount(node) - 2 * min_rows;
    std::size_t kept = from.end;
    RowMask last = 0;
    for (std::size_t i = from.begin; i < from.end; ++i) {
      const RowMask left = rows[i] & node;
      rows[kept] = left;
      steps[kept] = steps[i];
      kept += std::size_t{std::popcount(left) - min_rows <= slack} & (left != last);
      last = left;
    }
    end = kept;
  });
  cuts_ = {cuts_.end, static_cast<std::uint32_t>(end)};
}

void RowMasks::add_up(std::span<const Channel> channels, std::span<const RowMask> masks, Batch out,
                      CpuPath cpu) const {
  vectorised(cpu, [=, bits = bits_] {
    for (std::size_t c = 0; c < channels.size(); ++c) {
      const Channel& channel = channels[c];
      if (channel.amounts != nullptr) {
        add_amounts(channel, bits, masks, out.channel(c));
      } else {
        count_rows(2 * bits[channel.end - 1] - bits[channel.begin], masks, out.channel(c));
      }
    }
  });
}

void RowMasks::add_up(std::span<const Channel> channels, RowMask mask, double* out,
                      CpuPath cpu) const {
  vectorised(cpu, [=, bits = bits_, rows = mask & rows_] {
    for (std::size_t c = 0; c < channels.size(); ++c) {
      const auto [begin, end, amounts, label] = channels[c];
      std::int64_t sum = amounts ? 0 : std::popcount(rows & (2 * bits[end - 1] - bits[begin]));
      for (std::size_t i = begin; amounts && i < end; ++i)
        sum += (rows & bits[i]) == 0 ? 0 : amounts[i];
      out[c] = static_cast<double>(sum);
    }
  });
}

std::array<RowMask, 2> RowMasks::route(const Split& split, const Predictor& predictor) const {
  const Column& column = columns_[predictor.place];
  std::array<RowMask, 2> sent{};
  RowMask earlier = 0;
  for (std::size_t step = column.first_step; step < column.end_step; ++step) {
    const RowMask rows = step_rows(step) & ~earlier;
    if (rows == 0) continue;
    earlier |= rows;
    if (const std::uint32_t branch = branch_of_value(split, value(step)); branch != kNoBranch)
      sent[branch] |= rows;
  }
  return sent;
}

void RowMasks::write_order(const Predictor& predictor, Entry* out) const {
  std::array<std::uint8_t, kSmallNodeRows> position_of_row{};
  std::uint8_t size = 0;
  for (RowMask rest = rows_; rest != 0; rest &= rest - 1)
    position_of_row[std::countr_zero(rest)] = size++;
  for (const Entry entry : root_.order(predictor.slot)) {
    *out = entry_for(position_of_row[position_of(entry)]) | (entry & kFlags);
    out += (rows_ >> position_of(entry)) & 1;
  }
}

}  // namespace hornbeam

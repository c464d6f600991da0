#include "grow/partition.hpp"

#include <algorithm>
#include <bit>

#include <numeric>

#include "support/simd.hpp"

namespace hornbeam {
namespace {

/// From this many rows on, looking destinations up misses the cache so often that working them out
/// is quicker.
constexpr std::size_t kPackedFrom = std::size_t{1} << 18;

static_assert(RowLoops::kRowsPerRange % PackedBranches::kPositions == 0);

void pack_branches(std::span<const std::uint32_t> branches, std::uint32_t rights_before,
                   PackedBranches* out) {
  for (std::size_t first = 0; first < branches.size(); first += PackedBranches::kPositions) {
    const auto count =
        static_cast<std::uint32_t>(std::min(branches.size() - first, PackedBranches::kPositions));
    std::uint32_t goes_right = 0;
    for (std::uint32_t i = 0; i < count; ++i) goes_right |= branches[first + i] << i;
    *out++ = {goes_right, rights_before};
    rights_before += std::popcount(goes_right);
  }
}

}  // namespace

void Partition::lay_out_children(bool divided) {
  joined_ = parent_;
  if (parent_.store && !divided) return;
  const std::size_t total = starts_.back();
  const auto store = std::make_shared<SampleStore>();
  double* weights = parent_.weights || divided ? store->weights.reserve(total) : nullptr;
  joined_ = {total, store->rows.reserve(total), weights, nullptr, total, store};
}

std::span<const Sample> Partition::move_rows(const Sample& parent,
                                             std::span<const std::uint32_t> branches,
                                             std::span<const std::size_t> rows_of_branch,
                                             std::span<const double> shares, RowLoops loops) {
  parent_ = parent;
  branches_ = branches;
  two_ways_ = rows_of_branch.size() == 2 && rows_of_branch[0] + rows_of_branch[1] == parent.size;
  if (two_ways_) {
    starts_ = {0, static_cast<std::uint32_t>(rows_of_branch[0]),
               static_cast<std::uint32_t>(parent.size)};
  } else {
    division_.count(branches, rows_of_branch.size(), shares, loops);
    starts_.assign(division_.starts().begin(), division_.starts().end());
  }
  lay_out_children(!two_ways_ && division_.divided_rows() > 0);
  const bool in_place = joined_.rows == parent.rows;
  std::uint32_t* rows = in_place ? spare_rows_.reserve(parent.size) : joined_.rows;
  double* weights =
      in_place && parent.weights ? spare_weights_.reserve(parent.size) : joined_.weights;
  destinations_.reserve(parent.size);
  if (two_ways_) {
    move_two_ways(rows, weights, loops);
  } else {
    move_many_ways(rows, weights);
  }
  loops.run(in_place ? parent.size : 0, [&](std::size_t begin, std::size_t end) {
    std::copy(rows + begin, rows + end, parent.rows + begin);
    if (weights) std::copy(weights + begin, weights + end, parent.weights + begin);
  });

  children_.assign(rows_of_branch.size(), joined_);
  for (std::size_t branch = 0; branch < children_.size(); ++branch) {
    Sample& child = children_[branch];
    child.size = starts_[branch + 1] - starts_[branch];
    child.rows += starts_[branch];
    if (child.weights) child.weights += starts_[branch];
  }
  return children_;
}

void Partition::move_two_ways(std::uint32_t* rows, double* weights, RowLoops loops) {
  const std::uint32_t* branches = branches_.data();
  const auto size = static_cast<std::uint32_t>(parent_.size);
  const std::size_t ranges = RowLoops::count_ranges(size);
  rights_before_.assign(ranges + 1, 0);
  if (loops.shared && ranges > 1) {
    loops.run(size, [&](std::size_t begin, std::size_t end) {
      rights_before_[begin / RowLoops::kRowsPerRange] =
          std::reduce(branches + begin, branches + end);
    });
    std::exclusive_scan(rights_before_.begin(), rights_before_.end(), rights_before_.begin(), 0U);
  }
  rights_before_[ranges] = size - starts_[1];
  // Only the vector kernels read packed branches.
  packed_ = parent_.size < kPackedFrom || loops.threads.cpu() == CpuPath::portable
                ? nullptr
                : packed_memory_.reserve(parent_.size / PackedBranches::kPositions + 1);
  loops.run(parent_.size, [&, branches, rows, weights](std::size_t begin, std::size_t end) {
    Entry* destinations = destinations_.data();

    const std::uint32_t rights = rights_before_[begin / RowLoops::kRowsPerRange];
    if (packed_) {
      vectorised(loops.threads.cpu(), [&] {
        pack_branches(branches_.subspan(begin, end - begin), rights,
                      packed_ + begin / PackedBranches::kPositions);
      });
    }
    const std::uint32_t rights_after = rights_before_[RowLoops::count_ranges(end)];
    part_rows({parent_.rows, branches, begin, end, static_cast<std::uint32_t>(begin - rights),
               static_cast<std::uint32_t>(end - rights_after), starts_[1] + rights,
               starts_[1] + rights_after, rows, destinations},
              loops.threads.cpu());
    for (std::size_t i = begin; weights && i < end; ++i)
      weights[position_of(destinations[i])] = parent_.weights[i];
  });
}

void Partition::move_many_ways(std::uint32_t* rows, double* weights) {
  Entry* copies = copies_.reserve(division_.copies());
  division_.place([&, rows, weights, copies](const Division::Part& part) {
    rows[part.to] = parent_.rows[part.from];
    if (weights) weights[part.to] = parent_.weight(part.from) * part.share;
    const Entry destination = entry_for(part.to - starts_[part.branch]);
    if (branches_[part.from] != kNoBranch) {
      destinations_[part.from] = destination;
      return;
    }
    copies[part.copy] = destination;
    if (part.branch == division_.sharing().front()) destinations_[part.from] = part.copy;
  });
}

void Partition::scatter(std::span<const Entry> order, Entry* out, Scratch& scratch) const {
  scratch.ranking.assign(starts_.begin(), starts_.end());
  std::uint32_t* next = scratch.ranking.data();
  for (const Entry entry : order) {
    const std::size_t position = position_of(entry);
    if (const std::uint32_t branch = branches_[position]; branch != kNoBranch) {
      out[next[branch]++] = destinations_[position] | (entry & kFlags);
      continue;
    }
    const Entry* copy = copies_.data() + destinations_[position];
    for (const std::uint32_t branch : division_.sharing())
      out[next[branch]++] = *copy++ | (entry & kFlags);
  }
}

void Partition::move_orders(std::size_t orders, std::array<bool, 2> wanted, ColumnLoop& columns) {
  const bool in_place = joined_.rows == parent_.rows;
  if (orders == 0) return;
  if (!in_place) joined_.cells = joined_.store->cells.reserve(orders * joined_.size);
  for (std::size_t branch = 0; branch < children_.size(); ++branch)
    children_[branch].cells = joined_.cells + starts_[branch];
  const CpuPath cpu = columns.threads().cpu();
  columns.for_each(orders, parent_.size, [&](std::size_t slot, Scratch& scratch) {
    const std::span<const Entry> order = parent_.order(slot);
    Entry* out = joined_.cells + slot * joined_.cell_stride;
    Entry* spare = scratch.entries.reserve(parent_.size);
    if (two_ways_)
      return part_two_ways({order, destinations_.data(), packed_, starts_[1], out, spare, wanted},
                           cpu);
    scatter(order, in_place ? spare : out, scratch);
    if (in_place) std::copy_n(spare, order.size(), out);
  });
}

std::array<Sample, 2> set_aside(const TrainingTable& table, const Sample& sample,
                                std::span<const std::uint32_t> left_out, ThreadPool& threads) {
  const std::size_t dropped =
      RowLoops{threads}.count_if(sample.size, [=](std::size_t i) { return left_out[i] != 0; });
  const std::size_t rows_of_branch[] = {sample.size - dropped, dropped};
  ObjectPool<Scratch> helpers;
  ColumnLoop columns;
  columns.join(threads, &helpers);
  Partition partition;
  const std::span<const Sample> parts =
      partition.move_rows(sample, left_out, rows_of_branch, {}, columns.row_loops());
  partition.move_orders(table.presorted_count(), {true, false}, columns);
  return {parts[0], parts[1]};
}

}  // namespace hornbeam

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

void Partition::lay_out_children(std::span<const std::size_t> rows_of_branch,
                                 std::span<const double> shares) {
  divided_rows_ = parent_.size - std::reduce(rows_of_branch.begin(), rows_of_branch.end());
  sharing_.clear();
  starts_.assign(1, 0);
  std::size_t total = 0;
  for (std::uint32_t branch = 0; branch < rows_of_branch.size(); ++branch) {
    total += rows_of_branch[branch];
    if (divided_rows_ > 0 && shares[branch] > 0) {
      sharing_.push_back(branch);
      total += divided_rows_;
    }
    if (total > kMaxRows) throw std::bad_alloc();
    starts_.push_back(total);
  }
  joined_ = parent_;
  if (!parent_.store || divided_rows_ > 0) {
    const auto store = std::make_shared<SampleStore>();
    double* weights =
        parent_.weights || divided_rows_ > 0 ? store->weights.reserve(total) : nullptr;
    joined_ = {total, store->rows.reserve(total), weights, nullptr, total, store};
  }
}

std::span<const Sample> Partition::move_rows(const Sample& parent,
                                             std::span<const std::uint32_t> branches,
                                             std::span<const std::size_t> rows_of_branch,
                                             std::span<const double> shares, RowLoops loops) {
  parent_ = parent;
  branches_ = branches;
  lay_out_children(rows_of_branch, shares);
  const bool in_place = joined_.rows == parent.rows;
  std::uint32_t* rows = in_place ? spare_rows_.reserve(parent.size) : joined_.rows;
  double* weights =
      in_place && parent.weights ? spare_weights_.reserve(parent.size) : joined_.weights;
  destinations_.reserve(parent.size);
  if (rows_of_branch.size() == 2 && divided_rows_ == 0) {
    move_two_ways(rows, weights, loops);
  } else {
    move_many_ways(shares, rows, weights, loops);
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
  rights_before_.assign(parent_.size / RowLoops::kRowsPerRange + 1, 0);
  if (loops.shared) {
    loops.run(parent_.size, [&](std::size_t begin, std::size_t end) {
      rights_before_[begin / RowLoops::kRowsPerRange] =
          std::reduce(branches + begin, branches + end);
    });
    std::exclusive_scan(rights_before_.begin(), rights_before_.end(), rights_before_.begin(), 0U);
  }
  // Only the vector kernels read packed branches.
  packed_ = parent_.size < kPackedFrom || loops.threads.cpu() == CpuPath::portable
                ? nullptr
                : packed_memory_.reserve(parent_.size / PackedBranches::kPositions + 1);
  loops.run(parent_.size, [&, branches, rows, weights](std::size_t begin, std::size_t end) {
    Entry* destinations = destinations_.data();
    const std::uint32_t* from = parent_.rows;
    const std::uint32_t rights = rights_before_[begin / RowLoops::kRowsPerRange];
    if (packed_) {
      vectorised(loops.threads.cpu(), [&] {
        pack_branches(branches_.subspan(begin, end - begin), rights,
                      packed_ + begin / PackedBranches::kPositions);
      });
    }
    std::uint32_t left = begin - rights;
    std::uint32_t right = starts_[1] + rights;
    for (std::size_t i = begin; i < end; ++i) {
      const std::uint32_t branch = branches[i];
      const std::uint32_t to = left ^ ((left ^ right) & (0 - branch));
      right += branch;
      left += branch ^ 1;
      destinations[i] = entry_for(to);
      rows[to] = from[i];
    }
    for (std::size_t i = begin; weights && i < end; ++i)
      weights[position_of(destinations[i])] = parent_.weights[i];
  });
}

void Partition::move_many_ways(std::span<const double> shares, std::uint32_t* rows, double* weights,
                               RowLoops loops) {
  // One more bucket numbers the divided rows.
  const auto divided = static_cast<std::uint32_t>(starts_.size() - 1);
  by_branch_.count(loops, parent_.size, divided + 1,
                   [&](std::size_t begin, std::size_t end, std::uint32_t* sizes) {
                     for (std::size_t i = begin; i < end; ++i)
                       ++sizes[std::min(branches_[i], divided)];
                     for (const std::uint32_t branch : sharing_) sizes[branch] += sizes[divided];
                   });
  Entry* copies = copies_.reserve(divided_rows_ * sharing_.size());
  by_branch_.place([&](std::size_t begin, std::size_t end, std::uint32_t* next) {
    std::uint32_t listed = (next[divided] - starts_[divided]) * sharing_.size();
    const auto place = [&](std::size_t i, std::uint32_t branch, double share) {
      const std::uint32_t to = next[branch]++;
      rows[to] = parent_.rows[i];
      if (weights) weights[to] = parent_.weight(i) * share;
      return entry_for(to - starts_[branch]);
    };
    for (std::size_t i = begin; i < end; ++i) {
      if (branches_[i] != kNoBranch) {
        destinations_[i] = place(i, branches_[i], 1);
        continue;
      }
      destinations_[i] = listed;
      for (const std::uint32_t branch : sharing_)
        copies[listed++] = place(i, branch, shares[branch]);
    }
  });
}

void Partition::scatter(std::span<const std::uint32_t> cells, bool sorted, std::uint32_t* out,
                        Scratch& scratch) const {
  scratch.ranking.assign(starts_.begin(), starts_.end());
  std::uint32_t* next = scratch.ranking.data();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t position = sorted ? position_of(cells[i]) : i;
    const auto moved = [&](Entry destination) {
      return sorted ? destination | (cells[i] & kFlags) : cells[i];
    };
    if (const std::uint32_t branch = branches_[position]; branch != kNoBranch) {
      out[next[branch]++] = moved(destinations_[position]);
      continue;
    }
    const Entry* copy = copies_.data() + destinations_[position];
    for (const std::uint32_t branch : sharing_) out[next[branch]++] = moved(*copy++);
  }
}

void Partition::move_cells(std::span<const Predictor> predictors, Workspace& work) {
  const bool in_place = joined_.rows == parent_.rows;
  if (!in_place) joined_.cells = joined_.store->cells.reserve(predictors.size() * joined_.size);
  for (std::size_t branch = 0; branch < children_.size(); ++branch)
    children_[branch].cells = joined_.cells + starts_[branch];
  const bool two_ways = children_.size() == 2 && divided_rows_ == 0;
  const CpuPath cpu = work.threads().cpu();
  work.for_each(predictors.size(), parent_.size, [&](std::size_t slot, Scratch& scratch) {
    const std::span<const std::uint32_t> cells = parent_.order(slot);
    const bool sorted = predictors[slot].sorted;
    std::uint32_t* out = joined_.cells + slot * joined_.cell_stride;
    std::uint32_t* spare = scratch.entries.reserve(parent_.size);
    if (two_ways)
      return part_two_ways({cells, sorted, destinations_.data(), packed_, starts_[1], out, spare},
                           cpu);
    scatter(cells, sorted, in_place ? spare : out, scratch);
    if (in_place) std::copy_n(spare, cells.size(), out);
  });
}

Sample subsample(const TrainingTable& table, const Sample& sample,
                 std::span<const std::uint32_t> left_out, ThreadPool& threads) {
  const std::size_t dropped =
      RowLoops{threads}.count_if(sample.size, [=](std::size_t i) { return left_out[i] != 0; });
  const std::size_t rows_of_branch[] = {sample.size - dropped, dropped};
  ObjectPool<Scratch> helpers;
  Workspace work;
  work.join(threads, &helpers);
  Partition partition;
  const std::span<const Sample> parts =
      partition.move_rows(sample, left_out, rows_of_branch, {}, work.row_loops());
  partition.move_cells(table.predictors(), work);
  return parts.front();
}

}  // namespace hornbeam

#include "split/multiway.hpp"

#include <algorithm>
#include <numeric>

#include "split/cluster.hpp"
#include "split/gain_ratio.hpp"

namespace hornbeam {
namespace {

constexpr std::size_t kNone = ~std::size_t{0};
/// Merging takes cubic time, so more levels than this are clustered first.
constexpr std::size_t kMostMerged = 32;

/// For each k up to `most`, log2 of the number of ways to part `items` into k groups.
std::vector<double> grouping_bits(std::size_t items, std::size_t most) {
  std::vector<double> ways(most + 1);
  if (items > 2 * kMostMerged) {
    double factorial = 1;  // with many items the count is close to k^items / k!
    for (std::size_t k = 1; k <= most; ++k)
      ways[k] = items * portable_log2(k) - portable_log2(factorial *= k);
    return ways;
  }
  ways[1] = 1;
  for (std::size_t n = 2; n <= items; ++n) {
    for (std::size_t k = most; k > 1; --k) ways[k] = k * ways[k] + ways[k - 1];
  }
  std::ranges::transform(ways, ways.begin(), portable_log2);
  return ways;
}

}  // namespace

void CaseScale::score(Candidate& candidate, double gain, std::span<const double> branches) const {
  double split_information = -x_log2_x(std::max(1 - sum_of(branches) / cases, 0.0));
  for (const double branch : branches) split_information -= x_log2_x(std::max(branch, 0.0) / cases);
  candidate.n_children = branches.size();
  candidate.gain = gain;
  candidate.split.gain_ratio = split_information > 0 ? gain / split_information : 0;
}

Multiway::Multiway(const ClassCriterion& criterion, const CaseScale& scale, Scratch& scratch)
    : scale_(scale),
      scratch_(scratch),
      sums_(criterion.sum_groups(scratch)),
      classes_(criterion.tally().channels().size()),
      branches_(scratch.groups.size()),
      cases_(scratch.bounds.reserve(branches_)),
      information_(scratch.gains.reserve(branches_)) {
  double known = 0;
  for (std::size_t k = 0; k < classes_; ++k) {
    const double cases = scratch.totals.data()[k] * scale.cases_per_unit;
    known += cases;
    whole_information_ -= x_log2_x(cases);
    for (std::size_t b = 0; b < branches_; ++b) sums_.channel(k)[b] *= scale.cases_per_unit;
  }
  whole_information_ += x_log2_x(known);
  measure();
  if (scratch.groups.ends_with_missing()) fold_in_missing();
}

void Multiway::measure() {
  for (std::size_t b = 0; b < branches_; ++b) {
    cases_[b] = 0;
    for (std::size_t k = 0; k < classes_; ++k) cases_[b] += sums_.channel(k)[b];
    information_[b] = information(b, kNone);
  }
}

void Multiway::fold_in_missing() {
  commonest_ = first_of_largest({cases_, branches_ - 1});
  merge(commonest_, branches_ - 1);
}

double Multiway::information(std::size_t a, std::size_t b) const {
  double information = x_log2_x(cases_[a] + (b == kNone ? 0 : cases_[b]));
  for (std::size_t k = 0; k < classes_; ++k) {
    const double cases = sums_.channel(k)[a] + (b == kNone ? 0 : sums_.channel(k)[b]);
    if (cases > 0) information -= x_log2_x(cases);
  }
  return information;
}

/// The last branch takes the place of `from`, which must come after `into`.
void Multiway::merge(std::size_t into, std::size_t from) {
  information_[into] = information(into, from);
  --branches_;
  information_[from] = information_[branches_];
  for (std::size_t k = 0; k <= classes_; ++k) {
    double* amounts = k < classes_ ? sums_.channel(k) : cases_;
    amounts[into] += amounts[from];
    amounts[from] = amounts[branches_];
  }
}

bool Multiway::is_valid() const {
  return std::count_if(cases_, cases_ + branches_, [&](double cases) {
           return cases >= scale_.min_cases - kQuinlanTolerance;
         }) >= 2;
}

double Multiway::gain() const {
  return std::max(whole_information_ - sum_of({information_, branches_}), 0.0) / scale_.cases;
}

void Multiway::keep_levels_apart(Candidate& candidate) {
  if (!is_valid()) return;
  scale_.score(candidate, gain(), {cases_, branches_});
  if (commonest_ != kNoBranch) candidate.fallback = index(scratch_.groups.level(commonest_));
}

void Multiway::pool_by_cluster(std::vector<std::uint32_t>& branch_of_group) {
  Clusters clusters = cluster_by_mix(sums_, classes_, branches_, kMostMerged, *scratch_.threads);
  std::vector<double> pooled;
  for (std::size_t k = 0; k < classes_; ++k) {
    pooled.assign(clusters.count, 0);
    for (std::size_t g = 0; g < branches_; ++g) pooled[clusters.of_group[g]] += sums_.channel(k)[g];
    std::ranges::copy(pooled, sums_.channel(k));
  }
  branches_ = clusters.count;
  branch_of_group = std::move(clusters.of_group);
  measure();
}

void Multiway::group_levels(Candidate& candidate) {
  std::vector<std::uint32_t> branch_of_group(branches_);
  std::iota(branch_of_group.begin(), branch_of_group.end(), 0);
  if (branches_ > kMostMerged) pool_by_cluster(branch_of_group);
  if (branches_ < 2) return;
  const std::vector<double> bits = grouping_bits(branch_of_group.size(), branches_);
  std::vector<double> losses(branches_ * branches_);  // [later * width + earlier]
  const std::size_t width = branches_;
  const auto update_losses = [&](std::size_t a, std::size_t end) {
    for (std::size_t b = 0; b < end && a < branches_; ++b) {
      if (a != b)
        losses[std::max(a, b) * width + std::min(a, b)] =
            information(a, b) - information_[a] - information_[b];
    }
  };
  for (std::size_t a = 1; a < branches_; ++a) update_losses(a, a);

  for (Candidate stage;;) {
    scale_.score(stage, std::max(gain() - bits[branches_] / scale_.cases, 0.0),
                 {cases_, branches_});
    if (is_valid() && stage.split.gain_ratio >= candidate.split.gain_ratio - kQuinlanTolerance) {
      scale_.score(candidate, stage.gain, {cases_, branches_});
      scratch_.groups.list_levels(branch_of_group, candidate.split.levels);
    }
    if (branches_ == 2) return;
    std::size_t cheapest = width;
    for (std::size_t from = 2; from < branches_; ++from) {
      for (std::size_t pair = from * width; pair < from * width + from; ++pair) {
        if (losses[pair] < losses[cheapest] - kQuinlanTolerance) cheapest = pair;
      }
    }
    const std::uint32_t from = cheapest / width;
    const std::uint32_t into = cheapest % width;
    merge(into, from);
    for (std::uint32_t& branch : branch_of_group)
      branch = branch == from ? into : branch == branches_ ? from : branch;
    update_losses(into, branches_);
    update_losses(from, branches_);
  }
}

}  // namespace hornbeam

#include "prune/division.hpp"

#include "prune/decide_rows.hpp"
#include "support/counting_sort.hpp"

namespace hornbeam {

Division divide_cases(const Node& node, std::span<const Case> cases,
                      std::span<const ColumnReader> readers, MissingRule rule, RowLoops loops) {
  // A case with no branch gets the one after the last.
  const std::uint32_t none = node.n_children;
  const std::uint32_t unrouted = rule == MissingRule::fractional ? none : node.fallback;
  RowVector<std::uint32_t> branches(cases.size());
  Division division{std::vector<Cases>(none), std::vector<double>(none + 1)};
  std::vector<double>& shares = division.shares;
  loops.add_up(cases.size(), shares, [&](std::size_t begin, std::size_t end, double* sums) {
    decide_rows(node, readers, cases.subspan(begin, end - begin), branches.data() + begin);
    for (std::size_t i = begin; i < end; ++i) {
      branches[i] = branches[i] == kNoBranch ? unrouted : branches[i];
      sums[branches[i]] += cases[i].weight;
    }
  });
  shares.pop_back();
  const double known = sum_of(shares);
  for (double& share : shares) share = known > 0 ? share / known : 1.0 / none;

  CountingSort sort;
  sort.count(loops, cases.size(), none + 1,
             [&](std::size_t begin, std::size_t end, std::uint32_t* sizes) {
               for (std::size_t i = begin; i < end; ++i) ++sizes[branches[i]];
               for (std::uint32_t b = 0; b < none; ++b) sizes[b] += shares[b] > 0 ? sizes[none] : 0;
             });
  const auto starts = sort.starts();
  division.in_fractions = starts[none + 1] > starts[none];
  for (std::uint32_t b = 0; b < none; ++b) division.parts[b].resize(starts[b + 1] - starts[b]);
  sort.place([&](std::size_t begin, std::size_t end, std::uint32_t* next) {
    for (std::uint32_t b = 0; b < none; ++b) next[b] -= starts[b];
    for (std::size_t i = begin; i < end; ++i) {
      const auto [row, label, weight] = cases[i];
      if (branches[i] != none) division.parts[branches[i]][next[branches[i]]++] = cases[i];
      for (std::uint32_t b = 0; branches[i] == none && b < none; ++b) {
        if (shares[b] > 0) division.parts[b][next[b]++] = {row, label, weight * shares[b]};
      }
    }
  });
  return division;
}

}  // namespace hornbeam

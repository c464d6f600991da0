#include "prune/cases.hpp"

#include <algorithm>

#include "data/decide_rows.hpp"

namespace hornbeam {

DividedCases CaseDivider::divide(const Node& node, std::span<Case> cases,
                                 std::span<const ColumnReader> readers, MissingRule rule,
                                 RowLoops loops) {
  const std::uint32_t children = node.n_children;
  const std::span branches(branches_.reserve(cases.size()), cases.size());
  DividedCases divided;
  // For now a last share holds the cases that have no branch.
  divided.shares.resize(children + 1);
  loops.add_up(cases.size(), divided.shares, [&](std::size_t begin, std::size_t end, double* sums) {
    decide_rows(
        node, readers, [=](std::size_t i) { return cases[begin + i].row; },
        branches.subspan(begin, end - begin));
    for (std::size_t i = begin; i < end; ++i) {
      branches[i] = final_branch(node, branches[i], rule);
      sums[std::min(branches[i], children)] += cases[i].weight;
    }
  });
  divided.shares.pop_back();
  weights_to_shares(divided.shares);

  division_.count(branches, children, divided.shares, loops);
  divided.starts.assign(division_.starts().begin(), division_.starts().end());
  if (division_.divided_rows() > 0) divided.copies.resize(divided.starts.back());
  Case* out = divided.in_fractions() ? divided.copies.data() : spare_.reserve(cases.size());
  division_.place([=](const Division::Part& part) {
    const Case& from = cases[part.from];
    out[part.to] = {from.row, from.label, from.weight * part.share};
  });
  divided.all = divided.in_fractions() ? divided.copies : cases;
  loops.run(divided.in_fractions() ? 0 : cases.size(), [=](std::size_t begin, std::size_t end) {
    std::copy(out + begin, out + end, cases.data() + begin);
  });
  return divided;
}

}  // namespace hornbeam

// The tuned ways of sending rows to children, against the plain ones of model/route.hpp.
#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "checks.hpp"
#include "data/division.hpp"
#include "data/training_table.hpp"
#include "learn/recipes.hpp"
#include "model/level_set.hpp"
#include "random_table.hpp"
#include "score/compact_tree.hpp"

namespace {

namespace hb = hornbeam;

bool holds_exactly(const hb::LevelSet& set, const std::set<std::uint32_t>& members) {
  const std::vector<std::uint32_t> rising(members.begin(), members.end());
  std::vector<std::uint32_t> visited;
  set.for_each([&](std::uint32_t code) { visited.push_back(code); });
  std::vector<std::uint32_t> asked = {0, 63, 64, 0xFFFFFFFF};
  for (const std::uint32_t code : rising)
    asked.insert(asked.end(), {code, code - 1, code + 1, code - 64, code + 64});
  return set.size() == members.size() && visited == rising &&
         std::ranges::all_of(asked, [&](std::uint32_t code) {
           const auto lower =
               static_cast<std::uint32_t>(std::ranges::lower_bound(rising, code) - rising.begin());
           return set.rank(code) == (members.contains(code) ? lower : hb::LevelSet::kAbsent);
         });
}

void level_sets(Checks& check) {
  Dice dice(0);
  hb::LevelSet set;  // one for all, so that what an assignment leaves behind would show
  for (const std::size_t limit : {1, 63, 64, 65, 128, 1000, 16'000'000}) {
    for (const std::size_t count : {300, 0, 1, 2, 20}) {
      std::vector<std::uint32_t> codes(count);
      for (std::uint32_t& code : codes)
        code = dice.one_in(3) ? limit - 1 - dice.below(std::min<std::size_t>(limit, 70))
                              : dice.below(limit);
      const std::set<std::uint32_t> members(codes.begin(), codes.end());
      const std::string what = std::to_string(count) + " codes below " + std::to_string(limit);
      set.assign(codes, limit);
      check.that(holds_exactly(set, members), "a set of " + what);

      std::vector<hb::LevelBranch> listed;
      listed.reserve(members.size());
      for (const std::uint32_t code : members) listed.push_back({hb::LevelCode{code}, 0});
      set.assign(listed);
      check.that(holds_exactly(set, members), "a split's list of " + what);
    }
  }
}

void compare_division(Checks& check, hb::Division& division,
                      const std::vector<std::uint32_t>& branches, std::uint32_t children,
                      const std::vector<double>& shares, hb::ThreadPool& threads) {
  using Arrival = std::tuple<std::uint32_t, std::size_t, double, std::uint32_t>;
  std::vector<std::vector<Arrival>> by_child(children);
  std::uint32_t copies = 0;
  for (std::size_t row = 0; row < branches.size(); ++row) {
    hb::for_each_part(branches[row], shares, [&](std::uint32_t branch, double share) {
      by_child[branch].emplace_back(branch, row, share, branches[row] == branch ? 0 : copies++);
    });
  }
  std::vector<Arrival> expected;
  std::vector<std::uint32_t> starts = {0};
  for (const std::vector<Arrival>& child : by_child) {
    expected.insert(expected.end(), child.begin(), child.end());
    starts.push_back(expected.size());
  }

  division.count(branches, children, shares, {threads});
  const bool counted =
      std::ranges::equal(division.starts(), starts) && division.copies() == copies &&
      std::cmp_equal(division.divided_rows(), std::ranges::count(branches, hb::kNoBranch));
  std::vector<Arrival> placed(expected.size());
  division.place([&](const hb::Division::Part& part) {
    placed.at(part.to) = {part.branch, part.from, part.share, part.copy};
  });
  check.that(counted && placed == expected, "a division of " + std::to_string(branches.size()) +
                                                " rows among " + std::to_string(children));
}

void divisions(Checks& check) {
  const hb::Execution run{.threads = 3};
  hb::ThreadPool threads(run, 3);
  Dice dice(0);
  hb::Division division;
  using Size = std::pair<std::size_t, std::uint32_t>;
  for (const auto& [rows, children] : {Size{0, 2}, {1, 2}, {70'000, 3}, {50, 2}, {200, 40}}) {
    std::vector<std::uint32_t> branches(rows);
    for (std::uint32_t& branch : branches) branch = dice.below(children);
    std::vector<double> shares(children);
    for (std::size_t b = 0; b < children; ++b) shares[b] = b % 3 == 1 ? 0 : dice.fraction();
    compare_division(check, division, branches, children, shares, threads);
    for (std::uint32_t& branch : branches) branch = dice.one_in(5) ? hb::kNoBranch : branch;
    compare_division(check, division, branches, children, shares, threads);
    compare_division(check, division, branches, children, {}, threads);
  }
}

template <class Row>
void add_to_nodes(const hb::ModelData& model, const Row& row, double row_weight,
                  std::vector<hb::Node>& reached) {
  const std::vector<hb::Node>& nodes = model.trees[0].nodes;
  std::vector<std::pair<std::uint32_t, double>> parts = {{0, row_weight}};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const hb::Node& node = nodes[parts[i].first];
    const double weight = parts[i].second;
    ++reached[parts[i].first].n_samples;
    reached[parts[i].first].weight += weight;
    if (node.is_leaf()) continue;
    std::vector<double> shares(node.n_children);
    for (std::size_t b = 0; b < shares.size(); ++b) shares[b] = nodes[node.first_child + b].share;
    hb::for_each_part(hb::final_branch(node, hb::decide(node, row).branch, model.missing), shares,
                      [&](std::uint32_t branch, double share) {
                        parts.emplace_back(node.first_child + branch, weight * share);
                      });
  }
}

bool sizes_follow_routes(const hb::ModelData& model, const hb::TrainingTable& table) {
  std::vector<hb::Node> reached(model.trees[0].nodes.size());
  for (const std::uint32_t row : table.used().rows)
    add_to_nodes(model, table.row(row), table.used().weight(row), reached);
  return std::ranges::equal(reached, model.trees[0].nodes, [](const auto& a, const auto& b) {
    return a.n_samples == b.n_samples && std::abs(a.weight - b.weight) <= 1e-9 * a.weight;
  });
}

void training_rows_follow_routes(Checks& check) {
  const hb::Execution run{.threads = 1};
  hb::ThreadPool threads(run, 1);
  std::set<hb::Storage> split_on;
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const RandomTable source(dice, {.rows = 600,
                                    .columns = 5,
                                    .classes = 2 + seed % 2,
                                    .gaps = seed % 4 != 0,
                                    .weights = seed % 3 == 0 ? Weights::whole : Weights::none});
    const hb::Dataset data = source.dataset();
    const hb::FastPaths paths{.rank_table = seed < 9};
    const hb::TrainingTable table(data, hb::Task::classification, threads, paths);
    const hb::CartSettings cart{
        .max_categories = 5,
        .missing = dice.pick({hb::CartMissing::surrogate, hb::CartMissing::learned}),
        .linear_splits = seed % 6 == 5,
        .prune = hb::PruneRule::none};
    for (const hb::ModelData& model :
         {hb::fit_cart(data, cart, run, {}, paths), hb::fit_c45(data, {}, run, {}, paths)}) {
      check.that(sizes_follow_routes(model, table),
                 model.learner + " sends rows where its tree does, table " + std::to_string(seed));
      for (const hb::Node& node : model.trees[0].nodes) {
        if (!node.is_leaf()) split_on.insert(table.predictor_of(node.splits[0].feature).storage);
      }
    }
  }
  check.that(split_on.size() == 3, "those trees split on every storage");
}

constexpr std::uint32_t kWideLevels = 60'000;
constexpr std::uint32_t kLevelSpacing = 997;

hb::Split draw_split(Dice& dice) {
  hb::Split split{.feature = dice.below(3)};
  if (split.feature == 0)
    return {.inversed = dice.one_in(2), .threshold = 1.0 * dice.below(kWideLevels)};
  split.kind = hb::SplitKind::levels;
  for (std::uint32_t code = 0; code < kWideLevels; code += kLevelSpacing) {
    if (!dice.one_in(3)) split.levels.push_back({hb::LevelCode{code}, dice.below(2)});
  }
  return split;
}

/// A full tree on a number and two columns of levels, with far more of those than jump tables fit.
hb::Model model_of_wide_levels(Dice& dice) {
  constexpr std::uint32_t kInner = 255;
  hb::Feature wide{.name = "a", .kind = hb::FeatureKind::categorical};
  for (std::int64_t code = 0; code < kWideLevels; ++code) wide.levels.emplace_back(code);
  hb::ModelData data{.learner = "cart", .schema = {.features = {{.name = "x"}, wide, wide}}};
  data.schema.features[2].name = "b";
  std::vector<hb::Node>& nodes = data.trees.emplace_back().nodes;
  nodes.resize(2 * kInner + 1, {.weight = 1});
  for (std::uint32_t id = 0; id < kInner; ++id) {
    nodes[id] = {.first_child = 2 * id + 1,
                 .n_children = 2,
                 .fallback = dice.below(2),
                 .tn = 0,
                 .weight = 1};
    for (std::uint32_t more = 1 + dice.below(3); more > 0; --more)
      nodes[id].splits.push_back(draw_split(dice));
  }
  return hb::Model(std::move(data));
}

template <class Real>
bool finds_plain_leaves(const hb::CompactTree& compact, const hb::Tree& tree, Dice& dice) {
  constexpr std::size_t kRows = hb::kBlockRows - 3;
  std::array<std::array<Real, kRows>, 3> cells{};
  std::array<std::uint32_t, kRows> expected{};
  for (std::size_t i = 0; i < kRows; ++i) {
    std::array<double, 3> row{};
    for (std::size_t j = 0; j < row.size(); ++j) {
      const std::uint32_t code = dice.below(kWideLevels / kLevelSpacing) * kLevelSpacing;
      row[j] = dice.one_in(6) ? hb::kNaN : code + dice.pick({0, 0, 0, 0, 1});
      cells[j][i] = j == 0 ? static_cast<Real>(row[j]) : hb::level_cell(static_cast<Real>(row[j]));
    }
    while (!tree.nodes[expected[i]].is_leaf())
      expected[i] = hb::child_of(tree.nodes[expected[i]], [&](std::uint32_t j) { return row[j]; });
  }
  std::array<const char*, 3> columns{};
  for (std::size_t j = 0; j < columns.size(); ++j)
    columns[j] = reinterpret_cast<const char*>(cells[j].data());
  std::array<std::uint32_t, kRows> leaves{};
  compact.find_leaves<Real>(
      {columns.data(), sizeof(Real), kRows, {}, false, hb::default_cpu_path()}, leaves.data());
  return leaves == expected;
}

void compact_trees_finish_on_wide_levels(Checks& check) {
  Dice dice(0);
  const hb::Model model = model_of_wide_levels(dice);
  const hb::Tree& tree = model.trees().front();
  const hb::CompactTree compact(tree, model);
  for (int block = 0; block < 4; ++block) {
    check.that(finds_plain_leaves<float>(compact, tree, dice), "floats cross wide level splits");
    check.that(finds_plain_leaves<double>(compact, tree, dice), "doubles cross wide level splits");
  }
}

}  // namespace

void test_routing(Checks& check) {
  for (const auto test :
       {level_sets, divisions, training_rows_follow_routes, compact_trees_finish_on_wide_levels})
    test(check);
}

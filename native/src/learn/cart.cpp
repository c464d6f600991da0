// CART: grow, find the pruning sequence, measure it on held-out rows and choose.

#include <algorithm>
#include <numeric>
#include <optional>

#include "grow/partition.hpp"
#include "hornbeam/errors.hpp"
#include "learn/cart_setup.hpp"
#include "learn/checks.hpp"
#include "learn/recipes.hpp"
#include "model/subtree.hpp"
#include "prune/folds.hpp"
#include "prune/held_out.hpp"
#include "prune/weakest_link.hpp"

namespace hornbeam {
namespace {

/// Each running fold holds a copy of the cells. Beyond this, threads share folds instead.
constexpr std::size_t kFoldMemory = std::size_t{2} << 30;
constexpr std::size_t kMostFoldsAtOnce = 16;

class Cart {
 public:
  Cart(const Dataset& data, const CartSettings& settings, ThreadPool& threads,
       const Observer& observer)
      : settings_(settings),
        threads_(threads),
        observer_(observer),
        table_(data, task_of(settings.criterion), threads) {
    model_.learner = "cart";
    if (table_.schema().is_classifier()) {
      auto classes =
          class_settings(settings, table_.schema(), table_.labels(), table_.used(), threads);
      if (settings.criterion == CriterionKind::ordered_twoing)
        classes.rules.ranks = class_ranks(data.target, table_.schema());
      model_.class_factors = classes.factors;
      model_.costs = classes.costs;
      objective_ = std::make_unique<ClassObjective>(table_, std::move(classes));
    } else {
      objective_ = std::make_unique<RegressionObjective>(
          table_, settings.criterion == CriterionKind::absolute_error,
          settings.regression_accuracy / table_.target_unit());
    }
  }

  static bool cross_validates(const CartSettings& settings) {
    return settings.prune != PruneRule::none && !settings.cp && settings.cv.validation == nullptr;
  }

  ModelData train() {
    if (settings_.min_samples_level == 1) {
      warn_of_thin_levels(table_, observer_,
                          "try min_samples_level=30 or more, or leave the column out", threads_);
    }
    std::optional<Folds> folds;
    if (cross_validates(settings_)) folds.emplace(table_, settings_.cv, threads_);
    Progress progress(observer_, 1 + (folds ? folds->size() : 0));
    Sample root = table_.root();
    // With no fold to follow, the tree may work in the table's own memory, which a store permits.
    if (!folds) root.store = std::make_shared<SampleStore>();
    Tree tree;
    threads_.for_each(folds ? 2 : 1, [&](std::size_t task) {
      if (task == 1) return folds->deal();
      tree = grow(std::move(root), CartSplitter::Use::model, settings_);
      model_.pruning_path = assign_pruning_steps(tree, threads_);
    });
    progress.finish_tree();

    const std::size_t most_leaves = settings_.max_leaf_nodes.value_or(tree.nodes.size());
    const std::size_t largest = position_for_leaves(model_.pruning_path, most_leaves);
    std::size_t chosen = largest;
    if (settings_.cv.validation != nullptr) chosen = validate(tree, largest);
    if (folds && folds->size() > 0) chosen = cross_validate(*folds, largest, progress);
    if (settings_.cp) {
      chosen = std::max(largest, position_for_cp(model_.pruning_path, *settings_.cp));
    } else if (settings_.prune == PruneRule::none) {
      chosen = largest;
    }
    if (settings_.cp || settings_.prune != PruneRule::none || tree.n_leaves() > most_leaves)
      prune(tree, chosen);
    threads_.check_interrupt();
    restore_units(tree);
    model_.trees.push_back(std::move(tree));
    model_.schema = table_.schema();
    return std::move(model_);
  }

 private:
  Tree grow(Sample sample, CartSplitter::Use use, const CartSettings& settings) const {
    const CartSplitter splitter(table_, *objective_, settings, sample, use, threads_);
    return grow_tree(table_, std::move(sample), splitter, threads_);
  }

  HeldOutLosses no_losses() const {
    return {model_.pruning_path.size(), settings_.prune_on == PruneOn::brier};
  }

  std::size_t cross_validate(const Folds& folds, std::size_t largest, Progress& progress) {
    const std::size_t bytes =
        sizeof(Entry) * table_.root().size * (table_.predictors().size() + 16);
    // If the root is the only subtree there is nothing to choose, and only its error is wanted.
    const CartSettings root_only{.max_depth = 0};
    const CartSettings& settings = model_.pruning_path.size() == 1 ? root_only : settings_;
    std::vector<std::optional<HeldOutLosses>> finished(folds.size());
    HeldOutLosses total = no_losses();
    std::size_t added = 0;
    std::mutex mutex;
    const auto run_fold = [&](std::size_t fold) {
      Sample sample = subsample(table_, table_.root(), folds.left_out(fold), threads_);
      Tree tree = grow(std::move(sample), CartSplitter::Use::fold, settings);
      const std::vector<std::uint32_t> first_index =
          match_subtrees(assign_pruning_steps(tree, threads_), model_.pruning_path);
      const RowVector<std::uint32_t> rows = folds.test_rows(fold);
      HeldOutLosses losses = no_losses();
      losses.add(tree, first_index, *objective_,
                 {rows, table_.used(), table_.readers(), {table_.labels(), table_.values()}},
                 threads_);
      progress.finish_tree();
      // Folds are added in order, whichever finishes first, so that the rounding is always the
      // same.
      const std::lock_guard lock(mutex);
      finished[fold] = std::move(losses);
      for (; added < finished.size() && finished[added]; finished[added++].reset())
        total.add(*finished[added]);
    };
    threads_.for_each(folds.size(), run_fold,
                      std::clamp<std::size_t>(kFoldMemory / bytes, 1, kMostFoldsAtOnce));
    return total.choose(model_.pruning_path, largest, settings_.prune, table_.used().case_scale);
  }

  std::size_t validate(const Tree& tree, std::size_t largest) try {
    const Dataset& data = *settings_.cv.validation;
    const Schema& schema = table_.schema();
    const WeightedRows used(data, threads_);
    std::vector<std::uint32_t> features;
    for (const Predictor& predictor : table_.predictors()) features.push_back(predictor.feature);
    const std::vector<ColumnReader> readers =
        bind_columns(data.features, schema, table_.level_indexes(), features);

    RowVector<std::uint32_t> labels;
    RowVector<double> values;
    std::optional<ClassObjective> reweighted;
    if (schema.is_classifier()) {
      // Priors are masses, so they are spread over the validation rows' own class sizes.
      labels = read_labels(data.target, used.rows, schema.classes, threads_);
      reweighted.emplace(table_, class_settings(settings_, schema, labels, used, threads_));
    } else {
      values = read_values(data.target, used.rows, threads_);
      RowLoops{threads_}.each(values.size(),
                              [&](std::size_t row) { values[row] /= table_.target_unit(); });
    }
    const bool own_factors = reweighted && settings_.prune_on == PruneOn::error;
    std::vector<std::uint32_t> first_index(model_.pruning_path.size());
    std::iota(first_index.begin(), first_index.end(), 0);
    HeldOutLosses losses = no_losses();
    losses.add(tree, first_index, own_factors ? *reweighted : *objective_,
               {used.rows, used, readers, {labels, values}}, threads_);
    return losses.choose(model_.pruning_path, largest, settings_.prune, used.case_scale);
  } catch (const TypeMismatch& error) {
    refuse<TypeMismatch>("in the validation set, ", error.what());
  } catch (const std::invalid_argument& error) {
    refuse("in the validation set, ", error.what());
  }

  void prune(Tree& tree, std::size_t position) {
    const Subtree& chosen = model_.pruning_path[position];
    model_.pruned_tree_index = chosen.index;
    if (observer_.warn && chosen.n_leaves == 1 && !tree.root().is_leaf() &&
        settings_.max_leaf_nodes != 1) {
      const bool by_error = table_.schema().is_classifier() && settings_.prune_on == PruneOn::error;
      observer_.warn(
          message("pruning left only the root, so every row gets the same answer; try ",
                  settings_.cp ? "a smaller cp" : "prune='min', prune=None or more rows",
                  by_error ? "; if one class is rare, try prune_on='brier', priors or costs" : ""));
    }
    if (settings_.truncate) tree = subtree_at(std::move(tree), chosen.index);
  }

  void restore_units(Tree& tree) {
    const double unit = risk_unit(table_, settings_.criterion);
    RowLoops{threads_}.each(tree.nodes.size(), [&](std::size_t id) {
      Node& node = tree.nodes[id];
      node.value *= table_.target_unit();
      node.risk *= unit;
      for (Split& split : node.splits) split.improvement *= unit;
    });
    for (Subtree& row : model_.pruning_path) {
      for (double* figure : {&row.alpha, &row.train_error, &row.cv_error, &row.cv_std})
        *figure *= unit;
    }
  }

  const CartSettings& settings_;
  ThreadPool& threads_;
  const Observer& observer_;
  TrainingTable table_;
  std::unique_ptr<Objective> objective_;
  ModelData model_;
};

}  // namespace

ModelData fit_cart(const Dataset& data, const CartSettings& settings, const Execution& run,
                   const Observer& observer) {
  check_settings(settings);
  ThreadPool threads(run,
                     TrainingTable::useful_threads(data, Cart::cross_validates(settings) ? 10 : 1));
  return Cart(data, settings, threads, observer).train();
}

}  // namespace hornbeam

#include "grow/builder.hpp"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

#include "grow/partition.hpp"
#include "grow/router.hpp"

namespace hornbeam {
namespace {

/// Below this many cells, waking other threads costs more than a node's search.
constexpr std::size_t kFewestSharedCells = 100'000;
constexpr std::size_t kSubtreesPerThread = 8;
constexpr std::size_t kNodesPerTask = 1024;

struct Draft {
  Node node;
  Draft* children = nullptr;
};

struct Pending {
  Draft* draft;
  Sample sample;
  std::size_t depth;
};

struct Worker {
  Workspace work;
  Router router;
  Partition partition;
  std::vector<std::uint32_t> splittable;
};

/// Owns the drafts. They are freed as a list, not as a tree, which could overflow the stack.
using Families = std::vector<std::vector<Draft>>;

template <class T>
void append(std::vector<T>& to, std::vector<T>& from) {
  std::ranges::move(from, std::back_inserter(to));
}

class Builder {
 public:
  Builder(const TrainingTable& table, const Splitter& splitter, ThreadPool& threads)
      : table_(table), splitter_(splitter), threads_(threads) {}

  Tree grow(Sample sample) {
    Draft root;
    describe(sample, root.node, {threads_});
    const std::size_t fewest_shared_rows =
        std::max(kFewestSharedCells / table_.predictors().size(),
                 sample.size / (kSubtreesPerThread * threads_.size()));
    std::vector<Pending> open;
    if (splitter_.may_split(sample, root.node, 0)) open.push_back({&root, std::move(sample), 0});
    std::vector<Pending> subtrees;
    while (!open.empty()) {
      std::vector<Pending> large;
      for (Pending& next : std::exchange(open, {})) {
        (threads_.size() > 1 && next.sample.size >= fewest_shared_rows ? large : subtrees)
            .push_back(std::move(next));
      }
      run(large, &helpers_, open);
    }
    std::ranges::sort(subtrees, std::greater(),
                      [](const Pending& next) { return next.sample.size; });
    run(subtrees, nullptr, open);
    return number(root);
  }

 private:
  void describe(const Sample& sample, Node& node, RowLoops loops) const {
    node.n_samples = sample.size;
    splitter_.describe(sample, node, loops);
  }

  /// With helpers, splits each node once and adds its children to `open`. Without, finishes each
  /// subtree, depth first.
  void run(std::vector<Pending>& nodes, ObjectPool<Scratch>* helpers, std::vector<Pending>& open) {
    threads_.for_each(nodes.size(), [&](std::size_t i) {
      std::vector<Pending> stack;
      stack.push_back(std::move(nodes[i]));
      Families families;
      workers_.lend([&](Worker& worker) {
        worker.work.join(threads_, helpers);
        do {
          const Pending next = std::move(stack.back());
          stack.pop_back();
          split(next, worker, stack, families);
        } while (helpers == nullptr && !stack.empty());
      });
      const std::lock_guard lock(mutex_);
      append(open, stack);
      append(families_, families);
    });
  }

  void split(const Pending& pending, Worker& worker, std::vector<Pending>& open,
             Families& families) const {
    threads_.check_interrupt();
    const Sample& sample = pending.sample;
    Node& node = pending.draft->node;
    splitter_.choose(sample, node, worker.work);
    if (node.is_leaf()) return;
    node.tn = 0;
    Router& router = worker.router;
    const RowLoops loops = worker.work.row_loops();
    router.follow_primary(table_, sample, node, loops);
    splitter_.add_surrogates_to(sample, router.branches(), node, worker.work);
    router.finish(table_, sample, splitter_.missing_rule(), node, loops);

    const auto parts = worker.partition.move_rows(sample, router.branches(),
                                                  router.rows_of_branch(), router.shares(), loops);
    Draft* children = pending.draft->children = families.emplace_back(parts.size()).data();
    worker.work.for_each(parts.size(), sample.size / parts.size() + 1,
                         [&](std::size_t branch, Scratch&) {
                           describe(parts[branch], children[branch].node, loops);
                         });
    worker.splittable.clear();
    for (std::uint32_t branch = 0; branch < parts.size(); ++branch) {
      Node& child = children[branch].node;
      child.share = router.shares()[branch];
      if (parts[branch].size == 0) {
        child.label = node.label;
      } else if (splitter_.may_split(parts[branch], child, pending.depth + 1)) {
        worker.splittable.push_back(branch);
      }
    }
    if (worker.splittable.empty()) return;
    worker.partition.move_cells(table_.predictors(), worker.work);
    for (const std::uint32_t branch : worker.splittable)
      open.push_back({&children[branch], parts[branch], pending.depth + 1});
  }

  Tree number(Draft& root) {
    workers_.clear();
    std::size_t count = 1;
    for (const std::vector<Draft>& family : families_) count += family.size();
    Tree tree;
    tree.nodes.resize(count);
    // By id: first the node's own draft, and once that is emptied, its children's.
    RowVector<Draft*> drafts(count);
    drafts[0] = &root;
    for (std::size_t id = 0, queued = 1; id < count;) {
      const std::size_t level_end = queued;
      threads_.check_interrupt();
      threads_.for_chunks(level_end - id, kNodesPerTask, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = id + begin; i < id + end; ++i) {
          tree.nodes[i] = std::move(drafts[i]->node);
          drafts[i] = drafts[i]->children;
        }
      });
      for (; id < level_end; ++id) {
        Node& node = tree.nodes[id];
        if (!node.is_leaf()) node.first_child = queued;
        for (std::uint32_t branch = 0; branch < node.n_children; ++branch)
          drafts[queued++] = drafts[id] + branch;
      }
    }
    return tree;
  }

  const TrainingTable& table_;
  const Splitter& splitter_;
  ThreadPool& threads_;
  ObjectPool<Worker> workers_;
  ObjectPool<Scratch> helpers_;
  std::mutex mutex_;
  Families families_;
};

}  // namespace

Tree grow_tree(const TrainingTable& table, Sample root, const Splitter& splitter,
               ThreadPool& threads) {
  return Builder(table, splitter, threads).grow(std::move(root));
}

}  // namespace hornbeam

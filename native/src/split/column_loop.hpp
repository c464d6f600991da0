// Loops over the columns of a node. Near the root they are shared out; below, one thread owns a
// node.
#pragma once

#include <cstddef>

#include "split/criterion.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

class ColumnLoop {
 public:
  /// With `helpers`, the columns are shared out among the threads.
  void join(ThreadPool& threads, ObjectPool<Scratch>* helpers) {
    scratch.threads = &threads;
    helpers_ = helpers;
  }

  ThreadPool& threads() const { return *scratch.threads; }
  RowLoops row_loops() const { return {threads(), helpers_ != nullptr}; }

  /// Runs body(i, scratch) for every i below `count`, each of which visits about `rows` rows.
  template <class Body>
  void for_each(std::size_t count, std::size_t rows, const Body& body) {
    if (helpers_ == nullptr) {
      for (std::size_t i = 0; i < count; ++i) {
        if (rows >= kRowsPerTask) threads().check_interrupt();
        body(i, scratch);
      }
      return;
    }
    threads().for_chunks(count, kRowsPerTask / rows + 1, [&](std::size_t begin, std::size_t end) {
      helpers_->lend([&](Scratch& lent) {
        lent.threads = scratch.threads;
        for (std::size_t i = begin; i < end; ++i) body(i, lent);
      });
    });
  }

  Scratch scratch;  ///< the calling thread's

 private:
  static constexpr std::size_t kRowsPerTask = 16'384;

  ObjectPool<Scratch>* helpers_ = nullptr;
};

}  // namespace hornbeam

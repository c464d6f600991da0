// Loops over the rows of one node. Near the root they are shared out; below, one thread owns a
// node.
#pragma once

#include <cstddef>

#include "support/team.hpp"

namespace hornbeam {

struct RowLoops {
  static constexpr std::size_t kRowsPerRange = 32'768;

  Team& team;
  bool shared;

  /// Runs body(begin, end) over ranges that cover [0, rows) and start at multiples of
  /// kRowsPerRange. How many there are depends on the threads, so no rounding may depend on them.
  template <class Body>
  void run(std::size_t rows, const Body& body) const {
    return shared ? team.for_chunks(rows, kRowsPerRange, body) : body(std::size_t{0}, rows);
  }
};

}  // namespace hornbeam

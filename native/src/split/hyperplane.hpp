// Fitting a direction to a response, with few terms.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "support/buffer.hpp"
#include "support/row_loops.hpp"

namespace hornbeam {

/// Standardised columns and weights, by position. A gap holds 0, the mean.
struct Design {
  std::vector<RowVector<float>> columns;
  RowVector<double> weights;  ///< they average 1
};

/// Coefficients by column, 0 for a column whose t-statistic is too weak to keep.
std::vector<double> fit_least_squares(const Design& design, std::span<const double> response,
                                      RowLoops loops);

/// The same for a response of -1 and 1, then refitted on the rows that are not yet well on their
/// own side. That is Newton's method for the squared hinge loss: far rows stop pulling at the
/// plane.
std::vector<double> fit_separator(const Design& design, std::span<const double> sides,
                                  RowLoops loops);

}  // namespace hornbeam

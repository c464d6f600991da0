// Fitting a direction to a response, with few terms.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "support/team.hpp"

namespace hornbeam {

/// Standardised columns and weights, by position. A gap holds 0, the mean.
struct Design {
  std::vector<std::vector<float>> columns;
  std::vector<double> weights;  ///< they average 1
};

/// Coefficients by column, 0 for a column whose t-statistic is too weak to keep.
std::vector<double> fit_least_squares(const Design& design, std::span<const double> response,
                                      Team& team);

/// The same for a response of -1 and 1, then refitted on the rows that are not yet well on their
/// own side. That is Newton's method for the squared hinge loss: far rows stop pulling at the
/// plane.
std::vector<double> fit_separator(const Design& design, std::span<const double> sides, Team& team);

}  // namespace hornbeam

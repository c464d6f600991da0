#include "split/hyperplane.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace hornbeam {
namespace {

constexpr std::size_t kMostTerms = 32;
constexpr double kLeastSquaredT = 9;
/// A column with less of its variance left, given those already in, adds nothing new.
constexpr double kCollinear = 1e-7;
constexpr int kHingeRounds = 8;

/// Four running sums, so that the additions need not wait for each other.
template <class Term>
double sum_over(std::size_t count, const Term& term) {
  std::array<double, 4> sums{};
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    for (std::size_t lane = 0; lane < 4; ++lane) sums[lane] += term(i + lane);
  }
  for (; i < count; ++i) sums[0] += term(i);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// The cross-products of some columns, an intercept and the response. Sweeping a column moves it
/// into the regression, or out again (Goodnight's sweep operator).
class Regression {
 public:
  Regression(const Design& design, std::span<const std::size_t> terms,
             std::span<const double> response, std::span<const double> weights, RowLoops loops)
      : terms_(terms.size()), size_(terms_ + 2), cells_(size_ * size_), inside_(size_) {
    loops.add_up(response.size(), cells_, [&](std::size_t begin, std::size_t end, double* cells) {
      const std::size_t rows = end - begin;
      RowVector<double> weighted(rows);
      for (std::size_t a = 0; a < size_; ++a, cells += size_) {
        loops.threads.check_interrupt();
        for (std::size_t i = begin; i < end; ++i) {
          weighted[i - begin] = weights[i] * (a < terms_    ? design.columns[terms[a]][i]
                                              : a == terms_ ? 1
                                                            : response[i]);
        }
        for (std::size_t b = 0; b <= a && b < terms_; ++b) {
          const float* column = design.columns[terms[b]].data() + begin;
          cells[b] = sum_over(rows, [&](std::size_t i) { return weighted[i] * column[i]; });
        }
        if (a >= terms_) cells[terms_] = sum_over(rows, [&](std::size_t i) { return weighted[i]; });
        if (a > terms_)
          cells[a] =
              sum_over(rows, [&](std::size_t i) { return weighted[i] * response[begin + i]; });
      }
    });
    for (std::size_t a = 0; a < size_; ++a) {
      for (std::size_t b = 0; b < a; ++b) at(b, a) = at(a, b);
    }
    rows_ = at(terms_, terms_);
    for (std::size_t a = 0; a <= terms_; ++a) {
      const std::size_t column = (a + terms_) % (terms_ + 1);  // the intercept first
      if (at(column, column) > kCollinear * rows_) sweep(column);
    }
  }

  /// The intercept is term number terms.size().
  double coefficient(std::size_t term) { return inside_[term] ? at(term, size_ - 1) : 0; }

  void drop_weak_terms() {
    for (std::size_t left = terms_; left > 0; --left) {
      const double variance =
          std::max(at(size_ - 1, size_ - 1), 0.0) / std::max(rows_ - left - 1, 1.0);
      std::size_t weakest = terms_;
      double least = kLeastSquaredT * variance;
      for (std::size_t term = 0; term < terms_; ++term) {
        if (!inside_[term]) continue;
        if (const double worth = coefficient(term) * coefficient(term) / at(term, term);
            worth < least) {
          least = worth;
          weakest = term;
        }
      }
      if (weakest == terms_) return;
      sweep(weakest);
    }
  }

 private:
  double& at(std::size_t a, std::size_t b) { return cells_[a * size_ + b]; }

  void sweep(std::size_t k) {
    const double pivot = at(k, k);
    for (std::size_t b = 0; b < size_; ++b) at(k, b) /= pivot;
    for (std::size_t a = 0; a < size_; ++a) {
      if (a == k) continue;
      const double factor = at(a, k);
      for (std::size_t b = 0; b < size_; ++b) at(a, b) -= factor * at(k, b);
      at(a, k) = -factor / pivot;
    }
    at(k, k) = 1 / pivot;
    inside_[k] = !inside_[k];
  }

  std::size_t terms_;
  std::size_t size_;
  std::vector<double> cells_;
  std::vector<bool> inside_;
  double rows_ = 0;
};

/// The columns most correlated with the response, as many as the rows can support.
std::vector<std::size_t> shortlist(const Design& design, std::span<const double> response,
                                   RowLoops loops) {
  std::vector<std::size_t> terms(design.columns.size());
  std::iota(terms.begin(), terms.end(), 0);
  const std::size_t at_most = std::min(kMostTerms, response.size() / 4);
  if (terms.size() <= at_most) return terms;
  std::vector<double> products(terms.size());
  loops.add_up(response.size(), products, [&](std::size_t begin, std::size_t end, double* sums) {
    for (const RowVector<float>& column : design.columns) {
      *sums++ = sum_over(end - begin, [&](std::size_t i) {
        return design.weights[begin + i] * response[begin + i] * column[begin + i];
      });
    }
  });
  std::ranges::stable_sort(terms, std::greater(),
                           [&](std::size_t term) { return std::abs(products[term]); });
  terms.resize(at_most);
  std::ranges::sort(terms);
  return terms;
}

/// Coefficients by column, then the intercept.
std::vector<double> coefficients(Regression& regression, std::span<const std::size_t> terms,
                                 std::size_t columns) {
  std::vector<double> all(columns + 1);
  for (std::size_t t = 0; t < terms.size(); ++t) all[terms[t]] = regression.coefficient(t);
  all.back() = regression.coefficient(terms.size());
  return all;
}

std::vector<double> fit_with_intercept(const Design& design, std::span<const double> response,
                                       RowLoops loops) {
  const std::vector<std::size_t> terms = shortlist(design, response, loops);
  Regression regression(design, terms, response, design.weights, loops);
  regression.drop_weak_terms();
  return coefficients(regression, terms, design.columns.size());
}

}  // namespace

std::vector<double> fit_least_squares(const Design& design, std::span<const double> response,
                                      RowLoops loops) {
  std::vector<double> plane = fit_with_intercept(design, response, loops);
  plane.pop_back();
  return plane;
}

std::vector<double> fit_separator(const Design& design, std::span<const double> sides,
                                  RowLoops loops) {
  std::vector<double> plane = fit_with_intercept(design, sides, loops);
  std::vector<std::size_t> terms;
  for (std::size_t column = 0; column < design.columns.size(); ++column) {
    if (plane[column] != 0) terms.push_back(column);
  }
  RowVector<double> weights(sides.size());
  std::size_t pulling = sides.size();
  for (int round = 0; round < kHingeRounds && terms.size() >= 2; ++round) {
    const std::size_t before = pulling;
    pulling = loops.count_if(sides.size(), [&](std::size_t i) {
      double height = plane.back();
      for (const std::size_t term : terms) height += plane[term] * design.columns[term][i];
      const bool pulls = height * sides[i] < 1;
      weights[i] = pulls ? design.weights[i] : 0;
      return pulls;
    });
    if (pulling < 4 * terms.size() || pulling * 100 > before * 99) break;
    Regression regression(design, terms, sides, weights, loops);
    plane = coefficients(regression, terms, design.columns.size());
  }
  plane.pop_back();
  return plane;
}

}  // namespace hornbeam

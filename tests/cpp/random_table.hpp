// Seeded tables that mix every kind of column that training treats in a way of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "hornbeam/hornbeam.hpp"

/// Uses only the engine's own output, which is the same on every platform.
class Dice {
 public:
  explicit Dice(std::uint32_t seed) : engine_(seed) {}

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(engine_() % limit); }
  bool one_in(std::size_t times) { return below(times) == 0; }
  double fraction() { return below(1U << 30) * 0x1p-30; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937 engine_;
};

enum class Weights : std::uint8_t { none, whole, fractional };

struct Shape {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t classes = 0;  ///< 0 for regression
  bool gaps = false;
  Weights weights = Weights::none;
  bool only_levels = false;
  std::size_t declared_levels = 0;  ///< if not 0, the first column has this many
};

class RandomTable {
 public:
  RandomTable(Dice& dice, const Shape& shape);

  /// Views of this table's memory. Every class has a row with some weight.
  hornbeam::Dataset dataset() const;

 private:
  void add_column(Dice& dice, const std::vector<double>& hidden);

  Shape shape_;
  std::vector<std::vector<double>> cells_;
  std::vector<hornbeam::FeatureKind> kinds_;
  std::vector<double> target_;
  std::vector<double> weights_;
};

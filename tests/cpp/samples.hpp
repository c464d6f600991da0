// A table that is the same on every platform, and each way of learning from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "hornbeam/hornbeam.hpp"

/// Columns 0 to 2 are numbers and 3 and 4 are levels. A tenth of columns 0 and 3 is NaN, and column
/// 1 is a noisy copy of column 0, so that it makes a surrogate.
struct Sample {
  static constexpr std::size_t kColumns = 5;

  explicit Sample(std::size_t rows);

  hornbeam::MatrixView matrix() const;
  hornbeam::Table table() const;
  hornbeam::Dataset classification() const;
  hornbeam::Dataset regression() const;

  std::size_t rows;
  std::vector<float> cells;          ///< row by row
  std::vector<std::int32_t> labels;  ///< 10, 20 or 30
  std::vector<double> amounts;
};

/// The sample's columns, with their kinds, from any matrix of its shape.
hornbeam::Table table_of(const hornbeam::MatrixView& values,
                         const hornbeam::MatrixView& missing = {});

struct Learner {
  std::string name;
  std::function<hornbeam::Model(const Sample&, const hornbeam::Execution&)> train;
};

std::vector<Learner> learners();

/// Probabilities, or regression values.
std::vector<double> answers_of(const hornbeam::Model& model, const hornbeam::Table& table,
                               const hornbeam::Execution& run = {});

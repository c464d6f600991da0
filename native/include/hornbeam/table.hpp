// Views of the caller's data. Nothing here owns or copies the elements.
#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "hornbeam/dtype.hpp"
#include "hornbeam/schema.hpp"

namespace hornbeam {

/// Equally spaced elements. They need not be aligned.
struct VectorView {
  const void* data = nullptr;
  std::size_t size = 0;
  std::ptrdiff_t byte_stride = 0;
  DType dtype = DType::float64;

  VectorView() = default;

  /// `stride` counts elements.
  template <class T>
  VectorView(const T* first, std::size_t count, std::ptrdiff_t stride = 1)
      : data(first),
        size(count),
        byte_stride(stride * static_cast<std::ptrdiff_t>(sizeof(T))),
        dtype(dtype_of<T>()) {}

  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range>
  VectorView(Range&& elements)
      : VectorView(std::ranges::data(elements), std::ranges::size(elements)) {}

  const void* at(std::size_t i) const {
    return static_cast<const char*>(data) + static_cast<std::ptrdiff_t>(i) * byte_stride;
  }
};

/// A strided matrix, as cv::Mat and Eigen give.
struct MatrixView {
  const void* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::ptrdiff_t row_byte_stride = 0;
  std::ptrdiff_t column_byte_stride = 0;
  DType dtype = DType::float64;

  /// Strides count elements.
  template <class T>
  static MatrixView strided(const T* data, std::size_t rows, std::size_t columns,
                            std::ptrdiff_t row_stride, std::ptrdiff_t column_stride) {
    constexpr auto size = static_cast<std::ptrdiff_t>(sizeof(T));
    return {data, rows, columns, row_stride * size, column_stride * size, dtype_of<T>()};
  }

  template <class T>
  static MatrixView row_major(const T* data, std::size_t rows, std::size_t columns) {
    return strided(data, rows, columns, static_cast<std::ptrdiff_t>(columns), 1);
  }

  template <class T>
  static MatrixView column_major(const T* data, std::size_t rows, std::size_t columns) {
    return strided(data, rows, columns, 1, static_cast<std::ptrdiff_t>(rows));
  }

  VectorView row(std::size_t i) const;
  VectorView column(std::size_t j) const;
};

/// What a number stands for where a model expects a level and there is no dictionary.
enum class LevelsAs : std::uint8_t {
  values,  ///< the level itself
  codes,   ///< its LevelCode in the model's schema; for scoring only
};

struct Column {
  std::string name = {};
  /// NaN is missing.
  VectorView values = {};
  /// In scoring, only a time kind matters: it must fit the model's.
  FeatureKind kind = FeatureKind::numeric;
  /// If present, `values` are positions in it, and a negative one is missing.
  std::optional<std::vector<Value>> dictionary = {};
  /// Keep the dictionary whole and in order, as `ordered` always does. Otherwise a model knows
  /// the levels that occur, sorted.
  bool declared_levels = false;
  /// If not empty, a row whose element is not zero is missing.
  VectorView missing = {};
  LevelsAs levels_as = LevelsAs::values;
};

struct Table {
  std::size_t rows = 0;
  std::vector<Column> columns = {};
  /// Named columns are matched to a model's by name, and only those it uses must be there.
  /// Unnamed ones are matched by position.
  bool named = true;

  /// Unnamed numeric columns. `missing` is a mask of the same shape, or empty.
  static Table from_matrix(const MatrixView& values, const MatrixView& missing = {},
                           LevelsAs levels_as = LevelsAs::values);
};

}  // namespace hornbeam

#include "hornbeam/table.hpp"

#include "support/message.hpp"

namespace hornbeam {
namespace {

VectorView line_of(const MatrixView& matrix, std::ptrdiff_t byte_offset, std::size_t size,
                   std::ptrdiff_t byte_stride) {
  VectorView line;
  if (size > 0) line.data = static_cast<const char*>(matrix.data) + byte_offset;
  line.size = size;
  line.byte_stride = byte_stride;
  line.dtype = matrix.dtype;
  return line;
}

}  // namespace

VectorView MatrixView::row(std::size_t i) const {
  if (i >= rows) refuse("row ", i, " is outside a matrix of ", rows, " rows");
  return line_of(*this, static_cast<std::ptrdiff_t>(i) * row_byte_stride, columns,
                 column_byte_stride);
}

VectorView MatrixView::column(std::size_t j) const {
  if (j >= columns) refuse("column ", j, " is outside a matrix of ", columns, " columns");
  return line_of(*this, static_cast<std::ptrdiff_t>(j) * column_byte_stride, rows, row_byte_stride);
}

Table Table::from_matrix(const MatrixView& values, const MatrixView& missing, LevelsAs levels_as) {
  if (values.columns > kMaxFeatures) {
    refuse("the table has ", values.columns, " columns, and the limit is ", kMaxFeatures);
  }
  const bool masked = missing.data != nullptr;
  if (masked && (missing.rows != values.rows || missing.columns != values.columns)) {
    refuse("the missing mask is ", missing.rows, " x ", missing.columns, ", but the table is ",
           values.rows, " x ", values.columns);
  }
  Table table{.rows = values.rows, .named = false};
  table.columns.resize(values.columns);
  for (std::size_t j = 0; j < values.columns; ++j) {
    table.columns[j].values = values.column(j);
    table.columns[j].levels_as = levels_as;
    if (masked) table.columns[j].missing = missing.column(j);
  }
  return table;
}

}  // namespace hornbeam

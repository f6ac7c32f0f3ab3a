#pragma once

// Cell-by-cell access to a table, for checks and error messages.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "discriminant/errors.hpp"
#include "discriminant/table.hpp"
#include "support/task_runner.hpp"

namespace discriminant::detail {

/// Rows [first, first + count).
inline Table slice(Table table, std::size_t first, std::size_t count) {
  table.data = static_cast<const char*>(table.data) +
               (static_cast<std::ptrdiff_t>(first) * table.row_stride);
  table.rows = count;
  return table;
}

inline Table column(Table table, std::size_t j) {
  table.data =
      static_cast<const char*>(table.data) + (static_cast<std::ptrdiff_t>(j) * table.column_stride);
  table.columns = 1;
  return table;
}

/// A view of rows that are `stride` doubles apart.
inline Table padded_rows(const double* data, std::size_t rows, std::size_t columns,
                         std::size_t stride) {
  Table table = row_major(data, rows, stride);
  table.columns = columns;
  return table;
}

inline std::ptrdiff_t cell_bytes(const Table& table) {
  return table.precision == Precision::float32 ? 4 : 8;
}

inline double cell(const Table& table, std::size_t row, std::size_t j = 0) {
  const char* address = static_cast<const char*>(slice(table, row, 1).data) +
                        (static_cast<std::ptrdiff_t>(j) * table.column_stride);
  if (table.precision == Precision::float32) {
    float value = 0;
    std::memcpy(&value, address, sizeof value);
    return value;
  }
  double value = 0;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline double weight_of(const std::optional<Table>& weights, std::size_t row) {
  return weights ? cell(*weights, row) : 1;
}

/// How many of the rows have a positive weight.
inline std::size_t count_weighted(const std::optional<Table>& weights, std::size_t rows) {
  if (!weights) return rows;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows; ++i) count += cell(*weights, i) > 0 ? 1 : 0;
  return count;
}

/// Throws `NotFiniteError` for a cell that is NaN or infinite.
[[noreturn]] void refuse_cell(const Table& table, std::size_t row, std::size_t j);
/// The same for the row's first such cell, if it has one.
void check_finite_row(const Table& table, std::size_t row, bool nan_is_fine = false);
bool has_nan(const Table& table);

/// Throws `InputError` unless the row's class index is below `classes`.
void check_class(std::int32_t k, std::size_t classes, std::size_t row);

/// The same for `count` rows, of which the first has this number.
void check_classes(const std::int32_t* indices, std::size_t count, std::size_t classes,
                   std::size_t first);

/// Throws `InputError` unless there are `rows` weights, finite and not negative, with a finite sum.
void check_weights(const Table& weights, std::size_t rows, TaskRunner& runner);

}  // namespace discriminant::detail

#pragma once

// Slices of a `Table`, access to its single values, and checks of rows, classes and weights.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "discriminant/errors.hpp"
#include "discriminant/table.hpp"
#include "kernels/kernels.hpp"
#include "support/parallel.hpp"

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

inline std::ptrdiff_t value_bytes(const Table& table) {
  return static_cast<std::ptrdiff_t>(cell_size(table));
}

/// Whether the kernels that need contiguous rows of floats can read the table as it is.
inline bool has_float_rows(const Table& table) {
  return !needs_widening(table) && table.column_stride == value_bytes(table);
}

/// The relative rounding error of the stored values.
double epsilon_of(const Table& table);

__attribute__((pure)) double widened_value(const char* address, Precision precision) noexcept;

inline double value_at(const Table& table, std::size_t row, std::size_t j = 0) {
  const char* address = static_cast<const char*>(slice(table, row, 1).data) +
                        (static_cast<std::ptrdiff_t>(j) * table.column_stride);
  if (table.precision == Precision::float64) {
    double value = 0;
    std::memcpy(&value, address, sizeof value);
    return value;
  }
  if (needs_widening(table)) return widened_value(address, table.precision);
  float value = 0;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Writes the listed columns of one row as doubles. `cells` is scratch space.
void read_columns(const Table& table, std::size_t row, const std::size_t* columns,
                  std::size_t count, std::vector<char>& cells, double* out);

inline double weight_of(const std::optional<Table>& weights, std::size_t row) {
  return weights ? value_at(*weights, row) : 1;
}

inline bool is_whole(double weight) { return weight == std::floor(weight); }

/// How many of the rows have a positive weight.
inline std::size_t count_weighted(const std::optional<Table>& weights, std::size_t rows) {
  if (!weights) return rows;
  std::size_t count = 0;
  for (std::size_t i = 0; i < rows; ++i) count += value_at(*weights, i) > 0 ? 1 : 0;
  return count;
}

/// Throws the `NotFiniteError` for the value in this row and column, which is NaN or infinite.
[[noreturn]] void refuse_not_finite(const Table& table, std::size_t row, std::size_t j);
/// Throws that error for the row's first value that is not finite, if it has one.
void check_finite_row(const Table& table, std::size_t row, bool allow_nan = false);
bool has_nan(const Table& table);

/// Throws `InputError` unless the row's class index is below `classes`.
void check_class(std::int32_t k, std::size_t classes, std::size_t row);

/// The same for `count` rows, which messages number from `first`.
void check_classes(const std::int32_t* indices, std::size_t count, std::size_t classes,
                   std::size_t first);

/// Throws `InputError` unless there are `rows` weights, finite and not negative, with a finite sum.
void check_weights(const Table& weights, std::size_t rows, TaskRunner& runner);

}  // namespace discriminant::detail

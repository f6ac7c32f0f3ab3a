#include "support/table_access.hpp"

#include <cmath>

#include "support/kernel_dispatch.hpp"
#include "support/message.hpp"

namespace discriminant::detail {

void refuse_not_finite(const Table& table, std::size_t row, std::size_t j) {
  require(std::isnan(value_at(table, row, j)), Cause::not_finite,
          "X contains infinity in {}, {}; remove the row or fill in the value", row_named(row),
          column_named(j));
  fail(
      Cause::not_finite,
      "X contains NaN (a missing value) in {}, {}; remove the row or fill in the value. A Gaussian "
      "model with `missing=\"marginalize\"` scores such rows, but learns from them only when it "
      "fits or adapts to rows in memory, without `half_life`",
      row_named(row), column_named(j));
}

void check_finite_row(const Table& table, std::size_t row, bool allow_nan) {
  for (std::size_t j = 0; j < table.columns; ++j) {
    const double value = value_at(table, row, j);
    if (allow_nan ? std::isinf(value) : !std::isfinite(value)) refuse_not_finite(table, row, j);
  }
}

double epsilon_of(const Table& table) {
  // Values are stored in 16 bits but computed in more, so they were rounded only once. Their
  // machine epsilon would put the noise level at several steps, and hide real variation.
  if (table.precision == Precision::bfloat16) return 0x1p-7 / 4;
  if (table.precision == Precision::float16) return 0x1p-10 / 4;
  return table.precision == Precision::float32 ? 0x1p-23 : 0x1p-52;
}

double widened_value(const char* address, Precision precision) noexcept {
  double value = 0;
  const Table one = baseline_kernels.widen_table({address, 1, 1, 0, 0, precision}, &value);
  if (one.precision == Precision::float64) return value;
  float narrow = 0;
  std::memcpy(&narrow, &value, sizeof narrow);
  return narrow;
}

void read_columns(const Table& table, std::size_t row, const std::size_t* columns,
                  std::size_t count, std::vector<char>& cells, double* out) {
  const auto* values = static_cast<const char*>(slice(table, row, 1).data);
  const auto collect = [&, stride = table.column_stride](auto cell, void* to) {
    for (std::size_t j = 0; j < count; ++j) {
      std::memcpy(static_cast<char*>(to) + (j * sizeof cell),
                  values + (static_cast<std::ptrdiff_t>(columns[j]) * stride), sizeof cell);
    }
  };
  if (table.precision == Precision::float64) return collect(0.0, out);
  const std::size_t bytes = cell_size(table);
  cells.resize(count * bytes);
  if (bytes == 1) collect(std::uint8_t{}, cells.data());
  if (bytes == 2) collect(std::uint16_t{}, cells.data());
  if (bytes == 4) collect(std::uint32_t{}, cells.data());
  if (bytes == 8) collect(std::uint64_t{}, cells.data());
  read_row({cells.data(), 1, count, 0, value_bytes(table), table.precision}, 0, out);
}

bool has_nan(const Table& table) {
  if (table.precision >= Precision::int8) return false;
  const bool by_rows = std::abs(table.column_stride) <= std::abs(table.row_stride);
  const Table runs =
      by_rows ? table : Table{table.data,          table.columns,    table.rows,
                              table.column_stride, table.row_stride, table.precision};
  for (std::size_t i = 0; i < runs.rows; ++i) {
    for (std::size_t j = 0; j < runs.columns; ++j) {
      if (std::isnan(value_at(runs, i, j))) return true;
    }
  }
  return false;
}

void check_class(std::int32_t k, std::size_t classes, std::size_t row) {
  if (k >= 0 && static_cast<std::size_t>(k) < classes) return;
  fail(Cause::label, "{} has the class index {}; indices must be from 0 to {}", row_named(row), k,
       classes - 1);
}

void check_classes(const std::int32_t* indices, std::size_t count, std::size_t classes,
                   std::size_t first) {
  // A branch-free first pass: the top bit of `signs` is set only if some index is out of range.
  const auto last = static_cast<std::uint32_t>(classes - 1);
  std::uint32_t signs = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto k = static_cast<std::uint32_t>(indices[i]);
    signs |= k | (last - k);
  }
  for (std::size_t i = 0; signs >> 31U != 0 && i < count; ++i)
    check_class(indices[i], classes, first + i);
}

void check_weights(const Table& weights, std::size_t rows, TaskRunner& runner) {
  if (weights.rows != rows || weights.columns != 1) {
    fail(Cause::shape, "sample_weight has {} values for {} rows; give one weight per row",
         weights.rows * weights.columns, rows);
  }
  double total = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    if (i % (1U << 20U) == 0) runner.checkpoint();
    const double weight = value_at(weights, i);
    total += weight;
    if (weight >= 0 && std::isfinite(weight)) continue;
    const char* fault = weight < 0 ? "negative" : "infinite";
    fail(Cause::weight,
         "sample_weight is {} in {}; weights are frequencies and must be finite and at least 0",
         std::isnan(weight) ? "NaN" : fault, row_named(i));
  }
  if (!std::isfinite(total))
    fail(Cause::weight, "the sum of sample_weight overflows; divide the weights by a constant");
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

void read_row(const Table& table, std::size_t row, double* out) {
  detail::Lookahead nothing;
  detail::kernels().copy_rows(detail::slice(table, row, 1), out, table.columns, nothing);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

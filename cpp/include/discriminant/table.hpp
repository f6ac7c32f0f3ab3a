#pragma once

#include <cstddef>
#include <type_traits>

#include "discriminant/abi.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// How a value is stored, in the machine's byte order. Every type gives the results of the same
/// values in float64.
enum class Precision {
  float32,
  float64,
  float16,
  bfloat16,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64
};

/// A borrowed view of a matrix, read in place. Strides are in bytes and may be negative or zero.
/// The values need no alignment.
struct Table {
  const void* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;
  Precision precision = Precision::float64;
};

/// A view of a dense row-major array.
inline Table row_major(const double* data, std::size_t rows, std::size_t columns) {
  return {data, rows, columns, static_cast<std::ptrdiff_t>(columns * 8), 8, Precision::float64};
}

inline Table row_major(const float* data, std::size_t rows, std::size_t columns) {
  return {data, rows, columns, static_cast<std::ptrdiff_t>(columns * 4), 4, Precision::float32};
}

template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
Table row_major(const Integer* data, std::size_t rows, std::size_t columns) {
  constexpr std::ptrdiff_t bytes = sizeof(Integer);
  // The integer types are listed by size, each signed one before the unsigned one.
  constexpr int place = (bytes == 8 ? 6 : bytes / 2 * 2) + (std::is_signed_v<Integer> ? 0 : 1);
  return {data,    rows,
          columns, static_cast<std::ptrdiff_t>(columns) * bytes,
          bytes,   static_cast<Precision>(static_cast<int>(Precision::int8) + place)};
}

/// Writes one row of a table as doubles, which the one-row calls take.
void read_row(const Table& table, std::size_t row, double* out);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

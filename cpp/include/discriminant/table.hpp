#pragma once

#include <cstddef>

#include "discriminant/abi.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

enum class Precision { float32, float64 };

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

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

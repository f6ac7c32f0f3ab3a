#pragma once

// Converts integers and 16-bit floats to float32 or float64. No other kernel knows these types.

#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

template <class Real, class Cell>
DISCRIMINANT_INLINE VectorOf<Real> from_integers(VectorOf<Cell, lanes_of<Real>> cells) {
  if constexpr (sizeof(Cell) < sizeof(Real) && sizeof(Real) == sizeof(float)) {
    // GCC splits the generic extension into many narrow instructions.
#if defined(__AVX512F__)
    const __m512i whole = [&] {
      if constexpr (sizeof(Cell) == 1) {
        return Cell(-1) < 0 ? _mm512_maskz_cvtepi8_epi32(0xffff, same_bits<__m128i>(cells))
                            : _mm512_maskz_cvtepu8_epi32(0xffff, same_bits<__m128i>(cells));
      } else {
        return Cell(-1) < 0 ? _mm512_maskz_cvtepi16_epi32(0xffff, same_bits<__m256i>(cells))
                            : _mm512_maskz_cvtepu16_epi32(0xffff, same_bits<__m256i>(cells));
      }
    }();
#elif defined(__AVX2__)
    const __m256i whole = [&] {
      if constexpr (sizeof(Cell) == 1) {
        const __m128i low = _mm_cvtsi64_si128(same_bits<long long>(cells));
        return Cell(-1) < 0 ? _mm256_cvtepi8_epi32(low) : _mm256_cvtepu8_epi32(low);
      } else {
        return Cell(-1) < 0 ? _mm256_cvtepi16_epi32(same_bits<__m128i>(cells))
                            : _mm256_cvtepu16_epi32(same_bits<__m128i>(cells));
      }
    }();
#else
    const auto whole = __builtin_convertvector(cells, VectorOf<std::int32_t>);
#endif
    return __builtin_convertvector(same_bits<VectorOf<std::int32_t>>(whole), VectorOf<Real>);
  } else {
    return __builtin_convertvector(cells, VectorOf<Real>);
  }
}

using SixteenBits = VectorOf<std::uint16_t, lanes_of<float>>;

/// A bfloat16 is the upper half of a float32.
DISCRIMINANT_INLINE VectorOf<float> from_bfloat16(SixteenBits cells) {
  return same_bits<VectorOf<float>>(__builtin_convertvector(cells, VectorOf<std::uint32_t>) << 16U);
}

DISCRIMINANT_INLINE VectorOf<float> from_float16(SixteenBits cells) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xffff, same_bits<__m256i>(cells));
#elif defined(__AVX2__)
  return _mm256_cvtph_ps(same_bits<__m128i>(cells));
#else
  // The exponent's bias grows from 15 to 127, and that of infinity and NaN by as much again. A
  // subnormal number is its digits times 2^-24.
  using Bits = VectorOf<std::int32_t>;
  constexpr std::int32_t rebias = (127 - 15) << 23U;
  const auto bits = __builtin_convertvector(cells, Bits);
  const Bits size = bits & 0x7fff;
  const Bits normal = (size << 13) + rebias + ((size >= 0x7c00) & rebias);
  const auto subnormal = same_bits<Bits>(__builtin_convertvector(size, VectorOf<float>) * 0x1p-24F);
  const auto sign = same_bits<Bits>(same_bits<VectorOf<std::uint32_t>>(bits ^ size) << 16U);
  return same_bits<VectorOf<float>>((size < 0x400 ? subnormal : normal) | sign);
#endif
}

/// Writes `runs` runs of `length` cells one after another.
template <class Real, class Cell, auto Convert = from_integers<Real, Cell>>
void widen_runs(const char* first, size_t runs, std::ptrdiff_t run_stride, size_t length,
                std::ptrdiff_t cell_stride, void* to) {
  constexpr size_t width = lanes_of<Real>;
  using Cells = VectorOf<Cell, width>;
  auto* out = static_cast<Real*>(to);
  const bool dense = cell_stride == sizeof(Cell) && length >= width;
  for (size_t i = 0; i < runs; ++i, out += length) {
    const char* cells = first + (static_cast<std::ptrdiff_t>(i) * run_stride);
    if (dense) {
      // The last vector may overlap the one before.
      const size_t last = length - width;
      _Pragma("GCC unroll 4") for (size_t j = 0; j < last; j += width)
          store(out + j, Convert(read<Cells>(cells + (j * sizeof(Cell)))));
      store(out + last, Convert(read<Cells>(cells + (last * sizeof(Cell)))));
      continue;
    }
    for (size_t j = 0; j < length; ++j, cells += cell_stride) {
      const Cell cell = read<Cell>(cells);
      out[j] = Convert(Cells{cell})[0];
    }
  }
}

DISCRIMINANT_INLINE Table widen_table(const Table& table, void* out) {
  const auto size = static_cast<std::ptrdiff_t>(cell_size(table));
  const bool by_columns = table.row_stride == size && table.column_stride != size;
  Table runs =
      by_columns ? Table{table.data, table.columns, table.rows, table.column_stride, size} : table;
  const auto length = static_cast<std::ptrdiff_t>(runs.columns);
  if (runs.row_stride == length * runs.column_stride) {
    runs.columns *= runs.rows;
    runs.rows = 1;
  }
  // In the order of `Precision`.
  static constexpr decltype(&widen_runs<float, std::int8_t>) by_type[] = {
      widen_runs<float, std::uint16_t, from_float16>,
      widen_runs<float, std::uint16_t, from_bfloat16>,
      widen_runs<float, std::int8_t>,
      widen_runs<float, std::uint8_t>,
      widen_runs<float, std::int16_t>,
      widen_runs<float, std::uint16_t>,
      widen_runs<double, std::int32_t>,
      widen_runs<double, std::uint32_t>,
      widen_runs<double, std::int64_t>,
      widen_runs<double, std::uint64_t>};
  by_type[static_cast<int>(table.precision) - static_cast<int>(Precision::float16)](
      static_cast<const char*>(table.data), runs.rows, runs.row_stride, runs.columns,
      runs.column_stride, out);
  const bool narrow = widens_to_float32(table);
  const std::ptrdiff_t step = narrow ? 4 : 8;
  return {out,
          table.rows,
          table.columns,
          by_columns ? step : length * step,
          by_columns ? length * step : step,
          narrow ? Precision::float32 : Precision::float64};
}

/// The doubles that a widened block may take on the stack.
constexpr size_t widened_cells = 64 * max_tile_rows;

DISCRIMINANT_INLINE Table part_of(Table table, size_t row, size_t rows, size_t column,
                                  size_t columns) {
  table.data = cell_address(table, row, column);
  table.rows = smaller(rows, table.rows - row);
  table.columns = smaller(columns, table.columns - column);
  return table;
}

}  // namespace
}  // namespace discriminant::detail

#pragma once

// Products with a few long rows that lie anywhere.

#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

void add_column_squares(const double* rows, size_t stride, size_t count, size_t columns,
                        double* squares) {
  for (size_t j = 0; j < columns; j += lanes) {
    Vector sum = load(squares + j);
    for (size_t i = 0; i < count; ++i)
      sum += load(rows + (i * stride) + j) * load(rows + (i * stride) + j);
    store(squares + j, sum);
  }
}

void transpose_rows(const ScaledRows& v, const double* scales, size_t first, size_t count,
                    double* out, size_t stride) {
  for (size_t i = 0; i < v.count; i += lanes) {
    const double* rows[lanes];
    double roots[lanes];
    for (size_t r = 0; r < lanes; ++r) {
      rows[r] = v.rows[smaller(i + r, v.count - 1)] + first;
      roots[r] = i + r < v.count ? v.roots[i + r] : 0;
    }
    for (size_t j = 0; j < count; j += lanes) {
      const Vector scale = load(scales + first + j);
      Vector square[lanes];
      DISCRIMINANT_UNROLL
      for (size_t r = 0; r < lanes; ++r) {
        square[r] = load(rows[r] + j) * roots[r] * scale;
        prefetch_beyond(rows[r] + j, count * sizeof(double));
      }
      transpose(square);
      DISCRIMINANT_UNROLL
      for (size_t c = 0; c < lanes; ++c) store(out + ((j + c) * stride) + i, square[c]);
    }
  }
}

void add_row_products(const ScaledRows& v, const double* x, size_t first, size_t count,
                      double* out) {
  constexpr size_t together = 8;
  const size_t whole = count / lanes * lanes;
  const FirstCells<double> last_cells(count - whole);
  const Vector last =
      whole < count ? last_cells(reinterpret_cast<const char*>(x + whole)) : Vector{};
  for (size_t i = 0; i < v.count; i += together) {
    const double* rows[together];
    Vector sums[together] = {};
    for (size_t r = 0; r < together; ++r) rows[r] = v.rows[smaller(i + r, v.count - 1)] + first;
    const auto add = [&](size_t j, Vector cells) __attribute__((always_inline)) {
      DISCRIMINANT_UNROLL
      for (size_t r = 0; r < together; ++r) sums[r] += load(rows[r] + j) * cells;
    };
    for (size_t j = 0; j < whole; j += lanes) add(j, load(x + j));
    if (whole < count) add(whole, last);
    DISCRIMINANT_UNROLL
    for (size_t r = 0; r < together; ++r) {
      if (i + r < v.count) out[i + r] += sum_lanes(sums[r]) * v.roots[i + r];
    }
  }
}

/// The same for a tile of `count` entries.
void add_tile_products(const ScaledRows& v, const double* tile, size_t first, size_t count,
                       double* out) {
  for (size_t i = 0; i < v.count; i += tile_height) {
    const double* rows[tile_height];
    Vector sums[tile_height][tile_vectors] = {};
    for (size_t r = 0; r < tile_height; ++r) rows[r] = v.rows[smaller(i + r, v.count - 1)] + first;
    for (size_t j = 0; j < count; ++j) {
      DISCRIMINANT_UNROLL
      for (size_t r = 0; r < tile_height; ++r) {
        DISCRIMINANT_UNROLL
        for (size_t c = 0; c < tile_vectors; ++c) {
          sums[r][c] += load(tile + (j * tile_rows) + (c * lanes)) * rows[r][j];
        }
      }
    }
    DISCRIMINANT_UNROLL
    for (size_t r = 0; r < tile_height; ++r) {
      DISCRIMINANT_UNROLL
      for (size_t c = 0; c < tile_vectors; ++c) {
        if (i + r >= v.count) continue;
        double* cell = out + ((i + r) * tile_rows) + (c * lanes);
        store(cell, load(cell) + (sums[r][c] * v.roots[i + r]));
      }
    }
  }
}

// A correction is applied to a tile, whose values are vectors, or to one row.

constexpr size_t order_of(const Correction& correction) {
  return correction.rows.count + correction.column_count;
}

/// Whether function k cannot reuse the stack of the one before.
constexpr bool needs_own_stack(const Map& map, size_t k) {
  return map.functions[k].centre != map.functions[k - 1].centre ||
         map.corrections[k].triangle != map.corrections[k - 1].triangle;
}

/// Function k's squared length, from the diagonal's and the stack times the triangle.
template <class Value>
DISCRIMINANT_INLINE Value corrected(Value length, const Map& map, size_t k, const double* stack,
                                    size_t stride) {
  const Correction& correction = map.corrections[k];
  const double* offsets = map.functions[k].offset + ((map.features + panel - 1) / panel * panel);
  const auto squares = [&](size_t begin, size_t end) {
    Value sum{};
    for (size_t i = begin; i < end; ++i) {
      const Value z = read<Value>(stack + (i * stride)) + offsets[i];
      sum += z * z;
    }
    return sum;
  };
  const Value rest = length - squares(0, correction.rows.count);
  // Rounding may take it below zero. An overflow becomes NaN.
  return (rest < Value{} ? rest * 0.0 : rest) +
         squares(correction.rows.count, order_of(correction));
}

}  // namespace
}  // namespace discriminant::detail

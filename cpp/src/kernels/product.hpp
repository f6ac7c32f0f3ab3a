#pragma once

// The register-tiled matrix product behind the scatter update, the factorisation and the inverse.

#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

template <size_t Width>
void add_product_tile(const Product& product, size_t row, size_t column, Lookahead& ahead) {
  Fetcher fetch(ahead);
  const double* left = product.left + row;
  const double* right = product.right + column;
  const size_t out_stride = product.out_stride;
  double* out = product.out + (row * out_stride) + column;

  Vector sums[tile_height][Width];
  DISCRIMINANT_UNROLL
  for (size_t i = 0; i < tile_height; ++i) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < Width; ++v) {
      sums[i][v] = Vector{};
      prefetch(out + (i * out_stride) + (v * lanes));
    }
  }
  const size_t left_stride = product.left_stride;
  const size_t right_stride = product.right_stride;
  const auto step = [&]() __attribute__((always_inline)) {
    Vector x[Width];
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < Width; ++v) x[v] = load(right + (v * lanes));
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < tile_height; ++i) {
      DISCRIMINANT_UNROLL
      for (size_t v = 0; v < Width; ++v) sums[i][v] += x[v] * left[i];
    }
    left += left_stride;
    right += right_stride;
  };
  if (fetch.has_more()) {
    for (size_t k = product.depth; k > 0; --k) {
      fetch.line();
      step();
    }
  } else {
#pragma GCC unroll 2
    for (size_t k = product.depth; k > 0; --k) step();
  }
  const double sign = product.sign;
  DISCRIMINANT_UNROLL
  for (size_t i = 0; i < tile_height; ++i) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < Width; ++v) {
      double* cell = out + (i * out_stride) + (v * lanes);
      store(cell, load(cell) + (sums[i][v] * sign));
    }
  }
}

void add_product(const Product& product, Lookahead& ahead) {
  // A strip of `right` stays in the L1 cache while it is multiplied by a band of `left`, which
  // stays in the L2 cache.
  constexpr size_t band = 192;
  // An operand with few columns fits in the L1 cache whole, so it is a single strip, cut into as
  // few register tiles as possible.
  constexpr size_t widest = tile_vectors * lanes;
  const size_t strip = product.columns <= 8 * panel ? product.columns : widest;
  for (size_t top = 0; top < product.rows; top += band) {
    const size_t bottom = smaller(top + band, product.rows);
    for (size_t column = product.upper ? top : 0; column < product.columns; column += strip) {
      const size_t end = smaller(column + strip, product.columns);
      for (size_t row = top; row < bottom; row += tile_height) {
        size_t begin = product.upper && row > column ? row : column;
        if (begin >= end) break;
        while (begin < end) {
          const size_t rest = (end - begin + lanes - 1) / lanes;
          const size_t width =
              rest == tile_vectors + 1 ? (rest + 1) / 2 : smaller(rest, tile_vectors);
          with_count<tile_vectors>(width, [&](auto vectors) {
            add_product_tile<vectors.value>(product, row, begin, ahead);
          });
          begin += width * lanes;
        }
      }
    }
  }
}

void add_product_row(const Product& product) {
  constexpr size_t widest = 4;
  for (size_t column = 0; column < product.columns; column += widest * lanes) {
    with_count<widest>((product.columns - column + lanes - 1) / lanes, [&](auto vectors) {
      Vector sums[vectors.value] = {};
      for (size_t k = 0; k < product.depth; ++k) {
        const double* right = product.right + (k * product.right_stride) + column;
        DISCRIMINANT_UNROLL
        for (size_t v = 0; v < vectors.value; ++v) {
          sums[v] += load(right + (v * lanes)) * product.left[k * product.left_stride];
        }
      }
      DISCRIMINANT_UNROLL
      for (size_t v = 0; v < vectors.value; ++v) {
        double* cell = product.out + column + (v * lanes);
        store(cell, load(cell) + (sums[v] * product.sign));
      }
    });
  }
}

// Products with the factor V of a low-rank covariance: a few long rows, each stored anywhere.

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

/// Like `add_row_products`, for each row of a tile of `count` features.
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

// The helpers below apply a `Correction` to a tile (`Value` is a vector) or to one row (a double).

constexpr size_t order_of(const Correction& correction) {
  return correction.rows.count + correction.column_count;
}

/// Whether function k's stack differs from function k - 1's by more than its offsets.
constexpr bool needs_own_stack(const Map& map, size_t k) {
  return map.functions[k].centre != map.functions[k - 1].centre ||
         map.corrections[k].triangle != map.corrections[k - 1].triangle;
}

/// Function k's squared distance, given `length`, the one under its diagonal alone, and its stack
/// without the offsets.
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
  // Rounding may make the difference negative. Multiplying by 0 clamps it, yet turns an overflow
  // into NaN.
  return (rest < Value{} ? rest * 0.0 : rest) +
         squares(correction.rows.count, order_of(correction));
}

}  // namespace
}  // namespace discriminant::detail

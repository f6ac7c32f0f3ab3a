#pragma once

// Linear algebra on interleaved matrices. Each entry is a vector, so each lane holds a matrix of
// its own, and no step needs a shuffle or a partial vector.

#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

struct Interleaved {
  Vector* data;
  size_t row_step;
  size_t column_step = 1;

  DISCRIMINANT_INLINE Vector& operator()(size_t i, size_t j) const {
    return data[(i * row_step) + (j * column_step)];
  }
  /// The part from row i and column j on.
  [[nodiscard]] DISCRIMINANT_INLINE Interleaved from(size_t i, size_t j = 0) const {
    return {&(*this)(i, j), row_step, column_step};
  }
  [[nodiscard]] DISCRIMINANT_INLINE Interleaved transposed() const {
    return {data, column_step, row_step};
  }
};

DISCRIMINANT_INLINE Vector square_root(Vector v) {
  DISCRIMINANT_UNROLL
  for (size_t lane = 0; lane < lanes; ++lane) v[lane] = __builtin_sqrt(v[lane]);
  return v;
}

void set_zero(Interleaved matrix, size_t rows, size_t columns) {
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns; ++j) matrix(i, j) = Vector{};
  }
}

/// Adds the sum over r in [first, end) of left(i + h, r) * right(j + w, r) to each sums[h][w].
template <size_t Height, size_t Width, class Right>
DISCRIMINANT_INLINE void add_dot_products(Vector (&sums)[Height][Width], Interleaved left, size_t i,
                                          const Right& right, size_t j, size_t first, size_t end) {
  for (size_t r = first; r < end; ++r) {
    DISCRIMINANT_UNROLL
    for (size_t w = 0; w < Width; ++w) {
      const Vector factor = right(j + w, r);
      DISCRIMINANT_UNROLL
      for (size_t h = 0; h < Height; ++h) sums[h][w] += left(i + h, r) * factor;
    }
  }
}

/// Calls `tile(height, i)` for consecutive runs of at most `Max` of the indices [first, end), with
/// the length of each as a `Count`.
template <size_t Max, class Tile>
DISCRIMINANT_INLINE void for_each_run(size_t first, size_t end, const Tile& tile) {
  for (size_t i = first; i < end; i += Max)
    with_count<Max>(end - i, [&](auto count) { tile(count, i); });
}

/// The entries that a product can skip.
enum class Skip {
  nothing,
  upper_output,  ///< above the diagonal, the output ends up unspecified
  upper_right,   ///< the right operand is lower triangular
  lower_right,   ///< the right operand is upper triangular
};

/// out = left * right', or with `adds` out += left * right'.
template <class Right>
__attribute__((noinline, flatten)) void multiply(Interleaved out, Interleaved left,
                                                 const Right right, size_t rows, size_t columns,
                                                 size_t depth, Skip skip = Skip::nothing,
                                                 bool adds = false) {
  for_each_run<3>(0, rows, [&](auto height, size_t i) {
    const size_t last = skip == Skip::upper_output ? i + height.value : columns;
    for_each_run<4>(0, last, [&](auto width, size_t j) {
      Vector sums[decltype(height)::value][decltype(width)::value] = {};
      add_dot_products(sums, left, i, right, j, skip == Skip::lower_right ? j : 0,
                       skip == Skip::upper_right ? smaller(j + width.value, depth) : depth);
      DISCRIMINANT_UNROLL
      for (size_t h = 0; h < height.value; ++h) {
        DISCRIMINANT_UNROLL
        for (size_t w = 0; w < width.value; ++w)
          out(i + h, j + w) = adds ? out(i + h, j + w) + sums[h][w] : sums[h][w];
      }
    });
  });
}

/// Solves for the columns [j, j + Width) of some rows of `out` in out L' = B, given the earlier
/// columns, which are zero before `first`. `b(i, j)` gives B, and `factor` holds L with the
/// reciprocals of its diagonal.
template <size_t Height, size_t Width, class Given>
DISCRIMINANT_INLINE void solve_tile(Interleaved out, Interleaved factor, size_t i, size_t j,
                                    size_t first, const Given& b) {
  Vector sums[Height][Width] = {};
  add_dot_products(sums, out, i, factor, j, first, j);
  DISCRIMINANT_UNROLL
  for (size_t h = 0; h < Height; ++h) {
    DISCRIMINANT_UNROLL
    for (size_t w = 0; w < Width; ++w) {
      Vector entry = b(i + h, j + w) - sums[h][w];
      DISCRIMINANT_UNROLL
      for (size_t v = 0; v < w; ++v) entry -= sums[h][v] * factor(j + w, j + v);
      out(i + h, j + w) = sums[h][w] = entry * factor(j + w, j + w);
    }
  }
}

/// For the matrix A that has this diagonal, and below it `scale` times the entries of `matrix`,
/// writes the upper triangular M with A^-1 = M M', and the diagonal of A^-1. M is the inverse of
/// the transposed Cholesky factor L, which overwrites `matrix`. Below its diagonal, `inverse` must
/// be zero or the result of an earlier call. A lane that is not positive definite gets NaN or
/// infinity.
__attribute__((noinline, flatten)) void invert(Vector* matrix, Vector scale, const Vector* diagonal,
                                               size_t order, size_t stride, Vector* inverse,
                                               Vector* inverse_diagonal) {
  const Interleaved l{matrix, stride};
  const Interleaved m{inverse, stride};
  for_each_run<3>(0, order, [&](auto width, size_t j) {
    constexpr size_t columns = decltype(width)::value;
    Vector sums[columns][columns] = {};
    add_dot_products(sums, l, j, l, j, 0, j);
    DISCRIMINANT_UNROLL
    for (size_t h = 0; h < columns; ++h) {
      DISCRIMINANT_UNROLL
      for (size_t w = 0; w <= h; ++w) {
        Vector entry = (w == h ? diagonal[j + h] : scale * l(j + h, j + w)) - sums[h][w];
        DISCRIMINANT_UNROLL
        for (size_t v = 0; v < w; ++v) entry -= sums[h][v] * sums[w][v];
        l(j + h, j + w) = sums[h][w] = w == h ? 1 / square_root(entry) : entry * sums[w][w];
      }
    }
    for_each_run<4>(j + columns, order, [&](auto height, size_t i) {
      solve_tile<decltype(height)::value, columns>(
          l, l, i, j, 0, [&](size_t row, size_t column) { return scale * l(row, column); });
    });
    for_each_run<4>(0, j, [&](auto height, size_t i) {
      solve_tile<decltype(height)::value, columns>(m, l, i, j, i,
                                                   [](size_t, size_t) { return Vector{}; });
    });
    solve_tile<columns, columns>(
        m, l, j, j, j, [](size_t row, size_t column) { return splat(row == column ? 1.0 : 0.0); });
  });
  for (size_t i = 0; i < order; ++i) {
    Vector sum = {};
    for (size_t j = i; j < order; ++j) sum += m(i, j) * m(i, j);
    inverse_diagonal[i] = sum;
  }
}

}  // namespace
}  // namespace discriminant::detail

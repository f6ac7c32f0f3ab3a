#pragma once

// One-row scoring. Outputs or features fill the vector lanes, and all scratch is on the stack.

#include "kernels/product.hpp"
#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

constexpr size_t panel_vectors = panel / lanes;

/// A row minus a centre, computed a window of columns at a time, so that a row of any width needs
/// only a fixed amount of stack.
template <class T>
class CentredRow {
 public:
  static constexpr size_t window = 256;

  // NOLINTNEXTLINE(*-member-init): `view` fills the window before it is read
  CentredRow(const void* row, size_t features)
      : row_(static_cast<const char*>(row)), features_(features) {}

  /// The window that starts at feature `begin`, a multiple of `window`, padded with zeros to a
  /// whole vector.
  DISCRIMINANT_INLINE const double* view(const double* centre, size_t begin) {
    if (centre != centre_ || begin != begin_) fill(centre, begin);
    return cells_;
  }

 private:
  DISCRIMINANT_INLINE void fill(const double* centre, size_t begin) {
    centre_ = centre;
    begin_ = begin;
    const size_t count = smaller(window, features_ - begin);
    const char* from = row_ + (begin * sizeof(T));
    size_t j = 0;
    for (; j + lanes <= count; j += lanes) {
      store(cells_ + j, load_cells<T>(from + (j * sizeof(T))) - load(centre + begin + j));
    }
    if (j < count) store(cells_ + j, Vector{});
    for (; j < count; ++j) cells_[j] = read<T>(from + (j * sizeof(T))) - centre[begin + j];
  }

  alignas(cache_line) double cells_[window];
  const char* row_;
  size_t features_;
  const double* centre_ = nullptr;
  size_t begin_ = 0;
};

/// Computes one panel of an affine function's outputs, from the row's first `features` features.
template <class Row>
DISCRIMINANT_INLINE void apply_panel(Row& row, const double* centre, const double* coefficients,
                                     const double* offset, size_t features,
                                     Vector (&out)[panel_vectors]) {
  constexpr size_t chains = lanes / 2;  // four independent sums on every instruction set
  Vector sums[chains][panel_vectors] = {};
  const auto add = [&](size_t chain, double x) __attribute__((always_inline)) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < panel_vectors; ++v)
      sums[chain][v] += load(coefficients + (v * lanes)) * x;
    coefficients += panel;
  };
  for (size_t begin = 0; begin < features; begin += Row::window) {
    const double* x = row.view(centre, begin);
    const size_t count = smaller(Row::window, features - begin);
    size_t j = 0;
    for (; j + chains <= count; j += chains) {
      DISCRIMINANT_UNROLL
      for (size_t chain = 0; chain < chains; ++chain) add(chain, x[j + chain]);
    }
    for (; j < count; ++j) add(0, x[j]);
  }
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < panel_vectors; ++v) {
    out[v] = load(offset + (v * lanes));
    DISCRIMINANT_UNROLL
    for (const auto& chain : sums) out[v] += chain[v];
  }
}

template <class Row>
DISCRIMINANT_INLINE double triangular_length(Row& row, const Affine& function, size_t features) {
  Vector squares{};
  for (size_t o = 0; o < features; o += panel) {
    Vector z[panel_vectors];
    apply_panel(row, function.centre, function.matrix + triangular_size(o / panel),
                function.offset + o, smaller(o + panel, features), z);
    DISCRIMINANT_UNROLL
    for (const Vector& part : z) squares += part * part;
  }
  return sum_lanes(squares);
}

/// The squared norms of `Together` triangular functions of one centred row. Each feature is
/// broadcast once for all of them, and their matrices are read in step.
template <size_t Together, class Real>
void triangular_lengths(const Real* x, const AffineOf<Real>* functions, size_t features,
                        Real* values) {
  constexpr size_t width = smaller(lanes_of<Real>, panel);
  constexpr size_t parts = panel / width;
  using Argument = VectorOf<Real, width>;
  const Real* coefficients[Together];
  Argument squares[Together] = {};
  DISCRIMINANT_UNROLL
  for (size_t k = 0; k < Together; ++k) coefficients[k] = functions[k].matrix;
  for (size_t o = 0; o < features; o += panel) {
    Argument z[Together][parts];
    const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
      DISCRIMINANT_UNROLL
      for (size_t i = 0; i < Together * parts; ++i) body(i / parts, i % parts);
    };
    for_each_sum([&](size_t k, size_t v) {
      z[k][v] = read<Argument>(functions[k].offset + o + (v * width));
    });
    const size_t start = triangular_size(o / panel);
    for (size_t j = 0; j < smaller(o + panel, features); ++j) {
      for_each_sum([&](size_t k, size_t v) {
        z[k][v] += read<Argument>(coefficients[k] + start + (j * panel) + (v * width)) * x[j];
      });
    }
    for_each_sum([&](size_t k, size_t v) { squares[k] += z[k][v] * z[k][v]; });
  }
  DISCRIMINANT_UNROLL
  for (size_t k = 0; k < Together; ++k) values[k] = sum_lanes(squares[k]);
}

/// The number of functions to evaluate together to get eight independent accumulators.
template <class Real>
constexpr size_t max_lengths = smaller(lanes_of<Real>, panel) * 8 / panel;

/// How many of the `left` remaining functions to evaluate together. The last two groups are made
/// equal in size, so that neither is too small to hide the latency of an addition.
constexpr size_t next_group(size_t left, size_t maximum) {
  return left > maximum && left < 2 * maximum ? (left + 1) / 2 : smaller(maximum, left);
}

template <class Row>
void own_lengths(Row& row, const Affine* functions, size_t features, size_t count, double* values) {
  for (size_t k = 0, together = 1; k < count; k += together) {
    const size_t wanted = next_group(count - k, max_lengths<double>);
    const double* centre = functions[k].centre;
    for (together = 1; together < wanted && functions[k + together].centre == centre;) ++together;
    with_count<max_lengths<double>>(together, [&](auto classes) {
      triangular_lengths<classes.value>(row.view(centre, 0), functions + k, features, values + k);
    });
  }
}

template <class Row>
DISCRIMINANT_INLINE double diagonal_length(Row& row, const Affine& function, size_t features) {
  Vector squares{};
  for (size_t begin = 0; begin < features; begin += Row::window) {
    const double* x = row.view(function.centre, begin);
    const size_t end = smaller(begin + Row::window, features);
    for (size_t j = begin; j < end; j += lanes, x += lanes) {
      const Vector z = (load(x) * load(function.matrix + j)) + load(function.offset + j);
      squares += z * z;
    }
  }
  return sum_lanes(squares);
}

/// The squared norms of functions that share a matrix. The row must fit in one window, and is
/// whitened only once for consecutive functions that also share a centre.
template <class Row>
void shared_lengths(Row& row, const Affine* functions, size_t features, size_t count,
                    double* values) {
  constexpr double zeros[panel] = {};
  Vector whitened[Row::window / panel][panel_vectors];
  for (size_t k = 0; k < count; ++k) {
    const Affine& function = functions[k];
    const bool moved = k == 0 || function.centre != functions[k - 1].centre;
    Vector squares{};
    for (size_t o = 0; o < features; o += panel) {
      if (moved) {
        apply_panel(row, function.centre, function.matrix + triangular_size(o / panel), zeros,
                    smaller(o + panel, features), whitened[o / panel]);
      }
      DISCRIMINANT_UNROLL
      for (size_t v = 0; v < panel_vectors; ++v) {
        const Vector z = whitened[o / panel][v] + load(function.offset + o + (v * lanes));
        squares += z * z;
      }
    }
    values[k] = sum_lanes(squares);
  }
}

/// Writes one row's stack (see `Correction`), before the offsets are added. `stack` has room for
/// whole panels.
template <class T>
void stack_row(const Correction& correction, const Affine& function, const void* cells,
               size_t features, double* stack) {
  const ScaledRows& v = correction.rows;
  const size_t order = order_of(correction);
  for (size_t i = 0; i < v.count; ++i) stack[i] = 0;
  CentredRow<T> row(cells, features);
  alignas(cache_line) double window[row.window];
  for (size_t first = 0; first < features; first += row.window) {
    const double* x = row.view(function.centre, first);
    const size_t count = smaller(row.window, features - first);
    for (size_t j = 0; j < count; j += lanes) {
      const Vector root_precision = load(function.matrix + first + j);
      store(window + j, load(x + j) * root_precision * root_precision);
    }
    add_row_products(v, window, first, count, stack);
  }
  for (size_t c = 0; c < correction.column_count; ++c) {
    const size_t j = correction.columns[c];
    stack[v.count + c] =
        read<T>(static_cast<const char*>(cells) + (j * sizeof(T))) - function.centre[j];
  }
  // Multiply by the triangle from the last panel up, so that it can be done in place.
  for (size_t panels = (order + panel - 1) / panel; panels > 0; --panels) {
    const double* coefficients = correction.triangle + triangular_size(panels - 1);
    Vector sums[panel_vectors] = {};
    for (size_t j = 0; j < smaller(panels * panel, order); ++j, coefficients += panel) {
      DISCRIMINANT_UNROLL
      for (size_t p = 0; p < panel_vectors; ++p)
        sums[p] += load(coefficients + (p * lanes)) * stack[j];
    }
    DISCRIMINANT_UNROLL
    for (size_t p = 0; p < panel_vectors; ++p)
      store(stack + ((panels - 1) * panel) + (p * lanes), sums[p]);
  }
}

template <class T>
__attribute__((noinline)) bool low_rank_lengths(const Map& map, const void* cells, size_t first,
                                                size_t count, double* values) {
  size_t order = 0;
  for (size_t k = first; k < first + count; ++k) {
    if (order_of(map.corrections[k]) > order) order = order_of(map.corrections[k]);
  }
  auto* stack = static_cast<double*>(__builtin_alloca((order + panel) * sizeof(double)));
  CentredRow<T> row(cells, map.features);
  double zero_if_finite = 0;
  for (size_t k = first; k < first + count; ++k, ++values) {
    const Affine& function = map.functions[k];
    if (k == first || needs_own_stack(map, k)) {
      stack_row<T>(map.corrections[k], function, cells, map.features, stack);
    }
    *values = corrected(diagonal_length(row, function, map.features), map, k, stack, 1);
    zero_if_finite += *values * map.headroom * 0.0;
  }
  return zero_if_finite == 0;
}

template <class T>
bool evaluate_row_of(const Map& map, const void* cells, size_t first, size_t count,
                     double* values) {
  CentredRow<T> row(cells, map.features);
  if (map.shape == Shape::linear) {
    const Affine& function = map.functions[0];
    Vector zero_if_finite{};
    for (size_t o = 0; o < count; o += panel) {
      Vector z[panel_vectors];
      apply_panel(row, function.centre, function.matrix + ((first + o) * map.features),
                  function.offset + first + o, map.features, z);
      DISCRIMINANT_UNROLL
      for (size_t v = 0; v < panel_vectors; ++v) {
        const size_t at = o + (v * lanes);
        if (at + lanes <= count) {
          store(values + at, z[v]);
          continue;
        }
        DISCRIMINANT_UNROLL
        for (size_t i = 0; i < lanes; ++i) {
          if (at + i < count) values[at + i] = z[v][i];
        }
      }
      DISCRIMINANT_UNROLL
      for (const Vector& part : z) zero_if_finite += part * map.headroom * 0.0;
    }
    return sum_lanes(zero_if_finite) == 0;
  }
  if (map.shape == Shape::low_rank) return low_rank_lengths<T>(map, cells, first, count, values);
  const Affine* functions = map.functions + first;
  const bool whole = map.shape != Shape::diagonal && map.features <= row.window && count > 1;
  if (whole && map.shape == Shape::shared)
    shared_lengths(row, functions, map.features, count, values);
  if (whole && map.shape != Shape::shared) own_lengths(row, functions, map.features, count, values);
  double zero_if_finite = 0;
  for (size_t k = 0; k < count; ++k) {
    if (map.shape == Shape::diagonal) {
      values[k] = diagonal_length(row, functions[k], map.features);
    } else if (!whole) {
      values[k] = triangular_length(row, functions[k], map.features);
    }
    zero_if_finite += values[k] * map.headroom * 0.0;
  }
  return zero_if_finite == 0;
}

bool evaluate_row(const Map& map, const void* row, Precision precision, size_t first, size_t count,
                  double* values) {
  return precision == Precision::float32 ? evaluate_row_of<float>(map, row, first, count, values)
                                         : evaluate_row_of<double>(map, row, first, count, values);
}

// Scoring one row with missing values.

/// A bit for each lane that is NaN.
DISCRIMINANT_INLINE std::uint64_t nan_lanes(Vector v) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(v, v, _CMP_UNORD_Q);
#elif defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_pd(_mm256_cmp_pd(v, v, _CMP_UNORD_Q)));
#else
  return (__builtin_isnan(v[0]) ? 1U : 0U) | (__builtin_isnan(v[1]) ? 2U : 0U);
#endif
}

size_t centre_incomplete_row(const void* row, const double* centre, size_t features,
                             double* residuals, std::uint32_t* missing_columns) {
  constexpr size_t word = 64;
  const auto* cells = static_cast<const char*>(row);
  const FirstCells<double> last(((features - 1) % lanes) + 1);
  size_t count = 0;
  for (size_t first = 0; first < features; first += word) {
    std::uint64_t missing = 0;
    for (size_t j = first; j < smaller(first + word, features); j += lanes) {
      const char* at = cells + (j * sizeof(double));
      const Vector r = (j + lanes <= features ? read<Vector>(at) : last(at)) - load(centre + j);
      missing |= nan_lanes(r) << (j - first);
      store(residuals + j, r == r ? r : Vector{});  // NOLINT(misc-redundant-expression)
    }
    for (; missing != 0; missing &= missing - 1) {
      missing_columns[count++] =
          static_cast<std::uint32_t>(first) + static_cast<std::uint32_t>(__builtin_ctzll(missing));
    }
  }
  return count;
}

// Let r be 0 in the missing columns M, P_MM = L D L', and w a class's coefficients. With
// y = L^-1 w_M and h = L^-1 (P r)_M, the linear score under the marginal of the observed columns is
// the full model's score of r plus (y / 2 - h)' D^-1 y.
void score_incomplete_linear(const IncompleteLinearRow& shared, double* values) {
  const IncompleteLinearRow row = shared;  // a copy cannot alias the output
  const bool coupled = row.factor != nullptr;
  double* h = row.scratch + (coupled ? row.count * lanes : 0);
  const double* lower = row.factor;
  for (size_t a = 0; coupled && a < row.count; lower += ++a) {
    const double* column = row.inverse + (row.missing_columns[a] * row.inverse_stride);
    Vector sum{};
    for (size_t j = 0; j < row.features; j += lanes)
      sum += load(column + j) * load(row.residuals + j);
    double product = sum_lanes(sum);
    for (size_t b = 0; b < a; ++b) product -= lower[b] * h[b];
    h[a] = product;
  }
  for (size_t k = 0; k < row.classes; k += lanes) {
    constexpr size_t chains = 4;
    const auto coefficients = [&](size_t j) { return load(row.linear + (j * row.stride) + k); };
    Vector sums[chains] = {coefficients(row.features)};
    size_t j = 0;
    for (; j + chains <= row.features; j += chains) {
      DISCRIMINANT_UNROLL
      for (size_t c = 0; c < chains; ++c) sums[c] += coefficients(j + c) * row.residuals[j + c];
    }
    for (; j < row.features; ++j) sums[0] += coefficients(j) * row.residuals[j];
    Vector total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    lower = row.factor;
    for (size_t a = 0; a < row.count; ++a) {
      Vector y = coefficients(row.missing_columns[a]) * row.deviations[row.missing_columns[a]];
      if (!coupled) {
        total += 0.5 * y * y;
        continue;
      }
      for (size_t b = 0; b < a; ++b) y -= lower[b] * load(row.scratch + (b * lanes));
      store(row.scratch + (a * lanes), y);
      total += ((0.5 * y) - h[a]) * (y * lower[a]);
      lower += a + 1;
    }
    store(values + k, total);
  }
}

}  // namespace
}  // namespace discriminant::detail

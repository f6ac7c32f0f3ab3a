#pragma once

// One-row scoring. Outputs or features fill the vector lanes, and all scratch is on the stack.

#include "kernels/scaled_rows.hpp"
#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

constexpr size_t panel_vectors = panel / lanes;

/// A row less a centre, seen through a window of fixed size so that any width fits on the stack.
template <class T>
class CentredRow {
 public:
  static constexpr size_t window = 256;

  // NOLINTNEXTLINE(*-member-init): `view` fills the window before it is read
  CentredRow(const void* row, size_t features)
      : row_(static_cast<const char*>(row)), features_(features) {}

  /// Features from `begin`, a multiple of `window`, padded with zeros to a whole vector.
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

/// One panel of an affine function, from the row's first `features` features.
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

/// The same for `Together` functions of one centred row. They share each broadcast feature, and
/// their matrices stream in side by side.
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

/// Functions that make eight independent sums.
template <class Real>
constexpr size_t most_lengths = smaller(lanes_of<Real>, panel) * 8 / panel;

/// How many of the functions that are left to take together. The last two groups are evened out,
/// so that neither is too small to hide the latency.
constexpr size_t next_group(size_t left, size_t most) {
  return left > most && left < 2 * most ? (left + 1) / 2 : smaller(most, left);
}

template <class Row>
void own_lengths(Row& row, const Affine* functions, size_t features, size_t count, double* values) {
  for (size_t k = 0, together = 1; k < count; k += together) {
    const size_t wanted = next_group(count - k, most_lengths<double>);
    const double* centre = functions[k].centre;
    for (together = 1; together < wanted && functions[k + together].centre == centre;) ++together;
    with_count<most_lengths<double>>(together, [&](auto classes) {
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

/// Lengths under functions that share a matrix. A row that fits the window is whitened only once
/// for all the functions that also share a centre.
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

/// Writes a correction's stack for one row, times the triangle. `stack` has room for whole panels.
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
      const Vector gain = load(function.matrix + first + j);
      store(window + j, load(x + j) * gain * gain);
    }
    add_row_products(v, window, first, count, stack);
  }
  for (size_t c = 0; c < correction.column_count; ++c) {
    const size_t j = correction.columns[c];
    stack[v.count + c] =
        read<T>(static_cast<const char*>(cells) + (j * sizeof(T))) - function.centre[j];
  }
  // From the last panel up, so that it can be in place.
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

}  // namespace
}  // namespace discriminant::detail

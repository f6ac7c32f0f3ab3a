#pragma once

// Choosing a class in single precision, where that provably changes nothing. See `Screen`.

#include "kernels/evaluate_row.hpp"
#include "kernels/evaluate_tile.hpp"
#include "kernels/vector.hpp"

namespace discriminant::detail {
namespace {

// Converting rows of any layout to single precision.

using Floats = VectorOf<float>;
using HalfFloats = VectorOf<float, lanes>;
constexpr size_t screened_rows = tile_rows_of<float>;

DISCRIMINANT_INLINE void store_as_float32(float* to, Vector value) {
  const auto floats = __builtin_convertvector(value, HalfFloats);
  __builtin_memcpy(to, &floats, sizeof floats);
}

/// Converts two rows' values to float and interleaves them, so that each 64-bit lane holds one
/// column of both rows.
DISCRIMINANT_INLINE Vector paired(Vector first, Vector second) {
  const auto a = __builtin_convertvector(first, HalfFloats);
  const auto b = __builtin_convertvector(second, HalfFloats);
#if defined(__AVX512F__)
  const __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  return same_bits<Vector>(
      _mm512_permutex2var_ps(_mm512_castps256_ps512(a), order, _mm512_castps256_ps512(b)));
#elif defined(__AVX2__)
  return same_bits<Vector>(_mm256_set_m128(_mm_unpackhi_ps(a, b), _mm_unpacklo_ps(a, b)));
#else
  return same_bits<Vector>(Floats{a[0], b[0], a[1], b[1]});
#endif
}

/// Loads a tile from contiguous rows. Converting to float before transposing halves the work of the
/// transposition.
template <class T>
void load_float32_rows(const Screen& screen, const Table table, size_t first, float* tile,
                       Lookahead& ahead) {
  Fetcher fetch(ahead);
  const double* centre = screen.map.functions[0].centre;
  const double* units = screen.units;
  for (size_t i = 0; i < screened_rows; i += 2 * lanes) {
    for (size_t next = 0; next < table.columns; next += lanes) {
      const size_t j = smaller(next, table.columns - lanes);  // as in `load_dense_rows`
      const Vector middle = load(centre + j);
      const Vector unit = load(units + j);
      const char* cells = cell_address(table, first + i, 0) + (j * sizeof(T));
      Vector square[lanes];
      DISCRIMINANT_UNROLL
      for (size_t r = 0; r < lanes; ++r, cells += 2 * table.row_stride) {
        if (r % (panel / lanes) == 0) fetch.line();
        square[r] = paired((load_cells<T>(cells) - middle) * unit,
                           (load_cells<T>(cells + table.row_stride) - middle) * unit);
      }
      for (size_t line = 0; sizeof(T) == sizeof(double) && line < lanes * lanes / panel; ++line)
        fetch.line();
      transpose(square);
      DISCRIMINANT_UNROLL
      for (size_t c = 0; c < lanes; ++c)
        store(tile + ((j + c) * screened_rows) + i, same_bits<Floats>(square[c]));
    }
  }
}

/// Fills one tile of floats from two tiles of rows.
void load_float32_tile(const Screen& screen, const Table& table, size_t first, double* scratch,
                       float* tile, Lookahead& ahead) {
  const double* units = screen.units;
  const size_t features = table.columns;
  const bool is_float32 = table.precision == Precision::float32;
  if (features >= lanes && has_adjacent_cells(table) && !needs_widening(table)) {
    return (is_float32 ? load_float32_rows<float> : load_float32_rows<double>)(screen, table, first,
                                                                               tile, ahead);
  }
  for (size_t half = 0; half < screened_rows; half += tile_rows) {
    load_tile(table, first + half, screen.map.functions[0].centre, scratch, ahead);
    for (size_t j = 0; j < features; ++j) {
      const double unit = units[j];
      DISCRIMINANT_UNROLL
      for (size_t i = 0; i < tile_rows; i += lanes) {
        store_as_float32(tile + (j * screened_rows) + half + i,
                         load(scratch + (j * tile_rows) + i) * unit);
      }
    }
  }
}

/// Horizontal sums of `lanes` vectors at once, except for the last addition: 64-bit lane r of the
/// result holds two floats that add up to the sum of `sums[r]`.
template <size_t Run = 1>
DISCRIMINANT_INLINE Floats fold(Floats (&sums)[lanes]) {
  if constexpr (Run == lanes) {
    return sums[0];
  } else {
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < lanes; i += 2 * Run) {
      const auto a = same_bits<Vector>(sums[i]);
      const auto b = same_bits<Vector>(sums[i + Run]);
      sums[i] = same_bits<Floats>(interleave<Run, 0>(a, b, Lanes{})) +
                same_bits<Floats>(interleave<Run, 1>(a, b, Lanes{}));
    }
    return fold<2 * Run>(sums);
  }
}

DISCRIMINANT_INLINE Floats joined(Vector first, Vector second) {
  const auto a = __builtin_convertvector(first, HalfFloats);
  const auto b = __builtin_convertvector(second, HalfFloats);
#if defined(__AVX512F__)
  return _mm512_maskz_insertf32x8(0xffff, _mm512_castps256_ps512(a), b, 1);
#elif defined(__AVX2__)
  return _mm256_set_m128(b, a);
#else
  return Floats{a[0], a[1], b[0], b[1]};
#endif
}

/// Evaluates a linear map with few outputs on long contiguous rows, and writes the rows' squared
/// norms after the outputs. Here the lanes hold features, because transposing the rows would cost
/// more than the products.
template <class T, size_t Outputs>
void apply_along_rows(const Screen& screen, const Table table, size_t first, float* values,
                      Lookahead& ahead) {
  constexpr size_t width = lanes_of<float>;
  Fetcher fetch(ahead);
  const double* centre = screen.map.functions[0].centre;
  const double* units = screen.units;
  // The last vector overlaps the one before; `counted` masks the overlap.
  const size_t last = table.columns - width;
  Floats counted{};
  for (size_t i = (width - (table.columns % width)) % width; i < width; ++i) counted[i] = 1;
  for (size_t top = 0; top < screened_rows; top += lanes) {
    Floats totals[Outputs + 1][lanes];
    for (size_t r = 0; r < lanes; ++r) {
      const char* cells = cell_address(table, first + top + r, 0);
      const auto converted = [&](size_t j) __attribute__((always_inline)) {
        const auto half = [&](size_t at) __attribute__((always_inline)) {
          return (load_cells<T>(cells + (at * sizeof(T))) - load(centre + at)) * load(units + at);
        };
        for (size_t byte = 0; byte < width * sizeof(T); byte += cache_line) fetch.line();
        return joined(half(j), half(j + lanes));
      };
      Floats sums[Outputs + 1] = {};
      const auto add = [&, rows = screen.by_output, stride = screen.output_stride](
                           Floats x, size_t j) __attribute__((always_inline)) {
        DISCRIMINANT_UNROLL
        for (size_t o = 0; o < Outputs; ++o) sums[o] += x * load(rows + (o * stride) + j);
        sums[Outputs] += x * x;
      };
      for (size_t j = 0; j < last; j += width) add(converted(j), j);
      add(converted(last) * counted, last);
      DISCRIMINANT_UNROLL
      for (size_t o = 0; o <= Outputs; ++o) totals[o][r] = sums[o];
    }
    for (size_t o = 0; o <= Outputs; ++o) {
      const auto pairs = same_bits<VectorOf<std::uint64_t>>(fold(totals[o]));
      using Bits = VectorOf<std::uint32_t, lanes>;
      const HalfFloats sums = same_bits<HalfFloats>(__builtin_convertvector(pairs, Bits)) +
                              same_bits<HalfFloats>(__builtin_convertvector(pairs >> 32, Bits)) +
                              (o < Outputs ? screen.map.functions[0].offset[o] : 0);
      __builtin_memcpy(values + (o * screened_rows) + top, &sums, sizeof sums);
    }
  }
}

/// The two smallest losses so far and the class of the smallest, for one row or for a row in each
/// lane.
template <class Losses, class Index>
struct TwoSmallest {
  DISCRIMINANT_INLINE void consider(Losses loss, size_t k) {
    const Losses beaten = loss < best ? best : loss;
    second = beaten < second ? beaten : second;
    best_class = loss < best ? Index{} + static_cast<std::int32_t>(k) : best_class;
    best = loss < best ? loss : best;
  }
  Losses best = Losses{} + __builtin_inff();
  Losses second = best;
  Index best_class{};
};

/// Whether the margin between the two smallest losses exceeds the sum of their error bounds. The
/// other classes need no test, since the bound grows more slowly than the loss.
DISCRIMINANT_INLINE bool is_clear(const Screen& screen, float best, float second,
                                  float squared_length) {
  // A longer row could overflow, so it is left undecided, as is one with NaN or infinity.
  constexpr float max_squared_length = 1e20F;
  constexpr float min_error = 1e-6F;  // covers underflow, and the rounding of double precision
  const float vector_error =
      screen.rounding *
      ((screen.matrix_norm * __builtin_sqrtf(squared_length)) + screen.largest_offset);
  const float size = __builtin_fabsf(best) + __builtin_fabsf(second);
  // A vector of squared norm at most 2 * second has an error of at most `vector_error`, which
  // bounds the error in half its squared norm.
  const float loss_error = screen.map.shape == Shape::linear
                               ? vector_error
                               : vector_error * (__builtin_sqrtf(2 * second) + (vector_error / 2));
  const float error = loss_error + (screen.rounding * size) + min_error;
  return (squared_length < max_squared_length ? second - best : 0) > 2 * error;
}

/// Writes a tile of the map's values, and after them the rows' squared lengths.
void float32_values(const Screen& screen, const Table& stored, size_t first, double* scratch,
                    float* tile, float* values) {
  const MapOf<float>& map = screen.map;
  const bool adjacent = has_adjacent_cells(stored);
  const bool along_rows = screen.by_output != nullptr && adjacent &&
                          (!needs_widening(stored) || widens_to_float32(stored));
  Lookahead ahead = later_rows(stored, first, screened_rows, along_rows ? 1 : tile_rows);
  Table table = stored;
  // Contiguous rows are loaded without the scratch tile, which has room for them in float32.
  if (widens_to_float32(stored) && adjacent && map.features >= lanes) {
    table = widen_table(part_of(stored, first, screened_rows, 0, map.features), scratch);
    first = 0;
  }
  if (along_rows) {
    const bool is_float32 = table.precision == Precision::float32;
    return with_count<max_outputs_along_rows>(map.outputs, [&](auto outputs) {
      (is_float32 ? apply_along_rows<float, outputs.value>
                  : apply_along_rows<double, outputs.value>)(screen, table, first, values, ahead);
    });
  }
  pace_scoring(ahead, map, stored);
  load_float32_tile(screen, table, first, scratch, tile, ahead);
  if (map.shape == Shape::linear) {
    apply_linear(map, tile, values, ahead);
  } else {
    for (size_t k = 0; k < map.outputs; ++k) {
      apply_triangular(map.functions[k], map.features, tile, values + (k * screened_rows), ahead);
    }
  }
  Fetcher fetch(ahead);
  Floats squares[tile_vectors] = {};
  for (size_t j = 0; j < map.features; ++j) {
    fetch.line();
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < tile_vectors; ++v) {
      const Floats x = load(tile + (j * screened_rows) + (v * lanes_of<float>));
      squares[v] += x * x;
    }
  }
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < tile_vectors; ++v)
    store(values + (map.outputs * screened_rows) + (v * lanes_of<float>), squares[v]);
}

bool screen_tiles(const Screen& shared, const Table& table, size_t first, double* scratch,
                  float* tile, std::int32_t* classes) {
  const Screen screen = shared;  // a copy cannot alias the output
  const MapOf<float>& map = screen.map;
  float* values = tile + (map.features * screened_rows);
  float32_values(shared, table, first, scratch, tile, values);

  constexpr size_t width = lanes_of<float>;
  TwoSmallest<Floats, VectorOf<std::int32_t>> smallest[tile_vectors];
  for (size_t k = 0; k < map.outputs; ++k) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < tile_vectors; ++v) {
      const Floats value = load(values + (k * screened_rows) + (v * width));
      smallest[v].consider((value * screen.scale) + screen.class_offsets[k], k);
    }
  }
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < tile_vectors; ++v) {
    const auto [best, second, best_class] = smallest[v];
    const Floats lengths = load(values + (map.outputs * screened_rows) + (v * width));
    for (size_t i = 0; i < width; ++i) {
      const std::int32_t k = best_class[i];
      classes[(v * width) + i] = is_clear(screen, best[i], second[i], lengths[i]) ? k : -1;
    }
  }
  std::int32_t signs = 0;
  for (size_t i = 0; i < screened_rows; ++i) signs |= classes[i];
  return signs >= 0;
}

/// Writes (row - centre) * units in single precision, and returns its squared norm.
template <class T>
DISCRIMINANT_INLINE float convert_row(const Screen& screen, const char* cells, float* x) {
  const double* centre = screen.map.functions[0].centre;
  const double* units = screen.units;
  const size_t features = screen.map.features;
  Vector squares{};
  size_t j = 0;
  for (; j + lanes <= features; j += lanes) {
    const Vector r = (load_cells<T>(cells + (j * sizeof(T))) - load(centre + j)) * load(units + j);
    store_as_float32(x + j, r);
    squares += r * r;
  }
  double total = sum_lanes(squares);
  for (; j < features; ++j) {
    const double r = (read<T>(cells + (j * sizeof(T))) - centre[j]) * units[j];
    x[j] = static_cast<float>(r);
    total += r * r;
  }
  return static_cast<float>(total);
}

std::int32_t screen_row(const Screen& screen, const void* row, Precision precision) {
  const MapOf<float>& map = screen.map;
  const auto* cells = static_cast<const char*>(row);
  alignas(cache_line) float x[max_screen_features];
  const float squared_length = precision == Precision::float32
                                   ? convert_row<float>(screen, cells, x)
                                   : convert_row<double>(screen, cells, x);
  TwoSmallest<float, std::int32_t> smallest;
  for (size_t k = 0, together = 1; k < map.outputs; k += together) {
    together = next_group(map.outputs - k, max_lengths<float>);
    with_count<max_lengths<float>>(together, [&](auto classes) {
      float values[classes.value];
      triangular_lengths<classes.value>(x, map.functions + k, map.features, values);
      for (size_t i = 0; i < classes.value; ++i) {
        smallest.consider((values[i] * screen.scale) + screen.class_offsets[k + i], k + i);
      }
    });
  }
  return is_clear(screen, smallest.best, smallest.second, squared_length) ? smallest.best_class
                                                                          : -1;
}

}  // namespace
}  // namespace discriminant::detail

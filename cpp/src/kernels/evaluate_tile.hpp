#pragma once

// Batch scoring. Each vector lane holds one row, so no sum crosses lanes and a row's result does
// not depend on its position in the batch.

#include "kernels/product.hpp"
#include "kernels/vector.hpp"
#include "kernels/widen.hpp"

namespace discriminant::detail {
namespace {

// Prefetching: which later rows the scoring kernels request while they work, and how fast.

/// What to prefetch from a column-major table. The hardware prefetcher cannot follow a stream for
/// each column, and memory is faster in long contiguous ranges. So consecutive calls form a group,
/// and each prefetches its share of the columns for all rows of the next group.
Lookahead later_columns(const Table& table, size_t first, size_t rows) {
  const size_t group = ((8 * tile_rows) + rows - 1) / rows;
  const size_t turn = first / rows % group;
  const size_t start = first + ((group - turn) * rows);
  const size_t from = table.columns * turn / group;
  const size_t to = table.columns * (turn + 1) / group;
  if (from == to || start + (group * rows) >= table.rows) return {};
  const size_t bytes = group * rows * static_cast<size_t>(table.row_stride);
  const char* cells = cell_address(table, start, from);
  return {cells, cells + bytes, to - from - 1, bytes, table.column_stride};
}

/// The bytes to prefetch while `rows` rows from `first` are scored: as many rows further on, or
/// nothing if the table is too scattered. The kernel reads `together` rows at a time.
Lookahead later_rows(const Table& table, size_t first, size_t rows, size_t together) {
  if (static_cast<size_t>(table.row_stride) == cell_size(table))
    return later_columns(table, first, rows);
  const bool packed = table.column_stride > 0 && table.row_stride > 0 &&
                      static_cast<size_t>(table.row_stride / 2) <=
                          table.columns * static_cast<size_t>(table.column_stride) &&
                      table.row_stride >= table.column_stride;
  if (!packed) return {};
  constexpr size_t min_bytes = 2048;
  const size_t distance = (2 * together) + (min_bytes / static_cast<size_t>(table.row_stride));
  if (first + distance + rows >= table.rows) return {};
  return {cell_address(table, first + distance, 0),
          cell_address(table, first + distance + rows, 0)};
}

/// Sets the pace so that one tile is prefetched in the time that it takes to score one.
template <class Real>
void pace_scoring(Lookahead& ahead, const MapOf<Real>& map, const Table& table) {
  const size_t d = map.features;
  const size_t blocks = (d + tile_height - 1) / tile_height;
  size_t steps = map.outputs * tile_height * blocks * (blocks - 1) / 2;
  if (map.shape != Shape::triangular) {
    const size_t together = map.shape == Shape::linear ? tile_height : tile_height / 2;
    steps = (map.outputs + together - 1) / together * d;
  }
  if (map.shape == Shape::linear && line_wide_vectors)
    steps += (map.outputs + (tile_height / 2) - 1) / tile_height * d;
  constexpr bool screened = sizeof(Real) == sizeof(float);
  if (screened) steps += d;  // the screen also computes each row's norm
  size_t bytes = tile_rows_of<Real> * static_cast<size_t>(table.row_stride);
  size_t loading_steps = (tile_rows_of<Real> * d * cell_size(table) / cache_line) + 1;
  const bool by_columns = static_cast<size_t>(table.row_stride) == cell_size(table);
  if (by_columns) {
    loading_steps = d * ((bytes + cache_line - 1) / cache_line);
    bytes = d * bytes * 9 / 8;  // a column's range is not aligned to cache lines
  }
  // Converting row-major input to float takes enough arithmetic to hide prefetching behind.
  ahead.while_loading = bytes > steps * cache_line || (screened && !by_columns);
  ahead.pace = pace_for(bytes, ahead.while_loading ? steps + loading_steps : steps);
}

/// Centres and transposes a full tile of rows from a table whose rows are contiguous.
template <class T, bool Fetches>
void load_dense_rows(const Table table, size_t first, const double* centre, double* tile,
                     Lookahead& ahead) {
  Fetcher fetch(ahead);
  constexpr size_t lines_per_square = (lanes * lanes * sizeof(T) + cache_line - 1) / cache_line;
  const size_t features = table.columns;
  for (size_t i = 0; i < tile_rows; i += lanes) {
    const char* rows = cell_address(table, first + i, 0);
    for (size_t next = 0; next < features; next += lanes) {
      const size_t j = smaller(next, features - lanes);  // the last square overlaps its neighbour
      const Vector middle = load(centre + j);
      const char* cells = rows + (j * sizeof(T));
      Vector square[lanes];
      DISCRIMINANT_UNROLL
      for (size_t r = 0; r < lanes; ++r, cells += table.row_stride) {
        square[r] = load_cells<T>(cells) - middle;
      }
      for (size_t line = 0; Fetches && line < lines_per_square; ++line) fetch.line();
      transpose(square);
      DISCRIMINANT_UNROLL
      for (size_t c = 0; c < lanes; ++c) store(tile + ((j + c) * tile_rows) + i, square[c]);
    }
  }
}

/// The same for a table whose columns are contiguous.
template <class T, bool Fetches>
void load_dense_columns(const Table& table, size_t first, const double* centre, double* tile,
                        Lookahead& ahead) {
  constexpr size_t lines_per_column = (tile_rows * sizeof(T) + cache_line - 1) / cache_line;
  Fetcher fetch(ahead);
  const std::ptrdiff_t stride = table.column_stride;
  const char* cells = cell_address(table, first, 0);
  for (size_t j = table.columns; j > 0; --j, cells += stride, tile += tile_rows) {
    const double middle = *centre++;
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < tile_rows; i += lanes) {
      if (Fetches && i / lanes < lines_per_column) fetch.line();
      store(tile + i, load_cells<T>(cells + (i * sizeof(T))) - middle);
    }
  }
}

/// The same for rows of any layout and number.
template <class T>
__attribute__((noinline)) void load_any_rows(const Table table, size_t first, const double* centre,
                                             double* tile) {
  const size_t count = smaller(tile_rows, table.rows - first);
  for (size_t j = 0; j < table.columns; ++j, tile += tile_rows) {
    const char* cells = cell_address(table, first, j);
    const double middle = centre[j];
    const Vector last = splat(read<T>(cell_address(table, first + count - 1, j)) - middle);
    DISCRIMINANT_UNROLL
    for (size_t i = 0; i < tile_rows; i += lanes) store(tile + i, last);
    for (size_t i = 0; i + 1 < count; ++i) {
      tile[i] = read<T>(cells + (static_cast<std::ptrdiff_t>(i) * table.row_stride)) - middle;
    }
  }
}

template <class T>
DISCRIMINANT_INLINE void load_tile_of(const Table& table, size_t first, const double* centre,
                                      double* tile, Lookahead& ahead) {
  const bool full = first + tile_rows <= table.rows;
  if (full && table.column_stride == sizeof(T) && table.columns >= lanes) {
    if (ahead.while_loading) return load_dense_rows<T, true>(table, first, centre, tile, ahead);
    load_dense_rows<T, false>(table, first, centre, tile, ahead);
  } else if (full && table.row_stride == sizeof(T)) {
    if (ahead.while_loading) return load_dense_columns<T, true>(table, first, centre, tile, ahead);
    load_dense_columns<T, false>(table, first, centre, tile, ahead);
  } else {
    load_any_rows<T>(table, first, centre, tile);
  }
}

__attribute__((noinline)) void load_widened(const Table& table, size_t first, const double* centre,
                                            double* tile, Lookahead& ahead) {
  constexpr size_t columns = widened_cells / tile_rows;
  alignas(cache_line) double block[widened_cells];
  for (size_t j = 0; j < table.columns; j += columns, tile += columns * tile_rows) {
    const Table part = widen_table(part_of(table, first, tile_rows, j, columns), block);
    if (part.precision == Precision::float32) {
      load_tile_of<float>(part, 0, centre + j, tile, ahead);
    } else {
      load_tile_of<double>(part, 0, centre + j, tile, ahead);
    }
  }
}

/// Fills the tile with rows minus the centre; lanes past the last row repeat that row.
DISCRIMINANT_INLINE void load_tile(const Table& table, size_t first, const double* centre,
                                   double* tile, Lookahead& ahead) {
  if (table.precision == Precision::float64)
    return load_tile_of<double>(table, first, centre, tile, ahead);
  if (needs_widening(table)) return load_widened(table, first, centre, tile, ahead);
  load_tile_of<float>(table, first, centre, tile, ahead);
}

/// Adds feature j's terms to the sums of outputs `from` and above.
template <size_t Height, class Real>
DISCRIMINANT_INLINE void add_feature(VectorOf<Real> (&sums)[Height][tile_vectors], const Real* tile,
                                     const Real* coefficients, size_t j, size_t from) {
  VectorOf<Real> x[tile_vectors];
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < tile_vectors; ++v)
    x[v] = load(tile + (j * tile_rows_of<Real>)+(v * lanes_of<Real>));
  DISCRIMINANT_UNROLL
  for (size_t o = from; o < Height; ++o) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < tile_vectors; ++v) sums[o][v] += x[v] * coefficients[(j * panel) + o];
  }
}

/// Computes `Height` outputs of an affine function from the first `features` features and, unless
/// the shape is linear, from the triangular block on the diagonal that follows them. The triangular
/// shape adds the outputs' squares to `out`; the others store the outputs.
template <size_t Height, Shape Form, class Real>
void apply_rows(const Real* tile, const Real* coefficients, const Real* offset, size_t features,
                Real* out, Lookahead& ahead) {
  Fetcher fetch(ahead);
  VectorOf<Real> sums[Height][tile_vectors];
  DISCRIMINANT_UNROLL
  for (size_t o = 0; o < Height; ++o) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < tile_vectors; ++v) sums[o][v] = splat(offset[o]);
  }
  for (size_t j = 0; j < features; ++j) {
    fetch.line();
    if (Form == Shape::linear && Height > tile_height / 2 && line_wide_vectors) fetch.line();
    // The factors of a wide model do not fit in the L2 cache, so they are prefetched.
    if (Form != Shape::linear) prefetch_beyond<3>(coefficients, (j + 64) * panel * sizeof(Real));
    add_feature(sums, tile, coefficients, j, 0);
  }
  if constexpr (Form != Shape::linear) {
    DISCRIMINANT_UNROLL
    for (size_t o = 0; o < Height; ++o) {
      add_feature(sums, tile, coefficients, features + o, o);
    }
  }
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < tile_vectors; ++v) {
    if constexpr (Form == Shape::triangular) {
      VectorOf<Real> squares = load(out + (v * lanes_of<Real>));
      DISCRIMINANT_UNROLL
      for (size_t o = 0; o < Height; ++o) squares += sums[o][v] * sums[o][v];
      store(out + (v * lanes_of<Real>), squares);
    } else {
      DISCRIMINANT_UNROLL
      for (size_t o = 0; o < Height; ++o)
        store(out + (o * tile_rows_of<Real>)+(v * lanes_of<Real>), sums[o][v]);
    }
  }
}

template <class Real>
void apply_linear(const MapOf<Real>& map, const Real* tile, Real* values, Lookahead& ahead) {
  const AffineOf<Real>& function = map.functions[0];
  for (size_t o = 0; o < map.outputs; o += tile_height) {
    const Real* coefficients = function.matrix + (o / panel * panel * map.features) + (o % panel);
    with_count<tile_height>(map.outputs - o, [&](auto height) {
      apply_rows<height.value, Shape::linear>(tile, coefficients, function.offset + o, map.features,
                                              values + (o * tile_rows_of<Real>), ahead);
    });
  }
}

template <class Real>
void apply_triangular(const AffineOf<Real>& function, size_t features, const Real* tile, Real* out,
                      Lookahead& ahead) {
  for (size_t v = 0; v < tile_vectors; ++v) store(out + (v * lanes_of<Real>), VectorOf<Real>{});
  for (size_t o = 0; o < features; o += tile_height) {
    const Real* coefficients = function.matrix + triangular_size(o / panel) + (o % panel);
    with_count<tile_height>(features - o, [&](auto height) {
      apply_rows<height.value, Shape::triangular>(tile, coefficients, function.offset + o, o, out,
                                                  ahead);
    });
  }
}

/// Multiplies the tile by a triangular matrix, from the last entry up so that it can be in place.
void whiten_tile(const double* matrix, size_t features, double* tile, Lookahead& ahead) {
  constexpr double zeros[tile_height] = {};
  for (size_t blocks = (features + tile_height - 1) / tile_height; blocks > 0; --blocks) {
    const size_t o = (blocks - 1) * tile_height;
    with_count<tile_height>(features - o, [&](auto height) {
      apply_rows<height.value, Shape::shared>(tile,
                                              matrix + triangular_size(o / panel) + (o % panel),
                                              zeros, o, tile + (o * tile_rows), ahead);
    });
  }
}

/// Squared lengths under `Classes` diagonal functions that share a centre. On a `Whitened` tile,
/// their matrices have already been applied.
template <size_t Classes, bool Whitened>
void apply_diagonal(const Affine* functions, size_t features, const double* tile, double* out,
                    Lookahead& ahead) {
  Fetcher fetch(ahead);
  Vector squares[Classes][tile_vectors] = {};
  for (size_t j = 0; j < features; ++j) {
    fetch.line();
    DISCRIMINANT_UNROLL
    for (size_t k = 0; k < Classes; ++k) {
      const double scale = Whitened ? 1 : functions[k].matrix[j];
      const double offset = functions[k].offset[j];
      DISCRIMINANT_UNROLL
      for (size_t v = 0; v < tile_vectors; ++v) {
        const Vector z = (load(tile + (j * tile_rows) + (v * lanes)) * scale) + offset;
        squares[k][v] += z * z;
      }
    }
  }
  DISCRIMINANT_UNROLL
  for (size_t k = 0; k < Classes; ++k) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < tile_vectors; ++v) {
      store(out + (k * tile_rows) + (v * lanes), squares[k][v]);
    }
  }
}

void apply_quadratic(const Map& map, const Table& table, size_t first, double* tile, double* values,
                     Lookahead& ahead) {
  constexpr size_t max_together = tile_height / 2;
  const double* centre = map.functions[0].centre;
  for (size_t k = 0, together = 1; k < map.outputs; k += together) {
    const Affine* functions = map.functions + k;
    const bool moved = functions->centre != centre;
    centre = functions->centre;
    if (moved) load_tile(table, first, centre, tile, ahead);
    const bool shared = map.shape == Shape::shared;
    if (shared && (moved || k == 0)) whiten_tile(functions->matrix, map.features, tile, ahead);
    double* out = values + (k * tile_rows);
    if (map.shape == Shape::triangular) {
      apply_triangular(*functions, map.features, tile, out, ahead);
      continue;
    }
    const size_t maximum = smaller(max_together, map.outputs - k);
    for (together = 1; together < maximum && functions[together].centre == centre;) ++together;
    with_count<max_together>(together, [&](auto classes) {
      if (shared)
        return apply_diagonal<classes.value, true>(functions, map.features, tile, out, ahead);
      apply_diagonal<classes.value, false>(functions, map.features, tile, out, ahead);
    });
  }
}

/// Writes the stack (see `Correction`) of a centred tile, before the offsets are added.
void stack_tile(const Correction& correction, const double* root_precisions, size_t features,
                const double* tile, double* window, double* stack, Lookahead& ahead) {
  const ScaledRows& v = correction.rows;
  for (size_t at = 0; at < v.count * tile_rows; at += lanes) store(stack + at, Vector{});
  for (size_t first = 0; first < features; first += correction_window) {
    const size_t count = smaller(correction_window, features - first);
    for (size_t j = 0; j < count; ++j) {
      const double root_precision = root_precisions[first + j];
      for (size_t at = j * tile_rows; at < (j + 1) * tile_rows; at += lanes) {
        store(window + at, load(tile + (first * tile_rows) + at) * root_precision * root_precision);
      }
    }
    add_tile_products(v, window, first, count, stack);
  }
  for (size_t c = 0; c < correction.column_count; ++c) {
    __builtin_memcpy(stack + ((v.count + c) * tile_rows),
                     tile + (correction.columns[c] * tile_rows), tile_rows * sizeof(double));
  }
  whiten_tile(correction.triangle, order_of(correction), stack, ahead);
}

__attribute__((noinline)) void apply_low_rank(const Map& map, const Table& table, size_t first,
                                              double* tile, double* values, Lookahead& ahead) {
  double* window = tile + (map.features * tile_rows);
  double* stack = window + (correction_window * tile_rows);
  for (size_t k = 0; k < map.outputs; ++k, values += tile_rows) {
    const Affine& function = map.functions[k];
    if (k > 0 && function.centre != map.functions[k - 1].centre) {
      load_tile(table, first, function.centre, tile, ahead);
    }
    if (k == 0 || needs_own_stack(map, k)) {
      stack_tile(map.corrections[k], function.matrix, map.features, tile, window, stack, ahead);
    }
    apply_diagonal<1, false>(&function, map.features, tile, values, ahead);
    for (size_t i = 0; i < tile_rows; i += lanes) {
      store(values + i, corrected(load(values + i), map, k, stack + i, tile_rows));
    }
  }
}

bool evaluate_tiles(const Map& map, const Table& stored, size_t first, size_t tiles, double* tile,
                    double* values) {
  Lookahead ahead = later_rows(stored, first, tiles * tile_rows, tile_rows);
  pace_scoring(ahead, map, stored);
  // Short rows are widened all at once, and longer ones as each tile is loaded.
  alignas(cache_line) double block[widened_cells];
  Table table = stored;
  if (needs_widening(stored) &&
      tiles * tile_rows * stored.columns <= (widens_to_float32(stored) ? 2 : 1) * widened_cells) {
    table = widen_table(part_of(stored, first, tiles * tile_rows, 0, stored.columns), block);
    first = 0;
  }
  for (size_t t = 0; t < tiles; ++t, first += tile_rows) {
    double* out = values + (t * map.outputs * tile_rows);
    load_tile(table, first, map.functions[0].centre, tile, ahead);
    if (map.shape == Shape::linear) {
      apply_linear(map, tile, out, ahead);
    } else if (map.shape == Shape::low_rank) {
      apply_low_rank(map, table, first, tile, out, ahead);
    } else {
      apply_quadratic(map, table, first, tile, out, ahead);
    }
  }
  // Every input value is multiplied into some output, if only by zero, so this also detects NaN and
  // infinity in the input.
  Vector zero_if_finite[tile_vectors] = {};
  for (size_t k = 0; k < tiles * map.outputs; ++k) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < tile_vectors; ++v) {
      zero_if_finite[v] += load(values + (k * tile_rows) + (v * lanes)) * map.headroom * 0.0;
    }
  }
  for (size_t v = 1; v < tile_vectors; ++v) zero_if_finite[0] += zero_if_finite[v];
  return sum_lanes(zero_if_finite[0]) == 0;
}

}  // namespace
}  // namespace discriminant::detail

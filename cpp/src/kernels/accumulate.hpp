#pragma once

// Copying rows, and adding a block of rows of one class to its running moments.

#include "kernels/vector.hpp"
#include "kernels/widen.hpp"

namespace discriminant::detail {
namespace {

template <class T>
void copy_rows_of(const Table table, double* out, size_t stride, Lookahead& ahead) {
  Fetcher fetch(ahead);
  const bool columns_are_dense = table.row_stride == sizeof(T);
  size_t j = 0;
  size_t square_rows = 0;
  if (columns_are_dense) {
    square_rows = table.rows - (table.rows % lanes);
    for (; j < table.columns; j += lanes) {
      const size_t width = smaller(lanes, table.columns - j);
      for (size_t i = 0; i < square_rows; i += lanes) {
        Vector square[lanes];
        DISCRIMINANT_UNROLL
        for (size_t c = 0; c < lanes; ++c) {
          square[c] = c < width ? load_cells<T>(cell_address(table, i, j + c)) : Vector{};
        }
        // Prefetch half of the next run of rows; the kernels that follow prefetch the rest.
        for (size_t byte = 0; byte < lanes * width * sizeof(T) / 2; byte += cache_line)
          fetch.line();
        transpose(square);
        DISCRIMINANT_UNROLL
        for (size_t r = 0; r < lanes; ++r) store(out + ((i + r) * stride) + j, square[r]);
      }
    }
  }
  for (size_t i = square_rows; i < table.rows; ++i) {
    for (j = 0; j < table.columns; ++j) out[(i * stride) + j] = read<T>(cell_address(table, i, j));
  }
}

void copy_floats(const Table& table, double* out, size_t stride, Lookahead& ahead) {
  if (table.precision == Precision::float32) return copy_rows_of<float>(table, out, stride, ahead);
  copy_rows_of<double>(table, out, stride, ahead);
}

__attribute__((noinline)) void copy_widened(const Table& table, double* out, size_t stride,
                                            Lookahead& ahead) {
  constexpr size_t columns = 3 * panel;
  constexpr size_t rows = widened_cells / columns;
  alignas(cache_line) double block[widened_cells];
  for (size_t i = 0; i < table.rows; i += rows) {
    for (size_t j = 0; j < table.columns; j += columns) {
      copy_floats(widen_table(part_of(table, i, rows, j, columns), block), out + (i * stride) + j,
                  stride, ahead);
    }
  }
}

void copy_rows(const Table& table, double* out, size_t stride, Lookahead& ahead) {
  (needs_widening(table) ? copy_widened : copy_floats)(table, out, stride, ahead);
}

/// Stores a + b exactly, as a rounded sum and its remainder (Knuth's two-sum).
DISCRIMINANT_INLINE void store_sum(Vector a, Vector b, double* sum, double* remainder) {
  const Vector rounded = a + b;
  const Vector b_part = rounded - a;
  store(sum, rounded);
  store(remainder, (a - (rounded - b_part)) + (b - b_part));
}

/// The number of independent accumulators, which hide the latency of an addition.
constexpr size_t sum_chains = 4;
static_assert(sum_chains * lanes <= max_centred_columns);

/// Calls `visit(row, vector, chain)` for each of the `Width` vectors of each row, where `chain`
/// selects an accumulator. Short rows are interleaved, so that all accumulators are in use.
template <size_t Width, size_t Fetches, class Visit>
DISCRIMINANT_INLINE void for_each_cell(size_t rows, Fetcher& fetch, const Visit& visit) {
  constexpr size_t together = sum_chains / Width;
  size_t i = 0;
  for (; i + together <= rows; i += together) {
    DISCRIMINANT_UNROLL
    for (size_t line = 0; line < Fetches; ++line) fetch.line();
    DISCRIMINANT_UNROLL
    for (size_t c = 0; c < together * Width; ++c) visit(i + (c / Width), c % Width, c);
  }
  for (; i < rows; ++i) {
    DISCRIMINANT_UNROLL
    for (size_t v = 0; v < Width; ++v) visit(i, v, v);
  }
}

// By the pairwise update of Chan, Golub and LeVeque, adding a block (weight b, mean m, scatter W)
// to a class (weight a, mean m - gap) adds W + ab/(a + b) gap gap' to the class's scatter. The
// deviations x - m have weighted sum zero, so that equals the Gram matrix of the residuals
// sqrt(w) (x - m + sqrt(a/(a + b)) gap), and the merge needs no extra row.
//
// One of the rows (`pivot`) is subtracted before averaging. That keeps a constant column exactly
// constant, and keeps a large offset out of the sums.
template <class T, size_t Width, bool Weighted, bool Diagonal>
void centre_columns(const Block& block, size_t j, double gap_scale, Lookahead& ahead) {
  // No matrix product follows for a diagonal scatter, so these two passes must do all the
  // prefetching.
  constexpr size_t fetches = Diagonal && line_wide_vectors ? 2 : 1;
  Fetcher fetch(ahead);
  const FirstCells<T> last_cells(smaller(lanes, block.rows.columns - j - ((Width - 1) * lanes)));
  const char* first = cell_address(block.rows, 0, 0) + (j * sizeof(T));
  const auto cells = [&, picks = block.picks, stride = block.rows.row_stride](size_t i, size_t v)
                         __attribute__((always_inline)) {
                           const char* from = first + (picks[i] * stride) + (v * lanes * sizeof(T));
                           return v + 1 < Width ? load_cells<T>(from) : last_cells(from);
                         };
  const auto residual_at =
      [start = block.residuals + (Diagonal ? 0 : j),
       stride = Diagonal ? Width * lanes : block.stride](size_t i, size_t v)
          __attribute__((always_inline)) { return start + (i * stride) + (v * lanes); };
  Vector pivot[Width];
  Vector shift[sum_chains] = {};
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < Width; ++v) pivot[v] = cells(block.heaviest, v);
  for_each_cell<Width, fetches>(
      block.count, fetch, [&](size_t i, size_t v, size_t chain) __attribute__((always_inline)) {
        const Vector x = cells(i, v) - pivot[v];
        store(residual_at(i, v), x);
        shift[chain] += Weighted ? x * block.weights[i] : x;
      });
  for (size_t c = Width; c < sum_chains; ++c) shift[c % Width] += shift[c];

  const double total = block.earlier_weight + block.weight;
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < Width; ++v) {
    const size_t at = j + (v * lanes);
    // The reciprocal of a tiny weight would overflow.
    shift[v] = Weighted ? shift[v] / block.weight : shift[v] * (1 / block.weight);
    const Vector low =
        block.remainder != nullptr ? shift[v] + load(block.remainder + at) : shift[v];
    const Vector mean = load(block.mean + at);
    const Vector mean_low = load(block.mean_remainder + at);
    const Vector gap = (pivot[v] - mean) + (low - mean_low);
    // Start from the mean with more weight, so that the rounding error of a distant row with little
    // weight does not enter the result.
    if (block.weight > block.earlier_weight) {
      store_sum(pivot[v], low - (gap * (block.earlier_weight / total)), block.mean + at,
                block.mean_remainder + at);
    } else {
      store_sum(mean, mean_low + (gap * (block.weight / total)), block.mean + at,
                block.mean_remainder + at);
    }
    shift[v] -= gap * gap_scale;
  }

  Vector max_residual[sum_chains] = {};
  Vector squares[sum_chains] = {};
  for_each_cell<Width, fetches>(
      block.count, fetch, [&](size_t i, size_t v, size_t chain) __attribute__((always_inline)) {
        Vector residual = load(residual_at(i, v)) - shift[v];
        if constexpr (Weighted) residual *= block.root_weights[i];
        max_residual[chain] = larger(magnitude(residual), max_residual[chain]);
        if constexpr (Diagonal) {
          squares[chain] += residual * residual;
        } else {
          store(residual_at(i, v), residual);
        }
      });
  for (size_t c = Width; c < sum_chains; ++c) {
    max_residual[c % Width] = larger(max_residual[c], max_residual[c % Width]);
    squares[c % Width] += squares[c];
  }
  DISCRIMINANT_UNROLL
  for (size_t v = 0; v < Width; ++v) {
    const size_t at = j + (v * lanes);
    store(block.max_residual + at, larger(max_residual[v], load(block.max_residual + at)));
    if constexpr (Diagonal) store(block.squares + at, load(block.squares + at) + squares[v]);
  }
}

template <class T, bool Weighted, bool Diagonal>
void centre_block_as(const Block& block, Lookahead& ahead) {
  const size_t features = block.rows.columns;
  const double gap_scale =
      __builtin_sqrt(block.earlier_weight / (block.earlier_weight + block.weight));
  for (size_t j = 0; j < features; j += sum_chains * lanes) {
    with_count<sum_chains>((features - j + lanes - 1) / lanes, [&](auto vectors) {
      centre_columns<T, vectors.value, Weighted, Diagonal>(block, j, gap_scale, ahead);
    });
  }
}

template <class T>
void centre_block_of(const Block& block, Lookahead& ahead) {
  const bool diagonal = block.squares != nullptr;
  if (block.weights != nullptr) {
    return diagonal ? centre_block_as<T, true, true>(block, ahead)
                    : centre_block_as<T, true, false>(block, ahead);
  }
  return diagonal ? centre_block_as<T, false, true>(block, ahead)
                  : centre_block_as<T, false, false>(block, ahead);
}

void centre_block(const Block& block, Lookahead& ahead) {
  if (block.rows.precision == Precision::float32) return centre_block_of<float>(block, ahead);
  centre_block_of<double>(block, ahead);
}

std::ptrdiff_t fitting_pace(size_t bytes, size_t features, bool diagonal) {
  const size_t vectors = (features + lanes - 1) / lanes;
  // Prefetching loop iterations per `sum_chains` rows.
  size_t steps = 2 * vectors * (diagonal && line_wide_vectors ? 2 : 1);
  for (size_t row = 0; !diagonal && row < features; row += tile_height) {
    steps += sum_chains * ((vectors - (row / lanes) + tile_vectors - 1) / tile_vectors);
  }
  return pace_for(sum_chains * bytes, steps);
}

}  // namespace
}  // namespace discriminant::detail

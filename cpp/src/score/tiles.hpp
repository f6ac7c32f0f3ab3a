#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/table.hpp"
#include "kernels/kernels.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The rows per parallel task: whole tiles that take a fraction of a millisecond, which is several
/// times the cost of starting a thread.
std::size_t task_rows(const Map& map, std::size_t tile_rows);

/// The scratch doubles per row that `Kernels::evaluate_tiles` needs.
std::size_t scratch_entries(const Map& map);

/// A chunk is a few consecutive tiles that are evaluated in one kernel call.
inline constexpr std::size_t max_chunk_tiles = 16;

/// Receives the values of rows [first, end), tile after tile, and may overwrite them.
using ChunkSink = std::function<void(std::size_t first, std::size_t end, double* values)>;

/// Scores a row whose values were not finite in another way, and overwrites the sink's result for
/// it.
struct RowFallback {
  /// Returns whether it could score the row. Empty if there is no fallback.
  std::function<bool(std::size_t row, TaskRunner& runner)> score;
  /// Whether NaN is allowed in the input, so that an error message must not blame it.
  bool takes_nan = false;
};

/// Whether row i of some tiles has finite values.
bool is_finite_row(const Map& map, const double* values, std::size_t i, std::size_t tile_rows);

/// Evaluates a map on all rows, on several threads if there are enough rows. Throws `InputError`
/// for the wrong number of columns, or for the first row whose values are not finite and which
/// `fallback` cannot score.
void for_each_chunk(const Map& map, const Table& rows, const Execution& execution,
                    const ChunkSink& sink, const RowFallback& fallback);

/// The same, with `sink(first, count, values)` for each tile.
template <class Sink>
void for_each_tile(const Map& map, const Table& rows, const Execution& execution, const Sink& sink,
                   const RowFallback& fallback = {}) {
  const std::size_t height = kernels().tile_rows;
  for_each_chunk(
      map, rows, execution,
      [&](std::size_t first, std::size_t end, double* values) {
        for (; first < end; first += height, values += map.outputs * height)
          sink(first, std::min(height, end - first), values);
      },
      fallback);
}

/// Writes the first `count` rows of a tile of `columns` entries, row-major.
void store_tile(const double* values, std::size_t count, std::size_t columns, double* out);

}  // namespace discriminant::detail

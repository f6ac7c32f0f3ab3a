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

/// Whole tiles that take a fraction of a millisecond, several times the start of a thread.
std::size_t task_rows(const Map& map, std::size_t tile_rows);

/// The entries of the tile that `Kernels::evaluate_tiles` needs as scratch.
std::size_t scratch_entries(const Map& map);

/// A stretch is a few tiles that share the cost of a call.
inline constexpr std::size_t most_stretch_tiles = 16;

/// Receives the values of rows [first, end), tile after tile, and may overwrite them.
using StretchSink = std::function<void(std::size_t first, std::size_t end, double* values)>;

/// Replaces what a sink made of a row whose values were not finite.
struct RowRedo {
  /// Returns whether it could score the row. Empty if no row can be.
  std::function<bool(std::size_t row, TaskRunner& runner)> score;
  /// Whether NaN is no reason for a refusal.
  bool takes_nan = false;
};

/// Whether row i of some tiles has finite values.
bool is_finite_row(const Map& map, const double* values, std::size_t i, std::size_t tile_rows);

/// Evaluates a map on all rows, on several threads if there are enough of them. Throws
/// `InputError` for the wrong width, or for the first row whose values are not finite, unless there
/// is a `redo` that can score it.
void for_each_stretch(const Map& map, const Table& rows, const Execution& execution,
                      const StretchSink& sink, const RowRedo& redo);

/// The same, with `sink(first, count, values)` for each tile.
template <class Sink>
void for_each_tile(const Map& map, const Table& rows, const Execution& execution, const Sink& sink,
                   const RowRedo& redo = {}) {
  const std::size_t height = kernels().tile_rows;
  for_each_stretch(
      map, rows, execution,
      [&](std::size_t first, std::size_t end, double* values) {
        for (; first < end; first += height, values += map.outputs * height)
          sink(first, std::min(height, end - first), values);
      },
      redo);
}

/// Writes the first `count` rows of a tile of `columns` entries, row-major.
void store_tile(const double* values, std::size_t count, std::size_t columns, double* out);

}  // namespace discriminant::detail

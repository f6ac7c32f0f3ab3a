#include "score/tiles.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "support/buffer.hpp"
#include "support/checks.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

constexpr auto no_row = static_cast<std::size_t>(-1);

/// Finishes a chunk in which some values are not finite, by passing those rows to the fallback.
/// Returns the first row that cannot be scored, or `no_row`.
__attribute__((noinline)) std::size_t finish_chunk(const Map& map, std::size_t first,
                                                   std::size_t end, double* values,
                                                   const ChunkSink& sink,
                                                   const RowFallback& fallback,
                                                   TaskRunner& runner) {
  const std::size_t tile_rows = kernels().tile_rows;
  // NOLINTNEXTLINE(*-member-init): written before it is read
  std::array<std::size_t, max_chunk_tiles * max_tile_rows> open;
  std::size_t count = 0;
  for (std::size_t row = first; row < end; ++row) {
    if (!is_finite_row(map, values, row - first, tile_rows)) open[count++] = row;
  }
  if (!fallback.score) return count > 0 ? open[0] : end - 1;
  sink(first, end, values);
  for (std::size_t i = 0; i < count; ++i) {
    if (map.features > 128) runner.checkpoint();
    if (!fallback.score(open[i], runner)) return open[i];
  }
  return no_row;
}

/// The largest order of a correction's triangle; 0 if there is none.
std::size_t largest_correction(const Map& map) {
  std::size_t order = 0;
  for (std::size_t k = 0; map.corrections != nullptr && k < map.outputs; ++k) {
    order = std::max(order, map.corrections[k].rows.count + map.corrections[k].column_count);
  }
  return order;
}

}  // namespace

bool is_finite_row(const Map& map, const double* values, std::size_t i, std::size_t tile_rows) {
  const double* lane = values + (i / tile_rows * tile_rows * map.outputs) + (i % tile_rows);
  for (std::size_t k = 0; k < map.outputs; ++k) {
    if (!std::isfinite(lane[k * tile_rows] * map.headroom)) return false;
  }
  return true;
}

std::size_t scratch_entries(const Map& map) {
  return map.features +
         (map.corrections != nullptr ? correction_window + largest_correction(map) : 0);
}

std::size_t task_rows(const Map& map, std::size_t tile_rows) {
  constexpr std::size_t operations_per_task = 8'000'000;
  const std::size_t per_output = map.shape == Shape::triangular
                                     ? map.features * (map.features + 4) / 2
                                     : map.features * (1 + largest_correction(map));
  const std::size_t per_feature = 16 + (map.shape == Shape::shared ? map.features / 2 : 0);
  const std::size_t per_row = (map.outputs * (per_output + 16)) + (per_feature * map.features);
  return std::max<std::size_t>(1, operations_per_task / per_row / tile_rows) * tile_rows;
}

void for_each_chunk(const Map& map, const Table& rows, const Execution& execution,
                    const ChunkSink& sink, const RowFallback& fallback) {
  check_width(rows.columns, map.features);
  const Kernels& table = kernels();
  const std::size_t tile_rows = table.tile_rows;
  const std::size_t rows_each = task_rows(map, tile_rows);
  // Tiles per chunk: few enough that their values stay in the L1 cache, and that a small batch need
  // not zero a large buffer.
  const std::size_t together = std::clamp<std::size_t>(
      std::min(1024 / map.outputs, rows.rows / 16) / tile_rows, 1, max_chunk_tiles);
  TaskRunner runner(execution);
  struct Workspace {
    Buffer tile;
    std::size_t refused = no_row;
  };
  std::vector<Workspace> spaces(runner.workers_for(rows.rows / rows_each));
  const std::size_t scratch = scratch_entries(map);
  const auto values_of = [&](Workspace& space) {
    return space.tile.data() + (scratch * tile_rows);
  };

  runner.run(
      (rows.rows + rows_each - 1) / rows_each, spaces.size(),
      [&](std::size_t worker, std::size_t task) {
        Workspace& space = spaces[worker];
        space.tile.resize((scratch + (together * map.outputs)) * tile_rows);
        const std::size_t end = std::min({rows.rows, (task + 1) * rows_each, space.refused});
        for (std::size_t first = task * rows_each; first < end;) {
          const std::size_t tiles = std::min(together, (end - first + tile_rows - 1) / tile_rows);
          const std::size_t next = std::min(end, first + (tiles * tile_rows));
          if (table.evaluate_tiles(map, rows, first, tiles, space.tile.data(), values_of(space))) {
            sink(first, next, values_of(space));
          } else {
            space.refused =
                finish_chunk(map, first, next, values_of(space), sink, fallback, runner);
            if (space.refused != no_row) return;
          }
          first = next;
        }
      });
  const Workspace& earliest =
      *std::min_element(spaces.begin(), spaces.end(),
                        [](const auto& a, const auto& b) { return a.refused < b.refused; });
  if (earliest.refused == no_row) return;
  check_finite_row(rows, earliest.refused, fallback.takes_nan);
  refuse_far_row(earliest.refused);
}

void store_tile(const double* values, std::size_t count, std::size_t columns, double* out) {
  const std::size_t tile_rows = kernels().tile_rows;
  for (std::size_t i = 0; i < count; ++i) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < columns; ++k) *out++ = values[(k * tile_rows) + i];
  }
}

}  // namespace discriminant::detail

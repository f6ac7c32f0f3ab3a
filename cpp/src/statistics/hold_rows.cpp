// The moments of a batch that has few rows for its features. Columns do not depend on each other,
// so the threads take strips of them through all the groups of rows.

#include <algorithm>
#include <cmath>
#include <vector>

#include "statistics/accumulate.hpp"
#include "statistics/sorted_run.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

constexpr std::size_t held_group_rows = 16;
constexpr std::size_t held_strip_columns = 1024;

/// A group's block, whose residuals go straight to the held rows.
struct HeldBlock {
  Block block;
  double* squares;
};

// The first residuals of a class sum to zero under the unit vector u of their root weights. The
// mirror that takes u to the last axis keeps their Gram matrix, and empties the last row.
void mirror_last_row_away(const Block& block) {
  const auto u = [&](std::size_t i) {
    return std::sqrt((block.weights != nullptr ? block.weights[i] : 1) / block.weight);
  };
  const std::size_t last = block.count - 1;
  for (std::size_t i = 0; i < last; ++i) {
    const double share = u(i) / (1 + u(last));
    kernels().add_product_row({&share, 1, block.residuals + (last * block.stride), 0,
                               block.residuals + (i * block.stride), 0, 1, block.rows.columns, 1,
                               -1, false});
  }
}

std::size_t rows_kept(const Block& block) {
  return block.count - (block.earlier_weight == 0 ? 1 : 0);
}

/// `strip` is the table's columns from `first` on.
void hold_strip(const HeldBlock& held, const Table& strip, std::size_t first) {
  Block block = held.block;
  block.rows = strip;
  for (double** part : {&block.mean, &block.mean_remainder, &block.extent, &block.residuals})
    *part += first;
  Lookahead nothing;
  kernels().centre_block(block, nothing);
  if (rows_kept(block) < block.count) mirror_last_row_away(block);
  kernels().add_column_squares(block.residuals, block.stride, rows_kept(block), strip.columns,
                               held.squares + first);
}

void hold_run(const Table& rows, const SortedRun& run, Moments& moments, TaskRunner& runner) {
  // An emptied row is overwritten by the next group's first, or cut off at the end.
  std::vector<std::size_t> ends(moments.held.size());
  std::vector<std::size_t> added(ends.size());
  run.for_each_group(rows, held_group_rows, [&](const ClassRows& group) {
    added[moments.structure.index_of(group.class_index)] += group.count;
  });
  std::vector<double*> next(ends.size());
  for (std::size_t s = 0; s < ends.size(); ++s) {
    ends[s] = moments.held[s].count();
    next[s] = moments.held[s].grow(added[s]);
  }

  std::vector<HeldBlock> blocks;
  std::vector<double> root_weights(rows.rows);
  std::size_t done = 0;
  run.for_each_group(rows, held_group_rows, [&](const ClassRows& group) {
    const std::size_t s = moments.structure.index_of(group.class_index);
    Block block = joining_block(moments, group, &root_weights[done]);
    block.stride = moments.stride;
    block.residuals = next[s];
    blocks.push_back({block, &moments.scatters[moments.scatter_offset(s)]});
    done += group.count;
    ends[s] += rows_kept(block);
    next[s] += rows_kept(block) * moments.stride;
  });

  const std::size_t strips = (rows.columns + held_strip_columns - 1) / held_strip_columns;
  std::vector<Buffer> copies(runner.workers_for(std::min(strips, done * rows.columns / 100'000)));
  runner.run(done > 0 ? strips : 0, copies.size(), [&](std::size_t worker, std::size_t task) {
    const std::size_t first = task * held_strip_columns;
    Table strip = column(rows, first);
    strip.columns = std::min(held_strip_columns, rows.columns - first);
    if (strip.column_stride != value_bytes(strip)) {
      const std::size_t stride = row_stride(held_strip_columns);
      copies[worker].resize(rows.rows * stride);
      Lookahead nothing;
      kernels().copy_rows(strip, copies[worker].data(), stride, nothing);
      strip = padded_rows(copies[worker].data(), strip.rows, strip.columns, stride);
    }
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      if (b % 8 == 7) runner.checkpoint();
      hold_strip(blocks[b], strip, first);
    }
  });
  for (std::size_t s = 0; s < ends.size(); ++s) moments.held[s].keep_first(ends[s]);
}

}  // namespace

std::unique_ptr<Moments> hold_rows(const Batch& batch, std::size_t classes, Structure structure,
                                   TaskRunner& runner) {
  constexpr std::size_t run_rows = 2048;  // rows without weight may be many
  const Table& table = batch.rows;
  auto moments = std::make_unique<Moments>(table.columns, classes, structure, true);
  SortedRun run(batch, classes, std::min(run_rows, table.rows));
  for (std::size_t first = 0; first < table.rows; first += run_rows) {
    runner.checkpoint();
    const Table rows = slice(table, first, std::min(run_rows, table.rows - first));
    run.sort(first, rows.rows);
    hold_run(rows, run, *moments, runner);
  }
  return moments;
}

}  // namespace discriminant::detail

// The moments of a batch that has few rows for its features.

#include <algorithm>
#include <vector>

#include "statistics/accumulate.hpp"
#include "statistics/sorted_run.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {

std::unique_ptr<Moments> hold_rows(const Batch& batch, std::size_t classes, Structure structure,
                                   TaskRunner& runner) {
  constexpr std::size_t group_rows = 16;  // as many streams as the hardware fetches ahead in
  auto moments = std::make_unique<Moments>(batch.rows.columns, classes, structure, true);
  const Table& table = batch.rows;
  // Rows without weight may be many, so the batch is taken in runs that a copy of is small.
  const std::size_t run_rows = std::min<std::size_t>(
      table.rows, std::max<std::size_t>(2 * group_rows, (std::size_t{1} << 19U) / moments->stride));
  SortedRun run(batch, classes, run_rows);
  const auto for_each_run = [&](const auto& visit) {
    for (std::size_t first = 0; first < table.rows; first += run_rows) {
      runner.checkpoint();
      const Table rows = slice(table, first, std::min(run_rows, table.rows - first));
      run.sort(first, rows.rows);
      visit(rows);
    }
  };

  std::vector<std::size_t> counts(moments->scatter_count());
  for_each_run([&](const Table& rows) {
    run.for_each_group(rows, group_rows, [&](const ClassRows& group) {
      counts[structure.index_of(group.class_index)] += group.count;
    });
  });
  for (std::size_t s = 0; s < counts.size(); ++s) moments->held[s].reserve(counts[s]);

  Buffer copied(table.column_stride == cell_bytes(table) ? 0 : run_rows * moments->stride);
  Absorber absorber(*moments, group_rows, table.rows);
  Lookahead nothing;
  for_each_run([&](Table rows) {
    if (!copied.empty()) {
      kernels().copy_rows(rows, copied.data(), moments->stride, nothing);
      rows = padded_rows(copied.data(), rows.rows, rows.columns, moments->stride);
    }
    run.for_each_group(rows, group_rows, [&](const ClassRows& group) {
      runner.checkpoint();
      absorber.absorb(group, nothing);
    });
  });
  return moments;
}

}  // namespace discriminant::detail

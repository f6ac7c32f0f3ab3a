// Each task takes a range of rows into moments of its own, and a fixed tree merges those.

#include "statistics/accumulate.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "statistics/sorted_run.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = kibibyte * kibibyte;

/// Rows that are sorted together: few enough to stay cached, unless each class would have too few.
std::size_t run_rows(std::size_t features, std::size_t classes, Structure structure) {
  const std::size_t row_bytes = row_stride(features) * sizeof(double);
  constexpr std::size_t rows_per_mean = 8;
  // A class's own scatter is loaded once for each of its groups.
  const std::size_t wanted = structure.per_class && !structure.diagonal()
                                 ? Absorber::block_rows(features) * 7 / 8
                                 : rows_per_mean;
  const std::size_t cached = std::clamp<std::size_t>(64 * kibibyte / row_bytes, 1, 384);
  const std::size_t most = std::max<std::size_t>(8 * mebibyte / row_bytes, 1);
  return padded(std::max(cached, std::min(wanted * classes, most)));
}

/// Enough rows that clearing and merging a task's moments is a small part of its work.
std::size_t task_rows(std::size_t features, std::size_t classes, Structure structure) {
  constexpr std::size_t least_cells = 512 * kibibyte;
  constexpr std::size_t rows_per_matrix = 1024;
  constexpr std::size_t rows_per_mean = 32;
  const std::size_t matrices = structure.diagonal() ? 0 : structure.count(classes);
  return std::max(
      {least_cells / row_stride(features), rows_per_mean * classes, rows_per_matrix * matrices});
}

/// A batch of a few tasks' size is cut finer, so that it too can use several threads.
std::size_t task_count(std::size_t rows, std::size_t rows_per_task) {
  constexpr std::size_t most_finer = 16;
  std::size_t finer = 1;
  while (finer < most_finer && 4 * finer * finer * rows_per_task <= 2 * most_finer * rows)
    finer *= 2;
  return std::max(finer, rows / rows_per_task);
}

/// As many as fit in 4 GiB, if each holds up a result at every level of the tree.
std::size_t affordable_workers(double bytes_each, std::size_t tasks) {
  const double levels = std::log2(static_cast<double>(tasks));
  return static_cast<std::size_t>(std::max(2.0, 4096.0 * mebibyte / (bytes_each * (1 + levels))));
}

/// The bytes of these rows, if rows or columns are stored one after another.
Lookahead bytes_of(const Table& rows) {
  const auto* first = static_cast<const char*>(rows.data);
  const auto count = static_cast<std::ptrdiff_t>(rows.rows);
  const std::ptrdiff_t row_bytes = static_cast<std::ptrdiff_t>(rows.columns) * value_bytes(rows);
  if (rows.column_stride == value_bytes(rows)) {
    if (rows.row_stride == row_bytes) return {first, first + (count * row_bytes)};
    return {first, first + row_bytes, rows.rows - 1, static_cast<std::size_t>(row_bytes),
            rows.row_stride};
  }
  if (rows.row_stride != value_bytes(rows)) return {};
  const std::ptrdiff_t bytes = count * rows.row_stride;
  return {first, first + bytes, rows.columns - 1, static_cast<std::size_t>(bytes),
          rows.column_stride};
}

/// One thread's scratch space.
class Worker {
 public:
  Worker(const Batch& batch, std::size_t classes, std::size_t run_rows)
      : rows_(batch.rows),
        run_rows_(run_rows),
        run_(batch, classes, run_rows),
        copied_(rows_.column_stride == value_bytes(rows_) ? 0
                                                          : run_rows * row_stride(rows_.columns)) {}

  /// Adds rows [begin, end) to moments that have none.
  void gather(std::size_t begin, std::size_t end, Moments& moments, TaskRunner& runner) {
    const std::size_t group_rows = std::min(run_rows_, Absorber::block_rows(rows_.columns));
    Absorber absorber(moments, group_rows, end - begin);
    // While a run is worked on, the next is fetched, or its own later rows if two would not fit.
    const std::size_t reach = (128 * kibibyte / sizeof(double) / moments.stride) + 1;
    const bool large = run_rows_ > 2 * reach;
    const std::size_t row_bytes = rows_.columns * static_cast<std::size_t>(value_bytes(rows_));
    const std::ptrdiff_t pace =
        kernels().fitting_pace(row_bytes, rows_.columns, moments.structure.diagonal());
    std::size_t done = 0;
    for (std::size_t first = begin, next = 0; first < end; first = next) {
      next = std::min(first + run_rows_, end);
      Lookahead ahead;
      if (next < end && !large)
        ahead = bytes_of(slice(rows_, next, std::min(run_rows_, end - next)));
      run_.sort(first, next - first);
      const Table cells = with_adjacent_cells(slice(rows_, first, next - first), ahead);
      ahead.pace = pace;
      run_.for_each_group(cells, group_rows, [&](const ClassRows& group) {
        if (large) run_.look_beyond(group, reach, ahead);
        absorber.absorb(group, ahead);
        done += group.count * moments.stride;
        if (done < 64 * kibibyte) return;
        runner.checkpoint();
        done = 0;
      });
    }
    absorber.finish();
  }

 private:
  Table with_adjacent_cells(const Table& run, Lookahead& ahead) {
    if (copied_.empty()) return run;
    const std::size_t stride = row_stride(run.columns);
    kernels().copy_rows(run, copied_.data(), stride, ahead);
    return padded_rows(copied_.data(), run.rows, run.columns, stride);
  }

  const Table& rows_;
  std::size_t run_rows_;
  SortedRun run_;
  Buffer copied_;
};

}  // namespace

std::unique_ptr<Moments> accumulate(const Batch& batch, std::size_t classes, Structure structure,
                                    TaskRunner& runner) {
  const std::size_t rows = batch.rows.rows;
  const std::size_t features = batch.rows.columns;
  const std::size_t scatter_bytes =
      Moments::scatter_size(features, structure) * structure.count(classes) * sizeof(double);
  // Copies of larger scatters cost more than they save, unless the batch dwarfs them.
  const std::size_t most_copied =
      std::clamp(rows * features * sizeof(double) / 24, 4 * mebibyte, 16 * mebibyte);
  if (!structure.diagonal() && features >= 8 * panel && scatter_bytes > most_copied) {
    return accumulate_by_columns(batch, classes, structure, runner);
  }
  const std::size_t wanted = task_count(rows, task_rows(features, classes, structure));
  const std::size_t rows_each = std::max<std::size_t>((rows + wanted - 1) / wanted, 1);
  const std::size_t tasks = (rows + rows_each - 1) / rows_each;

  const std::size_t run = std::min(run_rows(features, classes, structure), rows_each);
  if (tasks <= 1) {
    auto moments = std::make_unique<Moments>(features, classes, structure);
    Worker(batch, classes, run).gather(0, rows, *moments, runner);
    return moments;
  }

  struct Seat {
    std::optional<Worker> worker;
    std::unique_ptr<Moments> spare;
  };
  std::vector<Seat> seats(
      std::min(runner.workers_for(tasks),
               affordable_workers(Moments::bytes(features, classes, structure), tasks)));
  MergeTree<Moments> tree(tasks);
  runner.run(tasks, seats.size(), [&](std::size_t seat, std::size_t task) {
    auto& [worker, moments] = seats[seat];
    if (moments) {
      moments->clear();
    } else {
      moments = std::make_unique<Moments>(features, classes, structure);
    }
    if (!worker) worker.emplace(batch, classes, run);
    worker->gather(task * rows_each, std::min(rows, (task + 1) * rows_each), *moments, runner);
    moments = tree.add(task, std::move(moments),
                       [](Moments& earlier, const Moments& later) { earlier.add(later); });
  });
  return std::move(tree).total();
}

}  // namespace discriminant::detail

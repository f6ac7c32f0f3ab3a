#include "statistics/accumulate.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "statistics/block_accumulator.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

// Accumulation by columns, for full scatters too large for each thread to have its own. All threads
// work on one set of moments, a run of rows at a time. First each task centres one class's rows in
// a strip of columns; then each multiplies a pair of strips into its block of the scatter. Nothing
// is merged. If that gives too few tasks, the strips are split into bands of columns, which changes
// no bit of the result.

/// The width of a strip: a multiple of every kernel's tile, and such that two strips of `max_depth`
/// rows stay in cache.
constexpr std::size_t strip_columns = 192;
constexpr std::size_t max_depth = 128;

class StripAccumulator {
 public:
  StripAccumulator(const Batch& batch, Moments& moments, TaskRunner& runner)
      : rows_(batch.rows),
        moments_(moments),
        runner_(runner),
        strips_((rows_.columns + strip_columns - 1) / strip_columns),
        stride_(row_stride(std::min(rows_.columns, strip_columns))),
        run_rows_(std::min(rows_.rows, run_rows(moments))),
        run_(batch, moments.classes, run_rows_),
        root_weights_(run_rows_),
        residuals_(strips_ * run_rows_ * stride_),
        copied_(has_float_rows(rows_) ? 0 : run_rows_ * moments.stride),
        max_residuals_(runner.workers_for(rows_.rows * rows_.columns / 4096)) {
    for (std::size_t left = 0; left < strips_; ++left) {
      for (std::size_t right = left + 1; right < strips_; ++right) pairs_.emplace_back(left, right);
    }
    for (std::size_t strip = 0; strip < strips_; ++strip)
      // Diagonal blocks are half the work, so they go last.
      pairs_.emplace_back(strip, strip);
  }

  void run() {
    for (std::size_t first = 0; first < rows_.rows; first += run_rows_) {
      plan(first, std::min(run_rows_, rows_.rows - first));
      if (used_rows_ == 0) continue;
      for_each_band(strips_, max_centred_columns,
                    [&](std::size_t worker, const ClassPart& part, std::size_t strip, Band band) {
                      centre(part, strip, band, max_residuals_[worker]);
                    });
      if (!moments_.structure.per_class) classes_ = {{0, 0, 0, 0, used_rows_}};
      for_each_band(pairs_.size(), max_tile_rows,
                    [&](std::size_t /*worker*/, const ClassPart& part, std::size_t pair,
                        Band band) { multiply(part, pairs_[pair], band); });
    }
    for (const Buffer& own : max_residuals_) {
      for (std::size_t j = 0; j < own.size(); ++j) {
        moments_.max_residuals[j] = std::max(moments_.max_residuals[j], own[j]);
      }
    }
  }

 private:
  /// A class's blocks in `blocks_`, and its rows in the residuals.
  struct ClassPart {
    std::size_t k, first_block, end_block, first_row, end_row;
  };

  /// A range of columns within a strip. It may extend past the strip's end.
  struct Band {
    std::size_t first, columns;
  };

  /// Enough rows for an efficient rank-k update of each scatter, in no more memory than the
  /// scatters take.
  static std::size_t run_rows(const Moments& moments) {
    return std::max(4 * max_depth,
                    moments.scatter_count() * std::min(2 * max_depth, moments.features));
  }

  void run_parallel(std::size_t tasks, const TaskRunner::Task& work) {
    runner_.run(tasks, std::clamp<std::size_t>(tasks, 1, max_residuals_.size()), work);
  }

  /// Calls `work(worker, class part, piece, band)` for each class and each piece (a strip or a pair
  /// of strips). Bands are a multiple of `unit` columns wide, and narrow enough that the largest
  /// class's tasks are a small part of one worker's load.
  template <class Work>
  void for_each_band(std::size_t pieces, std::size_t unit, const Work& work) {
    std::size_t largest = 0;
    for (const ClassPart& part : classes_)
      largest = std::max(largest, part.end_row - part.first_row);
    const std::size_t wanted =
        1 + (4 * (max_residuals_.size() - 1) * largest / (pieces * used_rows_));
    const std::size_t columns = (width(0) + (wanted * unit) - 1) / (wanted * unit) * unit;
    const std::size_t bands = (width(0) + columns - 1) / columns;
    run_parallel(classes_.size() * pieces * bands, [&](std::size_t worker, std::size_t task) {
      work(worker, classes_[task / bands / pieces], task / bands % pieces,
           Band{task % bands * columns, columns});
    });
  }

  Table with_adjacent_cells(const Table& run) {
    if (copied_.empty()) return run;
    const std::size_t bands = (run.rows + max_depth - 1) / max_depth;
    run_parallel(bands * strips_, [&](std::size_t /*worker*/, std::size_t task) {
      const std::size_t first = task % bands * max_depth;
      const std::size_t j = task / bands * strip_columns;
      Table part = column(slice(run, first, std::min(max_depth, run.rows - first)), j);
      part.columns = width(task / bands);
      Lookahead nothing;
      kernels().copy_rows(part, &copied_[(first * moments_.stride) + j], moments_.stride, nothing);
    });
    return padded_rows(copied_.data(), run.rows, run.columns, moments_.stride);
  }

  void plan(std::size_t first, std::size_t count) {
    run_.sort(first, count);
    blocks_.clear();
    classes_.clear();
    used_rows_ = 0;
    run_.for_each_group(
        with_adjacent_cells(slice(rows_, first, count)), max_depth, [&](const ClassRows& group) {
          if (classes_.empty() || classes_.back().k != group.class_index) {
            classes_.push_back({group.class_index, blocks_.size(), 0, used_rows_, 0});
          }
          blocks_.push_back(make_block(moments_, group, &root_weights_[used_rows_]));
          classes_.back().end_block = blocks_.size();
          classes_.back().end_row = used_rows_ += group.count;
        });
  }

  [[nodiscard]] std::size_t width(std::size_t strip) const {
    return std::min(strip_columns, rows_.columns - (strip * strip_columns));
  }
  double* residual(std::size_t strip, std::size_t row) {
    return &residuals_[((strip * run_rows_) + row) * stride_];
  }

  void centre(const ClassPart& part, std::size_t strip, Band band, Buffer& max_residuals) {
    if (band.first >= width(strip)) return;
    max_residuals.resize(moments_.stride);
    const std::size_t j = (strip * strip_columns) + band.first;
    Lookahead nothing;
    for (std::size_t b = part.first_block, row = part.first_row; b < part.end_block; ++b) {
      Block block = blocks_[b];
      block.rows = column(block.rows, j);
      block.rows.columns = std::min(band.columns, width(strip) - band.first);
      block.mean += j;
      block.mean_remainder += j;
      block.max_residual = &max_residuals[j];
      block.residuals = residual(strip, row) + band.first;
      block.stride = stride_;
      centring_kernel()(block, nothing);
      row += block.count;
    }
  }

  void multiply(const ClassPart& part, std::pair<std::size_t, std::size_t> strips, Band band) {
    const auto [left, right] = strips;
    if (band.first >= width(left)) return;
    double* out = &moments_.scatters[moments_.scatter_offset(part.k) +
                                     (((left * moments_.stride) + right) * strip_columns)];
    for (std::size_t row = part.first_row, depth = 0; row < part.end_row; row += depth) {
      const std::size_t rest = part.end_row - row;
      depth = rest / ((rest + max_depth - 1) / max_depth);
      const Product whole{residual(left, row), stride_,     residual(right, row), stride_, out,
                          moments_.stride,     width(left), width(right),         depth,   1,
                          left == right};
      Lookahead nothing;
      kernels().add_product(band_of(whole, band.first, band.columns), nothing);
      runner_.checkpoint();
    }
  }

  const Table& rows_;
  Moments& moments_;
  TaskRunner& runner_;
  std::size_t strips_;
  std::size_t stride_;  // the row stride of `residuals_`, which is stored strip after strip
  std::size_t run_rows_;
  SortedRun run_;
  std::vector<double> root_weights_;
  Buffer residuals_;
  Buffer copied_;                      // a copy of the run, if its rows are not contiguous
  std::vector<Buffer> max_residuals_;  // one per worker
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<Block> blocks_;
  std::vector<ClassPart> classes_;
  std::size_t used_rows_ = 0;
};

std::unique_ptr<Moments> accumulate_by_columns(const Batch& batch, std::size_t classes,
                                               Structure structure, TaskRunner& runner) {
  auto moments = std::make_unique<Moments>(batch.rows.columns, classes, structure);
  StripAccumulator(batch, *moments, runner).run();
  return moments;
}

// Accumulation by rows: each task accumulates a range of rows into its own moments, and those are
// merged in a fixed binary tree.

constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = kibibyte * kibibyte;

/// The rows per run, which are sorted by class together: few enough to stay in cache, unless that
/// would leave each class too few.
std::size_t run_rows(std::size_t features, std::size_t classes, Structure structure) {
  const std::size_t row_bytes = row_stride(features) * sizeof(double);
  constexpr std::size_t rows_per_mean = 8;
  // A per-class scatter is loaded once for each group of its rows, so the groups should be nearly
  // full blocks.
  const std::size_t wanted = structure.per_class && !structure.diagonal()
                                 ? BlockAccumulator::block_rows(features) * 7 / 8
                                 : rows_per_mean;
  const std::size_t cached = std::clamp<std::size_t>(64 * kibibyte / row_bytes, 1, 384);
  const std::size_t max_rows = std::max<std::size_t>(8 * mebibyte / row_bytes, 1);
  return padded(std::max(cached, std::min(wanted * classes, max_rows)));
}

/// Enough rows that clearing and merging a task's moments is a small part of its work.
std::size_t task_rows(std::size_t features, std::size_t classes, Structure structure) {
  constexpr std::size_t min_cells = 512 * kibibyte;
  constexpr std::size_t rows_per_matrix = 1024;
  constexpr std::size_t rows_per_mean = 32;
  const std::size_t matrices = structure.diagonal() ? 0 : structure.count(classes);
  return std::max(
      {min_cells / row_stride(features), rows_per_mean * classes, rows_per_matrix * matrices});
}

/// The number of tasks. A batch of only a few tasks' size is split more finely, so that it too can
/// use several threads.
std::size_t task_count(std::size_t rows, std::size_t rows_per_task) {
  constexpr std::size_t max_finer = 16;
  std::size_t finer = 1;
  while (finer < max_finer && 4 * finer * finer * rows_per_task <= 2 * max_finer * rows) finer *= 2;
  return std::max(finer, rows / rows_per_task);
}

/// The number of workers that fit in 4 GiB, if each leaves a partial result waiting at every level
/// of the merge tree.
std::size_t affordable_workers(double bytes_each, std::size_t tasks) {
  const double levels = std::log2(static_cast<double>(tasks));
  return static_cast<std::size_t>(std::max(2.0, 4096.0 * mebibyte / (bytes_each * (1 + levels))));
}

/// The memory of these rows, for prefetching; empty unless the rows or the columns are contiguous.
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
        copied_(has_float_rows(rows_) ? 0 : run_rows * row_stride(rows_.columns)) {}

  /// Accumulates rows [begin, end) into empty moments.
  void gather(std::size_t begin, std::size_t end, Moments& moments, TaskRunner& runner) {
    const std::size_t group_rows = std::min(run_rows_, BlockAccumulator::block_rows(rows_.columns));
    BlockAccumulator accumulator(moments, group_rows, end - begin);
    // While a run is processed, the next one is prefetched. If two runs would not fit in cache, the
    // later rows of the same run are prefetched instead.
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
        if (large) run_.extend_lookahead(group, reach, ahead);
        accumulator.add(group, ahead);
        done += group.count * moments.stride;
        if (done < 64 * kibibyte) return;
        runner.checkpoint();
        done = 0;
      });
    }
    accumulator.finish();
  }

 private:
  Table with_adjacent_cells(const Table& run, Lookahead& ahead) {
    if (copied_.empty()) return run;
    if (run.column_stride == value_bytes(run)) return kernels().widen_table(run, copied_.data());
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
  // Above this size, a copy of the scatters for each task costs more than it saves. The limit is
  // higher for a larger batch.
  const std::size_t max_copied =
      std::clamp(rows * features * sizeof(double) / 24, 4 * mebibyte, 16 * mebibyte);
  if (!structure.diagonal() && features >= 8 * panel && scatter_bytes > max_copied) {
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

  struct WorkerState {
    std::optional<Worker> worker;
    std::unique_ptr<Moments> spare;
  };
  std::vector<WorkerState> states(
      std::min(runner.workers_for(tasks),
               affordable_workers(Moments::bytes(features, classes, structure), tasks)));
  MergeTree<Moments> tree(tasks);
  runner.run(tasks, states.size(), [&](std::size_t thread, std::size_t task) {
    auto& [worker, moments] = states[thread];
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

namespace {

// Accumulation in low-rank form, for a batch with few rows for its features. The columns are
// independent, so each task takes a strip of them through all groups of rows.

constexpr std::size_t low_rank_group_rows = 16;
constexpr std::size_t low_rank_strip_columns = 1024;

/// A block whose residuals are written straight into the residual matrix, and the column sums of
/// squares that they add to.
struct LowRankBlock {
  Block block;
  double* squares;
};

// The residuals R of a class's first block satisfy u'R = 0, where u is the unit vector of the
// square roots of their weights. The Householder reflection that maps u to the last axis preserves
// R'R and makes the last row zero, so that row need not be stored.
void eliminate_last_row(const Block& block) {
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

/// Centres a block in `strip`, which holds the table's columns from `first` on.
void centre_strip(const LowRankBlock& group_block, const Table& strip, std::size_t first) {
  Block block = group_block.block;
  block.rows = strip;
  for (double** part : {&block.mean, &block.mean_remainder, &block.max_residual, &block.residuals})
    *part += first;
  Lookahead nothing;
  centring_kernel()(block, nothing);
  if (rows_kept(block) < block.count) eliminate_last_row(block);
  kernels().add_column_squares(block.residuals, block.stride, rows_kept(block), strip.columns,
                               group_block.squares + first);
}

void accumulate_low_rank_run(const Table& rows, const SortedRun& run, Moments& moments,
                             TaskRunner& runner) {
  // A row that `eliminate_last_row` frees is overwritten by the next group, or cut off at the end.
  std::vector<std::size_t> ends(moments.residuals.size());
  std::vector<std::size_t> added(ends.size());
  run.for_each_group(rows, low_rank_group_rows, [&](const ClassRows& group) {
    added[moments.structure.index_of(group.class_index)] += group.count;
  });
  std::vector<double*> next(ends.size());
  for (std::size_t s = 0; s < ends.size(); ++s) {
    ends[s] = moments.residuals[s].count();
    next[s] = moments.residuals[s].grow(added[s]);
  }

  std::vector<LowRankBlock> blocks;
  std::vector<double> root_weights(rows.rows);
  std::size_t done = 0;
  run.for_each_group(rows, low_rank_group_rows, [&](const ClassRows& group) {
    const std::size_t s = moments.structure.index_of(group.class_index);
    Block block = make_block(moments, group, &root_weights[done]);
    block.stride = moments.stride;
    block.residuals = next[s];
    blocks.push_back({block, &moments.scatters[moments.scatter_offset(s)]});
    done += group.count;
    ends[s] += rows_kept(block);
    next[s] += rows_kept(block) * moments.stride;
  });

  const std::size_t strips = (rows.columns + low_rank_strip_columns - 1) / low_rank_strip_columns;
  std::vector<Buffer> copies(runner.workers_for(std::min(strips, done * rows.columns / 100'000)));
  runner.run(done > 0 ? strips : 0, copies.size(), [&](std::size_t worker, std::size_t task) {
    const std::size_t first = task * low_rank_strip_columns;
    Table strip = column(rows, first);
    strip.columns = std::min(low_rank_strip_columns, rows.columns - first);
    if (!has_float_rows(strip)) {
      const std::size_t stride = row_stride(low_rank_strip_columns);
      copies[worker].resize(rows.rows * stride);
      Lookahead nothing;
      kernels().copy_rows(strip, copies[worker].data(), stride, nothing);
      strip = padded_rows(copies[worker].data(), strip.rows, strip.columns, stride);
    }
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      if (b % 8 == 7) runner.checkpoint();
      centre_strip(blocks[b], strip, first);
    }
  });
  for (std::size_t s = 0; s < ends.size(); ++s) moments.residuals[s].keep_first(ends[s]);
}

}  // namespace

std::unique_ptr<Moments> accumulate_low_rank(const Batch& batch, std::size_t classes,
                                             Structure structure, TaskRunner& runner) {
  // The batch may still be long, if most weights are zero.
  constexpr std::size_t run_rows = 2048;
  const Table& table = batch.rows;
  auto moments = std::make_unique<Moments>(table.columns, classes, structure, true);
  SortedRun run(batch, classes, std::min(run_rows, table.rows));
  for (std::size_t first = 0; first < table.rows; first += run_rows) {
    runner.checkpoint();
    const Table rows = slice(table, first, std::min(run_rows, table.rows - first));
    run.sort(first, rows.rows);
    accumulate_low_rank_run(rows, run, *moments, runner);
  }
  return moments;
}

}  // namespace discriminant::detail

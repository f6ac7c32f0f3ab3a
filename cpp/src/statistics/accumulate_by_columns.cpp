// All threads work on one set of moments, a run of rows at a time. They centre the run, each some
// groups in a strip of columns, and then multiply, each a pair of strips. Nothing is merged.
// Where that makes too few tasks, they are cut into bands of columns, which changes no bit.

#include <algorithm>
#include <utility>
#include <vector>

#include "statistics/accumulate.hpp"
#include "statistics/sorted_run.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// A multiple of every kernel's tile, of which two strips of `most_depth` rows stay in the cache.
constexpr std::size_t strip_columns = 192;
constexpr std::size_t most_depth = 128;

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
        copied_(rows_.column_stride == value_bytes(rows_) ? 0 : run_rows_ * moments.stride),
        extents_(runner.workers_for(rows_.rows * rows_.columns / 4096)) {
    for (std::size_t left = 0; left < strips_; ++left) {
      for (std::size_t right = left + 1; right < strips_; ++right) pairs_.emplace_back(left, right);
    }
    for (std::size_t strip = 0; strip < strips_; ++strip)
      pairs_.emplace_back(strip, strip);  // half the work, so last
  }

  void run() {
    for (std::size_t first = 0; first < rows_.rows; first += run_rows_) {
      plan(first, std::min(run_rows_, rows_.rows - first));
      if (used_rows_ == 0) continue;
      share_bands(strips_, most_centred_columns,
                  [&](std::size_t worker, const ClassPart& part, std::size_t strip, Band band) {
                    centre(part, strip, band, extents_[worker]);
                  });
      if (!moments_.structure.per_class) classes_ = {{0, 0, 0, 0, used_rows_}};
      share_bands(pairs_.size(), most_tile_rows,
                  [&](std::size_t /*worker*/, const ClassPart& part, std::size_t pair, Band band) {
                    multiply(part, pairs_[pair], band);
                  });
    }
    for (const Buffer& own : extents_) {
      for (std::size_t j = 0; j < own.size(); ++j) {
        moments_.extents[j] = std::max(moments_.extents[j], own[j]);
      }
    }
  }

 private:
  /// A class's blocks in `blocks_`, and its rows in the residuals.
  struct ClassPart {
    std::size_t k, first_block, end_block, first_row, end_row;
  };

  /// Some columns of a strip. They may reach past its end.
  struct Band {
    std::size_t first, columns;
  };

  /// Enough for a deep product into each scatter, in no more memory than the scatters take.
  static std::size_t run_rows(const Moments& moments) {
    return std::max(4 * most_depth,
                    moments.scatter_count() * std::min(2 * most_depth, moments.features));
  }

  void share_out(std::size_t tasks, const TaskRunner::Task& work) {
    runner_.run(tasks, std::clamp<std::size_t>(tasks, 1, extents_.size()), work);
  }

  /// Calls `work(worker, class part, piece, band)` for each class's pieces, in bands of a multiple
  /// of `unit` columns, so that the largest class's tasks are a small part of a worker's share.
  template <class Work>
  void share_bands(std::size_t pieces, std::size_t unit, const Work& work) {
    std::size_t largest = 0;
    for (const ClassPart& part : classes_)
      largest = std::max(largest, part.end_row - part.first_row);
    const std::size_t wanted = 1 + (4 * (extents_.size() - 1) * largest / (pieces * used_rows_));
    const std::size_t columns = (width(0) + (wanted * unit) - 1) / (wanted * unit) * unit;
    const std::size_t bands = (width(0) + columns - 1) / columns;
    share_out(classes_.size() * pieces * bands, [&](std::size_t worker, std::size_t task) {
      work(worker, classes_[task / bands / pieces], task / bands % pieces,
           Band{task % bands * columns, columns});
    });
  }

  Table with_adjacent_cells(const Table& run) {
    if (copied_.empty()) return run;
    const std::size_t bands = (run.rows + most_depth - 1) / most_depth;
    share_out(bands * strips_, [&](std::size_t /*worker*/, std::size_t task) {
      const std::size_t first = task % bands * most_depth;
      const std::size_t j = task / bands * strip_columns;
      Table part = column(slice(run, first, std::min(most_depth, run.rows - first)), j);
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
        with_adjacent_cells(slice(rows_, first, count)), most_depth, [&](const ClassRows& group) {
          if (classes_.empty() || classes_.back().k != group.class_index) {
            classes_.push_back({group.class_index, blocks_.size(), 0, used_rows_, 0});
          }
          blocks_.push_back(joining_block(moments_, group, &root_weights_[used_rows_]));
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

  void centre(const ClassPart& part, std::size_t strip, Band band, Buffer& extents) {
    if (band.first >= width(strip)) return;
    extents.resize(moments_.stride);
    const std::size_t j = (strip * strip_columns) + band.first;
    Lookahead nothing;
    for (std::size_t b = part.first_block, row = part.first_row; b < part.end_block; ++b) {
      Block block = blocks_[b];
      block.rows = column(block.rows, j);
      block.rows.columns = std::min(band.columns, width(strip) - band.first);
      block.mean += j;
      block.mean_remainder += j;
      block.extent = &extents[j];
      block.residuals = residual(strip, row) + band.first;
      block.stride = stride_;
      kernels().centre_block(block, nothing);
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
      depth = rest / ((rest + most_depth - 1) / most_depth);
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
  std::size_t stride_;  // of the residuals, which lie strip after strip
  std::size_t run_rows_;
  SortedRun run_;
  std::vector<double> root_weights_;
  Buffer residuals_;
  Buffer copied_;                // the run, if its cells are not adjacent
  std::vector<Buffer> extents_;  // each worker's
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  std::vector<Block> blocks_;
  std::vector<ClassPart> classes_;
  std::size_t used_rows_ = 0;
};

}  // namespace

std::unique_ptr<Moments> accumulate_by_columns(const Batch& batch, std::size_t classes,
                                               Structure structure, TaskRunner& runner) {
  auto moments = std::make_unique<Moments>(batch.rows.columns, classes, structure);
  StripAccumulator(batch, *moments, runner).run();
  return moments;
}

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "discriminant/statistics.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Some rows of one class: the `count` rows of `table` with the indices `picks`. Each row must be
/// contiguous.
struct ClassRows {
  std::size_t class_index = 0;
  Table table;
  const std::uint32_t* picks = nullptr;
  std::size_t count = 0;
  /// Positive; null means 1, which needs a decay factor of 1.
  const double* weights = nullptr;
  const double* remainder = nullptr;  ///< a low-order part that all rows share, or null
};

/// Prepares the `Block` that adds these rows to their class; the caller must still set its
/// `residuals` and `stride`. It fills `root_weights`, which the block points into, and adds the
/// block's weight to the class at once.
Block make_block(Moments& moments, const ClassRows& group, double* root_weights);

/// Adds small groups of rows to moments. For a pooled scatter, the residuals of several groups are
/// buffered for one rank-k update, so that many classes cost no more than few.
class BlockAccumulator {
 public:
  /// The rows per scatter update: enough to amortise loading the scatter, and few enough to stay in
  /// cache.
  static std::size_t block_rows(std::size_t features);

  /// Each group may have up to `max_rows` rows, and all groups together `all_rows`.
  BlockAccumulator(Moments& moments, std::size_t max_rows, std::size_t all_rows);

  void add(const ClassRows& group, Lookahead& ahead);
  /// Adds the buffered residuals. It must be called after the last `add`.
  void finish();

 private:
  /// Adds the buffered residuals to scatter s, which is 0 for a pooled scatter.
  void update_scatter(std::size_t s, Lookahead& ahead);

  Moments& moments_;
  CentreBlock centre_block_ = centring_kernel();
  Buffer residuals_;
  std::size_t max_waiting_;
  std::size_t waiting_ = 0;
  std::vector<double> root_weights_;
};

/// The indices of a run of consecutive rows of a batch, sorted by class. The rows themselves are
/// not moved.
class SortedRun {
 public:
  SortedRun(const Batch& batch, std::size_t classes, std::size_t max_rows);

  /// Lists rows [first, first + count), except those of weight zero. Throws for a bad class index.
  void sort(std::size_t first, std::size_t count);

  /// Calls `visit(group)` with each class's rows, cut evenly into groups of at most `max_rows`.
  /// `table` holds the run's rows.
  template <class Visit>
  void for_each_group(const Table& table, std::size_t max_rows, const Visit& visit) const {
    std::size_t start = 0;
    for (std::size_t k = 0; k + 1 < ends_.size(); ++k) {
      while (start < ends_[k]) {
        const std::size_t left = ends_[k] - start;
        const std::size_t count =
            left <= max_rows ? left : left / ((left + max_rows - 1) / max_rows);
        visit(ClassRows{k, table, &picks_[start], count,
                        weights_.empty() ? nullptr : &weights_[start]});
        start += count;
      }
    }
  }

  /// Extends the prefetching in `ahead` to the next `rows` rows after this group, in sorted order.
  void extend_lookahead(const ClassRows& group, std::size_t rows, Lookahead& ahead) const;

 private:
  void list_by_scanning(std::size_t count);
  void list_by_counting(std::size_t count);

  const Batch& batch_;
  std::vector<std::int32_t> classes_;
  std::vector<std::uint32_t> picks_;
  // Where each class ends in `picks_`; the last entry is for rows of weight zero.
  std::vector<std::uint32_t> ends_;
  std::vector<double> weights_;  // in the order of `picks_`
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "discriminant/statistics.hpp"
#include "statistics/structure.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// The rows of the classes that share a covariance, borrowed from `SortedRows`. Its rows and
/// classes count from 0.
struct Group {
  std::size_t features;
  std::size_t stride;
  std::size_t first_class;
  std::size_t classes;
  double* cells;
  const double* weights;
  const std::int32_t* labels;
  const std::size_t* starts;

  /// Class k has the rows [start(k), start(k + 1)).
  [[nodiscard]] std::size_t start(std::size_t k) const { return starts[k] - starts[0]; }
  [[nodiscard]] std::size_t rows() const { return start(classes); }
  [[nodiscard]] double* row(std::size_t i) const { return cells + (i * stride); }
  [[nodiscard]] std::size_t class_of(std::size_t i) const {
    return static_cast<std::size_t>(labels[i]) - first_class;
  }
  /// The rows less the classes that have any.
  [[nodiscard]] std::size_t freedom() const;
  /// What counts as one row: 1, or the mean weight if that is less.
  [[nodiscard]] double unit_weight() const;
  /// With a weight for each row. It borrows them, and this.
  [[nodiscard]] Batch batch(const double* row_weights) const;
};

/// A copy of the rows that have weight, class after class.
class SortedRows {
 public:
  /// Throws `InputError` as `Statistics` would, except for NaN if that is fine.
  SortedRows(const Batch& batch, std::size_t classes, bool nan_is_fine, const Execution& execution);

  [[nodiscard]] Group all() { return group(0, starts_.size() - 1); }
  /// Calls `work` for each group that has rows, from several threads at once.
  void for_each_group(Structure structure, const Execution& execution,
                      const std::function<void(const Group&, const Execution&)>& work);
  /// Where a group's row stood in the batch.
  [[nodiscard]] std::size_t source(const Group& group, std::size_t i) const {
    return sources_[group.starts[0] + i];
  }
  /// Those of the batch, which the copy's type no longer tells.
  [[nodiscard]] const std::vector<double>& epsilons() const { return epsilons_; }

 private:
  [[nodiscard]] Group group(std::size_t first_class, std::size_t classes);

  std::size_t features_;
  std::vector<std::size_t> starts_;
  Buffer cells_;
  std::vector<double> weights_;
  std::vector<std::int32_t> labels_;
  std::vector<std::size_t> sources_;
  std::vector<double> epsilons_;
};

}  // namespace discriminant::detail

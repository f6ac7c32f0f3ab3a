#pragma once

// A working copy of the rows, sorted by class, for the fits that iterate: EM and the robust fit.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "discriminant/statistics.hpp"
#include "statistics/structure.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// A view of the rows of the classes that share one covariance: all classes for a linear model, and
/// one for a quadratic model. Its rows and classes are numbered from 0.
struct Group {
  std::size_t features;
  std::size_t stride;
  std::size_t first_class;
  std::size_t classes;
  double* values;
  const double* weights;
  const std::int32_t* labels;
  const std::size_t* starts;

  /// Class k has the rows [start(k), start(k + 1)).
  [[nodiscard]] std::size_t start(std::size_t k) const { return starts[k] - starts[0]; }
  [[nodiscard]] std::size_t rows() const { return start(classes); }
  [[nodiscard]] double* row(std::size_t i) const { return values + (i * stride); }
  [[nodiscard]] std::size_t class_of(std::size_t i) const {
    return static_cast<std::size_t>(labels[i]) - first_class;
  }
  /// The degrees of freedom of the pooled covariance: rows minus non-empty classes.
  [[nodiscard]] std::size_t degrees_of_freedom() const;
  /// The weight that counts as one observation: 1, or the mean weight if that is smaller.
  [[nodiscard]] double unit_weight() const;
  /// The group as a `Batch` with these weights. The result borrows both the weights and the group.
  [[nodiscard]] Batch batch(const double* row_weights) const;
};

/// A copy in double precision of the rows of positive weight, sorted by class.
class SortedRows {
 public:
  /// Throws `InputError` for the same input as `Statistics` does, except that it may allow NaN.
  SortedRows(const Batch& batch, std::size_t classes, bool allow_nan, const Execution& execution);

  [[nodiscard]] Group all() { return group(0, starts_.size() - 1); }
  /// Calls `work` for each group that has rows, from several threads at once.
  void for_each_group(Structure structure, const Execution& execution,
                      const std::function<void(const Group&, const Execution&)>& work);
  /// The index in the original batch of the group's row i.
  [[nodiscard]] std::size_t source(const Group& group, std::size_t i) const {
    return sources_[group.starts[0] + i];
  }
  /// Each column's machine epsilon in the original batch, which may have been single precision.
  [[nodiscard]] const std::vector<double>& epsilons() const { return epsilons_; }

 private:
  [[nodiscard]] Group group(std::size_t first_class, std::size_t classes);

  std::size_t features_;
  std::vector<std::size_t> starts_;
  Buffer values_;
  std::vector<double> weights_;
  std::vector<std::int32_t> labels_;
  std::vector<std::size_t> sources_;
  std::vector<double> epsilons_;
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <vector>

#include "gaussian/matrices.hpp"
#include "statistics/held_rows.hpp"

namespace discriminant::detail {

/// A matrix V of few rows: blocks of held rows, each times a number. No result depends on the
/// thread count.
class RowFactor {
 public:
  struct Block {
    HeldRows rows;
    double root = 0;
  };

  explicit RowFactor(std::size_t features) : features_(features) {}

  [[nodiscard]] Index features() const { return index(features_); }
  [[nodiscard]] Index rank() const { return index(rows_.size()); }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] ScaledRows scaled_rows() const {
    return {rows_.data(), roots_.data(), rows_.size()};
  }

  /// V'V gains the Gram matrix of these rows times `root`. Rows that V has already are not
  /// repeated.
  void add(const HeldRows& rows, double root);
  void scale(double factor);
  /// Frees the blocks whose share of V'V is below the rounding error of these variances.
  void release_negligible(const VectorXd& variances);

  [[nodiscard]] VectorXd column(Index j) const;
  /// V * columns.
  [[nodiscard]] MatrixXd times(const MatrixXd& columns, TaskRunner& runner) const;
  /// V' * columns.
  [[nodiscard]] MatrixXd transposed_times(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  std::size_t features_;
  std::vector<Block> blocks_;
  std::vector<const double*> rows_;
  std::vector<double> roots_;  // of each row
};

/// U U', where U is V with each column times its scale.
MatrixXd gram_of(const ScaledRows& v, const VectorXd& scales, TaskRunner& runner);

}  // namespace discriminant::detail

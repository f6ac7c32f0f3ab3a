#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "gaussian/covariance.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// A lower triangular matrix, in the layout of `Affine::matrix`.
class Triangle {
 public:
  Triangle() = default;
  /// Zero.
  Triangle(Index order, TaskRunner& runner);

  [[nodiscard]] Index order() const { return order_; }
  [[nodiscard]] const Buffer& entries() const { return entries_; }
  double& operator()(Index i, Index j) { return entries_[triangular_position(size(i), size(j))]; }
  double operator()(Index i, Index j) const {
    return entries_[triangular_position(size(i), size(j))];
  }

  /// Cut down to another order, or padded with zeros.
  [[nodiscard]] Triangle top_left(Index order, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply(const MatrixXd& columns, TaskRunner& runner) const;
  [[nodiscard]] MatrixXd apply_transposed(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  [[nodiscard]] Eigen::Map<const MatrixXd, 0, Eigen::OuterStride<>> rows_from(Index first) const;

  Index order_ = 0;
  Buffer entries_;
};

/// The inverse of a packed matrix's Cholesky factor, with zeros for the columns left out.
struct InverseFactor {
  Triangle triangle;
  VectorXd gains;          ///< the lengths of its columns
  double log_determinant;  ///< of the packed matrix

  /// Empty if the other columns are not positive definite.
  static std::optional<InverseFactor> of(CovarianceView covariance,
                                         const std::vector<std::size_t>& left_out,
                                         TaskRunner& runner);
};

}  // namespace discriminant::detail

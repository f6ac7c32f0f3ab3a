#pragma once

#include <cstddef>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/whitener.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

/// A whitener W that follows its covariance, through rank-one changes or by factoring it again.
/// Only its constructor allocates. Vectors have `padded(features)` entries.
class LiveFactor {
 public:
  LiveFactor(CovarianceView covariance, const Whitener& whitener);

  /// Follows C -> scale * (C + r r'), and moves the whitened vectors in `riders` with it.
  void add(const VectorXd& r, double scale, MatrixXd& riders);

  /// Becomes that of a matrix from `LiveCovariances`, which it overwrites. The same columns stay
  /// dropped. False if the others are not positive definite; the object is then useless.
  [[nodiscard]] bool refactor(double* matrix, const std::vector<std::size_t>& dropped);

  void apply(const VectorXd& x, VectorXd& out) const;
  void apply_transposed(const VectorXd& z, VectorXd& out) const;
  /// |W x|^2, or NaN if that is not finite.
  [[nodiscard]] double squared_length(const VectorXd& x) const;

  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  [[nodiscard]] const VectorXd& variances() const { return variances_; }
  /// The diagonal of C's inverse; 0 for a dropped column.
  [[nodiscard]] const VectorXd& precisions() const { return precisions_; }
  /// False once rounding may have built up in W, or C has become much worse conditioned.
  [[nodiscard]] bool is_accurate() const;

 private:
  using Panel = Eigen::Map<const Eigen::Matrix<double, panel, Eigen::Dynamic>>;
  [[nodiscard]] Panel rows_from(Index first) const;
  [[nodiscard]] bool invert_band(double* square, Index top);
  void find_log_determinant();
  void add_full(double scale, MatrixXd& riders);
  void add_diagonal(double scale, MatrixXd& riders);
  [[nodiscard]] double inflation() const { return variances_.dot(precisions_); }

  const Kernels* kernels_ = &kernels();
  Index features_;
  bool diagonal_;
  Buffer matrix_;  // in the layout of `Affine::matrix`
  double log_determinant_;
  VectorXd variances_;
  VectorXd precisions_;
  double first_inflation_;
  double error_ = 0;

  VectorXd zeros_;
  VectorXd z_;
  VectorXd row_scales_;
  VectorXd row_pulls_;
  VectorXd sums_;
};

}  // namespace discriminant::detail

#pragma once

#include "gaussian/covariance.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

struct Spectrum {
  VectorXd values;   ///< descending
  MatrixXd vectors;  ///< orthonormal columns
};

/// Of a symmetric matrix, whose lower triangle is read. Unlike Eigen's, it can be interrupted.
Spectrum spectrum_of(MatrixXd matrix, TaskRunner& runner);

/// Turns x into the unit normal of the mirror that takes it onto the first axis. Returns where.
double make_normal(Eigen::Ref<VectorXd> x);

/// Mirrors the last `normal.size()` rows of `target`, in the columns from `first`.
void reflect(const Eigen::Ref<const VectorXd>& normal, MatrixXd& target, Index first);

}  // namespace discriminant::detail

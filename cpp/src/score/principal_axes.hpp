#pragma once

#include "gaussian/covariance.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

struct PrincipalAxes {
  MatrixXd axes;     ///< orthonormal columns
  VectorXd lengths;  ///< descending
};

/// The left singular vectors and singular values of `points`, as many as its shorter side.
PrincipalAxes principal_axes(MatrixXd points, TaskRunner& runner);

}  // namespace discriminant::detail

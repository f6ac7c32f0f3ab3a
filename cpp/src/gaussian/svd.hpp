#pragma once

#include "gaussian/covariance.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

struct LeftSvd {
  MatrixXd axes;     ///< the left singular vectors, as columns
  VectorXd lengths;  ///< the singular values, descending
};

/// The thin singular value decomposition of `points`, without its right singular vectors.
LeftSvd left_svd(MatrixXd points, TaskRunner& runner);

}  // namespace discriminant::detail

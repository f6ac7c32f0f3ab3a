#pragma once

#include "gaussian/whitener.hpp"

namespace discriminant::detail {

/// Two directions, as columns, along which residuals have unit variance: one of high skewness, and
/// one of high kurtosis. A cluster that has stretched the covariance lies along one of them.
///
/// The residuals are columns too, sorted by their `distances`.
MatrixXd lopsided_directions(const MatrixXd& residuals, const VectorXd& distances,
                             const Whitener& whitener, TaskRunner& runner);

}  // namespace discriminant::detail

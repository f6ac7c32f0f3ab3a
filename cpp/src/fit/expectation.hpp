#pragma once

// EM for the means and the full covariance of one group.

#include "fit/sorted_rows.hpp"
#include "gaussian/matrices.hpp"

namespace discriminant::detail {

struct Likeliest {
  MatrixXd means;
  VectorXd covariance;  ///< packed
  bool converged;
};

/// The group's rows are centred on their classes' observed means, about which they have these
/// `variances`. Their NaN are overwritten. Where the complete rows are too few for a maximum, one
/// more row has the `prior` variances.
Likeliest maximize_likelihood(const Group& group, const VectorXd& variances, const VectorXd& prior,
                              double tolerance, const Execution& execution);

}  // namespace discriminant::detail

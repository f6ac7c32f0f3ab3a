#pragma once

#include <cstddef>
#include <vector>

#include "gaussian/covariance.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The columns that, to within noise, are constant or determined by the others.
struct Dependence {
  /// The class means agree there too, so the columns carry nothing.
  std::vector<std::size_t> redundant;
  /// The class means differ there.
  std::vector<std::size_t> separating;
};

/// `gaps` holds each class's mean less the first's, as columns. It may have no columns.
Dependence find_dependence(CovarianceView covariance, const VectorXd& noise,
                           const std::vector<std::size_t>& left_out, MatrixXd gaps,
                           TaskRunner& runner);

}  // namespace discriminant::detail

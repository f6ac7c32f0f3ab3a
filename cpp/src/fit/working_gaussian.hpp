#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "gaussian/whitener.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

// The estimates by which an iteration judges rows. They are not repaired as a model's are.

/// Each class's mean, as a column.
MatrixXd means_of(const Moments& moments);
/// The sum of the scatters over a divisor, packed.
VectorXd pooled_entries(const Moments& moments, double divisor, TaskRunner& runner);

/// The columns without a variance.
std::vector<std::size_t> constant_columns(const VectorXd& variances);

/// A column counts as collinear if the others leave less than this share of its variance.
inline constexpr double collinear_share = 1e-8;
/// The same as each column's deviation.
inline VectorXd collinear_noise(CovarianceView covariance) {
  return (collinear_share * covariance.variances().cwiseAbs()).cwiseSqrt();
}
/// Of a packed matrix. If it has collinear columns, each variance first grows by a hundredth of
/// that share. Empty if it is not positive definite even so.
std::optional<Whitener> ridged_whitener(VectorXd entries, Packing packing,
                                        const std::vector<std::size_t>& left_out,
                                        TaskRunner& runner);

}  // namespace discriminant::detail

#pragma once

#include "gaussian/covariance.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Within and between classes, as the classical tests see it. Every class has weight.
struct Variation {
  /// Throws `InputError` unless there are two classes, more rows than that, and full scatters.
  explicit Variation(const Statistics& statistics);

  double freedom;        ///< n - K
  double class_freedom;  ///< K - 1
  Covariance within;     ///< S = W / (n - K)
  VectorXd deviations;   ///< of S
  VectorXd noise;        ///< see `noise_levels`
  MatrixXd means;        ///< of each class as a column, less that of all rows
  /// sqrt(n_k / (n - K)). The means times these are a root of B / (n - K).
  VectorXd roots;
};

/// Appends a warning that the `figures` took weights for counts of rows, unless they may be counts.
void warn_unless_counts(const Statistics& statistics, bool weights_are_counts, const char* figures,
                        std::vector<Warning>& warnings);

}  // namespace discriminant::detail

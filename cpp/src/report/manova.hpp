#pragma once

#include <optional>

#include "discriminant/errors.hpp"
#include "gaussian/covariance.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// The within-class and between-class variation of a one-way MANOVA, which the report and stepwise
/// selection share. There are n rows and K classes, each of positive weight. W and B are the
/// within-class and between-class scatter matrices.
class Manova {
  /// With fractional weights, a copy of the statistics in which each class has its Kish size.
  std::optional<Statistics> resized_;

 public:
  /// Borrows the statistics. Throws `InputError` unless they are of observed rows in at least two
  /// classes, with more rows than classes, and have full (not diagonal) scatter matrices.
  explicit Manova(const Statistics& given);
  Manova(const Manova&) = delete;
  Manova& operator=(const Manova&) = delete;

  /// Those whose weights count rows.
  const Statistics& statistics;
  /// Set if whole weights do not seem to be frequencies.
  std::optional<Warning> weight_warning;
  double within_df;     ///< n - K, or fewer for a pooled scatter of fractional weights
  double between_df;    ///< K - 1
  Covariance within;    ///< S = W / (n - K)
  VectorXd deviations;  ///< the square roots of the diagonal of S
  VectorXd noise;       ///< each column's rounding level
  MatrixXd means;       ///< each class's mean minus the grand mean, as a column
  /// sqrt(n_k / (n - K)). With G = `means` * diag(`root_weights`), G G' = B / (n - K).
  VectorXd root_weights;
};

}  // namespace discriminant::detail

#pragma once

#include "discriminant/errors.hpp"
#include "gaussian/covariance.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// The within-class and between-class variation of a one-way MANOVA, which the report and stepwise
/// selection share. There are n rows and K classes, each of positive weight. W and B are the
/// within-class and between-class scatter matrices.
struct Manova {
  /// Throws `InputError` unless there are at least two classes, more rows than classes, and full
  /// (not diagonal) scatter matrices.
  explicit Manova(const Statistics& statistics);

  double within_df;     ///< n - K
  double between_df;    ///< K - 1
  Covariance within;    ///< S = W / (n - K)
  VectorXd deviations;  ///< the square roots of the diagonal of S
  VectorXd noise;       ///< each column's rounding level
  MatrixXd means;       ///< each class's mean minus the grand mean, as a column
  /// sqrt(n_k / (n - K)). With G = `means` * diag(`root_weights`), G G' = B / (n - K).
  VectorXd root_weights;
};

/// If the weights cannot be frequencies, appends a warning that the results named by `figures`
/// treated them as such.
void warn_unless_counts(const Statistics& statistics, bool weights_are_counts, const char* figures,
                        std::vector<Warning>& warnings);

}  // namespace discriminant::detail

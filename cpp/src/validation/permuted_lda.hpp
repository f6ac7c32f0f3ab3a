#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gaussian/matrices.hpp"
#include "validation/fold_models.hpp"

namespace discriminant::detail {

/// One fold's LDA under permuted labels, in closed form. The permutation must keep the class counts
/// of the training rows. The covariance is factored once for all the permutations.
class PermutedLda {
 public:
  /// Whether the closed form applies to the single candidate of `refits`, and is faster than
  /// refitting.
  static bool is_faster(const RowsByFold& rows, const Refits& refits);
  /// `solution` is the fold's fit under the true labels. Empty unless the training rows are ample
  /// and their total scatter is well conditioned, apart from constant columns.
  static std::optional<PermutedLda> of(const RowsByFold& rows, const Refits& refits,
                                       std::size_t fold, const Solution& solution,
                                       const Execution& execution);

  /// Writes what a refit with these labels would predict for the fold's rows and, unless
  /// `decisions` is null, their log odds up to a constant. Both are indexed by the row of the
  /// table. False if that refit may be singular, or if rounding could change a prediction. The
  /// caller must then refit.
  [[nodiscard]] bool predict(const std::int32_t* labels, std::int32_t* predictions,
                             double* decisions) const;

 private:
  PermutedLda() = default;

  MatrixXd whitened_;              // the training rows and then the fold's, as columns
  std::vector<std::size_t> rows_;  // their indices in the table
  Index training_ = 0;
  VectorXd inverse_roots_;  // 1 / sqrt(n_k), or 0 for an empty class
  std::vector<double> class_offsets_;
  double scale_ = 0;     // the decision rule's factor on the scores
  double divisor_ = 0;   // the covariance is the pooled scatter over this
  double rounding_ = 0;  // the relative rounding error of a score
  double max_inflation_ = 0;
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/model.hpp"
#include "gaussian/matrices.hpp"
#include "validation/fold_models.hpp"

namespace discriminant::detail {

/// One fold's LDA under other labels with the same class counts, without a new factor.
class RelabelledLda {
 public:
  /// Whether it applies to these refits of one candidate, and is quicker than they are.
  static bool pays(const RowsByFold& rows, const Refits& refits);
  /// `model` is the fold's under the true labels. Empty unless the training rows' total scatter is
  /// regular by a wide margin, apart from constant columns.
  static std::optional<RelabelledLda> of(const RowsByFold& rows, const Refits& refits,
                                         std::size_t fold, const Model& model,
                                         const Execution& execution);

  /// How many of the fold's rows a refit gets right. Empty where that refit may be singular, or
  /// rounding may decide a row.
  [[nodiscard]] std::optional<std::size_t> count_right(const std::int32_t* labels) const;

 private:
  RelabelledLda() = default;

  MatrixXd whitened_;              // the training rows and then the fold's, as columns
  std::vector<std::size_t> rows_;  // their numbers
  Index training_ = 0;
  VectorXd inverse_roots_;  // of the class counts, and 0 for none
  std::vector<double> handicaps_;
  double scale_ = 0;     // of the rule
  double divisor_ = 0;   // of the pooled scatter
  double rounding_ = 0;  // relative, in a score
  double most_inflation_ = 0;
};

}  // namespace discriminant::detail

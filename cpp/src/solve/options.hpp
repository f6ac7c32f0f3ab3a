#pragma once

#include "discriminant/options.hpp"

namespace discriminant::detail {

/// Whether the model's covariance is the sum of its classes', and not the pooled one.
inline bool sums_covariances(const Options& options) {
  return options.kind == Kind::fisher && !options.fisher_pooled;
}

/// Whether the options ask for shrinkage or pooling.
inline bool is_regularized(const Options& options) {
  return options.auto_shrinkage || options.shrinkage != 0 || options.pooling != 0;
}

/// Whether shrinkage is towards a covariance's own diagonal, and not towards the scaled identity.
inline bool targets_diagonal(const Options& options) {
  return options.auto_shrinkage || options.diagonal_target;
}

/// Whether each covariance is a single scatter divided by a number. A new row then changes it by
/// rank one, unless the classes of a pooled scatter are forgotten at different rates.
inline bool scales_one_scatter(const Options& options) {
  return !is_regularized(options) && !sums_covariances(options);
}

/// Whether, with few rows, each class's covariance includes the pooled one: by `pooling`, or
/// because a QDA without shrinkage is then singular, and is repaired by blending.
inline bool blends_if_rows_are_few(const Options& options) {
  return options.kind == Kind::qda && (options.pooling > 0 || !is_regularized(options));
}

inline bool forgets_by_class(const Options& options) {
  return options.class_forgetting && options.half_life;
}

/// Throws `InputError` if `robust` is combined with an option that it excludes.
void check_robust(const Options& options);

/// Whether a model of this kind has the option of this name.
bool takes_option(Kind kind, const char* name);

}  // namespace discriminant::detail

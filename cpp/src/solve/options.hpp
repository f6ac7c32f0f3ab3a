#pragma once

#include "discriminant/options.hpp"

namespace discriminant::detail {

/// Whether the model's covariance is the sum of its classes', and not the pooled one.
inline bool sums_covariances(const Options& options) {
  return options.kind == Kind::fisher && !options.fisher_pooled;
}

/// Whether the fit regularises as far as the rows are few, which it does by default.
inline bool adapts_to_rows(const Options& options) {
  return options.regularize && (options.auto_shrinkage || !options.shrinkage);
}

/// Whether the options ask for shrinkage, however many rows there are.
inline bool always_shrinks(const Options& options) {
  return options.auto_shrinkage || options.shrinkage > 0;
}

/// Whether the options ask for shrinkage or pooling, however many rows there are.
inline bool is_regularized(const Options& options) {
  return always_shrinks(options) || options.pooling != 0;
}

/// Whether, with ample rows, each covariance is a single scatter divided by a number. A new row
/// then changes it by rank one, unless the classes of a pooled scatter age at different rates.
inline bool scales_one_scatter(const Options& options) {
  return !is_regularized(options) && !sums_covariances(options);
}

/// Whether, with few rows, each class's full covariance includes the pooled one. Only a fixed
/// shrinkage without pooling avoids that: a textbook QDA is singular, and is repaired by blending.
inline bool blends_if_rows_are_few(const Options& options) {
  return options.kind == Kind::qda &&
         (options.pooling > 0 || adapts_to_rows(options) || !always_shrinks(options));
}

/// Whether classes may age at different rates, so that each needs a scatter of its own.
inline bool ages_classes(const Options& options) {
  return options.half_life || options.class_forgetting;
}

/// Throws `InputError` if `robust` is combined with an option that it excludes.
void check_robust(const Options& options);

}  // namespace discriminant::detail

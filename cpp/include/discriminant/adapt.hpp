#pragma once

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

// Adapts a fitted model to new rows, such as those of a new session. The result keeps the model's
// priors, decision rule and dropped columns. These functions throw `InputError` for Fisher's
// discriminant.

/// The weight, from 0 to 1, of the old model's parameters. The new rows' estimates get the rest.
struct Keep {
  double means = 0;
  double covariance = 1;
};

/// For each class that has new rows, takes a weighted average of the old and the new mean, and
/// likewise of the covariances. `options` give the `ddof`, pooling and shrinkage of the new
/// covariances. If `keep.covariance` is 1, `rows` may have any kind of scatter. Throws
/// `SingularError` if the new rows are too few and too little of the old covariance is kept.
Solution adapt(const Model& model, const Statistics& rows, const Options& options, Keep keep = {},
               const Execution& execution = {});

/// Adaptation without labels: shifts every class mean by the same vector, so that the mean of the
/// mixture moves towards the mean of the rows.
Model recentre(const Model& model, const Table& rows, double keep_means = 0,
               const Execution& execution = {});
/// The same, from the statistics of the rows gathered as a single class.
Model recentre(const Model& model, const Statistics& rows, double keep_means = 0,
               const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

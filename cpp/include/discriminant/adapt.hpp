#pragma once

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

// A model moved towards new rows. It keeps its priors, decision and dropped columns. These throw
// `InputError` for Fisher's discriminant.

/// The shares, from 0 to 1, that remain of the old model.
struct Keep {
  double means = 0;
  double covariance = 1;
};

/// Blends in the means and covariances of the classes that have new rows. `options` give the new
/// covariances' `ddof`, pooling and shrinkage. If `keep.covariance` is 1, any scatter will do.
/// Throws `SingularError` if too little is kept to make up for too few rows.
Solution adapt(const Model& model, const Statistics& rows, const Options& options, Keep keep = {},
               const Execution& execution = {});

/// Without labels: moves all the means alike, so that the mixture's mean goes towards the rows'.
Model recentre(const Model& model, const Table& rows, double keep_means = 0,
               const Execution& execution = {});
/// The same from statistics of one class.
Model recentre(const Model& model, const Statistics& rows, double keep_means = 0,
               const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

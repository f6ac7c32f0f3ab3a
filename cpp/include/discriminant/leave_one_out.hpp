#pragma once

#include <cstddef>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/options.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Leave-one-out cross-validation. Writes each row's posteriors, rows by classes, under the model
/// fitted to all the other rows. The priors stay those of the full fit. A row that is alone in its
/// class gets the posterior 0 for that class. A weighted row is left out with its whole weight.
/// Returns the warnings of the full fit, plus one if any refit had a singular covariance.
std::vector<Warning> leave_one_out(const Batch& batch, std::size_t classes, const Options& options,
                                   double* out, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

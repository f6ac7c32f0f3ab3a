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

/// Writes each row's posteriors under the model of all the other rows, rows by classes. The priors
/// stay those of the full fit, and the only row of a class gets the posterior 0 for it. A row is
/// left out with its whole weight. Returns the warnings of the full fit, and one for any refits
/// that were singular.
std::vector<Warning> leave_one_out(const Batch& batch, std::size_t classes, const Options& options,
                                   double* out, const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

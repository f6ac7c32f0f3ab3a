#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/errors.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/options.hpp"
#include "discriminant/statistics.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

struct Warning {
  enum class Cause {
    collinearity,
    singular_covariance,
    ill_conditioned,
    small_sample,
    not_converged,
    outliers
  };
  Cause cause = {};
  std::string message;
  Culprits culprits = {};
};

struct Solution {
  Model model;
  std::vector<Warning> warnings;
};

/// The cheapest scatter that serves these options.
Scatter scatter_for(const Options& options);

/// Throws `InputError` if the options cannot apply to this many classes.
void check_options(const Options& options, std::size_t classes);

/// The same for a stream, in which more classes may yet appear. Also throws if the options cannot
/// use this kind of scatter.
void check_stream(const Options& options, std::size_t classes, Scatter scatter);

/// Estimates a model. A class without weight gets the prior 0 and placeholder parameters.
Solution solve(const Statistics& statistics, const Options& options,
               const Execution& execution = {});

/// A model from known distributions. Unlike `Model`'s constructor, this also refuses a covariance
/// that is singular to within rounding, and warns of one that is ill-conditioned.
Solution from_parameters(Parameters parameters, const Decision& decision = {},
                         const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

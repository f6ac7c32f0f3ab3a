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

struct Solution {
  Model model;
  std::vector<Warning> warnings;
};

/// The smallest kind of scatter from which a model with these options can be estimated.
Scatter scatter_for(const Options& options);

/// Throws `InputError` if the options cannot apply to this many classes.
void check_options(const Options& options, std::size_t classes);

/// The same for a stream, in which more classes may yet appear. Also throws if the options cannot
/// use this kind of scatter.
void check_stream(const Options& options, std::size_t classes, Scatter scatter);

/// Throws `InputError` if a fit of this size would exceed a limit. It needs no statistics, so a
/// caller that makes many fits can check before the first one.
void check_fit_limits(const Options& options, std::size_t features, std::size_t classes,
                      std::size_t rows);

/// Estimates a model. A class without weight gets the prior 0 and placeholder parameters. `robust`
/// and `half_life` have no effect here, since they act when the rows are gathered.
Solution solve(const Statistics& statistics, const Options& options,
               const Execution& execution = {});

/// The parameters of equally weighted classes, from row-major arrays. `covariances` holds one for
/// each class if the kind is quadratic, and otherwise one; each is a square, or a diagonal for a
/// diagonal kind. Throws `InputError` if a square is not finite or not symmetric.
Parameters parameters_from(Kind kind, std::size_t features, std::size_t classes,
                           const double* means, const double* covariances);

/// A model from known distributions. Unlike `Model`'s constructor, this also refuses a covariance
/// that is singular to within rounding, and warns of one that is ill-conditioned.
Solution from_parameters(Parameters parameters, const Decision& decision = {},
                         const Execution& execution = {});

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

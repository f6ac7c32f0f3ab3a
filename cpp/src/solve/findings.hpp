#pragma once

// What the solve found in the data, and how the user is told.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/solve.hpp"
#include "gaussian/gaussians.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"

namespace discriminant::detail {

/// Posterior errors grow with the condition number and reach 1e-6 between 3e9 and 1e10.
inline constexpr double condition_limit = 1e9;

struct Findings {
  std::vector<std::size_t> dropped;

  bool within_is_singular = false;
  std::vector<std::size_t> separating;  ///< the columns that make it so, where known
  std::vector<std::size_t> flat;        ///< those of them that are constant within classes
  double shrinkage = 0;                 ///< applied to repair it

  std::vector<std::size_t> singular_classes;
  std::vector<std::size_t> culprits;  ///< dependent columns of the first singular class
  std::vector<std::size_t> blended_classes;
  std::vector<double> blend_shares;  ///< of the pooled covariance, in each of those

  double condition = 0;
  std::optional<std::size_t> worst_class;  ///< unset for a shared covariance
};

/// `solve`, which also tells what it found. That counts only the classes that have weight.
Solution solve_with_findings(const Statistics& statistics, const Options& options,
                             Findings& findings, const Execution& execution);

/// Whether a solve with these warnings had to repair a covariance.
inline bool was_singular(const std::vector<Warning>& warnings) {
  return std::any_of(warnings.begin(), warnings.end(), [](const Warning& warning) {
    return warning.cause == Warning::Cause::singular_covariance;
  });
}

/// Of factored distributions that no solve has judged: the first covariance that is singular to
/// within rounding, if any, and otherwise the warning for one that is ill-conditioned.
struct Conditioning {
  std::optional<std::size_t> singular;
  std::vector<Warning> warnings;
};
Conditioning conditioning_of(const Gaussians& gaussians, const std::vector<double>& input_epsilons,
                             TaskRunner& runner);

/// Throws `SingularError`.
[[noreturn]] void refuse(const Findings& findings, const Moments& moments, const Options& options);

/// A singular covariance gives a single warning, which covers the rest as well.
std::vector<Warning> warnings_for(const Findings& findings, const Moments& moments,
                                  const Options& options);

}  // namespace discriminant::detail

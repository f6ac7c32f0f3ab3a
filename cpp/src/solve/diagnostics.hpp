#pragma once

// What the solve detected in the data, and the warnings and errors that report it.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/solve.hpp"
#include "gaussian/gaussians.hpp"
#include "solve/estimate.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"

namespace discriminant::detail {

/// Posterior errors grow with the condition number and reach 1e-6 between 3e9 and 1e10.
inline constexpr double condition_limit = 1e9;

struct SolveDiagnostics {
  std::vector<std::size_t> dropped;
  double scarcity = 0;  ///< as in `Regularization`

  bool within_is_singular = false;
  std::vector<std::size_t> separating;           ///< the columns that make it singular, where known
  std::vector<std::size_t> constant_separators;  ///< those of them that are constant within classes
  double shrinkage = 0;                          ///< the intensity that repaired it

  std::vector<std::size_t> singular_classes;
  std::vector<std::size_t> dependent_columns;  ///< dependent columns of the first singular class
  std::vector<std::size_t> blended_classes;    ///< those that a repair blended with the pooled one
  /// For a quadratic kind, the pooled covariance's share in each class's, whether it was borrowed
  /// for lack of rows or blended in by a repair. It does not include `Options::pooling`.
  std::vector<double> pooled_shares;

  double condition = 0;
  std::optional<std::size_t> worst_class;  ///< with that condition number; unset if shared
};

inline bool warns_of(const std::vector<Warning>& warnings, Warning::Cause cause) {
  return std::any_of(warnings.begin(), warnings.end(),
                     [cause](const Warning& warning) { return warning.cause == cause; });
}

/// Whether a solve with these warnings had to repair a covariance.
inline bool was_singular(const std::vector<Warning>& warnings) {
  return warns_of(warnings, Warning::Cause::singular_covariance);
}

/// Whether a fit of this many columns warns that its textbook covariance has too few rows.
bool is_too_small_for_textbook(const SampleSize& sample, const Options& options,
                               std::size_t columns);

/// A check of factored distributions that did not come from `solve`: the first covariance that is
/// singular to within rounding, if any, and otherwise the warning for an ill-conditioned one.
struct Conditioning {
  std::optional<std::size_t> singular;
  std::vector<Warning> warnings;
};
Conditioning conditioning_of(const Gaussians& gaussians, const std::vector<double>& input_epsilons,
                             TaskRunner& runner);

/// Throws `SingularError`, with the cause and the remedies.
[[noreturn]] void refuse(const SolveDiagnostics& diagnostics, const Moments& moments,
                         const Options& options);

/// If a covariance was singular, all warnings are combined into one.
std::vector<Warning> warnings_for(const SolveDiagnostics& diagnostics, const Moments& moments,
                                  const Options& options);

}  // namespace discriminant::detail

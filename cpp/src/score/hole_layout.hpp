#pragma once

#include <limits>
#include <vector>

#include "gaussian/gaussians.hpp"
#include "gaussian/holes.hpp"
#include "score/decision_rule.hpp"
#include "score/marginal_cache.hpp"

namespace discriminant::detail {

/// What a model keeps to score rows with holes. It borrows from its arguments.
struct HoleLayout {
  HoleLayout(const Gaussians& gaussians, const DecisionRule& decision, TaskRunner& runner);
  HoleLayout(const HoleLayout&) = delete;
  HoleLayout& operator=(const HoleLayout&) = delete;
  ~HoleLayout() = default;

  /// One for each covariance, or none if those are of low rank.
  std::vector<InverseCovariance> inverses;
  /// For the rows that those cannot score.
  MarginalCache marginals;
  Buffer centre;
  /// A shared covariance's linear scores about the centre. Each feature has a padded row of
  /// coefficients, and the last row holds the offsets.
  Buffer linear;
  /// As `Scorer::cancellation`, and infinite without linear scores.
  double cancellation = std::numeric_limits<double>::infinity();
  std::vector<double> constants;
  /// Applies to log likelihoods.
  Rule rule;
};

}  // namespace discriminant::detail

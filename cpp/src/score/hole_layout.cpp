#include "score/hole_layout.hpp"

#include <algorithm>
#include <cmath>

namespace discriminant::detail {

HoleLayout::HoleLayout(const Gaussians& gaussians, const DecisionRule& decision, TaskRunner& runner)
    : marginals(gaussians, gaussians.centre(decision.priors()), runner),
      centre(padded(gaussians.parameters.features)),
      constants(decision.log_priors()),
      rule(decision.for_scores(1, constants)) {
  const VectorXd middle = gaussians.centre(decision.priors());
  std::copy(middle.begin(), middle.end(), centre.begin());
  if (gaussians.is_low_rank()) return;
  const Structure structure = gaussians.structure();
  inverses.reserve(gaussians.whiteners.size());
  for (const Whitener& whitener : gaussians.whiteners)
    inverses.emplace_back(whitener, structure.form, runner);
  if (structure.per_class) return;

  const MatrixXd means = gaussians.means_about(middle);
  const Solved solved = gaussians.whitener(0).solve(means, runner);
  const std::size_t stride = padded(rule.classes);
  linear.resize((size(means.rows()) + 1) * stride);
  cancellation = 0;
  for (Index k = 0; k < means.cols(); ++k) {
    double terms = 0;
    for (Index j = 0; j < means.rows(); ++j) {
      linear[(size(j) * stride) + size(k)] = solved.columns(j, k);
      terms += std::abs(solved.columns(j, k) * means(j, k));
    }
    linear[(size(means.rows()) * stride) + size(k)] = -solved.squared_lengths[k] / 2;
    cancellation = std::max(terms, cancellation);
  }
}

}  // namespace discriminant::detail

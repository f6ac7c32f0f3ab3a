#include "score/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/checks.hpp"

namespace discriminant::detail {

Scorer::Scorer(std::shared_ptr<const Gaussians> fitted, Decision chosen, TaskRunner& runner)
    : gaussians(std::move(fitted)), decision(std::move(chosen), gaussians->parameters) {
  const std::vector<double>& priors = decision.priors();
  const std::vector<double>& log_priors = decision.log_priors();
  const bool per_class = gaussians->structure().per_class;
  for (std::size_t k = 0; k < priors.size(); ++k) {
    if (gaussians->parameters.weights[k] == 0) unseen.push_back(k);
  }
  const VectorXd centre = gaussians->centre(priors);
  distances = KernelLayout::distances(*gaussians, centre, runner);

  bool scores_linearly = !per_class;
  if (scores_linearly && priors.size() == 2) {
    build_contrast(runner);
  } else if (scores_linearly) {
    constexpr double most_cancellation = 1e6;
    build_linear(centre, runner);
    scores_linearly = cancels_at_most(most_cancellation);
  }
  const auto rank = static_cast<double>(gaussians->rank());
  for (std::size_t k = 0; k < priors.size(); ++k) {
    const double half_log_det = gaussians->whitener(index(k)).log_determinant() / 2;
    constants_.push_back(log_priors[k] - (per_class ? half_log_det : 0));
    density_constants_.push_back(log_priors[k] - half_log_det - (rank * log_two_pi / 2));
  }

  map = scores_linearly ? linear.map() : distances.map();
  map.headroom = std::max(1.0, 1 / decision.temperature());
  rule = decision.for_scores(scores_linearly ? 1 : -0.5, constants_);
  density = {priors.size(), -0.5, density_constants_.data(), Choice::highest, 0, nullptr};
  if (Float32Layout::is_worth_keeping(map)) screen = Float32Layout(map, rule);
  if (decision.decision().marginalize)
    holes = std::make_unique<HoleLayout>(*gaussians, decision, runner);
}

bool Scorer::cancels_at_most(double limit) const {
  const Woodbury* woodbury = gaussians->whitener(0).woodbury();
  return cancellation <= limit ||
         (woodbury != nullptr && cancellation <= 64 * woodbury->typical_length());
}

const Parameters& Scorer::packed_parameters() const {
  if (!gaussians->is_low_rank() || !gaussians->can_pack()) return gaussians->parameters;
  std::call_once(packing_, [&] {
    const Execution execution;
    TaskRunner runner(execution);
    packed_ = gaussians->packed("the covariance", "the model works without it", runner);
  });
  return packed_;
}

// Two classes: class 0 scores zero and class 1 scores w'(x - midpoint), where nothing large
// cancels.
void Scorer::build_contrast(TaskRunner& runner) {
  const Solved gap = gaussians->whitener(0).solve(gaussians->gaps().col(1), runner);
  MatrixXd coefficients = MatrixXd::Zero(gaussians->features(), 2);
  coefficients.col(1) = gap.columns;
  criterion = gap.squared_lengths[0];
  if (!(std::isfinite(criterion) && coefficients.allFinite())) refuse_far_means();
  if (!gaussians->has_density()) {
    const double length = coefficients.col(1).stableNorm();
    if (length == 0)
      fail(Cause::label,
           "the two classes have the same mean, so no direction separates them; use QDA, which "
           "also compares their spreads");
    coefficients /= length;
  }
  const VectorXd centre = gaussians->centre({0.5, 0.5});
  const VectorXd midpoint = gaussians->means_about(centre).rowwise().mean();
  linear = KernelLayout::linear(centre, coefficients, -coefficients.transpose() * midpoint);
}

// Class k scores w_k'(x - centre) - w_k'(m_k - centre) / 2, with w_k = S^-1 (m_k - centre).
void Scorer::build_linear(const VectorXd& centre, TaskRunner& runner) {
  const MatrixXd means = gaussians->means_about(centre);
  const auto [coefficients, squared_lengths] = gaussians->whitener(0).solve(means, runner);
  const VectorXd offsets = -0.5 * squared_lengths;
  if (!(offsets.allFinite() && coefficients.allFinite())) refuse_far_means();
  linear = KernelLayout::linear(centre, coefficients, offsets);
  const VectorXd reach = means.cwiseAbs().rowwise().maxCoeff();
  cancellation = (reach.transpose() * coefficients.cwiseAbs()).maxCoeff();
}

Model model_of(Gaussians gaussians, const Decision& decision, TaskRunner& runner) {
  auto shared = std::make_shared<const Gaussians>(std::move(gaussians));
  return Model(std::make_shared<const Scorer>(std::move(shared), decision, runner));
}

Model checked_model(Gaussians gaussians, const Decision& decision, TaskRunner& runner) {
  check_decision(gaussians.parameters.kind, size(gaussians.classes()), decision);
  gaussians.check();
  gaussians.factor(runner);
  return model_of(std::move(gaussians), decision, runner);
}

}  // namespace discriminant::detail

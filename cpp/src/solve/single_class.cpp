#include "solve/single_class.hpp"

#include <numeric>
#include <utility>

#include "score/scorer.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

std::optional<Model> single_class_model(const Statistics& statistics, const Options& options) {
  if (statistics.moments().seen_classes() != 1) return std::nullopt;
  const std::vector<double>& weights = statistics.weights();
  // With every column dropped, the priors decide alone.
  const std::size_t d = statistics.features();
  const std::vector<double> zeros(weights.size() * d);
  Parameters parameters{Kind::naive_lda,
                        d,
                        weights,
                        zeros,
                        zeros,
                        {std::vector(d, 1.0)},
                        std::vector<std::size_t>(d)};
  std::iota(parameters.dropped.begin(), parameters.dropped.end(), 0);
  const Execution execution;
  TaskRunner runner(execution);
  Gaussians gaussians{std::move(parameters)};
  gaussians.factor(runner);
  Decision decision;
  decision.marginalize = options.decision.marginalize;
  return model_of(std::move(gaussians), decision, runner);
}

}  // namespace discriminant::detail

#include <utility>

#include "discriminant/solve.hpp"
#include "score/scorer.hpp"
#include "solve/findings.hpp"
#include "support/wordings.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Solution from_parameters(Parameters parameters, const Decision& decision,
                         const Execution& execution) {
  Model model(std::move(parameters), decision, execution);
  const Gaussians& gaussians = gaussians_of(model);
  TaskRunner runner(execution);
  auto [singular, warnings] =
      conditioning_of(gaussians, std::vector<double>(model.features()), runner);
  if (singular) fail<errors::barely_definite>(covariance_named(gaussians.parameters, *singular));
  return {std::move(model), std::move(warnings)};
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

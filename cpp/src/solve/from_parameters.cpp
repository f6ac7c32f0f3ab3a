#include <utility>

#include "discriminant/solve.hpp"
#include "score/scorer.hpp"
#include "solve/diagnostics.hpp"
#include "statistics/limits.hpp"
#include "support/message.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Parameters parameters_from(Kind kind, std::size_t features, std::size_t classes,
                           const double* means, const double* covariances) {
  const Structure structure = Structure::of(kind);
  check_matrices(features, classes, Structure::of(structure.scatter()), false);
  const std::size_t cells = classes * features;
  Parameters parameters{
      kind, features, std::vector(classes, 1.0), {means, means + cells}, std::vector(cells, 0.0),
      {},   {}};
  const std::size_t each = structure.packing(features).unpacked_entries();
  for (std::size_t i = 0; i < structure.count(classes); ++i)
    pack_covariance(parameters, covariances + (i * each));
  return parameters;
}

Solution from_parameters(Parameters parameters, const Decision& decision,
                         const Execution& execution) {
  Model model(std::move(parameters), decision, execution);
  const Gaussians& gaussians = gaussians_of(model);
  TaskRunner runner(execution);
  auto [singular, warnings] =
      conditioning_of(gaussians, std::vector<double>(model.features()), runner);
  if (singular)
    fail(Cause::covariance,
         "{} is not positive definite to within rounding; add a little to its diagonal, or remove "
         "collinear columns",
         covariance_named(gaussians.parameters, *singular));
  return {std::move(model), std::move(warnings)};
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

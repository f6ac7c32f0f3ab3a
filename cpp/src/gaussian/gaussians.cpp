#include "gaussian/gaussians.hpp"

#include <utility>

#include "support/wordings.hpp"

namespace discriminant::detail {

void Gaussians::factor(TaskRunner& runner) {
  for (std::size_t i = 0; i < structure().count(size(classes())); ++i) {
    runner.checkpoint();
    auto whitener = Whitener::of(covariance(i), parameters.dropped, runner);
    if (!whitener) fail<errors::not_definite>(covariance_named(parameters, i));
    whiteners.push_back(std::move(*whitener));
  }
}

void Gaussians::take_covariances(const Gaussians& other, const std::vector<std::size_t>& sources) {
  const auto take = [&](auto& own, const auto& theirs) {
    own.clear();
    for (std::size_t k = 0; !theirs.empty() && k < structure().count(sources.size()); ++k) {
      own.push_back(theirs[structure().index_of(sources[k])]);
    }
  };
  parameters.dropped = other.parameters.dropped;
  take(parameters.covariances, other.parameters.covariances);
  take(whiteners, other.whiteners);
  take(shrinkages, other.shrinkages);
}

}  // namespace discriminant::detail

#include "gaussian/gaussians.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "statistics/limits.hpp"
#include "support/message.hpp"

namespace discriminant::detail {

void check_factors(std::size_t count, std::size_t rank) {
  const double each = static_cast<double>(Packing{Form::full, rank}.entries()) * sizeof(double);
  require(
      static_cast<double>(count) * each <= static_cast<double>(max_statistics_bytes), Cause::limit,
      "the covariances of {} classes, each blended from {} rows, would pass the limit of {} GiB; "
      "use LDA, or set `shrinkage` without pooling (in a grid, keep only the poolings 0 and 1)",
      count, rank, max_statistics_bytes >> 30U);
}

void Gaussians::check() const {
  if (!is_low_rank()) return check_parameters(parameters);
  check_limits(parameters.features, size(classes()), structure().scatter());
  check_all_but_covariances(parameters);
  require_covariances(!structure().diagonal() &&
                      low_ranks.size() == structure().count(size(classes())));
  double squared_ranks = 0;
  for (const auto& [diagonal, factor, variances, products] : low_ranks) {
    require_covariances(variances.allFinite() &&
                        (diagonal.array() >= 0 && diagonal.array() <= variances.array()).all() &&
                        size(factor.rank()) <= std::min(parameters.features, max_full_features));
    squared_ranks += std::pow(static_cast<double>(factor.rank()), 2);
  }
  const double typical = std::sqrt(squared_ranks / static_cast<double>(low_ranks.size()));
  check_factors(low_ranks.size(), static_cast<std::size_t>(typical));
}

bool Gaussians::can_pack() const {
  return matrices_fit(parameters.features, size(classes()), structure());
}

void Gaussians::check_packable(const char* purpose, const char* remedy) const {
  require(can_pack(), Cause::limit,
          "{} would have {} by {} entries{}, past the limit of {} features or {} GiB in all; {}",
          purpose, features(), features(), structure().per_class ? " for each class" : "",
          max_full_features, max_statistics_bytes >> 30U, remedy);
}

Parameters Gaussians::packed(const char* purpose, const char* remedy, TaskRunner& runner) const {
  check_packable(purpose, remedy);
  Parameters whole = parameters;
  for (const LowRank& covariance : low_ranks)
    whole.covariances.push_back(covariance.packed(runner));
  return whole;
}

void Gaussians::factor(TaskRunner& runner) {
  if (const auto i = try_to_factor(runner))
    fail(Cause::covariance, "{} is not positive definite; add a little to its diagonal",
         covariance_named(parameters, *i));
}

std::optional<std::size_t> Gaussians::try_to_factor(TaskRunner& runner) {
  for (std::size_t i = 0; i < structure().count(size(classes())); ++i) {
    runner.checkpoint();
    auto whitener = Whitener::of(covariance(i), parameters.dropped, runner);
    if (!whitener) return i;
    whiteners.push_back(std::move(*whitener));
  }
  return std::nullopt;
}

void Gaussians::adopt(std::vector<Covariance> covariances, TaskRunner& runner) {
  const std::size_t d = parameters.features;
  const std::size_t most_rank = can_pack() ? d / 2 : std::min(d, max_full_features);
  const bool low_rank =
      d > most_narrow_features &&
      std::all_of(covariances.begin(), covariances.end(), [&](const Covariance& covariance) {
        const LowRank* own = covariance.view().low_rank();
        return own != nullptr && size(own->factor.rank()) <= most_rank;
      });
  if (!low_rank) check_packable("the new model's covariance", "use fewer features or rows");
  for (Covariance& covariance : covariances) {
    if (!low_rank) covariance.pack(runner);
    std::move(covariance).move_to(parameters.covariances, low_ranks);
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
  take(low_ranks, other.low_ranks);
  take(whiteners, other.whiteners);
  take(shrinkages, other.shrinkages);
}

}  // namespace discriminant::detail

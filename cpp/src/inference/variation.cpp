#include "inference/variation.hpp"

#include "gaussian/gaussians.hpp"
#include "gaussian/rank.hpp"
#include "solve/estimate.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {

Variation::Variation(const Statistics& statistics)
    : freedom(pooled_freedom(statistics.moments())),
      class_freedom(static_cast<double>(statistics.classes()) - 1) {
  const Moments& moments = statistics.moments();
  require<errors::too_few_classes>(moments.classes >= 2, moments.classes);
  require<errors::diagonal_report>(!moments.structure.diagonal());
  require<errors::report_rows>(freedom >= 1, moments.total_weight(), moments.classes);
  check_moments(moments);
  within = within_covariance(moments, {Kind::lda, {}, 1});
  deviations = within.view().variances().cwiseSqrt();
  const Gaussians classes{estimate_means(moments, Kind::lda)};
  noise = noise_levels(within.view(), classes.means().cwiseAbs().rowwise().maxCoeff(),
                       moments.epsilons);
  const auto weights = VectorXd::Map(moments.weights.data(), index(moments.classes));
  means = classes.gaps();
  const VectorXd centre = means * (weights / weights.sum());
  means.colwise() -= centre;
  roots = (weights / freedom).cwiseSqrt();
}

}  // namespace discriminant::detail

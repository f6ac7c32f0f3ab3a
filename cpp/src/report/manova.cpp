#include "report/manova.hpp"

#include "discriminant/intervals.hpp"
#include "gaussian/gaussians.hpp"
#include "gaussian/rank.hpp"
#include "solve/estimate.hpp"
#include "support/checks.hpp"

namespace discriminant::detail {

Manova::Manova(const Statistics& statistics)
    : within_df(statistics.moments().total_weight() - static_cast<double>(statistics.classes())),
      between_df(static_cast<double>(statistics.classes()) - 1) {
  const Moments& moments = statistics.moments();
  check_two_classes(moments.classes);
  require(!moments.structure.diagonal(), Cause::unsupported,
          "diagonal statistics have no correlations; gather them with scatter=\"per_class\"");
  require(within_df >= 1, Cause::shape,
          "{} rows in {} classes leave no variation within a class; add rows, or if they have "
          "weights, scale those to be counts of rows",
          moments.total_weight(), moments.classes);
  check_moments(moments);
  within = within_covariance(moments, {Kind::lda, {}, 1});
  deviations = within.view().variances().cwiseSqrt();
  const Gaussians classes{estimate_means(moments, Kind::lda)};
  noise = noise_levels(within.view(), classes.means().cwiseAbs().rowwise().maxCoeff(),
                       moments.epsilons);
  const auto weights = VectorXd::Map(moments.weights.data(), index(moments.classes));
  means = classes.mean_differences();
  const VectorXd centre = means * (weights / weights.sum());
  means.colwise() -= centre;
  root_weights = (weights / within_df).cwiseSqrt();
}

void warn_unless_counts(const Statistics& statistics, bool weights_are_counts, const char* figures,
                        std::vector<Warning>& warnings) {
  const Table totals = row_major(statistics.weights().data(), statistics.classes(), 1);
  if (!weights_are_counts || !are_counts(totals)) warnings.push_back(not_counts_warning(figures));
}

}  // namespace discriminant::detail

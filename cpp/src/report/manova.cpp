#include "report/manova.hpp"

#include <cmath>

#include "gaussian/gaussians.hpp"
#include "gaussian/rank.hpp"
#include "metrics/sampling.hpp"
#include "solve/estimate.hpp"
#include "support/checks.hpp"

namespace discriminant::detail {
namespace {

void check_provenance(const Provenance& provenance) {
  require(!provenance.adapted, Cause::unsupported,
          "the statistics of an adapted model are a blend of two samples, for which the tests do "
          "not hold; pass the rows");
  require(!provenance.imputed, Cause::unsupported,
          "these statistics hold estimates of missing values, which the tests would count as "
          "observed; pass the complete rows, or use permutation_test with missing='marginalize'");
  require(!provenance.trimmed, Cause::unsupported,
          "these statistics lack the outliers of a robust fit, so the tests would take the classes "
          "for tighter than they are; pass the rows, or use permutation_test with robust=True");
  require(!provenance.unsized, Cause::weight,
          "these statistics have fractional weights, and an earlier release stored them without "
          "the classes' effective sizes; pass the rows with their sample_weight");
}

/// For classes with fractional weights, of which class k has the weight w_k and the Kish size n_k.
/// Its scatter is c_k = w_k / n_k times one on n_k - 1 degrees of freedom.
struct PooledScale {
  double scale;  ///< the mean of c_k over the degrees of freedom
  double df;     ///< Satterthwaite's, of the sum of the scatters
};

PooledScale pooled_scale(const Moments& moments) {
  const double total = moments.total_weight();
  double df = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    const double own = moments.kish_sizes[k] - 1;
    const double c = moments.weights[k] / total / moments.kish_sizes[k];
    df += own;
    sum += c * own;
    squares += c * c * own;
  }
  return sum > 0 ? PooledScale{total * sum / df, sum * sum / squares} : PooledScale{1, 0};
}

std::optional<Statistics> with_kish_sizes(const Statistics& given) {
  const Moments& from = given.moments();
  check_provenance(from.provenance);
  if (from.has_whole_weights()) return std::nullopt;
  std::optional<Statistics> resized = given;
  Moments& to = resized->moments();
  for (std::size_t s = 0; s < to.scatter_count(); ++s) {
    if (from.scatter_weight(s) == 0) continue;
    to.decay_factors[s] /=
        from.structure.per_class ? from.weights[s] / from.kish_sizes[s] : pooled_scale(from).scale;
    to.rescale_scatter(s, 1);
  }
  // Equal weights give a whole number of rows up to rounding, and the tests compare it with others.
  for (std::size_t k = 0; k < to.classes; ++k) {
    const double rows = from.kish_sizes[k];
    to.weights[k] = to.kish_sizes[k] =
        std::abs(rows - std::round(rows)) < 1e-12 * rows ? std::round(rows) : rows;
  }
  return resized;
}

}  // namespace

Manova::Manova(const Statistics& given)
    : resized_(with_kish_sizes(given)),
      statistics(resized_ ? *resized_ : given),
      within_df(statistics.moments().total_weight() - static_cast<double>(statistics.classes())),
      between_df(static_cast<double>(statistics.classes()) - 1) {
  const Moments& moments = statistics.moments();
  check_two_classes(moments.classes);
  require(!moments.structure.diagonal(), Cause::unsupported,
          "diagonal statistics have no correlations; gather them with scatter=\"per_class\"");
  require(within_df >= 1, Cause::shape,
          "{} rows in {} classes leave no variation within a class; add rows",
          moments.total_weight(), moments.classes);
  check_moments(moments);
  if (!resized_) weight_warning = balance_warning(moments.weights, moments.kish_sizes);
  if (resized_ && !moments.structure.per_class) within_df = pooled_scale(given.moments()).df;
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

}  // namespace discriminant::detail

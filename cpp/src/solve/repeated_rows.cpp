#include "solve/repeated_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "gaussian/rank.hpp"
#include "solve/estimate.hpp"

namespace discriminant::detail {
namespace {

struct Rank {
  std::size_t rank;
  std::size_t varying;  // the columns that are not constant
  bool means_lie_outside;
};

/// A quick proof that the rank is above half the width: the leading block of that size is regular.
bool has_regular_half(CovarianceView covariance, const VectorXd& noise, TaskRunner& runner) {
  const Index half = (covariance.features() / 2) + 1;
  std::vector<double> block;
  for (Index i = 0; i < half; ++i) {
    const auto row = covariance.row(i);
    block.insert(block.end(), row.begin(), row.begin() + (half - i));
  }
  const auto whitener = Whitener::of({block.data(), {Form::full, size(half)}}, {}, runner);
  return whitener && exceeds_noise(*whitener, noise.head(half));
}

/// A rank above half the width is reported as full.
Rank rank_of(CovarianceView covariance, const VectorXd& noise, MatrixXd gaps, TaskRunner& runner) {
  const std::size_t d = size(covariance.features());
  if (has_regular_half(covariance, noise, runner)) return {d, d, false};
  const Dependence found = find_dependence(covariance, noise, {}, std::move(gaps), runner);
  const Eigen::ArrayX<bool> varies = covariance.variances().cwiseSqrt().array() > noise.array();
  return {d - found.redundant.size() - found.separating.size(), size(varies.count()),
          std::any_of(found.separating.begin(), found.separating.end(),
                      [&](std::size_t j) { return varies[index(j)]; })};
}

}  // namespace

// Collinear columns also lower the rank, but they lower it alike in every class, and the class
// means obey the same relations. Repeated rows do neither.
double rank_of_repeated_rows(const Statistics& statistics, bool per_class, TaskRunner& runner) {
  const Moments& moments = statistics.moments();
  if (moments.structure.diagonal() || moments.is_low_rank() || moments.total_weight() == 0)
    return HUGE_VAL;
  std::vector<std::size_t> seen;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    if (moments.weights[k] > 0) seen.push_back(k);
  }
  const Gaussians all{estimate_means(moments, Kind::lda)};
  const MatrixXd means =
      all.means_about(all.means().col(index(seen[0])))(Eigen::indexing::all, seen);
  const VectorXd mean_sizes = all.means().cwiseAbs().rowwise().maxCoeff();
  const auto measure = [&](const Covariance& covariance, MatrixXd gaps) {
    const CovarianceView view = covariance.view();
    return rank_of(view, noise_levels(view, mean_sizes, moments.epsilons), std::move(gaps), runner);
  };
  const Covariance within = within_covariance(moments, {Kind::lda});
  const Rank pooled = measure(within, means.colwise() - means.col(0));
  if (pooled.means_lie_outside && pooled.rank > 0 && 2 * pooled.rank <= pooled.varying)
    return static_cast<double>(pooled.rank);
  if (!per_class || !moments.structure.per_class) return HUGE_VAL;
  const Options options{Kind::qda};
  for (const std::size_t k : seen) {
    const CovarianceWeights weights =
        covariance_weights(options, moments.weights[k], moments.total_weight(), moments.classes);
    const Rank own =
        measure(class_covariance(moments, k, weights, within, options), MatrixXd(means.rows(), 0));
    if (own.rank > 0 && 2 * own.rank <= std::min(own.varying, pooled.rank))
      return static_cast<double>(own.rank);
  }
  return HUGE_VAL;
}

}  // namespace discriminant::detail

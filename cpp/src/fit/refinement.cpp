// The second pass for an ill-conditioned covariance C, as in the CholeskyQR2 algorithm. The first
// pass's whitener W is inaccurate, but good enough that W C W' is near the identity. Accumulated
// from the whitened rows, that matrix is accurate, and so is its inverse factor A. Then A W whitens
// C.

#include <algorithm>
#include <cmath>
#include <utility>

#include "discriminant/fit.hpp"
#include "score/scorer.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// For each class, the factor on its scatter in covariance i, which must not be shrunk.
std::vector<double> scatter_factors(const Moments& moments, const Options& options,
                                    const Regularization& regularization, std::size_t i) {
  const double total_weight = moments.total_weight();
  const std::size_t seen = moments.seen_classes();
  const double borrowed = regularization.borrowed_share(moments.rows(i));
  std::vector<double> factors;
  for (std::size_t k = 0; k < moments.classes; ++k) {
    CovarianceWeights weights = covariance_weights(options, moments.weights[k], total_weight, seen);
    weights.pooling += borrowed * (1 - weights.pooling);
    factors.push_back(weights.pooled() + (k == i ? weights.own() : 0));
  }
  return factors;
}

/// The sum of weight * z z' over the rows, where z is a row's whitened residual.
MatrixXd whitened_scatter(const Gaussians& gaussians, const Whitener& whitener, const Table& rows,
                          const std::vector<std::int32_t>& labels,
                          const std::vector<double>& weights, TaskRunner& runner) {
  constexpr Index block = 512;
  const Index d = gaussians.features();
  MatrixXd scatter = MatrixXd::Zero(d, d);
  MatrixXd residuals(d, block);
  for (std::size_t row = 0; row < rows.rows;) {
    Index count = 0;
    for (; row < rows.rows && count < block; ++row) {
      if (weights[row] == 0) continue;
      auto r = residuals.col(count++);
      for (Index j = 0; j < d; ++j) r[j] = value_at(rows, row, size(j));
      r = ((r - gaussians.means().col(labels[row])) - gaussians.remainders().col(labels[row])) *
          std::sqrt(weights[row]);
    }
    const MatrixXd z = whitener.apply(residuals.leftCols(count), runner).transpose();
    scatter += inner_products(z, z, runner);
  }
  return scatter;
}

std::optional<Whitener> refined(const Whitener& first, const double* whitened,
                                const std::vector<std::size_t>& dropped, TaskRunner& runner) {
  const Index d = first.triangle().order();
  if (!VectorXd::Map(whitened, d * (d + 1) / 2).allFinite()) return std::nullopt;
  const auto second = InverseFactor::of({whitened, {Form::full, size(d)}}, dropped, runner);
  if (!second) return std::nullopt;
  const MatrixXd product =
      second->triangle.apply(first.apply(MatrixXd::Identity(d, d), runner), runner);
  Triangle triangle(d, runner);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j) triangle(i, j) = product(i, j);
  }
  return Whitener::of(std::move(triangle), dropped);
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

bool needs_second_pass(const Solution& solution, const Options& options) {
  if (!warns_of(solution.warnings, Warning::Cause::ill_conditioned)) return false;
  const std::vector<double>& amounts = solution.model.shrinkages();
  return !options.half_life && !gaussians_of(solution.model).is_low_rank() &&
         std::all_of(amounts.begin(), amounts.end(), [](double amount) { return amount == 0; });
}

std::vector<double> whitened_covariances(const Model& model, const Statistics& statistics,
                                         const Batch& batch,
                                         const std::vector<std::size_t>& outliers,
                                         const Options& options, const Execution& execution) {
  const Gaussians& gaussians = gaussians_of(model);
  const Moments& moments = statistics.moments();
  const std::size_t rows = batch.rows.rows;
  check_width(batch.rows.columns, model.features());
  require(moments.classes == model.classes() && !gaussians.coefficients &&
              gaussians.whitener(0).triangle().order() > 0,
          Cause::argument, "a second pass needs a model with full covariances, and its statistics");
  std::vector<std::int32_t> labels(rows);
  batch.classes(0, rows, labels.data());
  check_classes(labels.data(), rows, moments.classes, 0);
  const CovarianceRule rule(moments, options);
  TaskRunner runner(execution);
  std::vector<double> weights(rows);
  std::vector<double> entries;
  for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
    // A class without weight has the covariance of the first class with weight.
    std::size_t source = i;
    if (moments.weights[i] == 0) {
      for (source = 0; moments.weights[source] == 0;) ++source;
    }
    const auto factors = scatter_factors(moments, options, rule.regularization(), source);
    for (std::size_t row = 0; row < rows; ++row)
      weights[row] = weight_of(batch.weights, row) * factors[size(labels[row])];
    for (const std::size_t row : outliers) weights.at(row) = 0;
    const std::vector<double> own = packed_entries(
        whitened_scatter(gaussians, gaussians.whiteners[i], batch.rows, labels, weights, runner));
    entries.insert(entries.end(), own.begin(), own.end());
  }
  return entries;
}

Solution refine(const Solution& solution, const std::vector<double>& whitened,
                const Execution& execution) {
  Gaussians gaussians = gaussians_of(solution.model);
  const std::size_t each = Packing{Form::full, solution.model.features()}.entries();
  require(whitened.size() == each * gaussians.whiteners.size() && !gaussians.coefficients &&
              gaussians.whitener(0).triangle().order() > 0,
          Cause::shape, "give the sum of this model's whitened_covariances over all the parts");
  TaskRunner runner(execution);
  for (std::size_t i = 0; i < gaussians.whiteners.size(); ++i) {
    std::optional<Whitener> whitener =
        refined(gaussians.whiteners[i], &whitened[i * each], gaussians.parameters.dropped, runner);
    if (!whitener) return solution;
    gaussians.whiteners[i] = std::move(*whitener);
  }
  gaussians.is_refined = true;
  Solution result{model_of(std::move(gaussians), solution.model.decision(), runner), {}};
  for (const Warning& warning : solution.warnings) {
    if (warning.cause != Warning::Cause::ill_conditioned) result.warnings.push_back(warning);
  }
  return result;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

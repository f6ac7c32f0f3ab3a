#include "discriminant/projection.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gaussian/svd.hpp"
#include "score/incomplete_rows.hpp"
#include "score/scorer.hpp"
#include "score/tiles.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

struct Axes {
  MatrixXd directions;  // features by axes
  VectorXd ratios;
};

/// Chooses each axis's sign so that the first class that is clearly off centre lies on its negative
/// side. Unlike a rule on the coefficients, this does not depend on the columns' units.
void orient(MatrixXd& axes, const MatrixXd& whitened_means, TaskRunner& runner) {
  for (Index a = 0; a < axes.cols(); ++a) {
    runner.checkpoint();
    const VectorXd along = whitened_means.transpose() * axes.col(a);
    const double clear = 1e-6 * along.cwiseAbs().maxCoeff();
    const auto first =
        std::find_if(along.begin(), along.end(), [&](double z) { return std::abs(z) > clear; });
    if (first != along.end() && *first > 0) axes.col(a) *= -1;
  }
}

/// The canonical discriminant axes: the principal axes of the whitened, prior-weighted class means.
Axes canonical_axes(const Scorer& scorer, const MatrixXd& centred_means, std::size_t max_axes,
                    TaskRunner& runner) {
  const Gaussians& gaussians = *scorer.gaussians;
  const Whitener& whitener = gaussians.whitener(0);
  std::vector<Index> kept;
  for (Index j = 0; j < gaussians.features(); ++j) {
    if (whitener.root_precisions()[j] > 0) kept.push_back(j);
  }
  const Index count = index(std::min(seen_classes(gaussians.parameters) - 1, kept.size()));
  const Index wanted = index(std::min(size(count), max_axes));
  if (wanted == 0) return {MatrixXd(gaussians.features(), 0), VectorXd()};

  const MatrixXd whitened = whitener.apply(centred_means, runner);
  const Eigen::Map<const VectorXd> priors(scorer.decision.priors().data(), gaussians.classes());
  const MatrixXd weighted = whitened(kept, Eigen::indexing::all) * priors.cwiseSqrt().asDiagonal();
  const LeftSvd principal = left_svd(weighted, runner);
  MatrixXd axes = MatrixXd::Zero(gaussians.features(), wanted);
  axes(kept, Eigen::indexing::all) = principal.axes.leftCols(wanted);
  orient(axes, whitened, runner);
  const VectorXd shares = principal.lengths.head(count).stableNormalized().cwiseAbs2();
  return {whitener.apply_transposed(axes, runner), shares.head(wanted)};
}

Axes stored_axes(const Scorer& scorer, std::size_t max_axes) {
  const Coefficients& stored = *scorer.gaussians->coefficients;
  const Index classes = scorer.gaussians->classes();
  if (!VectorXd::Map(stored.priors.data(), classes)
           .isApprox(VectorXd::Map(scorer.decision.priors().data(), classes)))
    scorer.gaussians->require_distributions("a projection under other priors");
  const Index wanted = index(std::min(size(stored.axes.cols()), max_axes));
  return {stored.axes.leftCols(wanted), stored.variance_ratios.head(wanted)};
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

struct Projection::State {
  std::vector<double> directions;
  std::vector<double> ratios;
  KernelLayout map;
  Model model;
};

Projection::Projection(const Model& model, std::size_t most_axes, const Execution& execution) {
  const Scorer& scorer = model.scorer();
  if (scorer.gaussians->structure().per_class)
    fail(Cause::unsupported, "a quadratic model has no projection; use LDA");

  const Index features = scorer.gaussians->features();
  TaskRunner runner(execution);

  Axes axes;
  VectorXd centre = VectorXd::Zero(features);
  VectorXd offsets = VectorXd::Zero(1);
  if (!scorer.gaussians->has_density()) {
    const std::vector<double> direction = model.linear_form().coefficients;
    axes = {Eigen::Map<const VectorXd>(direction.data(), features), VectorXd::Ones(1)};
  } else if (const auto& stored = scorer.gaussians->coefficients) {
    axes = stored_axes(scorer, most_axes);
    centre = stored->centre;
    offsets = stored->axis_offsets.head(axes.ratios.size());
  } else {
    centre = scorer.gaussians->centre(scorer.decision.priors());
    const MatrixXd means = scorer.gaussians->means_about(centre);
    const VectorXd remainder =
        means * Eigen::Map<const VectorXd>(scorer.decision.priors().data(), means.cols());
    axes = canonical_axes(scorer, means.colwise() - remainder, most_axes, runner);
    offsets = -axes.directions.transpose() * remainder;
  }
  const MatrixXd& directions = axes.directions;
  state_ = std::make_shared<const State>(
      State{{directions.data(), directions.data() + directions.size()},
            {axes.ratios.begin(), axes.ratios.end()},
            KernelLayout::linear(centre, directions, offsets),
            model});
}

std::size_t Projection::axes() const { return state_->ratios.size(); }
const std::vector<double>& Projection::directions() const { return state_->directions; }
const std::vector<double>& Projection::variance_ratios() const { return state_->ratios; }

void Projection::transform(const Table& rows, double* out, const Execution& execution) const {
  const std::size_t width = axes();
  const Scorer& scorer = state_->model.scorer();
  const auto fallback = [&](std::size_t i, TaskRunner& runner) {
    IncompleteRow row(scorer, rows, i, &runner);
    const double* centred = row.expected();
    const std::vector<double> zeros(padded(rows.columns));
    Map map = state_->map.map();
    const Affine function{zeros.data(), map.functions->matrix, map.functions->offset};
    map.functions = &function;
    return centred != nullptr && scorer.kernels.evaluate_row(map, centred, Precision::float64, 0,
                                                             width, out + (i * width));
  };
  for_each_tile(
      state_->map.map(), rows, execution,
      [&](std::size_t first, std::size_t count, double* values) {
        store_tile(values, count, width, out + (first * width));
      },
      for_incomplete_rows(scorer, fallback));
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

#include "score/scorer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/checks.hpp"

namespace discriminant::detail {
namespace {

std::size_t position(std::size_t output, std::size_t feature, std::size_t features) {
  return (((output / panel * features) + feature) * panel) + (output % panel);
}

}  // namespace

KernelLayout KernelLayout::linear(const VectorXd& centre, const MatrixXd& coefficients,
                                  const VectorXd& offsets) {
  const std::size_t features = size(coefficients.rows());
  const std::size_t outputs = size(coefficients.cols());
  KernelLayout owned;
  owned.centres_.assign(centre.begin(), centre.end());
  owned.offsets_.resize(padded(outputs));
  std::copy(offsets.begin(), offsets.end(), owned.offsets_.begin());
  owned.matrix_.resize(padded(outputs) * features);
  for (std::size_t o = 0; o < outputs; ++o) {
    for (std::size_t j = 0; j < features; ++j) {
      owned.matrix_[position(o, j, features)] = coefficients(index(j), index(o));
    }
  }
  owned.functions_ = {{owned.centres_.data(), owned.matrix_.data(), owned.offsets_.data()}};
  owned.map_ = {Shape::linear, features, outputs, owned.functions_.data(), nullptr};
  return owned;
}

KernelLayout KernelLayout::distances(const Gaussians& gaussians, const VectorXd& centre,
                                     TaskRunner& runner) {
  if (gaussians.is_low_rank()) return low_rank_distances(gaussians, centre, runner);
  // Whitening x - centre and then subtracting the whitened mean may cancel terms up to this size. A
  // class whose mean is further from the centre is centred on its own mean, at the cost of reading
  // the rows again.
  constexpr double max_cancellation = 1e4;
  const std::size_t features = gaussians.parameters.features;
  const std::size_t stride = padded(features);
  const Structure structure = gaussians.structure();
  KernelLayout owned;
  owned.centres_.assign(centre.begin(), centre.end());
  owned.offsets_.resize(size(gaussians.classes()) * stride);

  MatrixXd means = gaussians.means_about(centre);
  for (Index k = 0; k < gaussians.classes(); ++k) {
    const Whitener& whitener = gaussians.whitener(k);
    const bool near = whitener.root_precisions().dot(means.col(k).cwiseAbs()) <= max_cancellation;
    if (!near) means.col(k) = gaussians.remainders().col(k);
    if (structure.per_class) means.col(k) = whitener.apply(means.col(k), runner);
    owned.functions_.push_back({near ? owned.centres_.data() : gaussians.means().col(k).data(),
                                whitener.matrix().data(), &owned.offsets_[size(k) * stride]});
  }
  if (!structure.per_class) means = gaussians.whitener(0).apply(means, runner);
  Eigen::Map<MatrixXd>(owned.offsets_.data(), index(stride), means.cols()).topRows(means.rows()) =
      -means;

  const Shape full = structure.per_class ? Shape::triangular : Shape::shared;
  const Shape shape = structure.diagonal() ? Shape::diagonal : full;
  owned.map_ = {shape, features, owned.functions_.size(), owned.functions_.data(), nullptr};
  return owned;
}

KernelLayout KernelLayout::low_rank_distances(const Gaussians& gaussians, const VectorXd& centre,
                                              TaskRunner& runner) {
  const std::size_t features = gaussians.parameters.features;
  const bool shared = !gaussians.structure().per_class;
  KernelLayout owned;
  owned.centres_.assign(centre.begin(), centre.end());
  MatrixXd means = gaussians.means_about(centre);
  std::size_t entries = 0;
  for (Index k = 0; k < gaussians.classes(); ++k) {
    const Whitener& whitener = gaussians.whitener(k);
    // Classes share the centre, and so the pass over V, if their means are not much further from it
    // than a typical row is from its mean.
    const bool near = whitener.root_precisions().cwiseProduct(means.col(k)).squaredNorm() <=
                      100 * whitener.woodbury()->typical_squared_length();
    if (!near) means.col(k) = gaussians.remainders().col(k);
    owned.functions_.push_back({near ? owned.centres_.data() : gaussians.means().col(k).data(),
                                whitener.matrix().data(), nullptr});
    const Correction& correction =
        owned.corrections_.emplace_back(whitener.woodbury()->correction());
    entries += padded(features) + padded(correction.rows.count + correction.column_count);
  }

  owned.offsets_.resize(entries);
  double* offsets = owned.offsets_.data();
  MatrixXd stacks = shared ? gaussians.whitener(0).woodbury()->stack(means, runner) : MatrixXd();
  for (Index k = 0; k < gaussians.classes(); ++k) {
    Affine& function = owned.functions_[size(k)];
    if (!shared) stacks = gaussians.whitener(k).woodbury()->stack(means.col(k), runner);
    function.offset = offsets;
    VectorXd::Map(offsets, means.rows()) =
        -VectorXd::Map(function.matrix, means.rows()).cwiseProduct(means.col(k));
    VectorXd::Map(offsets + padded(features), stacks.rows()) = -stacks.col(shared ? k : 0);
    offsets += padded(features) + padded(size(stacks.rows()));
  }
  owned.map_ = {Shape::low_rank, features, owned.functions_.size(), owned.functions_.data(),
                owned.corrections_.data()};
  return owned;
}

LinearForm KernelLayout::linear_form() const {
  LinearForm form;
  for (std::size_t o = 0; o < map_.outputs; ++o) {
    double intercept = offsets_[o];
    for (std::size_t j = 0; j < map_.features; ++j) {
      form.coefficients.push_back(matrix_[position(o, j, map_.features)]);
      intercept -= form.coefficients.back() * centres_[j];
    }
    form.intercepts.push_back(intercept);
  }
  return form;
}

Scorer::Scorer(std::shared_ptr<const Gaussians> fitted, Decision chosen, TaskRunner& runner,
               Screening screening)
    : gaussians(std::move(fitted)), decision(std::move(chosen), gaussians->parameters) {
  const std::vector<double>& priors = decision.priors();
  const std::vector<double>& log_priors = decision.log_priors();
  const bool per_class = gaussians->structure().per_class;
  for (std::size_t k = 0; k < priors.size(); ++k) {
    if (gaussians->parameters.weights[k] == 0) unseen.push_back(k);
  }
  const bool scores_linearly = gaussians->coefficients ? adopt_coefficients() : build_maps(runner);
  const auto rank = static_cast<double>(gaussians->rank());
  for (std::size_t k = 0; k < priors.size(); ++k) {
    const double half_log_det =
        gaussians->coefficients ? 0 : gaussians->whitener(index(k)).log_determinant() / 2;
    constants_.push_back((gaussians->offset(k) / score_unit) - (per_class ? half_log_det : 0));
    density_constants_.push_back(log_priors[k] - half_log_det - (rank * log_two_pi / 2));
  }

  map = scores_linearly ? linear.map() : distances.map();
  map.headroom = std::max(1.0, 1 / decision.temperature());
  rule = decision.for_scores(scores_linearly ? 1 : -0.5, constants_);
  density = {priors.size(), -0.5, density_constants_.data(), Choice::highest, 0, nullptr};
  if (screening == Screening::if_faster && Float32Layout::is_worth_keeping(map))
    screen = Float32Layout(map, rule);
  if (decision.decision().marginalize)
    incomplete_rows = std::make_unique<IncompleteRowLayout>(*gaussians, decision, runner);
}

bool Scorer::build_maps(TaskRunner& runner) {
  constexpr double max_cancellation = 1e6;
  const VectorXd centre = gaussians->centre(decision.priors());
  distances = KernelLayout::distances(*gaussians, centre, runner);
  if (gaussians->structure().per_class) return false;
  if (gaussians->classes() == 2) {
    build_contrast(runner);
    return true;
  }
  build_linear(centre, runner);
  return cancels_at_most(max_cancellation);
}

bool Scorer::adopt_coefficients() {
  if (decision.decision().max_distance) gaussians->require_distributions("`max_distance`");
  if (decision.decision().marginalize) gaussians->require_distributions("marginalizing");
  const Coefficients& stored = *gaussians->coefficients;
  linear = KernelLayout::linear(stored.centre, stored.slopes, stored.intercepts);
  if (gaussians->classes() == 2) criterion = stored.criterion;
  score_unit = stored.score_unit;
  return true;
}

bool Scorer::cancels_at_most(double limit) const {
  if (cancellation <= limit) return true;
  const Woodbury* woodbury = gaussians->whitener(0).woodbury();
  return woodbury != nullptr && cancellation <= 64 * woodbury->typical_squared_length();
}

const Parameters& Scorer::packed_parameters() const {
  gaussians->require_distributions("`parameters`");
  if (!gaussians->is_low_rank() || !gaussians->can_pack()) return gaussians->parameters;
  std::call_once(packing_, [&] {
    const Execution execution;
    TaskRunner runner(execution);
    packed_ = gaussians->packed("the covariance", "the model works without it", runner);
  });
  return packed_;
}

// With two classes, class 0 scores zero and class 1 scores w'(x - midpoint), with
// w = S^-1 (m_1 - m_0). No large terms cancel in that form.
void Scorer::build_contrast(TaskRunner& runner) {
  const Solved gap = gaussians->whitener(0).solve(gaussians->mean_differences().col(1), runner);
  MatrixXd coefficients = MatrixXd::Zero(gaussians->features(), 2);
  coefficients.col(1) = gap.columns;
  criterion = gap.squared_lengths[0];
  if (!(std::isfinite(criterion) && coefficients.allFinite())) refuse_far_means();
  if (!gaussians->has_density()) {
    const double length = coefficients.col(1).stableNorm();
    if (length == 0)
      fail(Cause::label,
           "the two classes have the same mean, so no direction separates them; use QDA, which "
           "also compares their spreads");
    coefficients /= length;
    score_unit = length;
  }
  const VectorXd centre = gaussians->centre({0.5, 0.5});
  const VectorXd midpoint = gaussians->means_about(centre).rowwise().mean();
  linear = KernelLayout::linear(centre, coefficients, -coefficients.transpose() * midpoint);
}

// Class k scores w_k'(x - centre) - w_k'(m_k - centre) / 2, with w_k = S^-1 (m_k - centre).
void Scorer::build_linear(const VectorXd& centre, TaskRunner& runner) {
  const MatrixXd means = gaussians->means_about(centre);
  const auto [coefficients, squared_lengths] = gaussians->whitener(0).solve(means, runner);
  const VectorXd offsets = -0.5 * squared_lengths;
  if (!(offsets.allFinite() && coefficients.allFinite())) refuse_far_means();
  linear = KernelLayout::linear(centre, coefficients, offsets);
  const VectorXd reach = means.cwiseAbs().rowwise().maxCoeff();
  cancellation = (reach.transpose() * coefficients.cwiseAbs()).maxCoeff();
}

Model model_of(Gaussians gaussians, const Decision& decision, TaskRunner& runner,
               Screening screening) {
  auto shared = std::make_shared<const Gaussians>(std::move(gaussians));
  return Model(std::make_shared<const Scorer>(std::move(shared), decision, runner, screening));
}

Model checked_model(Gaussians gaussians, const Decision& decision, TaskRunner& runner) {
  check_decision(gaussians.parameters.kind, size(gaussians.classes()), decision);
  gaussians.check();
  if (!gaussians.is_refined && !gaussians.coefficients) gaussians.factor(runner);
  return model_of(std::move(gaussians), decision, runner);
}

}  // namespace discriminant::detail

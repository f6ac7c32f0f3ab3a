// The constants here were chosen on EMG recordings, within and across wearers, and on simulations.

#include "solve/adaptation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "score/scorer.hpp"
#include "solve/estimate.hpp"
#include "support/checks.hpp"

namespace discriminant::detail {
namespace {

/// A model from parameters, or from weights that sum to 1, counts as one of ample rows.
double rows_in(const Gaussians& model, std::size_t k) {
  const double weight = model.parameters.weights[k];
  if (weight == 0) return 0;
  return weight <= 1 && model.parameters.calibration.offsets.empty() ? 1e9 : std::max(weight, 1.0);
}

/// The geometric mean, over the columns, of class k's variance divided by the other class's.
double variance_ratio(const Gaussians& model, std::size_t k, std::size_t other) {
  double logs = 0;
  for (Index j = 0; model.structure().per_class && j < model.features(); ++j) {
    if (!model.is_dropped(size(j)))
      logs += std::log(model.covariance(k).variance(j) / model.covariance(other).variance(j));
  }
  return std::exp(logs / static_cast<double>(model.rank()));
}

/// Inner products, in the metric of one covariance, among the old means of some classes and the
/// moves to their new means.
class MeanProducts {
 public:
  MeanProducts(const MatrixXd& means_and_moves, const Whitener& whitener, TaskRunner& runner)
      : count_(means_and_moves.cols() / 2) {
    const MatrixXd solved = whitener.solve(means_and_moves, runner).columns;
    products_.resize(2 * count_, 2 * count_);
    for (Index i = 0; i < products_.cols(); ++i) {
      runner.checkpoint();
      products_.col(i) = means_and_moves.transpose() * solved.col(i);
    }
  }

  [[nodiscard]] double squared_move(Index k) const { return products_(count_ + k, count_ + k); }

  /// The squared length of the weighted sum of the first moves.
  [[nodiscard]] double squared_move(const VectorXd& weights) const {
    return weights.dot(products_.block(count_, count_, weights.size(), weights.size()) * weights);
  }

  /// The distance from class k's new mean to its nearest decision boundary, if the means keep this
  /// share of the old ones. It is negative on the wrong side.
  [[nodiscard]] double margin(Index k, double keep) const {
    double least = HUGE_VAL;
    for (Index j = 0; j < count_; ++j) {
      const double gap = squared_distance(k, 1 - keep, j, 1 - keep);
      if (j == k || !(gap > 0)) continue;
      const double lead = squared_distance(k, 1, j, 1 - keep) - (keep * keep * squared_move(k));
      least = std::min(least, lead / (2 * std::sqrt(gap)));
    }
    return least;
  }

 private:
  /// Between the mean k after the share s of its move, and the mean j after the share t.
  [[nodiscard]] double squared_distance(Index k, double s, Index j, double t) const {
    const Eigen::Vector4d weights(1, s, -1, -t);
    const std::array<Index, 4> at = {k, count_ + k, j, count_ + j};
    return weights.dot(products_(at, at).eval() * weights);
  }

  Index count_;
  MatrixXd products_;
};

}  // namespace

void check_adaptation(const Model& model, std::size_t features, Keep keep) {
  if (!gaussians_of(model).has_density()) refuse_fisher("adaptation");
  gaussians_of(model).require_distributions("adaptation");
  check_share("keep_means", keep.means.value_or(0));
  check_share("keep_covariance", keep.covariance.value_or(0));
  check_width(features, model.features());
}

Statistics copy_to_adapt(const Statistics& statistics, const Model& model, bool are_whole) {
  require(statistics.features() == model.features() && statistics.weights() == model.weights(),
          Cause::shape, "the statistics are not those of the model");
  Statistics copy = statistics;
  Provenance& provenance = copy.moments().provenance;
  provenance.whole_numbers = are_whole && (provenance.whole_numbers || !provenance.adapted);
  for (std::size_t j = 0; !provenance.adapted && j < model.features(); ++j) {
    if (is_narrow(gaussians_of(model), j) && !has_whole_sums(gaussians_of(model).parameters, j))
      provenance.whole_numbers = false;
  }
  provenance.adapted = true;
  return copy;
}

double row_noise(const Gaussians& model) {
  return std::max(static_cast<double>(model.rank()),
                  2 * model.parameters.calibration.one_row_offset);
}

// Two reasons argue for the old means. The new ones are noisy, which the James-Stein share allows
// for. And the new rows may all come from one repetition, and so be less typical than their number
// suggests. So the old means are also kept as far as that does little harm on the new rows. They
// never get more than their share of all the rows, and moves of over a standard deviation in each
// column mean another source, such as another wearer.
KeptMeans kept_means(const Gaussians& old, const Moments& fresh, TaskRunner& runner) {
  constexpr std::size_t max_compared = 64;
  constexpr double harmless_error = 0.005;
  if (old.rank() == 0) return {0};
  std::vector<std::size_t> classes;
  double old_rows = 0;
  double new_rows = 0;
  for (std::size_t k = 0; k < fresh.classes; ++k) {
    if (fresh.weights[k] == 0) continue;
    old_rows += rows_in(old, k);
    new_rows += fresh.rows(k);
    if (classes.size() < max_compared) classes.push_back(k);
  }
  const Index moved = index(classes.size());
  for (std::size_t k = 0; k < fresh.classes && classes.size() < 2 * max_compared; ++k) {
    if (fresh.weights[k] == 0 && old.parameters.weights[k] > 0) classes.push_back(k);
  }
  const Index count = index(classes.size());
  MatrixXd columns = MatrixXd::Zero(old.features(), 2 * count);
  for (Index i = 0; i < count; ++i) {
    const auto mean = old.means().col(index(classes[size(i)]));
    columns.col(i) = mean - old.means().col(index(classes[0]));
    if (i >= moved) continue;
    const auto next = VectorXd::Map(&fresh.means[classes[size(i)] * fresh.stride], old.features());
    columns.col(count + i) = next.array().isNaN().select(0, next - mean);
  }

  const double most = old_rows / (old_rows + new_rows);
  constexpr int steps = 20;
  std::array<double, steps + 1> errors = {};  // on the new rows, for shares from 0 to `most`
  VectorXd shares =
      VectorXd::NullaryExpr(moved, [&](Index i) { return fresh.rows(classes[size(i)]); });
  const double rows = shares.sum();
  shares /= rows;
  // A move that is noise to a wide class would lose a narrow one, so that has more say in their
  // mean.
  VectorXd pull = VectorXd::NullaryExpr(moved, [&](Index i) {
    return shares[i] / variance_ratio(old, classes[size(i)], classes[0]);
  });
  pull /= pull.sum();
  // The mean squared lengths of the moves, of their mean, and of their differences from it.
  double moves = 0;
  double common = 0;
  double own = 0;
  std::optional<MeanProducts> products;
  for (Index i = 0; i < moved; ++i) {
    const std::size_t k = classes[size(i)];
    if (!products || old.structure().per_class)
      products.emplace(columns, old.whitener(index(k)), runner);
    moves += shares[i] * products->squared_move(i);
    common += shares[i] * products->squared_move(pull);
    own += shares[i] * products->squared_move(VectorXd(pull - VectorXd::Unit(moved, i)));
    const double spread = std::sqrt(2 * old.parameters.calibration.temperature);
    for (int step = 0; step <= steps; ++step)
      errors[size(step)] += std::erfc(products->margin(i, most * step / steps) / spread) / 2;
  }
  int step = 0;
  while (step < steps &&
         errors[size(step + 1)] - errors[0] <= harmless_error * static_cast<double>(moved))
    ++step;
  const double noise = row_noise(old) / rows;
  const double excess =
      std::max(moves - (noise * static_cast<double>(moved)), 0.0) / row_noise(old);
  const double harmless = std::min(most * step / steps, 1 / (1 + std::pow(excess / 0.8, 6)));
  const auto share = [&](double expected, double found) {
    return found > expected ? std::clamp(expected / found, harmless, most) : most;
  };
  const double of_common = share(noise, common);
  if (moved == 1) return {of_common};
  const double keep = share(noise * static_cast<double>(moved - 1), own);
  return {keep, std::max(keep - of_common, 0.0) * (columns.middleCols(count, moved) * pull)};
}

// The James-Stein share again, judged by the variances. It cannot see a change in the correlations,
// so new rows that are ample get half the weight in any case.
double kept_covariance(const Gaussians& old, const Moments& fresh, std::size_t i,
                       double kept_of_means) {
  const double before =
      degrees_of_freedom_in(old, i, [&](std::size_t k) { return rows_in(old, k); });
  const double now = degrees_of_freedom_in(old, i, [&](std::size_t k) { return fresh.rows(k); });
  if (now < 0.5 || old.rank() == 0) return 1;
  const bool per_class = old.structure().per_class;
  double divisor = 0;
  VectorXd squares = VectorXd::Zero(old.features());
  for (std::size_t k = per_class ? i : 0; k < (per_class ? i + 1 : fresh.classes); ++k) {
    if (fresh.weights[k] > 0) divisor += fresh.weights[k] * (1 - (1 / fresh.rows(k)));
    for (std::size_t j = 0; k < fresh.scatter_count() && j < fresh.features; ++j)
      squares[index(j)] += fresh.square_sum(k, j) * fresh.decay_factors[k];
  }
  double change = 0;
  for (std::size_t j = 0; j < fresh.features; ++j) {
    if (old.is_dropped(j)) continue;
    change += std::pow((squares[index(j)] / divisor / old.covariance(i).variance(index(j))) - 1, 2);
  }
  const auto columns = static_cast<double>(old.rank());
  double keep = std::max(2 * columns / (now * change), std::min(kept_of_means, 0.5));
  if (!old.structure().diagonal()) keep = std::min(keep, std::max(0.5, 1 - (now / (16 * columns))));
  return std::min(keep, before / (before + now));
}

}  // namespace discriminant::detail

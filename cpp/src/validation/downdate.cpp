// Take a row x of weight w from a class c of weight n, with u = x - m_c and a = n / (n - w). Then x
// lies a u from the new mean, and the scatter loses w a u u'. For a covariance S with divisor v,
// the row's leverage is h = w a u' S^-1 u / v. The Sherman-Morrison formula gives the new
// distances, and the scatter's determinant shrinks by the factor 1 - h. Diagonal models do the same
// feature by feature.

#include "validation/downdate.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "score/tiles.hpp"
#include "solve/estimate.hpp"
#include "support/table_access.hpp"
#include "validation/blend_downdate.hpp"
#include "validation/log_product.hpp"

namespace discriminant::detail {
namespace {

/// One row's squared distances inside a tile.
using Distances = Eigen::Map<VectorXd, 0, Eigen::InnerStride<>>;

class Downdater {
 public:
  Downdater(const Scorer& scorer, const Moments& moments, const Options& options,
            const Findings& findings, TaskRunner& runner)
      : gaussians_(*scorer.gaussians),
        structure_(gaussians_.structure()),
        counts_(moments.weights) {
    const double pooled = pooled_divisor(moments, options);
    const bool repaired = !findings.blended_classes.empty();
    for (const double count : counts_) {
      divisors_.push_back(structure_.per_class ? count - options.ddof : pooled);
      // A class that the loss of a row makes small would be blended too.
      refits_.push_back(repaired && is_small(count - 1, structure_.coupled(gaussians_.rank())));
    }
    for (const std::size_t k : findings.blended_classes) refits_[k] = true;
    // Removing a row scales a column's conditional variance by 1 - h at the worst. That must not
    // take it near its noise, where a refit would judge the rank differently.
    const VectorXd mean_sizes = gaussians_.means().cwiseAbs().rowwise().maxCoeff();
    for (std::size_t i = 0; i < gaussians_.whiteners.size(); ++i) {
      const VectorXd noise = noise_levels(gaussians_.covariance(i), mean_sizes, moments.epsilons);
      const double nearness = gaussians_.whiteners[i].gains().cwiseProduct(noise).maxCoeff();
      least_left_ = std::max(least_left_, 4 * nearness * nearness);
    }
    if (structure_.per_class || structure_.diagonal()) return;
    const MatrixXd whitened = gaussians_.whitener(0).apply(gaussians_.gaps(), runner);
    separations_.resize(whitened.cols(), whitened.cols());
    for (Index c = 0; c < whitened.cols(); ++c) {
      runner.checkpoint();
      separations_.col(c) = (whitened.colwise() - whitened.col(c)).colwise().squaredNorm();
    }
  }

  /// Turns a row's distances into those without it, plus the change in log determinant. False if
  /// the row needs a refit. Only diagonal models read `x` and use `scratch`.
  bool apply(Index c, double weight, const double* x, VectorXd& scratch,
             Distances distances) const {
    const double count = counts_[size(c)];
    const double divisor = divisors_[size(c)];
    // What is left of the class and of the divisor must not be lost to rounding.
    if (refits_[size(c)] || weight > 0.999 * std::min(count, divisor)) return false;
    const double a = count / (count - weight);
    const double loss = weight * a / divisor;
    const double rescale = (divisor - weight) / divisor;
    const auto rank = static_cast<double>(gaussians_.rank());

    if (!structure_.diagonal()) {
      const double own = distances[c];
      const double left = 1 - (loss * own);
      if (left < least_left_) return false;
      if (!structure_.per_class) {
        const auto cross = (distances.array() + own - separations_.col(c).array()) / 2;
        distances.array() = rescale * (distances.array() + (cross.square() * (loss / left)));
      }
      distances[c] = rescale * a * a * own / left;
      if (structure_.per_class)
        distances[c] += std::log(left) - (rank * std::log1p(-weight / divisor));
      return true;
    }

    const Eigen::Map<const VectorXd> row(x, gaussians_.features());
    const auto squares_about = [&](Index k) {
      return (((row - gaussians_.means().col(k)) - gaussians_.remainders().col(k)).array() *
              gaussians_.whitener(k).gains().array())
          .square();
    };
    scratch = 1 - (squares_about(c) * loss);
    if (scratch.minCoeff() < least_left_) return false;
    const double log_left = structure_.per_class ? log_product(scratch) : 0;
    scratch = rescale / scratch.array();
    for (Index k = 0; k < distances.size(); ++k) {
      if (k == c || !structure_.per_class)
        distances[k] = (squares_about(k) * scratch.array()).sum();
    }
    distances[c] *= a * a;
    if (structure_.per_class) distances[c] += log_left - (rank * std::log1p(-weight / divisor));
    return true;
  }

 private:
  const Gaussians& gaussians_;
  Structure structure_;
  const std::vector<double>& counts_;
  std::vector<double> divisors_;
  std::vector<bool> refits_;  // the classes for which no closed form holds
  MatrixXd separations_;      // LDA: squared distances between the class means
  double least_left_ = 1e-3;  // of 1 - h, by which rounding errors are divided
};

}  // namespace

std::vector<std::size_t> downdate_rows(const Model& model, const Moments& moments,
                                       const Options& options, const Findings& findings,
                                       const Batch& batch, const std::int32_t* labels, double* out,
                                       const Execution& execution) {
  const Table& rows = batch.rows;
  const Scorer& scorer = model.scorer();
  TaskRunner runner(execution);
  const Downdater downdater(scorer, moments, options, findings, runner);
  std::optional<BlendDowndater> blends;
  if (!findings.blended_classes.empty()) {
    blends.emplace(*scorer.gaussians, moments, options, findings, runner);
  }
  const std::size_t classes = model.classes();
  const std::size_t stride =
      blends || scorer.gaussians->structure().diagonal() ? padded(rows.columns) : 0;
  const Eigen::InnerStride<> lanes(index(scorer.kernels.tile_rows));
  std::vector<double> constants(scorer.density.constants, scorer.density.constants + classes);
  const Rule rule = scorer.decision.for_scores(-0.5, constants);
  std::vector<std::uint8_t> reliable(rows.rows);
  for_each_tile(
      scorer.distances.map(), rows, execution,
      [&](std::size_t first, std::size_t count, double* values) {
        std::vector<double> cells(count * stride);
        Lookahead nothing;
        if (stride > 0)
          scorer.kernels.copy_rows(slice(rows, first, count), cells.data(), stride, nothing);
        VectorXd scratch;
        for (std::size_t i = 0; i < count; ++i) {
          reliable[first + i] = static_cast<std::uint8_t>(downdater.apply(
              labels[first + i], weight_of(batch.weights, first + i), cells.data() + (i * stride),
              scratch, Distances(values + i, index(classes), lanes)));
        }
        if (blends) blends->apply(cells.data(), count, labels + first, values);
        scorer.kernels.normalize_tile(rule, Normalized::posterior, values);
        store_tile(values, count, classes, out + (first * classes));
      });
  std::vector<std::size_t> left_over;
  for (std::size_t i = 0; i < rows.rows; ++i) {
    if (reliable[i] == 0) left_over.push_back(i);
  }
  return left_over;
}

}  // namespace discriminant::detail

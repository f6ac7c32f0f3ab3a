// Leave-one-out by rank-one downdates. Remove a row x of weight w from a class c of weight n, and
// let u = x - m_c and a = n / (n - w). Then x minus the new mean is a u, and the scatter loses
// w a u u'. For a covariance S with divisor v, the row's leverage is h = w a u' S^-1 u / v. The
// Sherman-Morrison formula gives the new distances, and the scatter's determinant shrinks by the
// ratio 1 - h. Diagonal models do the same feature by feature.

#include "validation/downdate.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/gaussians.hpp"
#include "gaussian/rank.hpp"
#include "score/scorer.hpp"
#include "score/tiles.hpp"
#include "solve/calibration.hpp"
#include "solve/diagnostics.hpp"
#include "solve/estimate.hpp"
#include "support/checks.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

/// The log of the product of factors between 1e-3 and 1. It multiplies runs too short to underflow,
/// which takes far fewer logarithms than one per factor.
inline double log_product(const VectorXd& factors) {
  constexpr Index run = 64;
  double sum = 0;
  for (Index j = 0; j < factors.size(); j += run) {
    sum += std::log(factors.segment(j, std::min(run, factors.size() - j)).prod());
  }
  return sum;
}

/// The classes whose covariance includes the pooled one, because they are small or singular.
std::vector<std::size_t> blended_classes(const SolveDiagnostics& diagnostics) {
  std::vector<std::size_t> classes;
  for (std::size_t k = 0; k < diagnostics.pooled_shares.size(); ++k) {
    if (diagnostics.pooled_shares[k] > 0) classes.push_back(k);
  }
  return classes;
}

/// Downdates those classes, for the removal of a row of any other class.
class BlendDowndater {
 public:
  BlendDowndater(const Gaussians& gaussians, const Moments& moments, const Options& options,
                 const SolveDiagnostics& diagnostics, TaskRunner& runner);

  /// Replaces the blended classes' entries in a tile of squared distances with their leave-one-out
  /// values, plus the change in log determinant. The rows are `padded(features)` apart.
  void apply(const double* rows, std::size_t count, const std::int32_t* labels, double* tile) const;

 private:
  struct Blended {
    Index k;
    double coefficient;  // s / (v - 1)
    Whitener whitener;   // of B
    // These have an entry for each unblended class, where g is its mean minus this class's.
    MatrixXd gaps;         // g for a diagonal covariance, else B^-1 g
    VectorXd separations;  // g' B^-1 g
  };

  void apply_diagonal(const MatrixXd& residuals, const std::int32_t* labels, double* tile) const;
  void apply_full(const MatrixXd& residuals, const std::int32_t* labels, double* tile) const;
  [[nodiscard]] double inflation(Index c) const;
  [[nodiscard]] double growth(const Blended& blended) const;

  const Gaussians& gaussians_;
  std::vector<Blended> classes_;
  // Each unblended class's index in `gaps` and `separations`; 0 for the others.
  std::vector<Index> columns_;
  Buffer zeros_;
  std::vector<Affine> functions_;
};

// A blended class has the covariance (1 - s) S_k + s W / v, where W is the pooled
// scatter and v its divisor. Without a row of another class, with u and a as at the top of this
// file, that becomes B - s a u u' / (v - 1). Here B = (1 - s) S_k + s W / (v - 1) is the same for
// every row, so it is factored once.

BlendDowndater::BlendDowndater(const Gaussians& gaussians, const Moments& moments,
                               const Options& options, const SolveDiagnostics& diagnostics,
                               TaskRunner& runner)
    : gaussians_(gaussians), columns_(moments.classes), zeros_(padded(moments.features)) {
  const std::vector<std::size_t> blended = blended_classes(diagnostics);
  std::vector<Index> regular;
  for (std::size_t c = 0; c < moments.classes; ++c) {
    if (std::binary_search(blended.begin(), blended.end(), c)) continue;
    columns_[c] = index(regular.size());
    regular.push_back(index(c));
  }
  Covariance pooled = within_covariance(moments, options);
  const double total = moments.total_weight();
  for (const std::size_t k : blended) {
    const CovarianceWeights without_row =
        covariance_weights(options, moments.weights[k], total - 1, moments.classes);
    const double coefficient = diagnostics.pooled_shares[k] / without_row.pooled_divisor;
    const Packing packing = pooled.view().packing();
    const VectorXd grown =
        VectorXd::Map(gaussians.parameters.covariances[k].data(), index(packing.entries())) +
        (coefficient * pooled.entries());
    Whitener whitener = Whitener::of({grown.data(), packing}, diagnostics.dropped, runner)
                            .value_or(gaussians.whiteners[k]);
    MatrixXd gaps =
        gaussians.means_about(gaussians.means().col(index(k)))(Eigen::indexing::all, regular);
    gaps.colwise() -= gaussians.remainders().col(index(k));
    Solved solved = whitener.solve(gaps, runner);
    if (!packing.diagonal()) gaps = std::move(solved.columns);
    classes_.push_back({index(k), coefficient, std::move(whitener), std::move(gaps),
                        std::move(solved.squared_lengths)});
  }
  for (const Blended& own : classes_) {
    functions_.push_back({zeros_.data(), own.whitener.matrix().data(), zeros_.data()});
  }
}

/// The factor a = n / (n - 1), for a row of class c.
double BlendDowndater::inflation(Index c) const {
  const double count = gaussians_.parameters.weights[size(c)];
  return count / std::max(count - 1, 1.0);
}

double BlendDowndater::growth(const Blended& blended) const {
  return blended.whitener.log_determinant() - gaussians_.whitener(blended.k).log_determinant();
}

void BlendDowndater::apply(const double* rows, std::size_t count, const std::int32_t* labels,
                           double* tile) const {
  const Index features = gaussians_.features();
  MatrixXd residuals(features, index(count));
  for (std::size_t i = 0; i < count; ++i) {
    residuals.col(index(i)) =
        (VectorXd::Map(rows + (i * zeros_.size()), features) - gaussians_.means().col(labels[i])) -
        gaussians_.remainders().col(labels[i]);
  }
  if (gaussians_.structure().diagonal()) return apply_diagonal(residuals, labels, tile);
  apply_full(residuals, labels, tile);
}

void BlendDowndater::apply_diagonal(const MatrixXd& residuals, const std::int32_t* labels,
                                    double* tile) const {
  VectorXd ratio;
  for (const Blended& own : classes_) {
    const auto root_precisions = own.whitener.root_precisions().array();
    for (Index i = 0; i < residuals.cols(); ++i) {
      const auto u = residuals.col(i).array();
      const auto z = (u + own.gaps.col(columns_[size(labels[i])]).array()) * root_precisions;
      ratio = 1 - ((u * root_precisions).square() * (own.coefficient * inflation(labels[i])));
      tile[(size(own.k) * kernels().tile_rows) + size(i)] =
          growth(own) + (z.square() / ratio.array()).sum() + log_product(ratio);
    }
  }
}

// The row minus the blended class's mean is u + g, where g is the difference between the two
// classes' means.
void BlendDowndater::apply_full(const MatrixXd& residuals, const std::int32_t* labels,
                                double* tile) const {
  const std::size_t features = size(residuals.rows());
  const std::size_t height = kernels().tile_rows;
  Buffer scratch((features + classes_.size()) * height);
  double* lengths = &scratch[features * height];  // u' B^-1 u
  const bool finite = kernels().evaluate_tiles(
      {Shape::triangular, features, functions_.size(), functions_.data(), nullptr},
      row_major(residuals.data(), size(residuals.cols()), features), 0, 1, scratch.data(), lengths);
  if (!finite) refuse_far_means();
  for (const Blended& own : classes_) {
    for (Index i = 0; i < residuals.cols(); ++i) {
      const Index c = columns_[size(labels[i])];
      const double coefficient = own.coefficient * inflation(labels[i]);
      const double along = residuals.col(i).dot(own.gaps.col(c));
      const double cross = lengths[i] + along;
      const double ratio = 1 - (coefficient * lengths[i]);
      tile[(size(own.k) * height) + size(i)] = growth(own) + (cross + along + own.separations[c]) +
                                               (coefficient * cross * cross / ratio) +
                                               std::log(ratio);
    }
    lengths += height;
  }
}

/// One row's squared distances inside a tile.
using Distances = Eigen::Map<VectorXd, 0, Eigen::InnerStride<>>;

class Downdater {
 public:
  Downdater(const Scorer& scorer, const Moments& moments, const Options& options,
            const SolveDiagnostics& diagnostics, bool weighted, TaskRunner& runner)
      : gaussians_(*scorer.gaussians),
        structure_(gaussians_.structure()),
        moments_(moments),
        counts_(moments.weights) {
    const double total = moments.total_weight();
    const bool repaired = !diagnostics.blended_classes.empty();
    for (const double count : counts_) {
      divisors_.push_back(covariance_weights(options, count, total, moments.classes).divisor());
      // If losing a row makes a class count as small, a refit would blend it too.
      refits_.push_back(repaired &&
                        is_small_class(count - 1, structure_.coupled(gaussians_.rank())));
    }
    for (const std::size_t k : blended_classes(diagnostics)) refits_[k] = true;
    // A class must also keep enough rows for the refit to be regularised no further. The columns
    // that vary are those kept and those dropped as collinear.
    auto columns = static_cast<double>(gaussians_.rank());
    for (const std::size_t j : gaussians_.parameters.dropped)
      columns += moments.max_residuals[j] > 0 ? 1 : 0;
    const AmpleSizes ample(options, columns);
    const SampleSize sample(moments, options);
    const double mean_rows = ample.mean_rows_in(sample);
    const double spare = sample.degrees_of_freedom() - ample.pooled;
    const double min_rows = std::max(ample.per_class + 1, weighted ? mean_rows : 0);
    for (std::size_t k = 0; k < moments.classes; ++k)
      min_rows_.push_back(ample.pooled > 0 ? std::max(moments.rows(k) - spare, min_rows) : 0);
    if (!weighted && sample.smallest_class - 1 < mean_rows) find_offsets(options, columns, runner);
    // Removing a row multiplies a column's conditional variance by 1 - h at worst. That must not
    // bring it near its noise level, where a refit might find a different rank.
    const VectorXd mean_sizes = gaussians_.means().cwiseAbs().rowwise().maxCoeff();
    for (std::size_t i = 0; i < gaussians_.whiteners.size(); ++i) {
      const VectorXd noise = noise_levels(gaussians_.covariance(i), mean_sizes, moments.epsilons);
      const double nearness =
          gaussians_.whiteners[i].root_precisions().cwiseProduct(noise).maxCoeff();
      min_determinant_ratio_ = std::max(min_determinant_ratio_, 4 * nearness * nearness);
    }
    if (structure_.per_class || structure_.diagonal()) return;
    const MatrixXd whitened = gaussians_.whitener(0).apply(gaussians_.mean_differences(), runner);
    separations_.resize(whitened.cols(), whitened.cols());
    for (Index c = 0; c < whitened.cols(); ++c) {
      runner.checkpoint();
      separations_.col(c) = (whitened.colwise() - whitened.col(c)).colwise().squaredNorm();
    }
  }

  /// Turns a row's squared distances into their leave-one-out values, plus the change in log
  /// determinant. False if the row needs a refit. Only diagonal models read `x` and use `scratch`.
  bool apply(Index c, double weight, const double* x, VectorXd& scratch,
             Distances distances) const {
    const double count = counts_[size(c)];
    const double divisor = divisors_[size(c)];
    // If the row has nearly all the weight, subtracting it cancels too many digits.
    if (refits_[size(c)] || weight > 0.999 * std::min(count, divisor)) return false;
    if (count - weight < min_rows_[size(c)] &&
        kish_size_without(size(c), weight) < min_rows_[size(c)])
      return false;
    const double a = count / (count - weight);
    const double loss = weight * a / divisor;
    const double rescale = (divisor - weight) / divisor;
    const auto rank = static_cast<double>(gaussians_.rank());

    if (!structure_.diagonal()) {
      const double own = distances[c];
      const double ratio = 1 - (loss * own);
      if (ratio < min_determinant_ratio_) return false;
      if (!structure_.per_class) {
        const auto cross = (distances.array() + own - separations_.col(c).array()) / 2;
        distances.array() = rescale * (distances.array() + (cross.square() * (loss / ratio)));
      }
      distances[c] = rescale * a * a * own / ratio;
      if (structure_.per_class)
        distances[c] += std::log(ratio) - (rank * std::log1p(-weight / divisor));
      return true;
    }

    const Eigen::Map<const VectorXd> row(x, gaussians_.features());
    const auto squares_about = [&](Index k) {
      return (((row - gaussians_.means().col(k)) - gaussians_.remainders().col(k)).array() *
              gaussians_.whitener(k).root_precisions().array())
          .square();
    };
    scratch = 1 - (squares_about(c) * loss);
    if (scratch.minCoeff() < min_determinant_ratio_) return false;
    const double log_ratio = structure_.per_class ? log_product(scratch) : 0;
    scratch = rescale / scratch.array();
    for (Index k = 0; k < distances.size(); ++k) {
      if (k == c || !structure_.per_class)
        distances[k] = (squares_about(k) * scratch.array()).sum();
    }
    distances[c] *= a * a;
    if (structure_.per_class) distances[c] += log_ratio - (rank * std::log1p(-weight / divisor));
    return true;
  }

  [[nodiscard]] bool has_offsets() const { return offsets_.size() > 0; }
  /// Includes the offsets that the small classes have without a row of class c.
  void add_offsets(Index c, Distances distances) const { distances -= 2 * offsets_.col(c); }

 private:
  // The pooled covariance is not shrunk here, so the offsets follow from the class sizes alone.
  void find_offsets(const Options& options, double columns, TaskRunner& runner) {
    offsets_.setZero(gaussians_.classes(), gaussians_.classes());
    for (std::size_t c = 0; c < counts_.size(); ++c) {
      runner.checkpoint();
      if (counts_[c] <= 1) continue;
      const Regularization rule(options, {moments_, options, c}, columns);
      const Calibration calibration =
          calibrate(rule, 0, static_cast<double>(gaussians_.rank()), {});
      for (std::size_t k = 0; k < counts_.size(); ++k)
        offsets_(index(k), index(c)) = offset_of(rule, calibration, counts_[k] - (k == c ? 1 : 0));
    }
  }

  [[nodiscard]] double kish_size_without(std::size_t k, double weight) const {
    const double share = weight / counts_[k];
    const double squares = (1 / moments_.kish_sizes[k]) - (share * share);
    return squares > 0 ? (1 - share) * (1 - share) / squares : 0;
  }

  const Gaussians& gaussians_;
  Structure structure_;
  const Moments& moments_;
  const std::vector<double>& counts_;
  std::vector<double> divisors_;
  MatrixXd offsets_;  // column c is for the removal of a row of class c; empty if all are 0
  std::vector<double> min_rows_;
  std::vector<bool> refits_;  // the classes for which no closed form holds
  MatrixXd separations_;      // LDA: squared distances between the class means
  // The smallest 1 - h accepted; rounding errors grow by its reciprocal.
  double min_determinant_ratio_ = 1e-3;
};

}  // namespace

std::vector<std::size_t> downdate_rows(const Model& model, const Moments& moments,
                                       const Options& options, const SolveDiagnostics& diagnostics,
                                       const Batch& batch, const std::int32_t* labels, double* out,
                                       const Execution& execution) {
  const Table& rows = batch.rows;
  const Scorer& scorer = model.scorer();
  TaskRunner runner(execution);
  const Downdater downdater(scorer, moments, options, diagnostics, batch.weights.has_value(),
                            runner);
  std::optional<BlendDowndater> blends;
  if (!blended_classes(diagnostics).empty()) {
    blends.emplace(*scorer.gaussians, moments, options, diagnostics, runner);
  }
  const std::size_t classes = model.classes();
  const std::size_t stride =
      blends || scorer.gaussians->structure().diagonal() ? padded(rows.columns) : 0;
  const Eigen::InnerStride<> lanes(index(scorer.kernels.tile_rows));
  std::vector<double> constants(classes);
  for (std::size_t k = 0; k < classes; ++k)
    constants[k] = -scorer.gaussians->whitener(index(k)).log_determinant() / 2;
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
        for (std::size_t i = 0; downdater.has_offsets() && i < count; ++i)
          downdater.add_offsets(labels[first + i], Distances(values + i, index(classes), lanes));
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

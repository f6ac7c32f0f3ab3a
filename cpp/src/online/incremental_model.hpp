#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/options.hpp"
#include "discriminant/solve.hpp"
#include "gaussian/covariance.hpp"
#include "gaussian/matrices.hpp"
#include "gaussian/whitener.hpp"
#include "solve/calibration.hpp"
#include "solve/estimate.hpp"
#include "statistics/moments.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

/// A diagonal or triangular whitener W that is kept up to date as its covariance C changes, by
/// rank-one updates or by refactoring. Only its constructor allocates. Vectors have
/// `padded(features)` entries.
class IncrementalWhitener {
 public:
  IncrementalWhitener(CovarianceView covariance, const Whitener& whitener);

  /// Updates W for C -> scale * (C + r r'), and turns each column W v of `whitened` into the new W
  /// times v.
  void add(const VectorXd& r, double scale, MatrixXd& whitened);

  /// Factors a matrix from `IncrementalCovariances`, and overwrites it. The same columns stay
  /// dropped. False if it is not positive definite on the others; the object must then be
  /// discarded.
  [[nodiscard]] bool refactor(double* matrix, const std::vector<std::size_t>& dropped);

  void apply(const VectorXd& x, VectorXd& out) const;
  void apply_transposed(const VectorXd& z, VectorXd& out) const;
  /// |W x|^2, or NaN if that is not finite.
  [[nodiscard]] double squared_length(const VectorXd& x) const;

  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  [[nodiscard]] const VectorXd& variances() const { return variances_; }
  /// The diagonal of C's inverse; 0 for a dropped column.
  [[nodiscard]] const VectorXd& precisions() const { return precisions_; }
  /// False once rounding may have built up in W, or C has become much worse conditioned.
  [[nodiscard]] bool is_accurate() const;

 private:
  /// W, in the layout of `Affine::matrix`.
  [[nodiscard]] const double* entries() const {
    return (diagonal_ ? diagonal_entries_ : triangle_.entries()).data();
  }
  void find_log_determinant();
  void add_diagonal(double scale, MatrixXd& whitened);
  [[nodiscard]] double inflation() const { return variances_.dot(precisions_); }

  const Kernels* kernels_ = &kernels();
  Index features_;
  bool diagonal_;
  Buffer diagonal_entries_;  // W, if it is diagonal
  Triangle triangle_;        // W, if it is not
  RankOneUpdate update_;
  double log_determinant_;
  VectorXd variances_;
  VectorXd precisions_;
  double initial_inflation_;
  double error_ = 0;

  VectorXd zeros_;
  VectorXd z_;
  VectorXd row_scales_;
};

/// Forms the covariances that solve/estimate.hpp defines, one at a time and in the layout of the
/// scatters. Only its constructor allocates. The set of classes with weight must stay the same, and
/// the options must outlive it.
class IncrementalCovariances {
 public:
  IncrementalCovariances(const Moments& moments, const Options& options);

  [[nodiscard]] const CovarianceRule& rule() const { return rule_; }
  /// Whether class k's covariance now depends on more than its own scatter and weight, or for a
  /// shared covariance, whether it is regularised for lack of rows.
  [[nodiscard]] bool is_coupled(const Moments& moments, std::size_t k) const;
  /// Applies the rule to the moments, and forms S and P where they are needed. Call it after the
  /// moments change, before the functions below.
  void pool(const Moments& moments);
  /// The shrinkage intensity of P.
  [[nodiscard]] double pooled_intensity() const { return pooled_intensity_; }

  // These return a diagonal, or a square whose upper triangle is valid. The caller may overwrite
  // it.

  /// P. For a model with one covariance, it can be taken only once.
  double* pooled_estimate();
  /// Class k's covariance, for a quadratic kind.
  double* class_estimate(const Moments& moments, std::size_t k);

 private:
  /// Adds scatters [first, first + count), each times its entry of `shares_`.
  void add_scatters(const Moments& moments, std::size_t first, std::size_t count, Buffer& to) const;
  double shrink(Buffer& matrix, const Shrinkage& shrinkage);
  [[nodiscard]] Correlations correlations(const Buffer& matrix);
  [[nodiscard]] CovarianceWeights weights_of(const Moments& moments, std::size_t k) const {
    return covariance_weights(options_, moments.weights[k], total_weight_, seen_classes_);
  }

  const Kernels& kernels_ = kernels();
  const Options& options_;
  CovarianceRule rule_;
  Structure structure_;
  Index features_;
  Index stride_;
  std::size_t seen_classes_;
  double total_weight_ = 0;
  double pooled_intensity_ = 0;
  std::vector<double> shares_;
  Buffer matrix_;
  // Only for a quadratic kind.
  Buffer within_;  // S, if there is pooling
  Buffer shared_;  // P, if a class may borrow it
  VectorXd target_;
  VectorXd scales_;
};

/// A solved model that is updated row by row, for as long as the result equals that of solving
/// again. Only its constructor allocates. Rows have `Moments::stride` entries, and the options must
/// outlive it.
class IncrementalModel {
 public:
  static bool can_update(const Solution& solution, const Moments& moments, const Options& options);

  IncrementalModel(Model model, const Moments& moments, const Options& options);

  /// Call after a row of class k and this weight has been added to the moments. r is its residual
  /// from `RowAccumulator::add`, `earlier` is the class's weight before it, and `aged_alike` says
  /// whether forgetting treated all classes alike. False if a full solve is needed; the object must
  /// then be discarded.
  [[nodiscard]] bool update(const Moments& moments, std::size_t k, double earlier, double weight,
                            const double* r, bool aged_alike);
  /// A change of more than rank one is not factored until a score needs it.
  [[nodiscard]] bool needs_refactoring() const { return last_class_.has_value(); }
  /// Factors the covariances that have changed. Call `RowAccumulator::flush` first. False as for
  /// `update`.
  [[nodiscard]] bool refactor(const Moments& moments);

  [[nodiscard]] Status predict(const Moments& moments, const double* row, std::int32_t* out);
  [[nodiscard]] Status posterior(const Moments& moments, const double* row, double* out);

 private:
  [[nodiscard]] bool update_by_rank_one(const Moments& moments, std::size_t k, double earlier,
                                        double weight, const double* r);
  [[nodiscard]] bool recalibrate(const Moments& moments, IncrementalCovariances& covariances);
  void set_calibration(const Moments& moments, const Regularization& regularization,
                       const Calibration& calibration);
  [[nodiscard]] bool is_regular(const Moments& moments, std::size_t k) const;
  /// Sets `vector_` to class k's mean minus a point.
  void mean_minus(const Moments& moments, std::size_t k, const double* point);
  void whiten_mean(const Moments& moments, std::size_t k);
  /// Sets `whitened_` to W (m_k - m_from).
  void whiten_gap(const Moments& moments, std::size_t k, std::size_t from);
  /// Whether the centred row in `vector_` is near enough to the centre that subtracting whitened
  /// means from its whitened form does not cancel too many digits.
  [[nodiscard]] bool is_near() const;
  /// Writes each class's squared distance, up to a term common to all classes, to `values_`.
  /// Returns the rule that turns those into scores.
  Rule evaluate(const Moments& moments, const double* row);
  void compare_with_nearest(const Moments& moments, const double* row);
  double fisher_length(const Moments& moments);

  Model model_;  // from the last full solve; its `Decision` still applies
  Structure structure_;
  bool has_density_;
  const Options& options_;
  std::size_t seen_classes_;
  std::vector<IncrementalWhitener> factors_;

  AmpleSizes ample_;
  bool stays_ample_;    // whatever rows are added
  double temperature_;  // the automatic one
  std::vector<double> offsets_;

  // For changes of more than rank one. They are absent if the options never need them, or if the
  // matrices are too large to factor in one step.
  std::optional<IncrementalCovariances> covariances_;
  std::vector<bool> outdated_;  // for each factor
  std::vector<bool> coupled_;   // for each factor, `is_coupled` when it was last factored
  std::optional<std::size_t> last_class_;  // the class of the latest row not yet factored

  // For the calibration of a model from few rows.
  std::optional<IncrementalWhitener> pooled_factor_;  // only for a quadratic kind
  MatrixXd centred_means_;
  std::vector<RankedClass> ranked_classes_;

  // With a shared covariance, W (m_k - centre) is kept for each class, so that scoring whitens the
  // row only once.
  VectorXd centre_;
  MatrixXd whitened_means_;
  std::size_t next_refresh_ = 0;

  VectorXd vector_;
  VectorXd whitened_;
  VectorXd whitened_row_;
  std::vector<double> values_;
  std::vector<double> constants_;
  std::vector<double> log_priors_;
};

}  // namespace discriminant::detail

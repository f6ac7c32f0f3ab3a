#pragma once

// How the options turn moments into means and covariances, before any check of their rank. The
// batch solve, adaptation, the online learner and the leave-one-out downdates all take the weights
// of the scatters and the regularisation from here. docs/mathematics.md states the same rule:
//
//   pooled:   P   = (1 - a) S + a T
//   class k:  C_k = (1 - b_k) ((1 - a_k) S_k + a_k T_k) + b_k P
//
// S and S_k come from `CovarianceWeights`, the amounts a, a_k and b_k from `Regularization`, and
// the diagonal targets T and T_k from `CovarianceRule`.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "gaussian/covariance.hpp"
#include "solve/options.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Before shrinkage, class k's covariance is S_k = own() * W_k + pooled() * W, where W_k is the
/// class's scatter and W is the sum of all classes' scatters.
///
/// The divisors are stored, not their reciprocals, which overflow for tiny sample weights.
struct CovarianceWeights {
  /// The share of the pooled covariance; 1 if all classes share one covariance.
  double pooling;
  /// n_k - ddof, for a class of weight n_k.
  double class_divisor;
  /// n - ddof K, for K classes of total weight n. Where Fisher's discriminant sums the classes'
  /// covariances, it is `class_divisor`, and applies to W_k's part of W alone.
  double pooled_divisor;

  // A divisor that is not positive belongs to a single row, whose scatter is zero.
  [[nodiscard]] double own() const { return class_divisor > 0 ? (1 - pooling) / class_divisor : 0; }
  [[nodiscard]] double pooled() const { return pooled_divisor > 0 ? pooling / pooled_divisor : 0; }
  /// For a covariance that is a single scatter over a divisor (`pooling` is 0 or 1): that divisor.
  [[nodiscard]] double divisor() const { return pooling == 0 ? class_divisor : pooled_divisor; }
};

/// The weights for one of `classes` classes that have rows. To leave a row out, subtract its weight
/// from `total_weight`, and from `class_weight` if it is of this class.
inline CovarianceWeights covariance_weights(const Options& options, double class_weight,
                                            double total_weight, std::size_t classes) {
  const double class_divisor = class_weight - options.ddof;
  const double pooled_divisor = sums_covariances(options)
                                    ? class_divisor
                                    : total_weight - (options.ddof * static_cast<double>(classes));
  return {is_quadratic(options.kind) ? options.pooling : 1, class_divisor, pooled_divisor};
}

/// The sample sizes of the classes that have rows, as `Moments::rows` counts them.
struct SampleSize {
  /// With `left_out`, the sizes after that class has lost one row of weight 1.
  SampleSize(const Moments& moments, const Options& options,
             std::optional<std::size_t> left_out = std::nullopt)
      : SampleSize(moments.weights, moments.kish_sizes, options, left_out) {}
  SampleSize(const std::vector<double>& weights, const std::vector<double>& kish_sizes,
             const Options& options, std::optional<std::size_t> left_out = std::nullopt);

  /// Those of the pooled covariance.
  [[nodiscard]] double degrees_of_freedom() const { return rows - classes; }
  /// False if every class is in effect a single row.
  [[nodiscard]] bool has_replicates() const { return degrees_of_freedom() >= 0.5; }

  double classes = 0;
  double rows = 0;
  double smallest_class = HUGE_VAL;
  double mean_reciprocal = 0;  ///< of the class sizes
  double bias = 0;  ///< the expectation of S is this multiple of the classes' true covariance
};

/// The oracle approximating shrinkage (OAS) intensity for an estimate with these correlations and
/// degrees of freedom.
double oracle_shrinkage(const Correlations& correlations, double degrees_of_freedom);

/// A shrinkage intensity: a fixed part, plus a share of the OAS intensity.
struct Shrinkage {
  double fixed = 0;
  double oracle_share = 0;
  double degrees_of_freedom = 0;

  [[nodiscard]] bool is_zero() const { return fixed == 0 && oracle_share == 0; }
  /// `measure()` returns the covariance's `Correlations`, and is called only if they are needed.
  template <class Measure>
  [[nodiscard]] double intensity(const Measure& measure) const {
    if (oracle_share == 0) return fixed;
    return fixed + (oracle_share * oracle_shrinkage(measure(), degrees_of_freedom));
  }
  /// A lower bound on the intensity. OAS is smallest when all correlations are 1.
  [[nodiscard]] double min_intensity() const {
    return fixed + (oracle_share / (std::max(degrees_of_freedom, 0.0) + 1));
  }
};

/// The sizes from which an estimate needs no regularisation by default. All are 0 if
/// the options do not adapt to the rows.
struct AmpleSizes {
  AmpleSizes(const Options& options, double columns);

  /// Whether the pooled covariance and every class's have that many degrees of freedom.
  [[nodiscard]] bool are_met_by(const Moments& moments) const;

  /// The rows from which a mean needs no offset in this sample. Classes of similar size have
  /// similar noise in their means, which then favours none of them.
  [[nodiscard]] double mean_rows_in(const SampleSize& sample) const {
    return std::min(mean_rows, sample.rows / (4 * sample.classes));
  }

  double pooled = 0;
  double per_class = 0;  ///< also 0 for a model with one covariance
  double mean_rows = 0;  ///< the rows from which a class's mean never needs an offset
};

/// How much to regularise, from the options, the sample sizes and the number of columns that vary.
class Regularization {
 public:
  Regularization(const Options& options, const SampleSize& sample, double columns);

  [[nodiscard]] const SampleSize& sample() const { return sample_; }
  [[nodiscard]] double columns() const { return columns_; }
  /// From 0 where the pooled covariance has ample degrees of freedom, to 1 where it has half as
  /// many or fewer. Always 0 if the options do not adapt to the rows.
  [[nodiscard]] double scarcity() const { return scarcity_; }
  /// The share of a column's total variance in its shrinkage target.
  [[nodiscard]] double variance_blend() const { return variance_blend_; }
  /// The same for a column that is constant within every class.
  [[nodiscard]] double constant_blend() const { return constant_blend_; }

  [[nodiscard]] bool is_diagonal() const { return discriminant::is_diagonal(options_->kind); }
  /// The share of the full offset that a class of this many rows gets for the noise in its mean.
  [[nodiscard]] double mean_scarcity(double rows) const;
  [[nodiscard]] bool has_offsets() const { return mean_scarcity(sample_.smallest_class) > 0; }

  [[nodiscard]] Shrinkage pooled_shrinkage() const;
  // These two are for a class of this many rows.
  [[nodiscard]] Shrinkage class_shrinkage(double rows) const;
  /// b_k, the share of P in its covariance.
  [[nodiscard]] double borrowed_share(double rows) const;

 private:
  [[nodiscard]] double class_scarcity(double rows) const;

  const Options* options_;
  SampleSize sample_;
  double columns_;
  AmpleSizes ample_;
  double scarcity_;
  double variance_blend_ = 0;
  double constant_blend_ = 0;
};

/// The regularisation and the shrinkage targets for some moments. Only its constructor allocates.
/// The options must outlive it.
class CovarianceRule {
 public:
  CovarianceRule(const Moments& moments, const Options& options);

  /// Call after the moments have changed. No rows may be waiting to be added to their scatters.
  void update(const Moments& moments);

  /// If the rows would be ample even if all the features varied, it counts them all as varying.
  [[nodiscard]] const Regularization& regularization() const { return regularization_; }
  /// The diagonal of S. It is set only if there are offsets.
  [[nodiscard]] const VectorXd& pooled_variances() const { return pooled_variances_; }
  /// Whether any column's target includes its total variance.
  [[nodiscard]] bool blends_variances() const { return blends_; }

  /// Overwrites a covariance's variances with the diagonal of its shrinkage target.
  void set_target(VectorXd& variances) const;
  /// Shrinks a covariance towards its target, and returns the intensity.
  double shrink(Covariance& covariance, const Shrinkage& shrinkage, TaskRunner& runner) const;

 private:
  void find_variances(const Moments& moments);
  void find_blends();

  const Options& options_;
  Regularization regularization_;
  bool blends_ = false;
  // These have an entry for each feature, and are set only if the rows are few.
  VectorXd pooled_variances_;
  VectorXd total_variances_;  // about the mean of all rows; 0 for a constant column
  VectorXd noise_variances_;  // what rounding alone could give
  VectorXd blend_shares_;
};

/// The identity target is scaled by this. Dividing first keeps the sum from overflowing.
inline double mean_variance(const VectorXd& variances) {
  return (variances / static_cast<double>(variances.size())).sum();
}

/// Throws `InputError` for a column whose squares overflow or underflow a double.
void check_moments(const Moments& moments);

/// Parameters with the class weights and means set, but no covariances or dropped columns yet.
Parameters estimate_means(const Moments& moments, Kind kind);

/// The pooled covariance, or for Fisher's discriminant the sum of the two classes' covariances.
Covariance within_covariance(const Moments& moments, const Options& options);

/// Class k's covariance S_k, given its weights and the pooled covariance `within`.
Covariance class_covariance(const Moments& moments, std::size_t k, const CovarianceWeights& weights,
                            const Covariance& within, const Options& options);

/// The repair of a singular covariance is stronger with under four degrees of freedom per feature,
/// since sampling error then dominates. The margin keeps the rounding of an effective sample size,
/// which depends on the order of merging, from deciding.
inline bool are_few(double degrees_of_freedom, double coupled_features) {
  return degrees_of_freedom < (4 - 1e-9) * coupled_features;
}

inline bool is_small_class(double rows, std::size_t coupled_features) {
  return are_few(rows - 1, static_cast<double>(coupled_features));
}

}  // namespace discriminant::detail

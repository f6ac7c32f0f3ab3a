#pragma once

// A model's class distributions: their parameters, the checks on those, and their factored form.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "discriminant/parameters.hpp"
#include "gaussian/covariance.hpp"
#include "gaussian/whitener.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

constexpr bool is_known(Kind kind) { return kind >= Kind::fisher && kind <= Kind::naive_qda; }
/// Fisher's discriminant has no density, and so no priors, posteriors or distances.
constexpr bool has_density(Kind kind) { return kind != Kind::fisher; }

/// Throws `InputError` unless the parameters are finite and consistent in size.
void check_parameters(const Parameters& parameters);
void check_all_but_covariances(const Parameters& parameters);
void check_all_but_distributions(const Parameters& parameters);

inline void require_covariances(bool valid) {
  require(valid, Cause::covariance,
          "the model's parameters need finite covariances of the number and size that the kind "
          "implies");
}

/// The number of classes with positive weight.
std::size_t seen_classes(const Parameters& parameters);
/// The number of free parameters.
std::size_t count_parameters(const Parameters& parameters);

/// "the covariance of class 3", or "the covariance" if the classes share it.
Message covariance_named(const Parameters& parameters, std::size_t i);

// Users give and receive a covariance unpacked: as its diagonal, or as a row-major square.

/// Appends the next covariance. Throws `InputError` if a square is not finite or not symmetric.
void pack_covariance(Parameters& parameters, const double* unpacked);
void unpack_covariance(const Parameters& parameters, std::size_t i, double* unpacked,
                       TaskRunner& runner);

/// What is left of a linear model that was stored without its means and covariance, which would
/// have given back its training rows.
struct Coefficients {
  /// Class k's log likelihood is `slopes.col(k)' (x - centre) + intercepts[k]`, up to a common
  /// term.
  VectorXd centre;
  MatrixXd slopes;
  VectorXd intercepts;
  double criterion = 0;   ///< as in `Model`, if there are two classes
  double score_unit = 1;  ///< as in `Scorer`

  /// Under these priors, the projection is `axes' (x - centre) + axis_offsets`.
  std::vector<double> priors;
  MatrixXd axes;
  VectorXd axis_offsets;
  VectorXd variance_ratios;

  /// A column for which float32 is too coarse.
  std::optional<std::size_t> unresolved_column;
};

/// The fewest degrees of freedom of a scatter that has any, from the classes' numbers of rows.
/// Infinite if there is none.
double fewest_degrees_of_freedom(const std::vector<double>& sizes, bool per_class);

/// Whether a full covariance or scatter gives back its rows. With at most half as many degrees of
/// freedom as features, its column space identifies them in any basis.
inline bool gives_back_rows(double degrees_of_freedom, std::size_t features) {
  return 2 * degrees_of_freedom <= static_cast<double>(features) + 1e-6;
}

/// The class distributions: parameters with their covariances factored. Models that differ only in
/// their `Decision` share one.
struct Gaussians {
  Parameters parameters;
  /// The covariances in low-rank form, used instead of `parameters.covariances` for wide data.
  std::vector<LowRank> low_ranks = {};
  // These have an entry for each covariance.
  std::vector<Whitener> whiteners = {};
  std::vector<double> shrinkages = {};  ///< the shrinkage intensities; empty if unknown
  /// Whether the whiteners come from a second pass over the rows. They are then more accurate than
  /// any factor of the stored covariances, whose entries are rounded.
  bool is_refined = false;
  /// The fewest of any scatter that went into the covariances.
  double degrees_of_freedom = HUGE_VAL;
  /// If set, there are no means, covariances or whiteners.
  std::shared_ptr<const Coefficients> coefficients = nullptr;

  /// Whether the training rows can be recovered from the covariances.
  [[nodiscard]] bool reveals_rows() const;
  /// Throws `InputError` if there are only `coefficients`. `purpose` is what needs more.
  void require_distributions(const char* purpose) const;

  /// Throws `InputError` unless the parameters are finite, consistent in size and within the
  /// limits.
  void check() const;
  /// Computes the whiteners; the sizes must be consistent. Throws `InputError` for a covariance
  /// that is not positive definite.
  void factor(TaskRunner& runner);
  /// Like `factor`, but returns the index of the first such covariance instead of throwing.
  std::optional<std::size_t> try_to_factor(TaskRunner& runner);
  /// Stores these covariances; there must be none yet. They stay in low-rank form if all of them
  /// are and their ranks are small, and are packed otherwise. Throws `InputError` if they are too
  /// large for either form.
  void adopt(std::vector<Covariance> covariances, TaskRunner& runner);
  /// Gives class k the factored covariance and the calibration of the other's class `sources[k]`.
  void take_covariances(const Gaussians& other, const std::vector<std::size_t>& sources);

  [[nodiscard]] bool is_low_rank() const { return !low_ranks.empty(); }
  /// Whether the covariances are small enough to be packed.
  [[nodiscard]] bool can_pack() const;
  /// Throws `InputError` unless `can_pack`. The message names the `purpose` and gives the `remedy`.
  void check_packable(const char* purpose, const char* remedy) const;
  /// A copy of the parameters with packed covariances. Throws as `check_packable` does.
  [[nodiscard]] Parameters packed(const char* purpose, const char* remedy,
                                  TaskRunner& runner) const;

  [[nodiscard]] Structure structure() const { return Structure::of(parameters.kind); }
  [[nodiscard]] bool has_density() const { return detail::has_density(parameters.kind); }
  [[nodiscard]] bool is_dropped(std::size_t j) const {
    return std::binary_search(parameters.dropped.begin(), parameters.dropped.end(), j);
  }
  /// The number of columns that are not dropped.
  [[nodiscard]] std::size_t rank() const { return parameters.features - parameters.dropped.size(); }
  [[nodiscard]] Index features() const { return index(parameters.features); }
  [[nodiscard]] Index classes() const { return index(parameters.weights.size()); }
  [[nodiscard]] const Whitener& whitener(Index k) const {
    return whiteners[structure().index_of(size(k))];
  }
  [[nodiscard]] double offset(std::size_t k) const {
    const std::vector<double>& offsets = parameters.calibration.offsets;
    return offsets.empty() ? 0 : offsets[k];
  }
  [[nodiscard]] CovarianceView covariance(std::size_t i) const {
    if (is_low_rank()) return CovarianceView(low_ranks[i]);
    return {parameters.covariances[i].data(), structure().packing(parameters.features)};
  }

  // These matrices have a column for each class. A mean is stored as a sum of two doubles: its
  // rounded value, and a remainder that holds the rounding error.

  [[nodiscard]] Eigen::Map<const MatrixXd> means() const {
    return {parameters.means.data(), features(), classes()};
  }
  [[nodiscard]] Eigen::Map<const MatrixXd> remainders() const {
    return {parameters.mean_remainders.data(), features(), classes()};
  }
  /// The means minus a point, including their remainders.
  [[nodiscard]] MatrixXd means_about(const VectorXd& centre) const {
    return (means().colwise() - centre) + remainders();
  }
  /// The means minus class 0's, including their remainders.
  [[nodiscard]] MatrixXd mean_differences() const {
    return (means().colwise() - means().col(0)) + (remainders().colwise() - remainders().col(0));
  }
  /// The weighted average of the means, for `shares` that sum to 1. It is exact in a column where
  /// all means are equal.
  [[nodiscard]] VectorXd centre(const std::vector<double>& shares) const {
    const Eigen::Map<const VectorXd> weights(shares.data(), classes());
    return means().col(0) + means_about(means().col(0)) * weights;
  }
};

/// Whether column j is in use, and varies so little that rounding it to integers would matter.
bool is_narrow(const Gaussians& gaussians, std::size_t j);
/// Whether each class's sum in column j is a whole number, which shows that the values were. Sums
/// of 0 or of single rows show nothing, and count only if `in_doubt` is set.
bool has_whole_sums(const Parameters& parameters, std::size_t j, bool in_doubt = false);

/// Throws `InputError` if factoring `count` low-rank covariances of this rank would exceed the
/// memory limit.
void check_factors(std::size_t count, std::size_t rank);

}  // namespace discriminant::detail

#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "gaussian/covariance.hpp"
#include "gaussian/parameters.hpp"
#include "gaussian/whitener.hpp"

namespace discriminant::detail {

/// Parameters with their covariances factored. Models that differ only in their decision share one.
struct Gaussians {
  Parameters parameters;
  /// In place of `parameters.covariances`, if the rows were few.
  std::vector<LowRank> low_ranks = {};
  // These have an entry for each covariance.
  std::vector<Whitener> whiteners = {};
  std::vector<double> shrinkages = {};  ///< or none, if they are not known

  /// Throws `InputError` unless the parts are finite, fit together and are within the limits.
  void check() const;
  /// Makes the whiteners, if the parts fit together. Throws `InputError` for a covariance that is
  /// not positive definite.
  void factor(TaskRunner& runner);
  /// The same, but it returns the first such covariance.
  std::optional<std::size_t> try_to_factor(TaskRunner& runner);
  /// Takes these in place of none, all in the one form that suits them. Throws `InputError` if they
  /// are too large for either.
  void adopt(std::vector<Covariance> covariances, TaskRunner& runner);
  /// Gives class k the factored covariance of the other's class `sources[k]`.
  void take_covariances(const Gaussians& other, const std::vector<std::size_t>& sources);

  [[nodiscard]] bool is_low_rank() const { return !low_ranks.empty(); }
  /// Whether the covariances are small enough to be packed.
  [[nodiscard]] bool can_pack() const;
  /// Throws `InputError` unless `can_pack`, with a message that says what needed it and what to do.
  void check_packable(const char* purpose, const char* remedy) const;
  /// The parameters with packed covariances, after that check.
  [[nodiscard]] Parameters packed(const char* purpose, const char* remedy,
                                  TaskRunner& runner) const;

  [[nodiscard]] Structure structure() const { return Structure::of(parameters.kind); }
  [[nodiscard]] bool has_density() const { return detail::has_density(parameters.kind); }
  [[nodiscard]] bool is_dropped(std::size_t j) const {
    return std::binary_search(parameters.dropped.begin(), parameters.dropped.end(), j);
  }
  /// How many columns are kept.
  [[nodiscard]] std::size_t rank() const { return parameters.features - parameters.dropped.size(); }
  [[nodiscard]] Index features() const { return index(parameters.features); }
  [[nodiscard]] Index classes() const { return index(parameters.weights.size()); }
  [[nodiscard]] const Whitener& whitener(Index k) const {
    return whiteners[structure().index_of(size(k))];
  }
  [[nodiscard]] CovarianceView covariance(std::size_t i) const {
    if (is_low_rank()) return CovarianceView(low_ranks[i]);
    return {parameters.covariances[i].data(), structure().packing(parameters.features)};
  }

  // Classes are the columns of these matrices.

  [[nodiscard]] Eigen::Map<const MatrixXd> means() const {
    return {parameters.means.data(), features(), classes()};
  }
  [[nodiscard]] Eigen::Map<const MatrixXd> remainders() const {
    return {parameters.mean_remainders.data(), features(), classes()};
  }
  /// The means less a point, to full precision.
  [[nodiscard]] MatrixXd means_about(const VectorXd& centre) const {
    return (means().colwise() - centre) + remainders();
  }
  /// The means less the first class's, to full precision.
  [[nodiscard]] MatrixXd gaps() const {
    return (means().colwise() - means().col(0)) + (remainders().colwise() - remainders().col(0));
  }
  /// The average of the means under `shares` that sum to 1. Exact in a constant column.
  [[nodiscard]] VectorXd centre(const std::vector<double>& shares) const {
    const Eigen::Map<const VectorXd> weights(shares.data(), classes());
    return means().col(0) + means_about(means().col(0)) * weights;
  }
};

/// Throws `InputError` if the factors of this many covariances of low rank would pass the limit.
void check_factors(std::size_t count, std::size_t rank);

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "gaussian/gaussians.hpp"
#include "gaussian/holes.hpp"

namespace discriminant::detail {

/// One of a model's covariances, factored on the columns that a row has.
struct Marginal {
  std::vector<std::size_t> missing;
  /// Whether `linear` was asked for.
  bool wants_linear = false;
  /// Empty if those columns are not positive definite.
  std::optional<Whitener> whitener;

  // These two are only for a shared covariance of low rank, and are empty where their terms would
  // cancel. Both are of the class means less the centre.

  /// `Woodbury::stack` of each.
  MatrixXd mean_stacks;
  /// The coefficients of the linear scores, and minus twice their offsets.
  Solved linear;
};

/// Makes marginals and keeps the latest few, since rows often lack the same columns. No result
/// depends on what is kept. Any thread may call it. It borrows the distributions.
class MarginalCache {
 public:
  MarginalCache(const Gaussians& gaussians, const VectorXd& centre, TaskRunner& runner);

  /// Of covariance i.
  std::shared_ptr<const Marginal> find(std::size_t i, Holes holes, bool wants_linear,
                                       TaskRunner& runner) const;

 private:
  struct Kept {
    std::deque<std::shared_ptr<const Marginal>> marginals;
    /// `Woodbury::gram`, once a row has needed it.
    std::shared_ptr<const MatrixXd> gram;
  };

  template <class Use>
  void with_kept(std::size_t i, const Use& use) const;
  std::optional<Whitener> factor(std::size_t i, const std::vector<std::size_t>& missing,
                                 TaskRunner& runner) const;
  void add_means(Marginal& marginal, const Whitener& whitener, TaskRunner& runner) const;

  const Gaussians& gaussians_;
  std::size_t capacity_;  // for each covariance
  // For a shared covariance of low rank: the class means less the centre, and their
  // `Woodbury::row_products`.
  MatrixXd means_;
  MatrixXd mean_products_;
  mutable std::mutex mutex_;
  mutable std::vector<Kept> kept_;
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "gaussian/matrices.hpp"
#include "statistics/residual_matrix.hpp"
#include "statistics/structure.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// The factor V of a low-rank covariance: residual matrices stacked on one another, each multiplied
/// by a scalar `root`, so that V'V is the sum of root^2 R'R. The rows are shared with the
/// statistics, not copied. No result depends on the thread count.
class RowFactor {
 public:
  struct Block {
    ResidualMatrix rows;
    double root = 0;
  };

  explicit RowFactor(std::size_t features) : features_(features) {}

  [[nodiscard]] Index features() const { return index(features_); }
  [[nodiscard]] Index rank() const { return index(rows_.size()); }
  [[nodiscard]] const std::vector<Block>& blocks() const { return blocks_; }
  [[nodiscard]] ScaledRows scaled_rows() const {
    return {rows_.data(), roots_.data(), rows_.size()};
  }

  /// Adds root^2 R'R to V'V, for R = `rows`. If V already has that block, only its scalar changes.
  void add(const ResidualMatrix& rows, double root);
  void scale(double factor);
  /// Removes the blocks whose contribution to V'V is below the rounding error of these variances.
  void release_negligible(const VectorXd& variances);

  [[nodiscard]] VectorXd column(Index j) const;
  /// V * columns.
  [[nodiscard]] MatrixXd times(const MatrixXd& columns, TaskRunner& runner) const;
  /// V' * columns.
  [[nodiscard]] MatrixXd transposed_times(const MatrixXd& columns, TaskRunner& runner) const;

 private:
  std::size_t features_;
  std::vector<Block> blocks_;
  std::vector<const double*> rows_;
  std::vector<double> roots_;  // each row's scalar
};

/// The Gram matrix U U' of the rows of U = V diag(scales).
MatrixXd gram_of(const ScaledRows& v, const VectorXd& scales, TaskRunner& runner);

/// A covariance in low-rank form: diag(D) + V'V, where V has fewer rows than columns.
struct LowRank {
  VectorXd diagonal;   ///< D
  RowFactor factor;    ///< V
  VectorXd variances;  ///< the diagonal of diag(D) + V'V
  /// A cache of V D^-1 V', over the columns where D > 0. Automatic shrinkage computes it as a
  /// by-product; otherwise it is empty.
  MatrixXd products = {};

  /// The dense matrix, as a packed upper triangle (see `Packing`).
  [[nodiscard]] std::vector<double> packed(TaskRunner& runner) const;
};

/// A symmetric matrix as a packed upper triangle (see `Packing`).
std::vector<double> packed_entries(const MatrixXd& symmetric);

/// A read-only view of a covariance, which is either packed (diagonal or full) or in low-rank form.
class CovarianceView {
 public:
  CovarianceView(const double* values, Packing packing) : values_(values), packing_(packing) {}
  explicit CovarianceView(const LowRank& matrix)
      : low_rank_(&matrix), packing_{Form::full, size(matrix.diagonal.size())} {}

  [[nodiscard]] Packing packing() const { return packing_; }
  [[nodiscard]] Index features() const { return index(packing_.features); }
  [[nodiscard]] bool diagonal() const { return packing_.diagonal(); }
  /// Null for a packed matrix.
  [[nodiscard]] const LowRank* low_rank() const { return low_rank_; }
  /// For a packed matrix: row i from its diagonal entry onwards.
  [[nodiscard]] Eigen::Map<const VectorXd> row(Index i) const {
    return {values_ + packing_.start(size(i)), index(packing_.length(size(i)))};
  }
  [[nodiscard]] double variance(Index i) const {
    return low_rank_ != nullptr ? low_rank_->variances[i] : row(i)[0];
  }
  [[nodiscard]] VectorXd variances() const;
  /// Column j. The matrix must not be diagonal.
  [[nodiscard]] VectorXd column(Index j, TaskRunner& runner) const;
  /// The product with x. The matrix must not be diagonal.
  [[nodiscard]] VectorXd times(const VectorXd& x, TaskRunner& runner) const;

 private:
  const double* values_ = nullptr;
  const LowRank* low_rank_ = nullptr;
  Packing packing_;
};

/// Describes R = T^-1/2 S T^-1/2, for a covariance S and a diagonal shrinkage target T. If T is the
/// diagonal of S, then R is the correlation matrix.
struct Correlations {
  double columns;  ///< the number of columns in which T is positive
  double squares;  ///< the sum of the squared entries of R - I
  /// In the low-rank form, V T^-1 V'. Otherwise empty.
  MatrixXd products;
};

/// Column i's part of `Correlations::squares`: its diagonal entry, and twice those with the later
/// columns. `row` is row i of S from its diagonal entry onwards, and `scales` is T^-1/2.
double squared_correlations(const double* row, const VectorXd& scales, Index i);

/// The covariance must not be diagonal.
Correlations correlations_of(CovarianceView covariance, const VectorXd& target, TaskRunner& runner);

struct Moments;

/// A covariance that owns its storage, and is modified while it is being estimated. It is in
/// low-rank form if the moments that it comes from are.
class Covariance {
 public:
  /// An empty matrix.
  Covariance() = default;
  /// A zero matrix, for a model of this structure.
  Covariance(const Moments& moments, Structure structure);
  explicit Covariance(CovarianceView matrix);
  explicit Covariance(LowRank matrix);
  Covariance(std::vector<double> entries, Packing packing);

  [[nodiscard]] CovarianceView view() const {
    return low_rank_ ? CovarianceView(*low_rank_) : CovarianceView(values_.data(), packing_);
  }
  /// The packed entries; empty in the low-rank form.
  Eigen::Map<VectorXd> entries() { return {values_.data(), index(values_.size())}; }

  /// Adds class k's scatter (for pooled moments, the pooled scatter) divided by a positive divisor.
  void add_scatter(const Moments& moments, std::size_t k, double divisor);
  /// Raises variance j to `minimum`, if it is smaller.
  void raise_variance(Index j, double minimum);
  /// Becomes (1 - share) * this + share * other, which is of the same size and form.
  void blend(double share, const Covariance& other);
  /// Becomes (1 - share) * this + share * diag(variances).
  void blend(double share, const VectorXd& variances);
  /// The same, given the `correlations_of` this matrix and that target, whose products are kept for
  /// the factorisation.
  void blend(double share, const VectorXd& variances, const Correlations& correlations);

  /// Converts the low-rank form to the packed one; does nothing to a packed matrix.
  void pack(TaskRunner& runner);
  /// Appends this matrix to whichever of the two lists matches its form.
  void move_to(std::vector<std::vector<double>>& packed, std::vector<LowRank>& low_ranks) &&;

 private:
  void scale(double factor);

  Packing packing_{};
  std::vector<double> values_;
  std::optional<LowRank> low_rank_;
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "gaussian/matrices.hpp"
#include "gaussian/row_factor.hpp"
#include "statistics/structure.hpp"
#include "support/buffer.hpp"

namespace discriminant::detail {

/// The full matrix diag(D) + V'V, where V has fewer rows than columns.
struct LowRank {
  VectorXd diagonal;   ///< D
  RowFactor factor;    ///< V
  VectorXd variances;  ///< the diagonal of the whole
  /// V D^-1 V' over the columns that have a D, where estimating it gave that for nothing.
  MatrixXd products = {};

  /// The entries of its `Packing`.
  [[nodiscard]] std::vector<double> packed(TaskRunner& runner) const;
};

/// The entries of a symmetric matrix's `Packing`.
std::vector<double> packed_entries(const MatrixXd& symmetric);

/// A read-only matrix, packed or of low rank.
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
  /// Row i's entries in a packed matrix; the first of them is its variance.
  [[nodiscard]] Eigen::Map<const VectorXd> row(Index i) const {
    return {values_ + packing_.start(size(i)), index(packing_.length(size(i)))};
  }
  [[nodiscard]] double variance(Index i) const {
    return low_rank_ != nullptr ? low_rank_->variances[i] : row(i)[0];
  }
  [[nodiscard]] VectorXd variances() const;
  /// Of a full matrix.
  [[nodiscard]] VectorXd column(Index j, TaskRunner& runner) const;
  /// This matrix, which must be full, times x.
  [[nodiscard]] VectorXd times(const VectorXd& x, TaskRunner& runner) const;

 private:
  const double* values_ = nullptr;
  const LowRank* low_rank_ = nullptr;
  Packing packing_;
};

struct Correlations {
  double columns;  ///< that vary
  double squares;  ///< the sum of those of the correlations between them
  /// For a matrix of low rank, V V' with those columns scaled to unit variance.
  MatrixXd products;
};

/// Twice the sum of column i's squared correlations with the later columns. `row` starts at its
/// variance, and `scales` are one over the deviations.
double squared_correlations(const double* row, const VectorXd& scales, Index i);

/// Of a full matrix.
Correlations correlations_of(CovarianceView covariance, TaskRunner& runner);

struct Moments;

/// The same matrix while it is being estimated. It is of low rank if the moments hold their rows.
class Covariance {
 public:
  /// Of no features.
  Covariance() = default;
  /// Zero, for a model of this structure.
  Covariance(const Moments& moments, Structure structure);
  explicit Covariance(CovarianceView matrix);
  explicit Covariance(LowRank matrix);
  Covariance(std::vector<double> entries, Packing packing);

  [[nodiscard]] CovarianceView view() const {
    return low_rank_ ? CovarianceView(*low_rank_) : CovarianceView(values_.data(), packing_);
  }
  /// Of a packed matrix.
  Eigen::Map<VectorXd> entries() { return {values_.data(), index(values_.size())}; }

  /// Adds class k's scatter (for pooled moments, everyone's) over a positive divisor.
  void add_scatter(const Moments& moments, std::size_t k, double divisor);
  /// Adds to variance j, if it is below `least`.
  void raise_variance(Index j, double least);
  /// Becomes (1 - share) * this + share * other, which is of the same size and form.
  void blend(double share, const Covariance& other);
  /// Becomes (1 - share) * this + share * diag(variances).
  void blend(double share, const VectorXd& variances);
  /// The same with its own variances, where it has these correlations.
  void blend(double share, const Correlations& own);

  /// Becomes packed, if it is of low rank.
  void pack(TaskRunner& runner);
  /// Joins the list for its form.
  void move_to(std::vector<std::vector<double>>& packed, std::vector<LowRank>& low_ranks) &&;

 private:
  void scale(double factor);

  Packing packing_{};
  std::vector<double> values_;
  std::optional<LowRank> low_rank_;
};

}  // namespace discriminant::detail

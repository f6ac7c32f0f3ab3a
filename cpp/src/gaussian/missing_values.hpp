#pragma once

// Marginals and conditionals of a Gaussian with missing values, from its precision matrix P = C^-1.
//
// Let M be the missing columns, O the observed ones, and r a row minus the mean. Given r_O, r_M has
// the conditional mean -P_MM^-1 P_MO r_O and the covariance P_MM^-1. With that mean imputed, r'P r
// equals the squared Mahalanobis distance under the marginal of O. It is the minimum over all
// imputations, so an error in the imputed values affects it only to second order.

#include <cstddef>
#include <cstdint>

#include "gaussian/whitener.hpp"

namespace discriminant::detail {

/// The columns in which a row is missing, ascending, without those that the model dropped.
struct MissingColumns {
  const std::uint32_t* columns = nullptr;
  std::size_t count = 0;
};

/// Writes a contiguous row of doubles minus a centre to `residuals`, with 0 for NaN. Lists the NaN
/// columns in `columns`, which needs room for all features, except the dropped ones (root precision
/// 0). The centre and the residuals are padded.
MissingColumns centre_and_find_missing(const void* row, const double* centre,
                                       const VectorXd& root_precisions, double* residuals,
                                       std::uint32_t* columns);

/// The precision matrix P of a diagonal or packed covariance. The whitener must outlive it.
class InverseCovariance {
 public:
  InverseCovariance(const Whitener& whitener, Form form, TaskRunner& runner);

  /// r'P r.
  [[nodiscard]] double squared_length(const double* r) const;
  /// P_ij times column j's conditional standard deviation given all other columns. P must be full.
  [[nodiscard]] double scaled_entry(Index i, Index j) const { return columns_(i, j); }

 private:
  friend class MissingBlock;

  const Whitener& whitener_;
  Form form_;
  // Each column's conditional standard deviation given all the others, P_jj^-1/2.
  VectorXd deviations_;
  VectorXd log_root_precisions_;
  MatrixXd
      // P's columns, padded, each multiplied by its entry of `deviations_` so that it cannot
      // overflow.
      columns_;
  Buffer zeros_;
};

/// The L D L' factorisation of the block P_MM, scaled to a unit diagonal. It refers to its
/// arguments, and allocates nothing.
class MissingBlock {
 public:
  /// The number of doubles that `scratch` must hold.
  static std::size_t scratch_size(std::size_t missing_columns, Form form) {
    return form == Form::diagonal ? 0 : missing_columns * (missing_columns + 3) / 2;
  }

  MissingBlock(const InverseCovariance& inverse, MissingColumns missing_columns, double* scratch);

  /// The smallest entry of D, at most 1. Rounding errors grow by about its reciprocal.
  [[nodiscard]] double min_pivot() const { return min_pivot_; }
  /// log det C_OO.
  [[nodiscard]] double observed_log_determinant() const;

  // Imputes the conditional means into the residual r, which must be 0 in the missing columns.

  void fill(double* r) const;
  /// Writes each class's linear score under the marginal of the observed columns. r must be 0 in
  /// the missing columns. `linear` and `scratch` are as in `IncompleteLinearRow`; r, `linear` and
  /// `values` are padded.
  void score(const double* r, const double* linear, std::size_t classes, double* scratch,
             double* values) const;

  /// Adds `weight` times the conditional covariance P_MM^-1 to a packed matrix, as the E step of EM
  /// needs. It destroys the factorisation.
  void add_covariance(double weight, double* packed) &&;

 private:
  /// Row a of L, with 1 / D_a in place of its unit diagonal entry.
  [[nodiscard]] double* row(std::size_t a) const { return factor_ + (a * (a + 1) / 2); }

  const InverseCovariance& inverse_;
  MissingColumns missing_;
  // The order of the factor: the number of missing columns, or 0 if P is diagonal.
  std::size_t coupled_;
  double* work_;
  double* factor_;
  double min_pivot_ = 1;
};

}  // namespace discriminant::detail

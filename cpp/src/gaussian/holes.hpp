#pragma once

// A Gaussian of which some columns M are missing, from its inverse covariance P.
//
// Given the other columns O, a residual's holes have the mean -P_MM^-1 P_MO r_O and the covariance
// P_MM^-1. Filled with that mean, it has the marginal's squared length. That is the least over all
// fillings, so an error in the filling counts only by its square.

#include <cstddef>
#include <cstdint>

#include "gaussian/whitener.hpp"

namespace discriminant::detail {

/// The kept columns that a row lacks, ascending.
struct Holes {
  const std::uint32_t* columns = nullptr;
  std::size_t count = 0;
};

/// Writes a dense row of doubles less a centre, with 0 for NaN. Those NaN whose gain is not 0 are
/// listed in `columns`, which has room for all. The centre and the residuals are padded.
Holes take_holes(const void* row, const double* centre, const VectorXd& gains, double* residuals,
                 std::uint32_t* columns);

/// P for a diagonal or a packed covariance. It borrows the whitener.
class InverseCovariance {
 public:
  InverseCovariance(const Whitener& whitener, Form form, TaskRunner& runner);

  /// r'P r.
  [[nodiscard]] double squared_length(const double* r) const;
  /// Of a full P, times column j's deviation given all the others.
  [[nodiscard]] double scaled_entry(Index i, Index j) const { return columns_(i, j); }

 private:
  friend class HoleBlock;

  const Whitener& whitener_;
  Form form_;
  VectorXd deviations_;  // of each column, given all the others
  VectorXd log_gains_;
  MatrixXd
      columns_;  // of P, padded and each times its deviation, which keeps them from overflowing
  Buffer zeros_;
};

/// P_MM with a unit diagonal, as L D L'. It borrows everything, and allocates nothing.
class HoleBlock {
 public:
  /// The doubles that `scratch` must have.
  static std::size_t scratch_size(std::size_t holes, Form form) {
    return form == Form::diagonal ? 0 : holes * (holes + 3) / 2;
  }

  HoleBlock(const InverseCovariance& inverse, Holes holes, double* scratch);

  /// The least of D, at most 1. Rounding errors grow by about its inverse.
  [[nodiscard]] double least_pivot() const { return least_pivot_; }
  /// log det C_OO.
  [[nodiscard]] double observed_log_determinant() const;

  // These take a residual that is 0 in the holes.

  void fill(double* r) const;
  /// Writes the marginal's scores, given the whole model's table as in `HoledLinear`. `scratch` is
  /// as there, and the other three are padded.
  void score(const double* r, const double* linear, std::size_t classes, double* scratch,
             double* values) const;

  /// Adds the holes' covariance times a weight to a packed matrix. It uses the factor up.
  void add_covariance(double weight, double* packed) &&;

 private:
  /// Of L, with 1 / D in place of its diagonal.
  [[nodiscard]] double* row(std::size_t a) const { return factor_ + (a * (a + 1) / 2); }

  const InverseCovariance& inverse_;
  Holes holes_;
  std::size_t coupled_;  // the holes, or 0 if P is diagonal
  double* work_;
  double* factor_;
  double least_pivot_ = 1;
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gaussian/gaussians.hpp"
#include "solve/findings.hpp"

namespace discriminant::detail {

/// What leaving out a row of a regular class does to the classes that were repaired by blending.
class BlendDowndater {
 public:
  BlendDowndater(const Gaussians& gaussians, const Moments& moments, const Options& options,
                 const Findings& findings, TaskRunner& runner);

  /// Replaces the blended classes' entries in a tile of distances with those without each row, plus
  /// the change in log determinant. The rows lie `padded(features)` apart.
  void apply(const double* rows, std::size_t count, const std::int32_t* labels, double* tile) const;

 private:
  struct Blended {
    Index k;
    double pull;        // s / (v - 1)
    Whitener whitener;  // of B
    // By the regular class that loses the row, whose mean lies g beyond this one:
    MatrixXd gaps;         // g for a diagonal covariance, else B^-1 g
    VectorXd separations;  // g' B^-1 g
  };

  void apply_diagonal(const MatrixXd& residuals, const std::int32_t* labels, double* tile) const;
  void apply_full(const MatrixXd& residuals, const std::int32_t* labels, double* tile) const;
  [[nodiscard]] double inflation(Index c) const;
  [[nodiscard]] double growth(const Blended& blended) const;

  const Gaussians& gaussians_;
  std::vector<Blended> classes_;
  std::vector<Index> columns_;  // each regular class's, in the tables above; else 0
  Buffer zeros_;
  std::vector<Affine> functions_;
};

}  // namespace discriminant::detail

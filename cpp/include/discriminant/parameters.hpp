#pragma once

#include <cstddef>
#include <vector>

#include "discriminant/abi.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

enum class Kind { fisher, lda, qda, naive_lda, naive_qda };

constexpr bool is_quadratic(Kind kind) { return kind == Kind::qda || kind == Kind::naive_qda; }
constexpr bool is_diagonal(Kind kind) { return kind == Kind::naive_lda || kind == Kind::naive_qda; }

/// Corrections to the log likelihoods for the sampling error of a fit to few rows. Class k scores
/// (log likelihood + offsets[k]) / temperature + log prior. The defaults change nothing.
struct Calibration {
  double temperature = 1;
  /// Each offsets the noise in a class's mean, which makes that class look further away than it
  /// is. Empty if the rows were ample.
  std::vector<double> offsets = {};
  /// The full offset of a mean of one row. That of r rows is at most this divided by r.
  double one_row_offset = 0;
};

/// The class distributions. Matrices are row-major.
struct Parameters {
  Kind kind = Kind::lda;
  std::size_t features = 0;
  /// Each class's total weight. The default priors are proportional to it. A class of weight 0 has
  /// the prior 0 and an infinite distance, whatever its other parameters are.
  std::vector<double> weights;
  /// Classes by features. Each mean is the unevaluated sum `means + mean_remainders`
  /// (double-double), which stays accurate when the mean is far larger than the standard deviation.
  std::vector<double> means;
  std::vector<double> mean_remainders;
  /// One covariance, or one per class for a quadratic kind. Each is its diagonal for a diagonal
  /// kind, and otherwise its upper triangle, row after row.
  std::vector<std::vector<double>> covariances;
  /// Columns that no score depends on, ascending.
  std::vector<std::size_t> dropped;
  Calibration calibration = {};
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

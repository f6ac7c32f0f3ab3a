#pragma once

#include <cstddef>
#include <vector>

#include "discriminant/options.hpp"
#include "gaussian/matrices.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// The covariances of solve/estimate.hpp, formed one at a time in the layout of the scatters. Only
/// its constructor allocates. The classes that have weight must stay the same.
class LiveCovariances {
 public:
  LiveCovariances(const Moments& moments, Options options);

  /// Whether a row of one class changes the covariances of the others.
  [[nodiscard]] bool are_coupled() const;
  /// Takes in moments that have changed.
  void pool(const Moments& moments);
  /// Class k's, after that: its diagonal, or a square whose upper triangle is valid. The caller may
  /// overwrite it.
  double* estimate(const Moments& moments, std::size_t k);

 private:
  /// Adds scatters [first, first + count), each times its entry of `shares_`.
  void add_scatters(const Moments& moments, std::size_t first, std::size_t count, Buffer& to) const;
  void shrink(double freedom);
  [[nodiscard]] double automatic_share(double freedom);

  const Kernels& kernels_ = kernels();
  Options options_;
  Structure structure_;
  Index features_;
  Index stride_;
  double seen_classes_;
  double freedom_ = 0;  // of the pooled covariance
  std::vector<double> shares_;
  Buffer within_;  // only for pooling
  Buffer matrix_;
  VectorXd scales_;
};

}  // namespace discriminant::detail

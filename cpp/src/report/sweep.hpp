#pragma once

#include <cstddef>
#include <vector>

#include "report/variation.hpp"

namespace discriminant::detail {

/// What each feature adds to a chosen set, as features come and go. Of the swept pooled correlation
/// matrix it holds only the diagonal and the chosen columns, so wide data needs no square matrix.
class Sweep {
 public:
  /// It borrows both.
  Sweep(const Variation& variation, TaskRunner& runner);

  /// In the order in which they came.
  [[nodiscard]] const std::vector<Index>& chosen() const { return chosen_; }
  [[nodiscard]] bool is_chosen(Index j) const { return is_chosen_[size(j)]; }
  [[nodiscard]] double wilks() const { return wilks_; }
  /// Lambda without feature j over lambda with it, less 1.
  [[nodiscard]] double gain(Index j) const;
  /// Whether, within classes, the chosen features leave only rounding of this other one.
  [[nodiscard]] bool is_collinear(Index j) const { return pivots_[j] <= noise_given_chosen(j); }
  /// Whether they also leave a difference between its class means.
  [[nodiscard]] bool separates(Index j) const;

  /// Adds a feature that is not collinear, or removes a chosen one.
  void toggle(Index j);

 private:
  /// Squared: its own, and what its regression brings in.
  [[nodiscard]] double noise_given_chosen(Index j) const;
  [[nodiscard]] VectorXd swept_column(Index j) const;

  CovarianceView within_;
  TaskRunner& runner_;
  VectorXd scales_;
  VectorXd noise_;
  VectorXd pivots_;
  MatrixXd between_;  // classes by features
  std::vector<Index> chosen_;
  std::vector<bool> is_chosen_;
  std::vector<VectorXd> columns_;  // of the chosen
  double wilks_ = 1;
};

}  // namespace discriminant::detail

#pragma once

#include <optional>

#include "discriminant/out_of_fold.hpp"

namespace discriminant::detail {

/// Finds the temperature that minimises the softened log loss, which is convex in the inverse
/// temperature.
class TemperatureSearch {
 public:
  /// The temperature to evaluate next or, once `step` has returned false, the best one.
  [[nodiscard]] double temperature() const { return temperature_; }

  /// Takes the losses at `temperature()`. Returns false if that is the best, to six digits.
  bool step(const Losses& losses);

 private:
  double temperature_ = 1;
  std::optional<double> lower_;
  std::optional<double> upper_;
  double last_step_ = 0;  // in the log of the temperature
};

}  // namespace discriminant::detail

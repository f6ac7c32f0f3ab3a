#pragma once

// What follows from rows' `Output::decision`: posteriors, losses, and the best temperature.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "discriminant/execution.hpp"
#include "discriminant/table.hpp"
#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// Row after row. Infinities stand for a class that cannot occur.
struct Decisions {
  const double* values;
  std::size_t rows;
  std::size_t classes;
};

/// Writes rows by classes.
void normalize_decisions(const Decisions& decisions, Normalized form, double* out,
                         const Execution& execution);

/// Sums over rows, each times its share of the weight, so those of parts of the data add up.
struct Losses {
  // Over the rows whose class can occur.
  double share = 0;
  double error = 0;
  double log_loss = 0;
  double brier = 0;
  /// With b the inverse temperature, b times the log loss's derivative by b, and b^2 times the
  /// next.
  double slope = 0;
  double curvature = 0;
  // Over the others.
  double lost_share = 0;
  double lost_brier = 0;

  Losses& operator+=(const Losses& other);
};

struct Verdicts {
  Decisions decisions{};
  const std::int32_t* chosen = nullptr;
  const std::int32_t* truth = nullptr;
  /// A row of weight zero is not read.
  std::optional<Table> weights;
  double total_weight = 1;  ///< of all parts
};

/// With the decisions divided by `temperature`. The bits do not depend on the thread count.
Losses losses_of(const Verdicts& verdicts, double temperature, const Execution& execution);

/// Seeks the temperature from 1 to 10^6 with the least log loss, which is convex in its inverse.
class TemperatureSearch {
 public:
  /// The one to try next, or the best.
  [[nodiscard]] double temperature() const { return temperature_; }
  /// Takes the losses at `temperature()`. False if that is the best, to six digits.
  bool step(const Losses& losses);

 private:
  static constexpr double hottest = 1e6;
  double temperature_ = 1;
  double too_cold_ = 1;
  std::optional<double> too_hot_;
  double last_step_ = 0;  // in the logarithm
};

}  // namespace discriminant::detail

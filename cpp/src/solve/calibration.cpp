#include "solve/calibration.hpp"

#include <algorithm>
#include <cmath>

namespace discriminant::detail {
namespace {

/// The expected squared distance under P of a new row from its class's true mean. The training rows
/// lie closer, at tr(P^-1 S), because they have shaped P: as in generalised cross-validation, that
/// uses up (1 - a) tr(P^-1 S) of the degrees of freedom.
double new_row_distance(const Regularization& regularization, double intensity, double trace) {
  const SampleSize& sample = regularization.sample();
  if (!(trace > 0 && sample.bias > 0)) return 0;
  const double a = regularization.is_diagonal() ? 1 : intensity;
  const double f = sample.degrees_of_freedom();
  // By Jensen's inequality, at least this many are left for equally weighted rows. Unequal weights
  // could otherwise leave none.
  const double min_left = f * a / (a + ((1 - a) * regularization.columns() / f));
  return trace / sample.bias * f / std::max(f - ((1 - a) * trace), min_left);
}

}  // namespace

Calibration calibrate(const Regularization& regularization, double intensity, double trace,
                      const MeanSeparation& separation) {
  const SampleSize& sample = regularization.sample();
  const double p = regularization.columns();
  const double scarcity = regularization.scarcity();
  // With one row a class, P holds the total variances and nothing tells signal from noise. The
  // temperature is then that of the least signal that up to five classes could show. Two rows
  // weight each column by the reciprocal of its gap, and the noise of such terms does not average
  // out.
  double distance = p;
  double temperature =
      sample.classes == 2 ? p : std::sqrt(p * std::min(sample.classes - 1, 4.0) / 2);
  if (sample.has_replicates()) {
    distance = new_row_distance(regularization, intensity, trace);
    if (scarcity == 0) return {1, {}, distance / 2};
    // The share of the means' spread that is not noise, and at least its own standard error.
    const double min_signal = std::min(1.0, std::sqrt(2 / (p * (sample.classes - 1))));
    const double signal =
        std::max(min_signal, 1 - (distance * sample.mean_reciprocal / separation.spread));
    // Real rows also scatter towards neighbouring classes, further than a covariance from few rows
    // shows. The second term keeps the log odds between neighbours, at their means, below this.
    constexpr double max_log_odds = 20;
    temperature =
        std::max(1.0, distance / (p * signal)) + (separation.nearest / (2 * max_log_odds));
  }
  temperature = 1 + (scarcity * std::max(temperature - 1, 0.0));
  return {std::min(max_temperature, temperature), {}, distance / 2};
}

}  // namespace discriminant::detail

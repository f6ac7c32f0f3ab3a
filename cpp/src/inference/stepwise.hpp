#pragma once

// Stepwise selection by Wilks' lambda.

#include <cstddef>
#include <vector>

#include "discriminant/solve.hpp"

namespace discriminant::detail {

struct StepLimits {
  double enter;   ///< the least F to enter
  double remove;  ///< the least F to stay, which is at most that
  std::size_t most_features;
};

struct Step {
  std::size_t feature;
  bool entered;
  double wilks;  ///< after it
  double f;
};

struct Selection {
  std::vector<Step> steps;
  std::vector<Warning> warnings;
};

/// Every class must have weight. Of equally good features, the first is taken.
Selection select_stepwise(const Statistics& statistics, StepLimits limits,
                          const Execution& execution);

}  // namespace discriminant::detail

#pragma once

// The argument checks and error messages that several layers share.

#include <cstddef>
#include <vector>

#include "support/message.hpp"

namespace discriminant::detail {

inline void check_share(const char* name, double value) {
  require(value >= 0 && value <= 1, Cause::option, "{} must be from 0 to 1, not {}", name, value);
}

inline void check_width(std::size_t given, std::size_t features) {
  require(given == features, Cause::shape, "X has {} features, but the model has {}", given,
          features);
}

/// Checks the features that a marginal keeps.
inline void check_columns(const std::vector<std::size_t>& columns, std::size_t features) {
  require(!columns.empty(), Cause::shape, "a marginal needs at least one feature to keep");
  std::vector<bool> listed(features);
  for (const std::size_t j : columns) {
    require(j < features, Cause::shape, "there is no feature {}; positions are from 0 to {}", j,
            features - 1);
    require(!listed[j], Cause::shape, "{} is listed twice; give each feature once",
            column_named(j));
    listed[j] = true;
  }
}

inline void check_two_classes(std::size_t classes) {
  require(classes >= 2, Cause::label, "found {} class with positive weight; at least 2 are needed",
          classes);
}

[[noreturn]] inline void refuse_overflow(std::size_t column) {
  fail(Cause::magnitude,
       "the weighted squares of {} overflow; divide the column or the weights by a constant",
       column_named(column));
}

[[noreturn]] inline void refuse_far_row(std::size_t row) {
  fail(Cause::not_finite,
       "{} lies so far from the classes that its score overflows; remove it, or check its units",
       row_named(row));
}

[[noreturn]] inline void refuse_far_means() {
  fail(Cause::magnitude,
       "the class means are so many deviations apart that scores overflow; remove the column that "
       "separates them, or its extreme values");
}

/// `wanted` names an output that only a Gaussian model has, such as "posteriors".
[[noreturn]] inline void refuse_fisher(const char* wanted) {
  fail(Cause::unsupported,
       "Fisher's discriminant has no density, and so no {}; fit again, or use LDA", wanted);
}

}  // namespace discriminant::detail

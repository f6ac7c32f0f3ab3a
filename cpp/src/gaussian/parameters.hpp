#pragma once

// What follows from a model's parameters without any linear algebra.

#include <cstddef>
#include <vector>

#include "discriminant/parameters.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

constexpr bool is_known(Kind kind) { return kind >= Kind::fisher && kind <= Kind::naive_qda; }
/// Fisher's discriminant has none, and so no priors, posteriors or distances.
constexpr bool has_density(Kind kind) { return kind != Kind::fisher; }

/// Throws `InputError` unless the parts are finite and fit together.
void check_parameters(const Parameters& parameters);
void check_all_but_covariances(const Parameters& parameters);

inline void require_covariances(bool valid) {
  require(valid, Cause::covariance,
          "the model's parameters need finite covariances of the number and size that the kind "
          "implies");
}

/// How many classes have weight.
std::size_t seen_classes(const Parameters& parameters);
/// How many numbers the model is free to choose.
std::size_t count_parameters(const Parameters& parameters);

/// "the covariance of class 3", or "the covariance" if the classes share it.
Message covariance_named(const Parameters& parameters, std::size_t i);

// Users hold a covariance unpacked: as a diagonal, or as a row-major square.

/// Appends the next covariance. Throws `InputError` if a square is not finite or not symmetric.
void pack_covariance(Parameters& parameters, const double* unpacked);
void unpack_covariance(const Parameters& parameters, std::size_t i, double* unpacked,
                       TaskRunner& runner);

}  // namespace discriminant::detail

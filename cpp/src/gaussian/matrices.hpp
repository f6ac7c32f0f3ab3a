#pragma once

#include <Eigen/Core>
#include <cstddef>

#include "support/parallel.hpp"

namespace discriminant::detail {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr Index index(std::size_t i) { return static_cast<Index>(i); }
constexpr std::size_t size(Index i) { return static_cast<std::size_t>(i); }

/// left' * right, using the SIMD kernel, which is several times as fast as Eigen compiled for the
/// baseline instruction set.
MatrixXd inner_products(const MatrixXd& left, const MatrixXd& right, TaskRunner& runner);

}  // namespace discriminant::detail

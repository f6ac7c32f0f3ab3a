#pragma once

// The size limits, and the choice between the dense and the low-rank form of statistics. None of
// this allocates.

#include <cstddef>

#include "statistics/structure.hpp"

namespace discriminant::detail {

/// Up to this many features, a dense scatter is cheap however few the rows, so the low-rank form is
/// not used.
inline constexpr std::size_t max_always_dense_features = 256;

/// Whether the scatter matrices, or as many covariances, are within the limits.
bool matrices_fit(std::size_t features, std::size_t classes, Structure structure);

/// Whether statistics of this many rows are kept in low-rank form, as residual matrices.
bool is_low_rank(std::size_t features, std::size_t classes, Structure structure, std::size_t rows);

/// Throws `InputError` unless `matrices_fit`. If `of_rows` is set, the message also says how few
/// rows would fit in the low-rank form.
void check_matrices(std::size_t features, std::size_t classes, Structure structure, bool of_rows);

/// The bytes that the moments of this many rows take, in whichever form they use.
double bytes_for(std::size_t features, std::size_t classes, Structure structure, std::size_t rows);

}  // namespace discriminant::detail

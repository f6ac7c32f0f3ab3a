#pragma once

// In which form statistics of a size are kept, if in any. None of this allocates.

#include <cstddef>

#include "statistics/structure.hpp"

namespace discriminant::detail {

/// Up to this width, a scatter matrix is cheap however few the rows.
inline constexpr std::size_t most_narrow_features = 256;

/// Whether the scatter matrices, or as many covariances, are within the limits.
bool matrices_fit(std::size_t features, std::size_t classes, Structure structure);

/// Whether statistics of this many rows hold them in place of scatter matrices.
bool holds_rows(std::size_t features, std::size_t classes, Structure structure, std::size_t rows);

/// Throws `InputError` unless `matrices_fit`. If they are `of_rows`, it says how few would do.
void check_matrices(std::size_t features, std::size_t classes, Structure structure, bool of_rows);

/// The memory that the moments of this many rows take.
double bytes_for(std::size_t features, std::size_t classes, Structure structure, std::size_t rows);

}  // namespace discriminant::detail

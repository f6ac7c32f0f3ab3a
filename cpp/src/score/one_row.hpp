#pragma once

// From one row's values to its results. Nothing here allocates, except as a `HoledRow` does.

#include <cstdint>
#include <optional>

#include "discriminant/model.hpp"
#include "kernels/kernels.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

/// The class that a rule chooses. May overwrite `values`, which has one entry per class.
std::int32_t choose_row(const Kernels& kernels, const Rule& rule, double* values) noexcept;

/// Whether a value for each class is finite, with the scorer's headroom to spare.
bool are_finite(const Scorer& scorer, const double* values);

// For row i of a table, after its values were not finite. These return false unless the scorer
// marginalizes and the cause is NaN. The runner is as for `HoledRow`.

bool predict_with_holes(const Scorer& scorer, const Table& rows, std::size_t i, std::int32_t* out,
                        TaskRunner* runner);
bool score_with_holes(const Scorer& scorer, const Table& rows, std::size_t i, Output output,
                      double* out, TaskRunner* runner);

/// Whether the screen settles a table's only row.
bool is_screened(const Scorer& scorer, const Table& rows) noexcept;

/// The class of a table's only row, if it is clear enough that the tile kernels would agree.
std::optional<std::size_t> choose_clear_row(const Scorer& scorer, const Table& rows) noexcept;

}  // namespace discriminant::detail

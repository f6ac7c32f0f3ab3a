#pragma once

// Scoring a single row. Nothing here allocates, unless an `IncompleteRow` does.

#include <cstdint>
#include <optional>

#include "discriminant/model.hpp"
#include "kernels/kernels.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

// Fallbacks for row i of a table, after its values turned out not finite. They return false unless
// the model marginalizes and missing values were the cause. `runner` may be null, as for
// `IncompleteRow`.

bool predict_incomplete_row(const Scorer& scorer, const Table& rows, std::size_t i,
                            std::int32_t* out, TaskRunner* runner);
bool score_incomplete_row(const Scorer& scorer, const Table& rows, std::size_t i, Output output,
                          double* out, TaskRunner* runner);

/// Whether the table has one row, and the single-precision screen decides it.
bool is_screened(const Scorer& scorer, const Table& rows) noexcept;

/// The class of a table's only row, if its margin is so large that the batch kernels, which round
/// differently, would agree.
std::optional<std::size_t> choose_clear_row(const Scorer& scorer, const Table& rows) noexcept;

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/model.hpp"

namespace discriminant::detail {

/// A linear model's choice in 32-bit arithmetic on 16-bit rows.
///
/// A score is a fixed-point number with `places` digits in base 2^`bits`, the highest first. Digit
/// p of class k's is `starts[k][p]` plus the sum of `weights[k - 1][j][p] * x[j]`, plus the carry
/// from the next. The first class has no weights. For any row, each such sum is from 0 to below
/// 2^32. The highest score wins, or the first of them; digits past 32 bits below the highest need
/// only carry.
struct IntegerFormula {
  std::size_t places = 0;
  int bits = 0;
  std::vector<std::uint32_t> starts;
  std::vector<std::int16_t> weights;
  /// The first kept column of which some rows may lie outside the range.
  std::optional<std::size_t> tight_column;
};

/// Throws `InputError` for a model, a decision or a column that integers cannot serve.
IntegerFormula integer_formula_of(const Model& model);

}  // namespace discriminant::detail

#pragma once

// A model as plain arrays, from which code in other languages is generated.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// A model's scores in plain row-major arrays, for export to other languages.
///
/// Class k scores its constant plus (coefficients (x - centre))_k or, if there are no coefficients,
/// less half of L_k = |M_k (x - centre_k) + offset_k|^2. M_k is a diagonal, or a lower triangle
/// stored row after row, and there is one for all or one per class.
struct Formula {
  /// How the class is chosen: by the highest score, by whether the second of two leads by more
  /// than `threshold`, or by the least expected cost.
  enum class Choice { highest, threshold, cheapest };

  std::vector<double> centre;
  std::vector<double> coefficients;  ///< classes by features

  // For L. They are empty if nothing needs it.
  bool diagonal = false;
  std::vector<double> centres;
  std::vector<double> matrices;
  std::vector<double> offsets;

  std::vector<double> constants;
  bool has_density = true;

  Choice choice = Choice::highest;
  double threshold = 0;
  /// The cost of predicting class j for true class k is at j * classes + k.
  std::vector<double> costs;

  /// A row is rejected if the chosen class has a lower posterior, or an L above its entry here.
  double min_posterior = 0;
  std::vector<double> limits;

  /// The first kept column whose variation the precision can barely resolve at its offset.
  std::optional<std::size_t> coarse_column;
  /// In a linear formula whose terms cancel too much for the precision, the column most to blame.
  std::optional<std::size_t> far_column;
};

/// The numbers in a formula's large arrays.
struct FormulaSize {
  std::size_t in_vectors;
  std::size_t in_triangles;
};
/// That of `formula_of`, without allocating.
FormulaSize formula_size(const Model& model, Precision precision);

/// The centres are exact in `precision`, and the form is one that this precision can carry, except
/// that a linear model of low rank stays linear.
Formula formula_of(const Model& model, Precision precision, const Execution& execution = {});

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

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

#pragma once

// A model as plain arrays, from which code in other languages is generated.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/statistics.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// A model's scores in plain row-major arrays, for export to other languages.
///
/// In the linear form, the score of class k is constants_k + (coefficients (x - centre))_k. If
/// there are no coefficients, it is constants_k - L_k / 2, where L_k = |M_k (x - centre_k) +
/// offset_k|^2 is the squared Mahalanobis distance. The whitening matrix M_k is diagonal, or lower
/// triangular and packed by rows. There is one for all classes or one per class.
struct Formula {
  /// How the class is chosen: by the highest score, by whether the second of two leads by more
  /// than `threshold`, or by the least expected cost.
  enum class Choice { highest, threshold, cheapest };

  std::vector<double> centre;
  std::vector<double> coefficients;  ///< classes by features

  // The terms of L_k. They are empty if neither the scores nor the reject option need a distance.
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

  /// A row is rejected if the chosen class k has a posterior below `min_posterior`, or L_k above
  /// `limits[k]`.
  double min_posterior = 0;
  std::vector<double> limits;
};

/// How many numbers a formula holds in its vectors and in its triangular matrices.
struct FormulaSize {
  std::size_t in_vectors;
  std::size_t in_triangles;
};
/// The size of what `formula_of` would return, computed without allocating.
FormulaSize formula_size(const Model& model, Precision precision);

/// The centres are exactly representable in `precision`. A linear model gets the distance form if
/// the linear form would be inaccurate in that precision, unless it has few rows.
///
/// Throws `InputError` if the model marginalizes, if the precision is too low for it, or if the
/// formula would give back the training rows without the consent of `reveal_rows`.
Formula formula_of(const Model& model, Precision precision, bool reveal_rows = false,
                   const Execution& execution = {});

/// A linear model's prediction in 32-bit integer arithmetic, for rows of 16-bit integers.
///
/// A score is a fixed-point number with `places` digits in base 2^`bits`, most significant first.
/// Digit p of class k's score is `starts[k][p]`, plus the sum over j of `weights[k - 1][j][p] *
/// x[j]`, plus the carry from digit p + 1. Class 0 has no weights. For any row, each such sum is in
/// [0, 2^32). The highest score wins, and the first class wins a tie. Digits more than 32 bits
/// below the most significant one matter only through their carry.
struct IntegerFormula {
  std::size_t places = 0;
  int bits = 0;
  std::vector<std::uint32_t> starts;
  std::vector<std::int16_t> weights;
  /// The first column in use, if any, whose values may fall outside the 16-bit range.
  std::optional<std::size_t> tight_column;

  // For `min_posterior`; `shift` is 0 without it. A difference of two scores, in units of the
  // highest digit, times 2^shift is their log odds in base 2, times 2^16. A row is rejected if the
  // sum of 2^(limit - those log odds) over the other classes is above 1. The first limit is for
  // choosing class 0, and the second for any other.
  int shift = 0;
  std::array<std::int32_t, 2> limits = {};
};

/// Throws `InputError` if the model, its decision rule or a column cannot be expressed in integers.
/// A column with a deviation below 1 must have held whole numbers. After an adaptation, only the
/// model's statistics can tell that.
IntegerFormula integer_formula_of(const Model& model, const Statistics* statistics = nullptr);

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

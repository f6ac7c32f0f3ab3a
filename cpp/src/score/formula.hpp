#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/model.hpp"
#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// A model's scores in plain row-major arrays, for export to other languages.
///
/// Class k scores its constant plus (coefficients (x - centre))_k or, if there are no coefficients,
/// less half of L_k = |M_k (x - centre_k) + offset_k|^2. M_k is a diagonal, or a lower triangle
/// stored row after row, and there is one for all or one per class.
struct Formula {
  std::vector<double> centre;
  std::vector<double> coefficients;  ///< classes by features

  // For L. They are empty if nothing needs it.
  bool diagonal = false;
  std::vector<double> centres;
  std::vector<double> matrices;
  std::vector<double> offsets;

  std::vector<double> constants;
  bool has_density = true;

  // As in `Rule`.
  Choice choice = Choice::highest;
  double threshold = 0;
  std::vector<double> costs;

  /// A row is rejected if the chosen class has a lower posterior, or an L above its entry here.
  double min_posterior = 0;
  std::vector<double> limits;

  /// The first kept column whose variation the precision can barely resolve at its offset.
  std::optional<std::size_t> coarse_column;
  /// In a linear formula whose terms cancel too much for the precision, the column most to blame.
  std::optional<std::size_t> far_column;
};

/// The part of `formula_of` that a linear model has, in float64.
Formula linear_formula_of(const Model& model);

/// The numbers in a formula's large arrays.
struct FormulaSize {
  std::size_t in_vectors;
  std::size_t in_triangles;
};
/// That of `formula_of`, without allocating.
FormulaSize formula_size(const Model& model, Precision precision);

/// The centres are exact in `precision`, and the form is one that this precision can carry, except
/// that a linear model of low rank stays linear.
Formula formula_of(const Model& model, Precision precision, const Execution& execution);

}  // namespace discriminant::detail

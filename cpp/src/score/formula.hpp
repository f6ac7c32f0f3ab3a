#pragma once

#include <optional>
#include <vector>

#include "discriminant/model.hpp"
#include "kernels/kernels.hpp"

namespace discriminant::detail {

/// A model's scores in plain row-major arrays, for export to other languages.
///
/// Linear: class k scores (M (x - centre))_k + constant_k, with one centre and M classes by
/// features. Otherwise it scores constant_k - |M_k (x - centre_k) + offset_k|^2 / 2, where M_k is a
/// diagonal or a lower triangle stored row after row, and there is one M for all or one per class.
struct Formula {
  Shape shape = Shape::linear;
  /// How many M there are; for a linear formula, its rows.
  std::size_t matrix_count = 0;
  std::vector<double> centres;
  std::vector<double> matrices;
  std::vector<double> offsets;
  std::vector<double> constants;
  bool has_density = true;

  // As in `Rule`.
  Choice choice = Choice::highest;
  double threshold = 0;
  std::vector<double> costs;

  /// The first kept column whose variation the precision can barely resolve at its offset.
  std::optional<std::size_t> coarse_column;
  /// In a linear formula whose terms cancel too much for the precision, the column most to blame.
  std::optional<std::size_t> far_column;
};

/// The centres are exact in `precision`, and the form is one that this precision can carry, except
/// that a linear model of low rank stays linear.
Formula formula_of(const Model& model, Precision precision, const Execution& execution);

}  // namespace discriminant::detail

#pragma once

// The structure of a model's covariances, or of statistics' scatters, and how one is stored.

#include <cstddef>

#include "discriminant/parameters.hpp"
#include "discriminant/statistics.hpp"

namespace discriminant::detail {

enum class Form { diagonal, full };

/// Packed storage of a symmetric matrix: its diagonal, or its upper triangle row after row. Models
/// and model files store matrices this way.
struct Packing {
  Form form;
  std::size_t features;

  [[nodiscard]] constexpr bool diagonal() const { return form == Form::diagonal; }
  /// Where row i's entries begin; the first of them is on the diagonal.
  [[nodiscard]] constexpr std::size_t start(std::size_t i) const {
    return diagonal() ? i : i * ((2 * features) - i + 1) / 2;
  }
  [[nodiscard]] constexpr std::size_t length(std::size_t i) const {
    return diagonal() ? 1 : features - i;
  }
  [[nodiscard]] constexpr std::size_t entries() const { return start(features); }
  /// The number of entries when unpacked, as a diagonal or a square.
  [[nodiscard]] constexpr std::size_t unpacked_entries() const { return features * length(0); }
};

/// Whether the classes share one matrix or each has its own, and of which form.
struct Structure {
  bool per_class;
  Form form;

  static constexpr Structure of(Kind kind) {
    return {is_quadratic(kind), is_diagonal(kind) ? Form::diagonal : Form::full};
  }
  static constexpr Structure of(Scatter scatter) {
    return {scatter != Scatter::pooled, scatter == Scatter::diagonal ? Form::diagonal : Form::full};
  }

  [[nodiscard]] constexpr bool diagonal() const { return form == Form::diagonal; }
  /// How many matrices there are, and which of them class k has.
  [[nodiscard]] constexpr std::size_t count(std::size_t classes) const {
    return per_class ? classes : 1;
  }
  [[nodiscard]] constexpr std::size_t index_of(std::size_t k) const { return per_class ? k : 0; }
  [[nodiscard]] constexpr Packing packing(std::size_t features) const { return {form, features}; }
  /// The dimension to compare a sample size with: all features for a full matrix, and 1 for a
  /// diagonal one, whose entries are estimated separately.
  [[nodiscard]] constexpr std::size_t coupled(std::size_t features) const {
    return diagonal() ? 1 : features;
  }

  /// Whether matrices of the wanted structure can be computed from these.
  [[nodiscard]] constexpr bool gives(Structure wanted) const {
    return (per_class || !wanted.per_class) && (!diagonal() || wanted.diagonal());
  }
  /// The cheapest scatter that gives this structure.
  [[nodiscard]] constexpr Scatter scatter() const {
    if (diagonal()) return Scatter::diagonal;
    return per_class ? Scatter::per_class : Scatter::pooled;
  }
};

}  // namespace discriminant::detail

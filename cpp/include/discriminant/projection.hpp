#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/table.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// The discriminant axes (canonical variates) of a linear model. Immutable.
///
/// For Fisher's discriminant this is z = w'x with w of unit length. Otherwise there are
/// min(classes - 1, rank) axes of unit within-class variance, centred on the prior-weighted mean.
class Projection {
 public:
  /// Keeps the first `max_axes` axes at most. Throws `InputError` for a quadratic model.
  explicit Projection(const Model& model, std::size_t max_axes = static_cast<std::size_t>(-1),
                      const Execution& execution = {});

  [[nodiscard]] std::size_t axes() const;
  /// Axes by features, row-major.
  [[nodiscard]] const std::vector<double>& directions() const;
  /// Each axis's share of the between-class variance.
  [[nodiscard]] const std::vector<double>& variance_ratios() const;

  /// Writes `rows.rows` by `axes()` values, row-major.
  void transform(const Table& rows, double* out, const Execution& execution = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/table.hpp"

namespace discriminant::detail {
struct Moments;
}

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Which scatter matrices (centred sums of squares and products) are kept. Every kind of model can
/// be estimated from `per_class`.
enum class Scatter { per_class, pooled, diagonal };

inline constexpr std::size_t max_full_features = 16'384;
inline constexpr std::size_t max_diagonal_features = 1'048'576;
inline constexpr std::size_t max_classes = 65'536;
inline constexpr std::uint64_t max_statistics_bytes = std::uint64_t{4} << 30;

/// Throws `InputError` if statistics of this size would pass a limit. Allocates nothing.
void check_limits(std::size_t features, std::size_t classes, Scatter scatter);
/// The same for statistics of this many rows. With few rows the scatter is kept in low-rank form,
/// so the features may exceed `max_full_features`.
void check_limits(std::size_t features, std::size_t classes, Scatter scatter, std::size_t rows);

/// Writes the class index of rows [first, first + count). Called from several threads at once.
using ClassReader = std::function<void(std::size_t first, std::size_t count, std::int32_t* out)>;

/// A reader over a borrowed array with one class index per row.
ClassReader class_indices(const std::int32_t* indices);

/// Labelled rows to learn from.
struct Batch {
  Table rows;
  ClassReader classes;
  /// Frequency weights, as one column. A row of weight 0 is not read.
  std::optional<Table> weights = std::nullopt;
  /// Each column's machine epsilon, for values that were stored in a lower precision before they
  /// were converted for `rows`. Empty means the epsilon of `rows.precision`.
  std::vector<double> epsilons = {};
};

/// The sufficient statistics: each class's weight, mean and scatter matrix, accumulated in one
/// pass. Statistics of separate rows can be merged. With few rows and many features, a matrix of
/// residuals is stored instead of the scatter, and the rows can be recovered from it.
class Statistics {
 public:
  static constexpr std::size_t new_class = static_cast<std::size_t>(-1);

  Statistics(std::size_t features, std::size_t classes, Scatter scatter);
  /// The statistics of one batch.
  Statistics(const Batch& batch, std::size_t classes, Scatter scatter,
             const Execution& execution = {});
  /// The same with exponential forgetting: the weight of a row that has t rows after it is
  /// multiplied by 2^(-t / half_life). Each absence of its class adds at most `half_life` to t.
  static Statistics fading(const Batch& batch, std::size_t classes, Scatter scatter,
                           double half_life, const Execution& execution = {});
  /// The same, where t counts only the rows of its own class.
  static Statistics fading_by_class(const Batch& batch, std::size_t classes, Scatter scatter,
                                    double half_life, const Execution& execution = {});
  Statistics(const Statistics& other);
  Statistics(Statistics&& other) noexcept;
  Statistics& operator=(Statistics other) noexcept;
  ~Statistics();

  /// Adds rows. The result has the same bits for any thread count. If it throws, nothing changed.
  void update(const Batch& batch, const Execution& execution = {});

  /// Adds the rows that `other` has seen, with their weights halved `half_lives` times. Both must
  /// have the same shape and scatter. If it throws, nothing changed.
  void merge(const Statistics& other, double half_lives = 0, const Execution& execution = {});

  /// A copy with the listed classes, in that order; `new_class` stands for one without rows.
  /// Classes left out must have no weight.
  [[nodiscard]] Statistics select(const std::vector<std::size_t>& classes) const;

  /// The statistics of only these features, in this order.
  [[nodiscard]] Statistics marginal(const std::vector<std::size_t>& features,
                                    const Execution& execution = {}) const;

  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] std::size_t classes() const;
  [[nodiscard]] Scatter scatter() const;
  [[nodiscard]] const std::vector<double>& weights() const;
  /// Classes by features, row-major.
  [[nodiscard]] std::vector<double> means() const;

  /// For the library's own use.
  [[nodiscard]] const detail::Moments& moments() const { return *moments_; }
  [[nodiscard]] detail::Moments& moments() { return *moments_; }

 private:
  std::unique_ptr<detail::Moments> moments_;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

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

/// Which second moments are kept. `per_class` serves every model.
enum class Scatter { per_class, pooled, diagonal };

inline constexpr std::size_t max_full_features = 16'384;
inline constexpr std::size_t max_diagonal_features = 1'048'576;
inline constexpr std::size_t max_classes = 65'536;
inline constexpr std::uint64_t max_statistics_bytes = std::uint64_t{4} << 30;

/// Throws `InputError` if statistics of this size would pass a limit. Allocates nothing.
void check_limits(std::size_t features, std::size_t classes, Scatter scatter);
/// The same once they have seen this many rows. Few rows may pass `max_full_features`.
void check_limits(std::size_t features, std::size_t classes, Scatter scatter, std::size_t rows);

/// Writes the class index of rows [first, first + count). Called from several threads at once.
using ClassReader = std::function<void(std::size_t first, std::size_t count, std::int32_t* out)>;

/// A reader over a borrowed array with one class index per row.
ClassReader class_indices(const std::int32_t* indices);

/// Labelled rows to learn from.
struct Batch {
  Table rows;
  ClassReader classes;
  /// One column of frequencies. A row of weight zero is not read.
  std::optional<Table> weights = std::nullopt;
  /// Each column's machine epsilon, where the values were once stored less precisely than in
  /// `rows`. Empty means the epsilon of `rows.precision`.
  std::vector<double> epsilons = {};
};

/// Each class's weight, mean and centred scatter, gathered in one pass. A mergeable value.
/// Few rows of many features are held in place of their scatter, and can be recovered from it.
class Statistics {
 public:
  static constexpr std::size_t new_class = static_cast<std::size_t>(-1);

  Statistics(std::size_t features, std::size_t classes, Scatter scatter);
  /// The statistics of one batch.
  Statistics(const Batch& batch, std::size_t classes, Scatter scatter,
             const Execution& execution = {});
  /// The same, with the weight of a row that t others follow multiplied by 2^(-t / half_life).
  static Statistics fading(const Batch& batch, std::size_t classes, Scatter scatter,
                           double half_life, const Execution& execution = {});
  /// The same, where t counts only the rows of its own class. The scatter cannot be pooled.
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

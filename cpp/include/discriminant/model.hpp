#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/options.hpp"
#include "discriminant/parameters.hpp"
#include "discriminant/table.hpp"

namespace discriminant::detail {
struct Scorer;
}

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

enum class Output {
  /// With two classes, one column: the log odds of class 1 (for Fisher's discriminant, the signed
  /// distance from the midpoint). Otherwise the log posteriors, up to a constant for each row.
  decision,
  posterior,
  log_posterior,
  /// The squared Mahalanobis distance to each class.
  distance,
  /// One column: the log density of the Gaussian mixture, over the columns that were not dropped.
  log_density,
};

enum class Status {
  ok,
  /// The row holds NaN or infinity, or lies so far out that its score overflows.
  not_finite,
  /// Fisher's discriminant has no density, and so only `Output::decision`. A model without
  /// `has_distributions` has no distances or densities.
  unsupported,
  /// An allocation failed. This can happen only for a row with NaN under `Decision::marginalize`.
  no_memory,
};

/// `Output::decision` of a linear model as `coefficients * x + intercepts`.
struct LinearForm {
  std::vector<double> coefficients;
  std::vector<double> intercepts;
};

/// An immutable classifier. Copies are cheap, and any number of threads may share one.
class Model {
 public:
  /// Throws `InputError` if the parameters are inconsistent or a covariance is not positive
  /// definite on the columns that are kept.
  explicit Model(Parameters parameters, const Decision& decision = {},
                 const Execution& execution = {});

  /// The same class distributions with another decision rule.
  [[nodiscard]] Model with_decision(const Decision& decision,
                                    const Execution& execution = {}) const;

  /// The model of only these features, in this order, with the same priors and decision. Throws
  /// `InputError` for Fisher's discriminant. If the statistics are at hand, solve their `marginal`
  /// instead: that can use a column that this model dropped.
  [[nodiscard]] Model marginal(const std::vector<std::size_t>& features,
                               const Execution& execution = {}) const;

  /// Whether the covariances give back the training rows, as they do if a scatter had at most half
  /// as many degrees of freedom as there are features.
  [[nodiscard]] bool reveals_rows() const;
  /// False for a linear model that was saved as only its coefficients, to keep its rows private.
  /// Whatever needs its means or its covariance then throws `InputError`.
  [[nodiscard]] bool has_distributions() const;

  /// A model of few rows and many features keeps its covariances in low-rank form, and builds the
  /// dense ones at the first call. If they would exceed `max_full_features` or
  /// `max_statistics_bytes`, `Parameters::covariances` is empty.
  [[nodiscard]] const Parameters& parameters() const;
  [[nodiscard]] Kind kind() const;
  /// Each class's total weight.
  [[nodiscard]] const std::vector<double>& weights() const;
  /// Classes by features, row-major, with NaN for a class without weight.
  [[nodiscard]] std::vector<double> means() const;
  /// The covariances as `parameters_from` takes them. Throws `InputError` if they are too large.
  [[nodiscard]] std::vector<double> covariances(const Execution& execution = {}) const;
  /// The columns that no score depends on, ascending.
  [[nodiscard]] const std::vector<std::size_t>& dropped() const;
  [[nodiscard]] const Decision& decision() const;
  /// With two classes, the `Output::decision` above which class 1 is predicted.
  [[nodiscard]] double cut() const;
  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] std::size_t classes() const;
  /// The priors that the model uses, whether given or estimated.
  [[nodiscard]] const std::vector<double>& priors() const;
  /// The amount of shrinkage in each covariance, whether it was given, chosen automatically, or
  /// added because the covariance was singular. Empty for a model from a file that does not record
  /// it.
  [[nodiscard]] const std::vector<double>& shrinkages() const;
  /// The temperature that the model uses, whether given or chosen by the fit.
  [[nodiscard]] double temperature() const;
  [[nodiscard]] std::size_t parameter_count() const;
  /// Throws `InputError` for a quadratic kind.
  [[nodiscard]] LinearForm linear_form() const;
  /// The squared Mahalanobis distance between the means of a two-class linear model, which is
  /// Fisher's criterion at its maximum. NaN for other models.
  [[nodiscard]] double criterion() const;

  // Batch scoring throws `InputError` for a wrong number of columns or a value that is not finite.
  // A row's result does not depend on the other rows, the memory layout or the thread count.

  /// Writes each row's class index, or `rejected`.
  void predict(const Table& rows, std::int32_t* out, const Execution& execution = {}) const;
  /// Writes each row's predicted label. `labels` holds `width` bytes for each class, followed by
  /// the label of a rejected row if the decision rule can reject.
  void predict_labels(const Table& rows, const void* labels, std::size_t width, void* out,
                      const Execution& execution = {}) const;
  /// Writes `rows.rows` by `columns(output)` values, row-major.
  void score(const Table& rows, Output output, double* out, const Execution& execution = {}) const;
  [[nodiscard]] std::size_t columns(Output output) const;

  // One-row scoring reads `features()` values. It allocates nothing and takes no lock, except for a
  // row with many features and some NaN under `Decision::marginalize`.

  [[nodiscard]] Status predict_one(const double* x, std::int32_t* out) const noexcept;
  [[nodiscard]] Status predict_one(const float* x, std::int32_t* out) const noexcept;
  /// Writes `columns(output)` values, which are unspecified on failure. `out` must not overlap `x`.
  [[nodiscard]] Status score_one(const double* x, Output output, double* out) const noexcept;
  [[nodiscard]] Status score_one(const float* x, Output output, double* out) const noexcept;

  /// How many of these rows `predict` (or `predict_one`, for a single row) can classify in its
  /// single-precision first pass, without rescoring in double precision. That pass affects only the
  /// speed, never a result.
  [[nodiscard]] std::size_t count_screened(const Table& rows) const;

  /// For the library's own use.
  explicit Model(std::shared_ptr<const detail::Scorer> scorer);
  [[nodiscard]] const detail::Scorer& scorer() const { return *scorer_; }

 private:
  std::shared_ptr<const detail::Scorer> scorer_;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

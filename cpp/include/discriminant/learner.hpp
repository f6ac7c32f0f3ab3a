#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "discriminant/abi.hpp"
#include "discriminant/execution.hpp"
#include "discriminant/model.hpp"
#include "discriminant/solve.hpp"
#include "discriminant/statistics.hpp"

namespace discriminant::detail {
class LearnerState;
}

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// Learns from a stream, and scores with what it has learned so far. One thread at a time may use
/// it; `solution().model` is an immutable snapshot for the others.
///
/// Once it has learned a row and scored one, neither `learn_one` nor scoring allocates, except when
/// a score has to estimate the model again from the statistics; see `must_solve`.
class Learner {
 public:
  /// Classes without rows are never the most probable.
  Learner(std::size_t features, std::size_t classes, const Options& options);
  /// Resumes from statistics.
  Learner(Statistics statistics, const Options& options);
  /// The same, but shares the statistics, and copies them only before it would change them. The
  /// options are not checked until a model is estimated.
  Learner(std::shared_ptr<Statistics> statistics, const Options& options);

  Learner(Learner&& other) noexcept;
  Learner& operator=(Learner&& other) noexcept;
  ~Learner();

  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] std::size_t classes() const;
  [[nodiscard]] const Options& options() const;

  // If one of these throws, nothing changed.

  void update(const Batch& batch, const Execution& execution = {});
  void learn_one(const double* x, std::int32_t class_index, double weight = 1);
  void learn_one(const float* x, std::int32_t class_index, double weight = 1);
  /// Takes rows out again; see forget.hpp. A class that has none left keeps its index.
  void forget(const Batch& batch, const Execution& execution = {});
  /// Appends a class without rows, and returns its index. Any priors, costs or threshold in the
  /// options must be valid for the new number of classes.
  std::int32_t add_class();

  // When these have to estimate the model again, they throw as `solve` does. While only one class
  // has rows, they predict that class.

  [[nodiscard]] Status predict_one(const double* x, std::int32_t* out);
  [[nodiscard]] Status predict_one(const float* x, std::int32_t* out);
  /// Writes `classes()` values.
  [[nodiscard]] Status posterior_one(const double* x, double* out);
  [[nodiscard]] Status posterior_one(const float* x, double* out);
  /// Whether the next score has to call `solve`, instead of using factors that are updated row by
  /// row. Finding out may factor the covariances, which saves that score the work.
  [[nodiscard]] bool must_solve() const;

  /// Whether learning the next row converts the statistics from the low-rank form of wide data to
  /// dense scatter matrices. That is slow, and only `update` can be interrupted.
  [[nodiscard]] bool must_form_scatters() const;

  /// While just one class has rows, a model that always predicts it.
  [[nodiscard]] std::optional<Model> single_class_model();

  // These references are valid until the learner next learns.

  const Solution& solution(const Execution& execution = {});
  const Statistics& statistics();

  /// A snapshot of the statistics, which later learning does not change. Do not modify it.
  std::shared_ptr<Statistics> shared_statistics();

 private:
  std::unique_ptr<detail::LearnerState> state_;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

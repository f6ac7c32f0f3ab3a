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
/// Once it has learned a row and scored one, neither `learn_one` nor scoring allocates, except
/// where the next score has to solve afresh; docs/streaming.md lists the cases.
class Learner {
 public:
  /// Classes without rows are never the most probable.
  Learner(std::size_t features, std::size_t classes, const Options& options);
  /// Resumes from statistics.
  Learner(Statistics statistics, const Options& options);
  /// The same without a copy; the learner makes one before it changes shared statistics. Options
  /// are checked only when it solves.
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
  /// Returns its index, which is the last. Listed priors, costs or a threshold must suit the new
  /// number of classes.
  std::int32_t add_class();

  // Where these have to solve, they throw as `solve` does. But while just one class has rows,
  // they give that class.

  [[nodiscard]] Status predict_one(const double* x, std::int32_t* out);
  [[nodiscard]] Status predict_one(const float* x, std::int32_t* out);
  /// Writes `classes()` values.
  [[nodiscard]] Status posterior_one(const double* x, double* out);
  [[nodiscard]] Status posterior_one(const float* x, double* out);
  /// Whether the next score has to solve. Finding out may factor the covariances, which that score
  /// is then spared.
  [[nodiscard]] bool must_solve() const;

  /// Whether the next row turns the rows that wide statistics hold into scatter matrices. That
  /// takes long, and only `update` can be interrupted.
  [[nodiscard]] bool must_form_scatters() const;

  /// While just one class has rows, a model that always predicts it.
  [[nodiscard]] std::optional<Model> single_class_model();

  // These references are good until the learner next learns.

  const Solution& solution(const Execution& execution = {});
  const Statistics& statistics();

  /// The statistics so far, which later learning leaves as they are. Do not change them.
  std::shared_ptr<Statistics> shared_statistics();

 private:
  std::unique_ptr<detail::LearnerState> state_;
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "discriminant/model.hpp"
#include "gaussian/gaussians.hpp"
#include "kernels/kernels.hpp"
#include "score/decision_rule.hpp"
#include "score/incomplete_rows.hpp"
#include "score/screen.hpp"
#include "score/tiles.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

/// Coefficients laid out for the kernels: a `Map`, and the memory that it points into.
class KernelLayout {
 public:
  KernelLayout() = default;
  KernelLayout(const KernelLayout&) = delete;
  KernelLayout& operator=(const KernelLayout&) = delete;
  KernelLayout(KernelLayout&&) = default;
  KernelLayout& operator=(KernelLayout&&) = default;
  ~KernelLayout() = default;

  /// x -> coefficients' * (x - centre) + offsets.
  static KernelLayout linear(const VectorXd& centre, const MatrixXd& coefficients,
                             const VectorXd& offsets);
  /// x -> each class's squared Mahalanobis distance. Borrows from `gaussians`.
  static KernelLayout distances(const Gaussians& gaussians, const VectorXd& centre,
                                TaskRunner& runner);

  [[nodiscard]] const Map& map() const { return map_; }
  /// The coefficients and intercepts, about the origin. The map must be linear.
  [[nodiscard]] LinearForm linear_form() const;

 private:
  static KernelLayout low_rank_distances(const Gaussians& gaussians, const VectorXd& centre,
                                         TaskRunner& runner);

  Buffer centres_;
  Buffer matrix_;
  Buffer offsets_;
  std::vector<Affine> functions_;
  std::vector<Correction> corrections_;
  Map map_{};
};

inline constexpr double log_two_pi = 1.8378770664093455;

/// Whether a model keeps a single-precision copy of its factors, which speeds up only `predict`.
enum class Screening : std::uint8_t { if_faster, never };

/// The state behind a `Model`: the class distributions and the decision, laid out for the kernels.
struct Scorer {
  Scorer(std::shared_ptr<const Gaussians> fitted, Decision chosen, TaskRunner& runner,
         Screening screening = Screening::if_faster);

  std::shared_ptr<const Gaussians> gaussians;
  DecisionRule decision;
  bool rejects = decision.decision().rejects();
  std::vector<std::size_t> unseen;  ///< the classes without weight
  const Kernels& kernels = detail::kernels();

  KernelLayout linear;  ///< only for a shared covariance: the log likelihoods, up to a common term
  KernelLayout distances;
  /// The largest sum of absolute terms in a linear score, at the class means. Times the unit
  /// roundoff, it bounds the error in the log odds between neighbouring classes.
  double cancellation = 0;
  double criterion = std::numeric_limits<double>::quiet_NaN();
  double score_unit = 1;  ///< in log odds; it differs from 1 only for Fisher's distances

  /// Scores are `rule` applied to `map`, which is that of `linear` or of `distances`.
  Map map{};
  Rule rule{};
  /// Applied to `distances`, gives the log of each class's prior times its density.
  Rule density{};
  Float32Layout screen;
  /// Null unless the decision marginalizes over missing values.
  std::unique_ptr<const IncompleteRowLayout> incomplete_rows;

  /// Whether `cancellation` is below the limit or, for a low-rank covariance, not far above the
  /// cancellation that the distances have anyway.
  [[nodiscard]] bool cancels_at_most(double limit) const;
  /// For `Model::parameters`. Low-rank covariances are packed at the first call, if they fit.
  [[nodiscard]] const Parameters& packed_parameters() const;

 private:
  // Each of these two returns whether the scores are to come from `linear`.
  bool build_maps(TaskRunner& runner);
  bool adopt_coefficients();
  void build_contrast(TaskRunner& runner);
  void build_linear(const VectorXd& centre, TaskRunner& runner);

  std::vector<double> constants_;
  std::vector<double> density_constants_;
  mutable std::once_flag packing_;
  mutable Parameters packed_;
};

/// A fallback that refers to `fallback` if the scorer marginalizes over missing values; otherwise
/// an empty one.
template <class Redo>
RowFallback for_incomplete_rows(const Scorer& scorer, const Redo& fallback) {
  if (!scorer.incomplete_rows) return {};
  return {std::cref(fallback), true};
}

inline const Gaussians& gaussians_of(const Model& model) { return *model.scorer().gaussians; }

/// The same linear model with only its `Coefficients`. Throws `InputError` if its decision or its
/// accuracy needs the covariance.
Model without_distributions(const Model& model, const Execution& execution);
/// `reason` is what needs the covariance.
[[noreturn]] void refuse_to_reveal_rows(const char* reason);
/// The first column in use, if any, for which float32 is too coarse in an export.
std::optional<std::size_t> unresolved_in_float32(const Scorer& scorer);

/// Builds a model from distributions that are already factored and a decision that is already
/// checked.
Model model_of(Gaussians gaussians, const Decision& decision, TaskRunner& runner,
               Screening screening = Screening::if_faster);
/// Builds a model from unchecked input: checks the distributions and the decision, and factors the
/// covariances.
Model checked_model(Gaussians gaussians, const Decision& decision, TaskRunner& runner);

}  // namespace discriminant::detail

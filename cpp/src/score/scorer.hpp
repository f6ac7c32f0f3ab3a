#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "discriminant/model.hpp"
#include "gaussian/gaussians.hpp"
#include "score/decision_rule.hpp"
#include "score/float32_layout.hpp"
#include "score/hole_layout.hpp"
#include "score/kernel_layout.hpp"
#include "score/tiles.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

inline constexpr double log_two_pi = 1.8378770664093455;

/// The state behind a `Model`: distributions and a decision, laid out for the kernels.
struct Scorer {
  Scorer(std::shared_ptr<const Gaussians> fitted, Decision chosen, TaskRunner& runner);

  std::shared_ptr<const Gaussians> gaussians;
  DecisionRule decision;
  bool rejects = decision.decision().rejects();
  std::vector<std::size_t> unseen;  ///< the classes without weight
  const Kernels& kernels = detail::kernels();

  KernelLayout linear;  ///< linear kinds only: scores less the log priors
  KernelLayout distances;
  /// The size that the terms of a linear score reach at the class means. Their rounding is an error
  /// in the log odds between neighbouring classes.
  double cancellation = 0;
  double criterion = std::numeric_limits<double>::quiet_NaN();

  /// Scores are `rule` applied to `map`, which is one of the two above.
  Map map{};
  Rule rule{};
  /// Applied to `distances`, gives the log of each class's prior times its density.
  Rule density{};
  Float32Layout screen;
  /// Null unless the decision marginalizes.
  std::unique_ptr<const HoleLayout> holes;

  /// Whether `cancellation` is below a limit, or else not far above what the distances suffer.
  [[nodiscard]] bool cancels_at_most(double limit) const;
  /// For `Model::parameters`. Covariances of low rank are packed at the first call.
  [[nodiscard]] const Parameters& packed_parameters() const;

 private:
  void build_contrast(TaskRunner& runner);
  void build_linear(const VectorXd& centre, TaskRunner& runner);

  std::vector<double> constants_;
  std::vector<double> density_constants_;
  mutable std::once_flag packing_;
  mutable Parameters packed_;
};

/// A reference to `redo` if the scorer marginalizes, and otherwise none.
template <class Redo>
RowRedo for_holes(const Scorer& scorer, const Redo& redo) {
  if (!scorer.holes) return {};
  return {std::cref(redo), true};
}

inline const Gaussians& gaussians_of(const Model& model) { return *model.scorer().gaussians; }

/// Of distributions that are factored, and a decision that is checked.
Model model_of(Gaussians gaussians, const Decision& decision, TaskRunner& runner);
/// Of distributions from elsewhere, which this checks and factors as `Model`'s constructor does.
Model checked_model(Gaussians gaussians, const Decision& decision, TaskRunner& runner);

}  // namespace discriminant::detail

#pragma once

// What the ways to adapt share: their checks, and the choice of how much to keep.

#include <cstddef>
#include <optional>
#include <vector>

#include "discriminant/adapt.hpp"
#include "gaussian/gaussians.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

void check_adaptation(const Model& model, std::size_t features, Keep keep);

/// A copy of a model's statistics, marked as adapted. `are_whole` says that the new rows are whole
/// numbers in the columns for which that matters; see `Provenance::whole_numbers`.
Statistics copy_to_adapt(const Statistics& statistics, const Model& model, bool are_whole);

/// The expected squared distance of a new row from its class's true mean.
double row_noise(const Gaussians& model);

/// A class that has new rows gets the mean `keep` * old + (1 - `keep`) * new + `shift`.
struct KeptMeans {
  double keep;
  /// The move that the classes share is better known than each one's own, so more of it is taken.
  /// Empty for none.
  VectorXd shift = {};
};
KeptMeans kept_means(const Gaussians& old, const Moments& fresh, TaskRunner& runner);

/// The weight of the old covariance i.
double kept_covariance(const Gaussians& old, const Moments& fresh, std::size_t i,
                       double kept_of_means);

/// The degrees of freedom in the model's covariance i, given each class's number of rows.
template <class Rows>
double degrees_of_freedom_in(const Gaussians& model, std::size_t i, const Rows& rows) {
  double total = 0;
  const bool per_class = model.structure().per_class;
  for (std::size_t k = per_class ? i : 0; k < (per_class ? i + 1 : size(model.classes())); ++k)
    total += std::max(rows(k) - 1, 0.0);
  return total;
}

}  // namespace discriminant::detail

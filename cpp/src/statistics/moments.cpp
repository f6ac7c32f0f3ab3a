#include "statistics/moments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "statistics/absorber.hpp"
#include "statistics/limits.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {
namespace {

// Floors keep a long-absent class from underflowing. The whole stops sooner than one class, so that
// its proportions hold while nothing is added.
constexpr double least_total = 1e-270;
constexpr double least_weight = 1e-290;
constexpr double least_fade = 1e-299;

/// The share of a weight or fade that ageing keeps.
double share_kept(double value, double survival, double floor) {
  return value * survival >= floor ? survival : std::min(1.0, floor / value);
}

/// Ages a class, and its scatter if it has its own.
void age_weight(std::vector<double>& weights, std::vector<double>& fades, std::size_t k,
                double survival) {
  if (weights[k] == 0) return;
  double kept = share_kept(weights[k], survival, least_weight);
  if (fades.size() == weights.size()) {
    kept = share_kept(fades[k], kept, least_fade);
    fades[k] *= kept;
  }
  weights[k] *= kept;
}

/// `alone` says that no newer rows will outweigh these.
void age_weights(std::vector<double>& weights, std::vector<double>& fades, double survival,
                 bool alone) {
  const double heaviest = *std::max_element(weights.begin(), weights.end());
  if (heaviest == 0) return;
  const bool pooled = fades.size() < weights.size();
  if (alone) {
    survival = share_kept(pooled ? std::min(heaviest, fades[0]) : heaviest, survival, least_total);
  }
  if (pooled) fades[0] *= share_kept(fades[0], survival, least_fade);
  for (std::size_t k = 0; k < weights.size(); ++k) age_weight(weights, fades, k, survival);
}

/// Held rows, whose true scatter is their Gram matrix times `fade`.
struct FadedRows {
  const HeldRows* rows;
  const double* square_sums;  ///< the diagonal of that Gram matrix
  double fade;
};

/// The rows of both with room for `more`, and their common fade. The fewer rows are appended to the
/// others, so that a chunk costs what it brings. Only once one side has faded far are all rows
/// rescaled, and those below rounding released.
std::pair<HeldRows, double> joined(FadedRows many, FadedRows few, std::size_t features,
                                   std::size_t more) {
  if (many.rows->count() < few.rows->count()) std::swap(many, few);
  const double newest = std::max(many.fade, few.fade);
  const bool far = std::min(many.fade, few.fade) < newest * Moments::rescaled_below;
  const double fade = far ? newest : many.fade;
  HeldRows rows = *many.rows;
  rows.scale(std::sqrt(many.fade / fade));
  rows.reserve(few.rows->count() + more);
  rows.append(*few.rows, std::sqrt(few.fade / fade));
  if (far) {
    std::vector<double> sums(features);
    for (std::size_t j = 0; j < features; ++j)
      sums[j] =
          (many.square_sums[j] * (many.fade / fade)) + (few.square_sums[j] * (few.fade / fade));
    rows.release_negligible(sums.data());
    rows.reserve(more);
  }
  return {std::move(rows), fade};
}

}  // namespace

Moments::Moments(std::size_t feature_count, std::size_t class_count, Structure kept, bool holding)
    : features(feature_count),
      classes(class_count),
      stride(row_stride(features)),
      structure(kept),
      weights(classes),
      means(classes * stride),
      mean_remainders(classes * stride),
      held(holding ? scatter_count() : 0, HeldRows(features)),
      scatters(scatter_size() * scatter_count()),
      fades(scatter_count(), 1.0),
      extents(stride),
      epsilons(features) {}

double Moments::bytes(std::size_t features, std::size_t classes, Structure structure) {
  const auto count = static_cast<double>(classes);
  const auto one_scatter = static_cast<double>(scatter_size(features, structure));
  return sizeof(double) * ((2 * count * static_cast<double>(row_stride(features))) +
                           (one_scatter * static_cast<double>(structure.count(classes))));
}

double Moments::total_weight() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

std::size_t Moments::seen_classes() const {
  return static_cast<std::size_t>(
      std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0; }));
}

void Moments::check_newcomer(std::size_t k, const double* mean, const double* own_extents) const {
  // A deviation given the other columns may be 1e-14 of the extent, and gaps get squared.
  constexpr double most_extents = 1e140;
  constexpr double most_gap = 1e150;
  const auto seen = std::find_if(weights.begin(), weights.end(), [](double w) { return w > 0; });
  if (seen == weights.end()) return;
  const double* known = &means[static_cast<std::size_t>(seen - weights.begin()) * stride];
  for (std::size_t j = 0; j < features; ++j) {
    const double extent = std::max(extents[j], own_extents != nullptr ? own_extents[j] : 0);
    const double most =
        extent > 0 ? std::min(most_extents * extent, std::max(most_gap, 1e4 * extent)) : most_gap;
    require(std::abs(mean[j] - known[j]) < most, Cause::magnitude,
            "{} lies so far from the other classes in {} that scores would overflow; remove its "
            "extreme values, or check their units",
            class_named(k), column_named(j));
  }
}

std::size_t Moments::held_count() const {
  std::size_t count = 0;
  for (const HeldRows& rows : held) count += rows.count();
  return count;
}

bool Moments::can_hold(std::size_t rows) const {
  return holds_rows() && detail::holds_rows(features, classes, structure, held_count() + rows);
}

bool Moments::can_hold(const Moments& other) const {
  std::size_t gaps = 0;
  for (std::size_t k = 0; k < classes; ++k) gaps += weights[k] > 0 && other.weights[k] > 0 ? 1 : 0;
  return other.holds_rows() && can_hold(other.held_count() + gaps);
}

void Moments::form_scatters(const Execution& execution) {
  if (!holds_rows()) return;
  TaskRunner runner(execution);
  form_scatters(runner);
}

void Moments::form_scatters(TaskRunner& runner) {
  if (!holds_rows()) return;
  check_matrices(features, classes, structure, true);
  const std::size_t size = scatter_size(features, structure);
  const std::size_t run = Absorber::block_rows(features);
  auto formed = zeros<Buffer>(size * scatter_count(), runner);
  for (std::size_t s = 0; s < held.size(); ++s) {
    for (std::size_t first = 0; first < held[s].count(); first += run) {
      const double* rows = held[s].row(first);
      add_product({rows, stride, rows, stride, &formed[s * size], stride, features, features,
                   std::min(run, held[s].count() - first), 1, true},
                  runner);
    }
  }
  scatters = std::move(formed);
  held.clear();
}

void Moments::clear() {
  std::fill(weights.begin(), weights.end(), 0.0);
  for (Buffer* buffer : {&means, &mean_remainders, &scatters, &extents}) {
    std::fill(buffer->begin(), buffer->end(), 0.0);
  }
}

// The other's scatter adds as it is. What the pairwise formula adds for the gap between the means
// is what one row would add, placed at the other's mean and carrying its weight.
void Moments::add(const Moments& other, double survival) {
  std::vector<double> other_weights = other.weights;
  std::vector<double> other_fades = other.fades;
  age_weights(other_weights, other_fades, survival, total_weight() == 0);

  // Whatever allocates comes before the first change.
  std::vector<HeldRows> rows = held;
  std::vector<double> joint_fades = fades;
  for (std::size_t s = 0; s < fades.size(); ++s) {
    if (other.scatter_weight(s) == 0) continue;
    const double own_fade = scatter_weight(s) == 0 ? other_fades[s] : fades[s];
    joint_fades[s] = std::max(own_fade, other_fades[s]);
    if (!holds_rows()) continue;
    const std::size_t gaps = structure.per_class ? 1 : classes;
    const std::size_t at = scatter_offset(s);
    std::tie(rows[s], joint_fades[s]) =
        joined({&held[s], &scatters[at], own_fade},
               {&other.held[s], &other.scatters[at], other_fades[s]}, features, gaps);
  }

  held = std::move(rows);
  const std::size_t size = scatter_size();
  for (std::size_t s = 0; s < fades.size(); ++s) {
    if (other.scatter_weight(s) == 0) continue;
    const double own_scale = scatter_weight(s) == 0 ? 0 : fades[s] / joint_fades[s];
    const double other_scale = other_fades[s] / joint_fades[s];
    for (std::size_t i = s * size; i < (s + 1) * size; ++i)
      scatters[i] = (own_scale * scatters[i]) + (other_scale * other.scatters[i]);
  }
  fades = std::move(joint_fades);
  Absorber absorber(*this, 1, classes);
  Lookahead nothing;
  for (std::size_t k = 0; k < classes; ++k) {
    if (other.weights[k] == 0) continue;
    constexpr std::uint32_t only = 0;
    absorber.absorb({k, row_major(&other.means[k * stride], 1, features), &only, 1,
                     &other_weights[k], &other.mean_remainders[k * stride]},
                    nothing);
  }
  absorber.finish();
  for (std::size_t j = 0; j < features; ++j) {
    extents[j] = std::max(extents[j], other.extents[j]);
    epsilons[j] = std::max(epsilons[j], other.epsilons[j]);
  }
}

void Moments::add_squares(std::size_t s, const double* rows, std::size_t count, Lookahead& ahead) {
  if (holds_rows()) {
    std::copy_n(rows, count * stride, held[s].grow(count));
    kernels().add_column_squares(rows, stride, count, features, &scatters[scatter_offset(s)]);
    return;
  }
  kernels().add_product({rows, stride, rows, stride, &scatters[scatter_offset(s)], stride, features,
                         features, count, 1, true},
                        ahead);
}

void Moments::age(double survival) { age_weights(weights, fades, survival, true); }

void Moments::age_class(std::size_t k, double survival) { age_weight(weights, fades, k, survival); }

void Moments::refade(std::size_t s, double fade) {
  const std::size_t size = scatter_size();
  const double scale = fades[s] / fade;
  if (holds_rows()) held[s].scale(std::sqrt(scale));
  for (std::size_t i = s * size; i < (s + 1) * size; ++i) scatters[i] *= scale;
  fades[s] = fade;
}

void Moments::reserve_row(std::size_t s, double survival) {
  if (fades[s] * survival < rescaled_below) {
    held[s].release_negligible(&scatters[scatter_offset(s)]);
    held[s].unshare();
  }
  held[s].reserve(1);
}

void Moments::release_negligible_rows() {
  for (std::size_t s = 0; s < held.size(); ++s)
    held[s].release_negligible(&scatters[scatter_offset(s)]);
}

void Moments::forget_quiet_columns() {
  constexpr double least_extent = 1e-100;  // a column in smaller units has not decayed
  constexpr double quiet_mean = 1e-120;
  const double total = total_weight();
  for (std::size_t j = 0; j < features; ++j) {
    if (extents[j] < least_extent) continue;
    bool varies = false;
    for (std::size_t k = 0; k < classes; ++k) {
      if (weights[k] == 0) continue;
      const double stored_weight =
          (structure.per_class ? weights[k] : total) / fades[structure.index_of(k)];
      const double squares = square_sum(k, j);
      if (squares > 0 && squares / stored_weight >= quiet_variance) {
        varies = true;
        continue;
      }
      for (Buffer* part : {&means, &mean_remainders}) {
        if (std::abs((*part)[(k * stride) + j]) < quiet_mean) (*part)[(k * stride) + j] = 0;
      }
      double* entries = &scatters[scatter_offset(k)];
      if (holds_rows() && squares > 0) held[structure.index_of(k)].zero_column(j);
      if (stored().diagonal()) entries[j] = 0;
      for (std::size_t i = 0; !stored().diagonal() && squares > 0 && i < features; ++i) {
        entries[(i * stride) + j] = entries[(j * stride) + i] = 0;
      }
    }
    if (!varies) extents[j] = 0;
  }
}

}  // namespace discriminant::detail

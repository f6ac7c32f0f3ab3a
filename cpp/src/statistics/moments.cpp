#include "statistics/moments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "statistics/block_accumulator.hpp"
#include "statistics/limits.hpp"
#include "support/kernel_dispatch.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "support/table_access.hpp"

namespace discriminant::detail {
namespace {

// Floors that keep forgetting from underflowing. The floor for all classes together is higher than
// that for one, so that the classes keep their proportions while no rows arrive.
constexpr double min_total = 1e-270;
constexpr double min_weight = 1e-290;
constexpr double min_decay_factor = 1e-299;

/// The factor to multiply a value by: `forgetting_factor`, or a larger one if that would take it
/// below the floor.
double share_kept(double value, double forgetting_factor, double floor) {
  return value * forgetting_factor >= floor ? forgetting_factor : std::min(1.0, floor / value);
}

/// Decays class k's weight, and its scatter if it has its own.
void decay_weight(std::vector<double>& weights, std::vector<double>& decay_factors, std::size_t k,
                  double forgetting_factor) {
  if (weights[k] == 0) return;
  double kept = share_kept(weights[k], forgetting_factor, min_weight);
  if (decay_factors.size() == weights.size()) {
    kept = share_kept(decay_factors[k], kept, min_decay_factor);
    decay_factors[k] *= kept;
  }
  weights[k] *= kept;
}

/// Decays all weights and scatters. `alone` means that no newer rows are being merged with these,
/// so the floor for the total applies.
void decay_weights(std::vector<double>& weights, std::vector<double>& decay_factors,
                   double forgetting_factor, bool alone) {
  const double heaviest = *std::max_element(weights.begin(), weights.end());
  if (heaviest == 0) return;
  const bool pooled = decay_factors.size() < weights.size();
  if (alone) {
    forgetting_factor = share_kept(pooled ? std::min(heaviest, decay_factors[0]) : heaviest,
                                   forgetting_factor, min_total);
  }
  if (pooled) decay_factors[0] *= share_kept(decay_factors[0], forgetting_factor, min_decay_factor);
  for (std::size_t k = 0; k < weights.size(); ++k)
    decay_weight(weights, decay_factors, k, forgetting_factor);
}

/// A residual matrix R whose true scatter is `decay_factor` * R'R.
struct DecayedResiduals {
  const ResidualMatrix* rows;
  const double* square_sums;  ///< the diagonal of R'R
  double decay_factor;
};

/// Both matrices' rows, with room for `more`, and their common decay factor. The smaller matrix is
/// appended to the larger, so that adding a batch costs in proportion to that batch. Only if the
/// decay factors are far apart are all rows rescaled, and the negligible ones removed.
std::pair<ResidualMatrix, double> concatenated(DecayedResiduals many, DecayedResiduals few,
                                               std::size_t features, std::size_t more) {
  if (many.rows->count() < few.rows->count()) std::swap(many, few);
  const double newest = std::max(many.decay_factor, few.decay_factor);
  const bool far = std::min(many.decay_factor, few.decay_factor) < newest * Moments::rescaled_below;
  const double decay_factor = far ? newest : many.decay_factor;
  ResidualMatrix rows = *many.rows;
  rows.scale(std::sqrt(many.decay_factor / decay_factor));
  rows.reserve(few.rows->count() + more);
  rows.append(*few.rows, std::sqrt(few.decay_factor / decay_factor));
  if (far) {
    std::vector<double> sums(features);
    for (std::size_t j = 0; j < features; ++j)
      sums[j] = (many.square_sums[j] * (many.decay_factor / decay_factor)) +
                (few.square_sums[j] * (few.decay_factor / decay_factor));
    rows.release_negligible(sums.data());
    rows.reserve(more);
  }
  return {std::move(rows), decay_factor};
}

}  // namespace

Moments::Moments(std::size_t feature_count, std::size_t class_count, Structure kept, bool low_rank)
    : features(feature_count),
      classes(class_count),
      stride(row_stride(features)),
      structure(kept),
      weights(classes),
      kish_sizes(classes),
      means(classes * stride),
      mean_remainders(classes * stride),
      residuals(low_rank ? scatter_count() : 0, ResidualMatrix(features)),
      scatters(scatter_size() * scatter_count()),
      decay_factors(scatter_count(), 1.0),
      max_residuals(stride),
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

bool Moments::has_whole_weights() const {
  return !provenance.fractional && std::all_of(weights.begin(), weights.end(), is_whole);
}

std::size_t Moments::seen_classes() const {
  return static_cast<std::size_t>(
      std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0; }));
}

void Moments::check_new_class(std::size_t k, const double* mean,
                              const double* own_max_residuals) const {
  // A conditional standard deviation may be as small as 1e-14 of the largest residual, and the gap
  // between two means is divided by it and squared. These limits keep that finite.
  constexpr double max_gap_ratio = 1e140;
  constexpr double max_gap = 1e150;
  const auto seen = std::find_if(weights.begin(), weights.end(), [](double w) { return w > 0; });
  if (seen == weights.end()) return;
  const double* known = &means[static_cast<std::size_t>(seen - weights.begin()) * stride];
  for (std::size_t j = 0; j < features; ++j) {
    const double max_residual =
        std::max(max_residuals[j], own_max_residuals != nullptr ? own_max_residuals[j] : 0);
    const double limit = max_residual > 0 ? std::min(max_gap_ratio * max_residual,
                                                     std::max(max_gap, 1e4 * max_residual))
                                          : max_gap;
    require(std::abs(mean[j] - known[j]) < limit, Cause::magnitude,
            "{} lies so far from the other classes in {} that scores would overflow; remove its "
            "extreme values, or check their units",
            class_named(k), column_named(j));
  }
}

std::size_t Moments::residual_count() const {
  std::size_t count = 0;
  for (const ResidualMatrix& rows : residuals) count += rows.count();
  return count;
}

bool Moments::stays_low_rank(std::size_t rows) const {
  return is_low_rank() &&
         detail::is_low_rank(features, classes, structure, residual_count() + rows);
}

bool Moments::stays_low_rank(const Moments& other) const {
  std::size_t gaps = 0;
  for (std::size_t k = 0; k < classes; ++k) gaps += weights[k] > 0 && other.weights[k] > 0 ? 1 : 0;
  return other.is_low_rank() && stays_low_rank(other.residual_count() + gaps);
}

void Moments::form_scatters(const Execution& execution) {
  if (!is_low_rank()) return;
  TaskRunner runner(execution);
  form_scatters(runner);
}

void Moments::form_scatters(TaskRunner& runner) {
  if (!is_low_rank()) return;
  check_matrices(features, classes, structure, true);
  const std::size_t size = scatter_size(features, structure);
  const std::size_t run = BlockAccumulator::block_rows(features);
  auto formed = zeros<Buffer>(size * scatter_count(), runner);
  for (std::size_t s = 0; s < residuals.size(); ++s) {
    for (std::size_t first = 0; first < residuals[s].count(); first += run) {
      const double* rows = residuals[s].row(first);
      add_product({rows, stride, rows, stride, &formed[s * size], stride, features, features,
                   std::min(run, residuals[s].count() - first), 1, true},
                  runner);
    }
  }
  scatters = std::move(formed);
  residuals.clear();
}

void Moments::clear() {
  std::fill(weights.begin(), weights.end(), 0.0);
  std::fill(kish_sizes.begin(), kish_sizes.end(), 0.0);
  provenance = {};
  for (Buffer* buffer : {&means, &mean_remainders, &scatters, &max_residuals}) {
    std::fill(buffer->begin(), buffer->end(), 0.0);
  }
}

// The two scatters are added. The pairwise merge formula also has a term for the difference between
// the means, which equals that of adding one row at the other's mean with the other's weight.
void Moments::add(const Moments& other, double forgetting_factor) {
  std::vector<double> other_weights = other.weights;
  std::vector<double> other_decay = other.decay_factors;
  decay_weights(other_weights, other_decay, forgetting_factor, total_weight() == 0);

  // Allocate before changing anything, so that running out of memory leaves this as it was.
  std::vector<ResidualMatrix> rows = residuals;
  std::vector<double> joint_decay = decay_factors;
  for (std::size_t s = 0; s < decay_factors.size(); ++s) {
    if (other.scatter_weight(s) == 0) continue;
    const double own_decay = scatter_weight(s) == 0 ? other_decay[s] : decay_factors[s];
    joint_decay[s] = std::max(own_decay, other_decay[s]);
    if (!is_low_rank()) continue;
    const std::size_t gaps = structure.per_class ? 1 : classes;
    const std::size_t at = scatter_offset(s);
    std::tie(rows[s], joint_decay[s]) =
        concatenated({&residuals[s], &scatters[at], own_decay},
                     {&other.residuals[s], &other.scatters[at], other_decay[s]}, features, gaps);
  }

  residuals = std::move(rows);
  const std::size_t size = scatter_size();
  for (std::size_t s = 0; s < decay_factors.size(); ++s) {
    if (other.scatter_weight(s) == 0) continue;
    const double own_scale = scatter_weight(s) == 0 ? 0 : decay_factors[s] / joint_decay[s];
    const double other_scale = other_decay[s] / joint_decay[s];
    for (std::size_t i = s * size; i < (s + 1) * size; ++i)
      scatters[i] = (own_scale * scatters[i]) + (other_scale * other.scatters[i]);
  }
  decay_factors = std::move(joint_decay);
  BlockAccumulator accumulator(*this, 1, classes);
  Lookahead nothing;
  for (std::size_t k = 0; k < classes; ++k) {
    if (other.weights[k] == 0) continue;
    constexpr std::uint32_t only = 0;
    const double kish_size =
        joint_kish_size(weights[k], kish_sizes[k], other_weights[k], other.kish_sizes[k]);
    accumulator.add({k, row_major(&other.means[k * stride], 1, features), &only, 1,
                     &other_weights[k], &other.mean_remainders[k * stride]},
                    nothing);
    kish_sizes[k] = kish_size;  // the accumulator counted one row
  }
  accumulator.finish();
  provenance.merge(other.provenance);
  for (std::size_t j = 0; j < features; ++j) {
    max_residuals[j] = std::max(max_residuals[j], other.max_residuals[j]);
    epsilons[j] = std::max(epsilons[j], other.epsilons[j]);
  }
}

void Moments::add_squares(std::size_t s, const double* rows, std::size_t count, Lookahead& ahead) {
  if (is_low_rank()) {
    std::copy_n(rows, count * stride, residuals[s].grow(count));
    kernels().add_column_squares(rows, stride, count, features, &scatters[scatter_offset(s)]);
    return;
  }
  kernels().add_product({rows, stride, rows, stride, &scatters[scatter_offset(s)], stride, features,
                         features, count, 1, true},
                        ahead);
}

void Moments::decay_class(std::size_t k, double forgetting_factor) {
  decay_weight(weights, decay_factors, k, forgetting_factor);
}

void Moments::rescale_scatter(std::size_t s, double decay_factor) {
  const std::size_t size = scatter_size();
  const double scale = decay_factors[s] / decay_factor;
  if (is_low_rank()) residuals[s].scale(std::sqrt(scale));
  for (std::size_t i = s * size; i < (s + 1) * size; ++i) scatters[i] *= scale;
  decay_factors[s] = decay_factor;
}

void Moments::reserve_row(std::size_t s, double forgetting_factor) {
  if (decay_factors[s] * forgetting_factor < rescaled_below) {
    residuals[s].release_negligible(&scatters[scatter_offset(s)]);
    residuals[s].unshare();
  }
  residuals[s].reserve(1);
}

void Moments::release_negligible_rows() {
  for (std::size_t s = 0; s < residuals.size(); ++s)
    residuals[s].release_negligible(&scatters[scatter_offset(s)]);
}

void Moments::zero_decayed_columns() {
  // A column with smaller residuals is in tiny units, and has not decayed.
  constexpr double min_residual = 1e-100;
  constexpr double min_mean = 1e-120;
  const double total = total_weight();
  for (std::size_t j = 0; j < features; ++j) {
    if (max_residuals[j] < min_residual) continue;
    bool varies = false;
    for (std::size_t k = 0; k < classes; ++k) {
      if (weights[k] == 0) continue;
      const double stored_weight =
          (structure.per_class ? weights[k] : total) / decay_factors[structure.index_of(k)];
      const double squares = square_sum(k, j);
      if (squares > 0 && squares / stored_weight >= min_variance) {
        varies = true;
        continue;
      }
      for (Buffer* part : {&means, &mean_remainders}) {
        if (std::abs((*part)[(k * stride) + j]) < min_mean) (*part)[(k * stride) + j] = 0;
      }
      double* entries = &scatters[scatter_offset(k)];
      if (is_low_rank() && squares > 0) residuals[structure.index_of(k)].zero_column(j);
      if (stored().diagonal()) entries[j] = 0;
      for (std::size_t i = 0; !stored().diagonal() && squares > 0 && i < features; ++i) {
        entries[(i * stride) + j] = entries[(j * stride) + i] = 0;
      }
    }
    if (!varies) max_residuals[j] = 0;
  }
}

}  // namespace discriminant::detail

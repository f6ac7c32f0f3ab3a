#include "gaussian/gaussians.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "discriminant/options.hpp"
#include "statistics/limits.hpp"
#include "statistics/structure.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

bool all_finite(const double* values, std::size_t count) {
  return std::all_of(values, values + count, [](double x) { return std::isfinite(x); });
}

bool holds_finite(const std::vector<double>& values, std::size_t count) {
  return values.size() == count && all_finite(values.data(), count);
}

void check_symmetric(const double* square, std::size_t d, const Message& name) {
  require(all_finite(square, d * d), Cause::covariance, "{} contains NaN or infinity", name);
  const auto deviation = [&](std::size_t j) { return std::sqrt(std::abs(square[j * (d + 1)])); };
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = i + 1; j < d; ++j) {
      const double gap = std::abs(square[(i * d) + j] - square[(j * d) + i]);
      if (gap == 0 || gap <= 1e-6 * (deviation(i) * deviation(j))) continue;
      fail(Cause::covariance, "{} is not symmetric in {}, {}", name, row_named(i), column_named(j));
    }
  }
}

}  // namespace

void check_parameters(const Parameters& parameters) {
  const Structure structure = Structure::of(parameters.kind);
  const std::size_t d = parameters.features;
  const std::size_t classes = parameters.weights.size();
  const auto& covariances = parameters.covariances;
  check_matrices(d, classes, Structure::of(structure.scatter()), false);
  check_all_but_covariances(parameters);
  require_covariances(covariances.size() == structure.count(classes));
  for (const std::vector<double>& covariance : covariances) {
    require_covariances(holds_finite(covariance, structure.packing(d).entries()));
  }
}

void check_all_but_distributions(const Parameters& parameters) {
  const auto& [kind, d, weights, means, remainders, covariances, dropped, calibration] = parameters;
  const std::size_t classes = weights.size();
  require(is_known(kind), Cause::argument, "the model's parameters need a known kind");
  require(std::isfinite(std::accumulate(weights.begin(), weights.end(), 0.0)) &&
              *std::min_element(weights.begin(), weights.end()) >= 0 &&
              seen_classes(parameters) >= 2,
          Cause::weight,
          "the model's parameters need finite weights, positive for at least two classes and "
          "negative for none");
  require(
      std::adjacent_find(dropped.begin(), dropped.end(), std::greater_equal<>()) == dropped.end() &&
          (dropped.empty() || dropped.back() < d),
      Cause::argument,
      "the model's parameters need dropped columns that exist, in ascending order");
  require(calibration.temperature >= 1 && calibration.temperature <= max_temperature &&
              std::isfinite(calibration.one_row_offset) && calibration.one_row_offset >= 0 &&
              (calibration.offsets.empty() || holds_finite(calibration.offsets, classes)),
          Cause::argument,
          "the model's calibration needs a temperature from 1 to {}, and a finite offset for each "
          "class or for none",
          max_temperature);
}

void check_all_but_covariances(const Parameters& parameters) {
  check_all_but_distributions(parameters);
  const std::size_t count = parameters.weights.size() * parameters.features;
  require(holds_finite(parameters.means, count) && holds_finite(parameters.mean_remainders, count),
          Cause::argument, "the model's parameters need a finite mean for each class and feature");
}

double fewest_degrees_of_freedom(const std::vector<double>& sizes, bool per_class) {
  constexpr double rounding = 1e-9;
  double fewest = HUGE_VAL;
  double pooled = 0;
  for (const double rows : sizes) {
    if (rows <= 1 + rounding) continue;
    fewest = std::min(fewest, rows - 1);
    pooled += rows - 1;
  }
  return per_class || pooled == 0 ? fewest : pooled;
}

std::size_t seen_classes(const Parameters& parameters) {
  const auto& weights = parameters.weights;
  return weights.size() - static_cast<std::size_t>(std::count(weights.begin(), weights.end(), 0.0));
}

std::size_t count_parameters(const Parameters& parameters) {
  const std::size_t d = parameters.features;
  if (!has_density(parameters.kind)) return d;  // a unit direction (d - 1) and a threshold
  const Structure structure = Structure::of(parameters.kind);
  const std::size_t seen = seen_classes(parameters);
  return (seen * (d + 1)) - 1 + (structure.count(seen) * structure.packing(d).entries());
}

Message covariance_named(const Parameters& parameters, std::size_t i) {
  return Structure::of(parameters.kind).per_class ? format("the covariance of {}", class_named(i))
                                                  : format("the covariance");
}

void pack_covariance(Parameters& parameters, const double* unpacked) {
  const std::size_t d = parameters.features;
  const Packing packing = Structure::of(parameters.kind).packing(d);
  if (packing.diagonal()) {
    parameters.covariances.emplace_back(unpacked, unpacked + d);
    return;
  }
  check_symmetric(unpacked, d, covariance_named(parameters, parameters.covariances.size()));
  std::vector<double>& packed = parameters.covariances.emplace_back(packing.entries());
  for (std::size_t i = 0; i < d; ++i) {
    std::copy_n(unpacked + (i * (d + 1)), packing.length(i), &packed[packing.start(i)]);
  }
}

void unpack_covariance(const Parameters& parameters, std::size_t i, double* unpacked,
                       TaskRunner& runner) {
  const std::size_t d = parameters.features;
  const Packing packing = Structure::of(parameters.kind).packing(d);
  const std::vector<double>& packed = parameters.covariances[i];
  if (packing.diagonal()) {
    std::copy(packed.begin(), packed.end(), unpacked);
    return;
  }
  for (std::size_t row = 0; row < d; ++row) {
    runner.checkpoint();
    for (std::size_t j = row; j < d; ++j) {
      unpacked[(row * d) + j] = unpacked[(j * d) + row] = packed[packing.start(row) + j - row];
    }
  }
}

bool is_narrow(const Gaussians& gaussians, std::size_t j) {
  return !gaussians.is_dropped(j) && gaussians.covariance(0).variance(index(j)) < 1;
}

bool has_whole_sums(const Parameters& parameters, std::size_t j, bool in_doubt) {
  bool any = in_doubt;
  for (std::size_t k = 0; k < parameters.weights.size(); ++k) {
    const double weight = parameters.weights[k];
    const double sum = weight * parameters.means[(k * parameters.features) + j];
    if (std::abs(sum - std::round(sum)) > 1e-9 + (1e-14 * (std::abs(sum) + weight))) return false;
    any = any || (weight > 1 && std::abs(sum) > 0.5);
  }
  return any;
}

void check_factors(std::size_t count, std::size_t rank) {
  const double each = static_cast<double>(Packing{Form::full, rank}.entries()) * sizeof(double);
  require(
      static_cast<double>(count) * each <= static_cast<double>(max_statistics_bytes), Cause::limit,
      "the covariances of {} classes, each blended from {} rows, would pass the limit of {} GiB; "
      "use LDA, or set `shrinkage` to a number without pooling (in a grid, keep only the poolings "
      "0 and 1)",
      count, rank, max_statistics_bytes >> 30U);
}

bool Gaussians::reveals_rows() const {
  if (coefficients || structure().diagonal()) return false;
  const auto holds_rows = [](const LowRank& covariance) { return covariance.factor.rank() > 0; };
  return gives_back_rows(degrees_of_freedom, parameters.features) ||
         std::any_of(low_ranks.begin(), low_ranks.end(), holds_rows);
}

void Gaussians::require_distributions(const char* purpose) const {
  if (!coefficients) return;
  fail(Cause::unsupported,
       "{} needs the means and the covariance, which this model was saved without so that it "
       "would not give back its training rows; fit it again, and save it with `reveal_rows`",
       purpose);
}

void Gaussians::check() const {
  if (coefficients) {
    check_limits(parameters.features, size(classes()), structure().scatter());
    return check_all_but_distributions(parameters);
  }
  if (!is_low_rank()) return check_parameters(parameters);
  check_limits(parameters.features, size(classes()), structure().scatter());
  check_all_but_covariances(parameters);
  require_covariances(!structure().diagonal() &&
                      low_ranks.size() == structure().count(size(classes())));
  double squared_ranks = 0;
  for (const auto& [diagonal, factor, variances, products] : low_ranks) {
    require_covariances(variances.allFinite() &&
                        (diagonal.array() >= 0 && diagonal.array() <= variances.array()).all() &&
                        size(factor.rank()) <= std::min(parameters.features, max_full_features));
    squared_ranks += std::pow(static_cast<double>(factor.rank()), 2);
  }
  const double typical = std::sqrt(squared_ranks / static_cast<double>(low_ranks.size()));
  check_factors(low_ranks.size(), static_cast<std::size_t>(typical));
}

bool Gaussians::can_pack() const {
  return matrices_fit(parameters.features, size(classes()), structure());
}

void Gaussians::check_packable(const char* purpose, const char* remedy) const {
  require(can_pack(), Cause::limit,
          "{} would have {} by {} entries{}, past the limit of {} features or {} GiB in all; {}",
          purpose, features(), features(), structure().per_class ? " for each class" : "",
          max_full_features, max_statistics_bytes >> 30U, remedy);
}

Parameters Gaussians::packed(const char* purpose, const char* remedy, TaskRunner& runner) const {
  check_packable(purpose, remedy);
  Parameters whole = parameters;
  for (const LowRank& covariance : low_ranks)
    whole.covariances.push_back(covariance.packed(runner));
  return whole;
}

void Gaussians::factor(TaskRunner& runner) {
  if (const auto i = try_to_factor(runner))
    fail(Cause::covariance, "{} is not positive definite; add a little to its diagonal",
         covariance_named(parameters, *i));
}

std::optional<std::size_t> Gaussians::try_to_factor(TaskRunner& runner) {
  for (std::size_t i = 0; i < structure().count(size(classes())); ++i) {
    runner.checkpoint();
    auto whitener = Whitener::of(covariance(i), parameters.dropped, runner);
    if (!whitener) return i;
    whiteners.push_back(std::move(*whitener));
  }
  return std::nullopt;
}

void Gaussians::adopt(std::vector<Covariance> covariances, TaskRunner& runner) {
  const std::size_t d = parameters.features;
  const std::size_t max_rank = can_pack() ? d / 2 : std::min(d, max_full_features);
  const bool low_rank =
      d > max_always_dense_features &&
      std::all_of(covariances.begin(), covariances.end(), [&](const Covariance& covariance) {
        const LowRank* own = covariance.view().low_rank();
        return own != nullptr && size(own->factor.rank()) <= max_rank;
      });
  if (!low_rank) check_packable("the new model's covariance", "use fewer features or rows");
  for (Covariance& covariance : covariances) {
    if (!low_rank) covariance.pack(runner);
    std::move(covariance).move_to(parameters.covariances, low_ranks);
  }
}

void Gaussians::take_covariances(const Gaussians& other, const std::vector<std::size_t>& sources) {
  const auto take = [&](auto& own, const auto& theirs) {
    own.clear();
    for (std::size_t k = 0; !theirs.empty() && k < structure().count(sources.size()); ++k) {
      own.push_back(theirs[structure().index_of(sources[k])]);
    }
  };
  parameters.dropped = other.parameters.dropped;
  take(parameters.covariances, other.parameters.covariances);
  take(low_ranks, other.low_ranks);
  take(whiteners, other.whiteners);
  take(shrinkages, other.shrinkages);
  is_refined = other.is_refined;
  degrees_of_freedom = other.degrees_of_freedom;
  parameters.calibration = other.parameters.calibration;
  std::vector<double>& offsets = parameters.calibration.offsets;
  if (!offsets.empty()) offsets.resize(sources.size());
  for (std::size_t k = 0; k < offsets.size(); ++k) offsets[k] = other.offset(sources[k]);
}

}  // namespace discriminant::detail

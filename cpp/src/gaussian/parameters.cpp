#include "gaussian/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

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

void check_all_but_covariances(const Parameters& parameters) {
  const auto& [kind, d, weights, means, remainders, covariances, dropped] = parameters;
  const std::size_t classes = weights.size();
  require(is_known(kind), Cause::argument, "the model's parameters need a known kind");
  require(std::isfinite(std::accumulate(weights.begin(), weights.end(), 0.0)) &&
              *std::min_element(weights.begin(), weights.end()) >= 0 &&
              seen_classes(parameters) >= 2,
          Cause::weight,
          "the model's parameters need finite weights, positive for at least two classes and "
          "negative for none");
  require(holds_finite(means, classes * d) && holds_finite(remainders, classes * d),
          Cause::argument, "the model's parameters need a finite mean for each class and feature");
  require(
      std::adjacent_find(dropped.begin(), dropped.end(), std::greater_equal<>()) == dropped.end() &&
          (dropped.empty() || dropped.back() < d),
      Cause::argument,
      "the model's parameters need dropped columns that exist, in ascending order");
}

std::size_t seen_classes(const Parameters& parameters) {
  const auto& weights = parameters.weights;
  return weights.size() - static_cast<std::size_t>(std::count(weights.begin(), weights.end(), 0.0));
}

std::size_t count_parameters(const Parameters& parameters) {
  const std::size_t d = parameters.features;
  if (!has_density(parameters.kind)) return d;  // a unit direction and a cut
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

}  // namespace discriminant::detail

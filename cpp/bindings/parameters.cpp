// Between a model and its distributions, as users hold them.

#include "gaussian/parameters.hpp"

#include "arrays.hpp"
#include "gil.hpp"
#include "messages.hpp"
#include "score/inspection.hpp"
#include "statistics/structure.hpp"
#include "support/reorder.hpp"

namespace discriminant::python {
namespace {

/// Of `covariance_`.
Shape covariance_shape(Kind kind, py::ssize_t classes, py::ssize_t features) {
  const auto structure = detail::Structure::of(kind);
  Shape shape(structure.diagonal() ? 1 : 2, features);
  if (structure.per_class) shape.insert(shape.begin(), classes);
  return shape;
}

/// Class k is the one that the arrays have at `order[k]`.
py::tuple known_model(const Options& options, const Doubles& means, const Doubles& covariance,
                      const std::vector<std::size_t>& order) {
  const std::size_t classes = extent(means, 0);
  const std::size_t features = extent(means, 1);
  const auto structure = detail::Structure::of(options.kind);
  const std::size_t each = structure.packing(features).unpacked_entries();
  require(order.size() == classes &&
              std::all_of(order.begin(), order.end(), [&](std::size_t k) { return k < classes; }) &&
              static_cast<std::size_t>(covariance.size()) == structure.count(classes) * each,
          "expected a mean and a covariance for each class");
  Parameters parameters{
      options.kind, features, std::vector(classes, 1.0), {}, std::vector(classes * features, 0.0),
      {},           {}};
  if (classes > 0) parameters.means = detail::reordered(vector_of(means), order);
  for (std::size_t i = 0; i < structure.count(classes); ++i) {
    detail::pack_covariance(parameters,
                            covariance.data() + (structure.per_class ? order[i] * each : 0));
  }
  return tuple_of(without_gil(0, [&](const auto& run) {
    return from_parameters(std::move(parameters), options.decision, run);
  }));
}

py::array covariance_of(const Model& model) {
  const Parameters& parameters = detail::parameters_of(model);
  const auto structure = detail::Structure::of(parameters.kind);
  std::vector<double> values =
      without_gil(0, [&](const auto& run) { return detail::unpacked_covariances(model, run); });
  if (structure.per_class) values = without_unseen(std::move(values), parameters.weights);
  return array_of(std::move(values),
                  covariance_shape(parameters.kind, static_cast<py::ssize_t>(model.classes()),
                                   static_cast<py::ssize_t>(model.features())));
}

}  // namespace

void bind_parameters(py::module_& module) {
  module.def("covariance_shape", &covariance_shape);
  module.def("from_parameters", &known_model);
  module.def("covariance_of", &covariance_of);
  module.def("marginal", [](const Model& model, const std::vector<std::size_t>& features,
                            std::size_t threads) {
    return without_gil(threads, [&](const auto& run) { return model.marginal(features, run); });
  });
  module.def("adapt", [](const Model& model, const Statistics& rows, const Options& options,
                         double means, double covariance, std::size_t threads) {
    return tuple_of(without_gil(threads, [&](const auto& run) {
      return adapt(model, rows, options, {means, covariance}, run);
    }));
  });
  module.def("recentre", [](const Model& model, const Statistics& rows, double keep,
                            std::size_t threads) {
    return without_gil(threads, [&](const auto& run) { return recentre(model, rows, keep, run); });
  });
}

}  // namespace discriminant::python

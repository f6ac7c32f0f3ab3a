// Between a model and its distributions, as users hold them.

#include "arrays.hpp"
#include "gil.hpp"
#include "messages.hpp"

namespace discriminant::python {
namespace {

/// Of `covariance_`.
Shape covariance_shape(Kind kind, py::ssize_t classes, py::ssize_t features) {
  Shape shape(is_diagonal(kind) ? 1 : 2, features);
  if (is_quadratic(kind)) shape.insert(shape.begin(), classes);
  return shape;
}

py::tuple model_from_parameters(const Options& options, const Doubles& means,
                                const Doubles& covariance) {
  require(means.ndim() == 2 && Shape(covariance.shape(), covariance.shape() + covariance.ndim()) ==
                                   covariance_shape(options.kind, means.shape(0), means.shape(1)),
          "expected a mean and a covariance for each class");
  Parameters parameters = parameters_from(options.kind, extent(means, 1), extent(means, 0),
                                          means.data(), covariance.data());
  return tuple_of(without_gil(0, [&](const auto& run) {
    return from_parameters(std::move(parameters), options.decision, run);
  }));
}

py::array covariance_of(const Model& model) {
  std::vector<double> values =
      without_gil(0, [&](const auto& run) { return model.covariances(run); });
  if (is_quadratic(model.kind())) values = without_unseen(std::move(values), model.weights());
  return array_of(std::move(values),
                  covariance_shape(model.kind(), static_cast<py::ssize_t>(model.classes()),
                                   static_cast<py::ssize_t>(model.features())));
}

}  // namespace

void bind_parameters(py::module_& module) {
  module.def("covariance_shape", &covariance_shape);
  module.def("from_parameters", &model_from_parameters);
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

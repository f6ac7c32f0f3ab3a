// Models as plain arrays, for the exports.

#include "arrays.hpp"
#include "gil.hpp"

namespace discriminant::python {
namespace {

/// The coarse and the far column, and then the fields of the Python package's `Formula`.
py::tuple formula(const Model& model, bool narrow) {
  Formula parts = without_gil(0, [&](const auto& run) {
    return formula_of(model, narrow ? Precision::float32 : Precision::float64, run);
  });
  constexpr std::array choices = {"highest", "threshold", "cheapest"};
  const std::size_t d = model.features();
  const std::size_t entries = parts.diagonal ? d : d * (d + 1) / 2;
  return py::make_tuple(
      parts.coarse_column, parts.far_column, choices.at(static_cast<std::size_t>(parts.choice)),
      parts.has_density, parts.diagonal, array_of(std::move(parts.centre)),
      rows_of(std::move(parts.coefficients), d), rows_of(std::move(parts.centres), d),
      rows_of(std::move(parts.matrices), entries), rows_of(std::move(parts.offsets), d),
      array_of(std::move(parts.constants)), rows_of(std::move(parts.costs), model.classes()),
      array_of({parts.threshold}, {}), array_of({parts.min_posterior}, {}),
      array_of(std::move(parts.limits)));
}

/// The tight column, the bits of a digit, the starts and the weights.
py::tuple integer_formula(const Model& model) {
  const auto parts = without_gil(1, [&](const auto& /*run*/) { return integer_formula_of(model); });
  const std::size_t classes = model.classes();
  return py::make_tuple(parts.tight_column, parts.bits,
                        py::array_t<std::uint32_t>({classes, parts.places}, parts.starts.data()),
                        py::array_t<std::int16_t>({classes - 1, model.features() * parts.places},
                                                  parts.weights.data()));
}

}  // namespace

void bind_formulas(py::module_& module) {
  module.def("formula", &formula);
  module.def("formula_size", [](const Model& model, bool narrow) {
    const auto [in_vectors, in_triangles] =
        formula_size(model, narrow ? Precision::float32 : Precision::float64);
    return std::pair(in_vectors, in_triangles);
  });
  module.def("integer_formula", &integer_formula);
}

}  // namespace discriminant::python

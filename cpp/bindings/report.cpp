// The classical report and stepwise selection.

#include "common.hpp"

namespace discriminant::python {
namespace {

py::tuple fields_of(const ChiSquaredTest& test) {
  return py::make_tuple(test.statistic, test.chi_squared, test.degrees_of_freedom, test.p_value);
}

py::tuple summary_of(const Statistics& statistics) {
  const Summary summary =
      without_gil(0, [&](const auto& run) { return summarize(statistics, run); });
  py::list wilks;
  for (const auto& test : summary.wilks) wilks.append(fields_of(test));
  py::list rao;
  for (const auto& [f, df, p_value] : summary.rao) rao.append(py::make_tuple(f, df, p_value));
  const std::size_t features = statistics.features();
  const py::tuple figures = py::make_tuple(
      array_of(summary.eigenvalues), array_of(summary.canonical_correlations), wilks,
      array_of(summary.f), array_of(summary.f_p_values),
      rows_of(summary.standardized_coefficients, features), rows_of(summary.structure, features),
      rows_of(summary.centroids, statistics.classes()),
      summary.box ? py::object(fields_of(*summary.box)) : py::none(), summary.dropped, rao,
      summary.box_p_value, summary.within_df);
  return py::make_tuple(array_of(summary.class_sizes), figures, list_of(summary.box_notes),
                        list_of(summary.warnings));
}

py::tuple selection_of(const Statistics& statistics, const StepLimits& limits) {
  const Selection selection =
      without_gil(0, [&](const auto& run) { return select_stepwise(statistics, limits, run); });
  py::list steps;
  for (const auto& [feature, entered, wilks, f] : selection.steps)
    steps.append(py::make_tuple(feature, entered, wilks, f));
  return py::make_tuple(steps, list_of(selection.warnings));
}

}  // namespace

void bind_report(py::module_& module) {
  module.def("summarize", &summary_of);
  module.def("select_stepwise", &selection_of);
  py::class_<StepLimits>(module, "StepLimits")
      .def(py::init([](std::optional<double> enter, double remove,
                       std::optional<std::size_t> max_features) {
        const StepLimits limits{enter, remove, max_features.value_or(StepLimits().max_features)};
        check_step_limits(limits);
        return limits;
      }));
}

}  // namespace discriminant::python

// The classical report, stepwise selection, and the intervals of rates.

#include "arrays.hpp"
#include "gil.hpp"
#include "inference/rates.hpp"
#include "inference/stepwise.hpp"
#include "inference/summary.hpp"
#include "messages.hpp"

namespace discriminant::python {
namespace {

py::tuple fields_of(const detail::ChiSquaredTest& test) {
  return py::make_tuple(test.statistic, test.chi_squared, test.freedom, test.p_value);
}

py::tuple fields_of(detail::Interval interval) {
  return py::make_tuple(interval.low, interval.high);
}

py::tuple summary_of(const Statistics& statistics) {
  const detail::Summary summary =
      without_gil(0, [&](const auto& run) { return detail::summarize(statistics, run); });
  py::list wilks;
  for (const auto& test : summary.wilks) wilks.append(fields_of(test));
  const std::size_t features = statistics.features();
  const py::tuple figures = py::make_tuple(
      array_of(summary.eigenvalues), array_of(summary.canonical_correlations), wilks,
      array_of(summary.f), array_of(summary.f_p_values),
      rows_of(summary.standardized_coefficients, features), rows_of(summary.structure, features),
      rows_of(summary.centroids, statistics.classes()),
      summary.box ? py::object(fields_of(*summary.box)) : py::none(), summary.dropped);
  return py::make_tuple(figures, list_of(summary.box_notes), list_of(summary.warnings));
}

py::tuple selection_of(const Statistics& statistics, double enter, double remove,
                       std::size_t most) {
  const detail::Selection selection = without_gil(0, [&](const auto& run) {
    return detail::select_stepwise(statistics, {enter, remove, most}, run);
  });
  py::list steps;
  for (const auto& [feature, entered, wilks, f] : selection.steps)
    steps.append(py::make_tuple(feature, entered, wilks, f));
  return py::make_tuple(steps, list_of(selection.warnings));
}

}  // namespace

void bind_report(py::module_& module) {
  module.def("summarize", &summary_of);
  module.def("select_stepwise", &selection_of);
  module.def("agreement", [](const Doubles& matrix) {
    require(matrix.ndim() == 2 && extent(matrix, 0) == extent(matrix, 1), "expected a square");
    const auto [balanced, kappa, mcc] = detail::agreement_of(matrix.data(), extent(matrix, 0));
    return py::make_tuple(balanced, kappa, mcc);
  });
  module.def("wilson_interval", [](double hits, double misses, double level) {
    return fields_of(detail::wilson_interval(hits, misses, level));
  });
  module.def("logit_interval", [](const RocCurve& curve, double level) {
    return fields_of(detail::logit_interval(curve, level));
  });
  module.def("difference_interval", [](double difference, double variance, double level) {
    return fields_of(detail::difference_interval(difference, variance, level));
  });
}

}  // namespace discriminant::python

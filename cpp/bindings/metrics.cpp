// ROC curves and confusion matrices.

#include "arrays.hpp"
#include "gil.hpp"
#include "inference/rates.hpp"

namespace discriminant::python {
namespace {

using Weights = std::optional<py::array>;

/// Labels, scores, weights, and whether low scores are the positive ones.
using ScoredRows = std::tuple<const IndexedLabels&, py::array, Weights, bool>;

Outcomes outcomes_of(const ScoredRows& rows) {
  const auto& [labels, scores, weights, reversed] = rows;
  const Table table = table_of(scores);
  require(!weights || extent(*weights, 0) == table.rows, "expected one weight per row");
  return {table, labels.reader(table.rows), table_of(weights), reversed};
}

Predictions predictions_of(const IndexedLabels& truth, const IndexedLabels& predicted,
                           const Weights& weights) {
  const std::size_t rows = truth.rows();
  return {rows, truth.reader(rows), predicted.reader(rows), table_of(weights)};
}

auto curve_view(std::vector<double> RocCurve::* member) {
  return [member](const py::object& self) {
    return view_of(self.cast<const RocCurve&>().*member, self);
  };
}

py::tuple test_fields(const AucComparison& test) {
  return py::make_tuple(test.difference, test.z, test.p_value, test.variance);
}

void bind_roc(py::module_& module) {
  py::enum_<Rate>(module, "Rate")
      .value("sensitivity", Rate::sensitivity)
      .value("specificity", Rate::specificity);
  py::class_<RocCurve>(module, "RocCurve")
      .def(py::init([](const ScoredRows& rows, std::size_t threads) {
        const Outcomes outcomes = outcomes_of(rows);
        return without_gil(threads, [&](const auto& run) { return roc_curve(outcomes, run); });
      }))
      .def_property_readonly("thresholds", curve_view(&RocCurve::thresholds))
      .def_property_readonly("true_positives", curve_view(&RocCurve::true_positives))
      .def_property_readonly("false_positives", curve_view(&RocCurve::false_positives))
      .def_readonly("auc", &RocCurve::auc)
      .def("auc_variance", &auc_variance)
      .def("auc_interval", &auc_interval)
      .def("partial_auc", &partial_auc)
      .def("point_at", &point_at)
      .def("youden_point", &youden_point)
      .def("closest_point", &closest_point)
      .def("constrained_point", &constrained_point)
      .def("cheapest_point", &cheapest_point);
  module.def("roc_auc", [](const ScoredRows& rows) {
    const Outcomes outcomes = outcomes_of(rows);
    return without_gil(0, [&](const auto& run) { return roc_auc(outcomes, run); });
  });
  module.def("multiclass_auc", [](const ScoredRows& rows, bool pairwise) {
    const Outcomes outcomes = outcomes_of(rows);
    const Averaging averaging = pairwise ? Averaging::one_vs_one : Averaging::one_vs_rest;
    return without_gil(0,
                       [&](const auto& run) { return multiclass_auc(outcomes, averaging, run); });
  });
  module.def("compare_aucs", [](const ScoredRows& rows_a, const RocCurve& curve_a,
                                const ScoredRows& rows_b, const RocCurve& curve_b) {
    const Outcomes a = outcomes_of(rows_a);
    const Outcomes b = outcomes_of(rows_b);
    return test_fields(
        without_gil(0, [&](const auto& run) { return compare_aucs(a, curve_a, b, curve_b, run); }));
  });
  module.def("compare_unpaired", [](const RocCurve& a, const RocCurve& b) {
    return test_fields(detail::compare_unpaired(a, b));
  });
}

void bind_confusion(py::module_& module) {
  module.def("confusion_matrix", [](const IndexedLabels& truth, const IndexedLabels& predicted,
                                    const Weights& weights, std::size_t classes) {
    const Predictions predictions = predictions_of(truth, predicted, weights);
    return array_of(without_gil(
        0, [&](const auto& run) { return confusion_matrix(predictions, classes, run); }));
  });
  module.def("accuracy", [](const IndexedLabels& truth, const IndexedLabels& predicted,
                            const Weights& weights) {
    const Predictions predictions = predictions_of(truth, predicted, weights);
    return without_gil(0, [&](const auto& run) { return accuracy(predictions, run); });
  });
}

}  // namespace

void bind_metrics(py::module_& module) {
  bind_roc(module);
  bind_confusion(module);
}

}  // namespace discriminant::python

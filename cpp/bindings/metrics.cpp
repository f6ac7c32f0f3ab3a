// ROC curves and confusion matrices.

#include "common.hpp"

namespace discriminant::python {
namespace {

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
    return test_fields(compare_unpaired(a, b));
  });
}

py::tuple fields_of(Interval interval) { return py::make_tuple(interval.low, interval.high); }

/// The number of classes of a confusion matrix.
std::size_t order_of(const Doubles& matrix) {
  require(matrix.ndim() == 2 && extent(matrix, 0) == extent(matrix, 1), "expected a square");
  return extent(matrix, 0);
}

void bind_rates(py::module_& module) {
  py::class_<Proportion>(module, "Proportion")
      .def_property_readonly("value", &Proportion::value)
      .def("wilson_interval", [](const Proportion& self, double level) {
        return fields_of(self.wilson_interval(level));
      });
  module.def("overall_rates", [](const Doubles& matrix) {
    using namespace py::literals;
    const OverallRates rates = overall_rates(matrix.data(), order_of(matrix));
    return py::dict("accuracy"_a = rates.accuracy, "error_rate"_a = rates.error_rate,
                    "balanced_accuracy"_a = rates.balanced_accuracy, "kappa"_a = rates.kappa,
                    "mcc"_a = rates.mcc);
  });
  module.def("binary_rates", [](const Doubles& matrix, std::ptrdiff_t positive) {
    using namespace py::literals;
    const BinaryRates rates =
        binary_rates(matrix.data(), order_of(matrix), static_cast<std::size_t>(positive));
    return py::dict("tp"_a = rates.tp, "fn"_a = rates.fn, "fp"_a = rates.fp, "tn"_a = rates.tn,
                    "precision"_a = rates.precision, "recall"_a = rates.recall,
                    "specificity"_a = rates.specificity, "fpr"_a = rates.fpr, "npv"_a = rates.npv,
                    "f1"_a = rates.f1,
                    "positive_likelihood_ratio"_a = rates.positive_likelihood_ratio,
                    "negative_likelihood_ratio"_a = rates.negative_likelihood_ratio);
  });
}

void bind_intervals(py::module_& module) {
  using Test = std::array<double, 4>;  // the fields of an `AucComparison`
  const auto test_of = [](const Test& test) {
    return AucComparison{test[0], test[1], test[2], test[3]};
  };
  module.def("logit_interval", [](const RocCurve& curve, double level) {
    return fields_of(logit_interval(curve, level));
  });
  module.def("difference_interval", [=](const Test& test, double level) {
    return py::make_tuple(fields_of(difference_interval(test_of(test), level)),
                          list_of(interval_warning(test_of(test))));
  });
  module.def("p_value_warnings",
             [=](const Test& test) { return list_of(p_value_warning(test_of(test))); });
  module.def("weight_warnings",
             [](const ScoredRows& rows) { return list_of(weight_warning(outcomes_of(rows))); });
  module.def("variance_warnings", [](const ScoredRows& rows, const RocCurve& curve) {
    return list_of(variance_warning(outcomes_of(rows), curve));
  });
  module.def("not_counts_warnings",
             [](const char* figures) { return list_of(not_counts_warning(figures)); });
  module.def("are_counts", [](const py::array& weights, const IndexedLabels* labels) {
    const Table table = table_of(weights);
    return are_counts(table, labels != nullptr ? labels->reader(table.rows) : ClassReader());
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
  bind_rates(module);
  bind_intervals(module);
  bind_confusion(module);
}

}  // namespace discriminant::python

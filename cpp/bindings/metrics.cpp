// ROC curves and confusion matrices.

#include "common.hpp"

namespace discriminant::python {
namespace {

using Groups = std::optional<py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>>;

const std::int32_t* groups_of(const Groups& groups, std::size_t rows) {
  require(!groups || static_cast<std::size_t>(groups->size()) == rows,
          "expected one group per row");
  return groups ? groups->data() : nullptr;
}

/// Labels, scores, weights, whether low scores are the positive ones, groups, and whether the
/// scores are cross-validated.
using ScoredRows = std::tuple<const IndexedLabels&, py::array, Weights, bool, Groups, bool>;

Outcomes outcomes_of(const ScoredRows& rows) {
  const auto& [labels, scores, weights, reversed, groups, cross_validated] = rows;
  const Table table = table_of(scores);
  require(!weights || extent(*weights, 0) == table.rows, "expected one weight per row");
  return {table,    labels.reader(table.rows),     table_of(weights),
          reversed, groups_of(groups, table.rows), cross_validated};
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
  return py::make_tuple(test.difference, test.z, test.p_value, test.variance,
                        test.degrees_of_freedom);
}

void bind_roc(py::module_& module) {
  py::enum_<Rate>(module, "Rate")
      .value("sensitivity", Rate::sensitivity)
      .value("specificity", Rate::specificity);
  py::enum_<AucMethod>(module, "AucMethod")
      .value("score", AucMethod::score)
      .value("wald", AucMethod::wald)
      .value("logit", AucMethod::logit);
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
      .def("weight_warnings", [](const RocCurve& self) { return list_of(weight_warning(self)); })
      .def("sampling_at",
           [](const RocCurve& self, const ScoredRows& rows, std::size_t point,
              std::size_t positive) {
             const Outcomes outcomes = outcomes_of(rows);
             return without_gil(0, [&](const auto& run) {
               return sampling_at(outcomes, self, point, positive, run);
             });
           })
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
  module.def(
      "compare_aucs", [](const ScoredRows& rows_a, const RocCurve& curve_a,
                         const ScoredRows& rows_b, const RocCurve& curve_b, AucMethod method) {
        const Outcomes a = outcomes_of(rows_a);
        const Outcomes b = outcomes_of(rows_b);
        return test_fields(without_gil(
            0, [&](const auto& run) { return compare_aucs(a, curve_a, b, curve_b, run, method); }));
      });
  module.def("compare_unpaired", [](const RocCurve& a, const RocCurve& b, AucMethod method) {
    return test_fields(compare_unpaired(a, b, method));
  });
}

py::tuple fields_of(Interval interval) { return py::make_tuple(interval.low, interval.high); }

/// The number of classes of a confusion matrix.
std::size_t order_of(const Doubles& matrix) {
  require(matrix.ndim() == 2 && extent(matrix, 0) == extent(matrix, 1), "expected a square");
  return extent(matrix, 0);
}

void bind_rates(py::module_& module) {
  module.def("overall_rates", [](const Doubles& matrix) {
    using namespace py::literals;
    const OverallRates rates = overall_rates(matrix.data(), order_of(matrix));
    return py::dict("accuracy"_a = rates.accuracy.value(),
                    "error_rate"_a = rates.error_rate.value(),
                    "balanced_accuracy"_a = rates.balanced_accuracy, "kappa"_a = rates.kappa,
                    "mcc"_a = rates.mcc);
  });
  module.def("binary_rates", [](const Doubles& matrix, std::ptrdiff_t positive) {
    using namespace py::literals;
    const BinaryRates rates =
        binary_rates(matrix.data(), order_of(matrix), static_cast<std::size_t>(positive));
    return py::dict("tp"_a = rates.tp, "fn"_a = rates.fn, "fp"_a = rates.fp, "tn"_a = rates.tn,
                    "precision"_a = rates.precision.value(), "recall"_a = rates.recall.value(),
                    "specificity"_a = rates.specificity.value(), "fpr"_a = rates.fpr.value(),
                    "npv"_a = rates.npv.value(), "f1"_a = rates.f1,
                    "positive_likelihood_ratio"_a = rates.positive_likelihood_ratio,
                    "negative_likelihood_ratio"_a = rates.negative_likelihood_ratio);
  });
}

void bind_sampling(py::module_& module) {
  using Fields = std::tuple<std::vector<double>, bool, decltype(Sampling::groups), bool, bool>;
  py::class_<Sampling>(module, "Sampling")
      .def(py::init())
      .def_readwrite("fractional", &Sampling::fractional)
      .def_readwrite("cross_validated", &Sampling::cross_validated)
      .def_readwrite("optimized", &Sampling::optimized)
      .def("__add__",
           [](Sampling self, const Sampling& other) {
             self.merge(other);
             return self;
           })
      .def(py::pickle(
          [](const Sampling& self) {
            return Fields{self.weight_norms, self.fractional, self.groups, self.cross_validated,
                          self.optimized};
          },
          [](const Fields& fields) {
            const auto& [norms, fractional, groups, cross_validated, optimized] = fields;
            return Sampling{norms, fractional, groups, cross_validated, optimized};
          }));
  module.def("sampling_of",
             [](const IndexedLabels& truth, const IndexedLabels& predicted, const Weights& weights,
                const Groups& groups, std::size_t classes, std::ptrdiff_t positive) {
               Predictions predictions = predictions_of(truth, predicted, weights);
               predictions.groups = groups_of(groups, predictions.rows);
               return without_gil(0, [&](const auto& run) {
                 return sampling_of(predictions, classes, static_cast<std::size_t>(positive), run);
               });
             });
}

void bind_intervals(py::module_& module) {
  py::enum_<Measure>(module, "Measure")
      .value("accuracy", Measure::accuracy)
      .value("error_rate", Measure::error_rate)
      .value("precision", Measure::precision)
      .value("recall", Measure::recall)
      .value("specificity", Measure::specificity)
      .value("fpr", Measure::fpr)
      .value("npv", Measure::npv);
  module.def("rate_interval", [](const Doubles& matrix, std::ptrdiff_t positive, Measure measure,
                                 const Sampling& sampling, double level) {
    return fields_of(rate_interval(matrix.data(), order_of(matrix),
                                   static_cast<std::size_t>(positive), measure, sampling, level));
  });
  module.def("weight_warnings", [](const Doubles& matrix, const Sampling& sampling) {
    return list_of(weight_warning(matrix.data(), order_of(matrix), sampling));
  });
  module.def("difference_interval", [](const std::array<double, 5>& test, double level) {
    return fields_of(difference_interval({test[0], test[1], test[2], test[3], test[4]}, level));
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
  bind_sampling(module);
  bind_roc(module);
  bind_rates(module);
  bind_intervals(module);
  bind_confusion(module);
}

}  // namespace discriminant::python

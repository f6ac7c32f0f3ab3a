// Models, projections and the learner.

#include <numeric>

#include "common.hpp"
#include "discriminant/fit.hpp"

namespace discriminant::python {
namespace {

// Models and projections.

/// The number of possible predictions: the classes, plus one if the model can reject.
std::size_t outcomes_of(const Model& model) {
  return model.classes() + (model.decision().rejects() ? 1 : 0);
}

/// Returns the rows by `columns` values that `write(table, out, execution)` computes.
template <class Write>
py::array compute_rows(const py::array& rows, std::size_t columns, std::size_t threads,
                       const Write& write) {
  const Table table = table_of(rows);
  py::array_t<double> result({table.rows, columns});
  double* out = result.mutable_data();
  without_gil(threads, [&](const auto& run) { write(table, out, run); });
  return result;
}

py::array predict(const Model& model, const py::array& rows, const py::array& labels,
                  std::size_t threads) {
  require(labels.ndim() == 1 && extent(labels, 0) == outcomes_of(model) &&
              (labels.flags() & py::array::c_style) != 0 &&
              std::string_view("biufSUmM").find(labels.dtype().kind()) != std::string_view::npos,
          "expected a dense array of one plain label per outcome");
  const Table table = table_of(rows);
  py::array result(labels.dtype(), py::array::ShapeContainer{table.rows});
  const void* known = labels.data();
  const auto width = static_cast<std::size_t>(labels.itemsize());
  void* out = result.mutable_data();
  without_gil(threads,
              [&](const auto& run) { model.predict_labels(table, known, width, out, run); });
  return result;
}

/// Returns a Python function from a row to its label, or to None if the row needs the general path.
/// It uses the C API's `METH_O` directly, since pybind11's dispatch would take longer than the
/// scoring.
py::object row_predictor(const Model& model, const py::tuple& labels) {
  require(labels.size() == outcomes_of(model), "expected one label per outcome");
  struct Bound {
    Model model;
    py::tuple labels;
    const Decision* decision = nullptr;  // borrowed from `model`
  };
  static PyMethodDef definition{
      "predict_row",
      [](PyObject* capsule, PyObject* row) {
        const auto& bound = *static_cast<const Bound*>(PyCapsule_GetPointer(capsule, nullptr));
        std::int32_t k = 0;
        const std::size_t features = bound.model.features();
        const bool scored = with_dense_row(row, features, [&](const auto* x) {
          return !may_take_long(x, features, *bound.decision) &&
                 bound.model.predict_one(x, &k) == Status::ok;
        });
        if (k == rejected) k = static_cast<std::int32_t>(bound.model.classes());
        return Py_NewRef(scored ? PyTuple_GET_ITEM(bound.labels.ptr(), k) : Py_None);
      },
      METH_O, nullptr};
  const py::capsule bound(new Bound{model, labels, &model.decision()},
                          [](void* held) { delete static_cast<Bound*>(held); });
  return py::reinterpret_steal<py::object>(PyCFunction_New(&definition, bound.ptr()));
}

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def_property_readonly("features", &Model::features)
      .def_property_readonly("classes", &Model::classes)
      .def_property_readonly(
          "options", [](const Model& self) { return Options{self.kind(), self.decision()}; })
      .def_property_readonly("rejects", [](const Model& self) { return self.decision().rejects(); })
      .def_property_readonly("reveals_rows", &Model::reveals_rows)
      .def_property_readonly("has_distributions", &Model::has_distributions)
      .def_property_readonly("cut", &Model::cut)
      .def_property_readonly(
          "means", [](const Model& self) { return rows_of(self.means(), self.features()); })
      .def_property_readonly("dropped", &Model::dropped)
      .def_property_readonly(
          "priors",
          [](const py::object& self) { return view_of(self.cast<const Model&>().priors(), self); })
      .def_property_readonly("shrinkages",
                             [](const Model& self) {
                               std::vector<double> amounts = self.shrinkages();
                               if (amounts.size() <= 1) return array_of(std::move(amounts));
                               return array_of(without_unseen(std::move(amounts), self.weights()));
                             })
      .def_property_readonly("temperature", &Model::temperature)
      .def_property_readonly("parameter_count", &Model::parameter_count)
      .def_property_readonly("criterion", &Model::criterion)
      .def("linear_form",
           [](const Model& self) {
             LinearForm form = self.linear_form();
             return py::make_tuple(rows_of(std::move(form.coefficients), self.features()),
                                   array_of(std::move(form.intercepts)));
           })
      .def("with_decision",
           [](const Model& self, const Options& options) {
             return without_gil(
                 0, [&](const auto& run) { return self.with_decision(options.decision, run); });
           })
      .def(py::pickle(
          [](const Model& self) { return bytes_of({self, std::nullopt, {self.kind()}}); },
          [](const py::bytes& content) { return file_in(content).model.value(); }))
      .def("count_screened",
           [](const Model& self, const py::array& rows) {
             return self.count_screened(table_of(rows));
           })
      .def("predict", &predict)
      .def("row_predictor", &row_predictor)
      .def("posterior_one",
           [](const Model& self, py::handle row, py::array out) {
             return write_posteriors(self, self.decision(), row, out,
                                     [&](const auto* x, double* posteriors) {
                                       return self.score_one(x, Output::posterior, posteriors);
                                     });
           })
      .def("score",
           [](const Model& self, const py::array& rows, Output output, std::size_t threads) {
             return compute_rows(rows, self.columns(output), threads,
                                 [&](const Table& table, double* out, const auto& run) {
                                   self.score(table, output, out, run);
                                 });
           });
}

void bind_projection(py::module_& module) {
  py::class_<Projection>(module, "Projection")
      .def(py::init([](const Model& model, std::size_t max_axes) {
        return without_gil(0, [&](const auto& run) { return Projection(model, max_axes, run); });
      }))
      .def_property_readonly("axes", &Projection::axes)
      .def_property_readonly("directions",
                             [](const py::object& self) {
                               return view_of(self.cast<const Projection&>().directions(), self);
                             })
      .def_property_readonly("variance_ratios",
                             [](const py::object& self) {
                               return view_of(self.cast<const Projection&>().variance_ratios(),
                                              self);
                             })
      .def("transform", [](const Projection& self, const py::array& rows, std::size_t threads) {
        return compute_rows(rows, self.axes(), threads,
                            [&](const Table& table, double* out, const auto& run) {
                              self.transform(table, out, run);
                            });
      });
}

/// A learner must be told of the rounding of 16-bit floats, which only the batch path does.
bool is_coarse(py::handle row) {
  if (!py::isinstance<py::array>(row)) return false;
  const auto array = py::reinterpret_borrow<py::array>(row);
  return array.itemsize() == 2 && precision_of(array) < Precision::int8;
}

}  // namespace

void bind_scoring(py::module_& module) {
  py::enum_<Output>(module, "Output")
      .value("decision", Output::decision)
      .value("posterior", Output::posterior)
      .value("log_posterior", Output::log_posterior)
      .value("distance", Output::distance)
      .value("log_density", Output::log_density);

  bind_model(module);
  bind_projection(module);
}

namespace {

// Models from given parameters, and models derived from other models.

/// The shape of the Python attribute `covariance_`.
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
  using Share = std::optional<double>;
  // These two return statistics if they are given some, and otherwise a model and its warnings.
  module.def(
      "adapt",
      [](const Statistics* old, const Model& model, const Statistics& rows, const Options& options,
         Share means, Share covariance, std::size_t threads) -> py::object {
        const auto adapted = [&](const auto&... from) {
          return without_gil(threads, [&](const auto& run) {
            return adapt(from..., rows, options, {means, covariance}, run);
          });
        };
        return old != nullptr ? py::cast(adapted(*old, model)) : tuple_of(adapted(model));
      });
  module.def("recentre",
             [](const Statistics* old, const Model& model, const py::array& rows, Share keep,
                std::size_t threads) -> py::object {
               const auto moved = [&, table = table_of(rows)](const auto&... from) {
                 return without_gil(
                     threads, [&](const auto& run) { return recentre(from..., table, keep, run); });
               };
               return old != nullptr ? py::cast(moved(*old, model)) : tuple_of({moved(model), {}});
             });
  module.def(
      "whitened_covariances",
      [](const Model& model, const Statistics& statistics, const BatchArrays& arrays,
         const std::vector<std::size_t>& outliers, const Options& options, std::size_t threads) {
        const Batch batch = batch_of(arrays).first;
        return array_of(without_gil(threads, [&](const auto& run) {
          return whitened_covariances(model, statistics, batch, outliers, options, run);
        }));
      });
}

namespace {

// Models as plain arrays, for the exports.

/// Returns the fields of Python's `Formula`.
py::tuple formula(const Model& model, bool float32, bool reveal_rows) {
  Formula parts = without_gil(0, [&](const auto& run) {
    return formula_of(model, float32 ? Precision::float32 : Precision::float64, reveal_rows, run);
  });
  constexpr std::array choices = {"highest", "threshold", "cheapest"};
  const std::size_t d = model.features();
  const std::size_t entries = parts.diagonal ? d : d * (d + 1) / 2;
  return py::make_tuple(
      choices.at(static_cast<std::size_t>(parts.choice)), parts.has_density, parts.diagonal,
      array_of(std::move(parts.centre)), rows_of(std::move(parts.coefficients), d),
      rows_of(std::move(parts.centres), d), rows_of(std::move(parts.matrices), entries),
      rows_of(std::move(parts.offsets), d), array_of(std::move(parts.constants)),
      rows_of(std::move(parts.costs), model.classes()), array_of({parts.threshold}, {}),
      array_of({parts.min_posterior}, {}), array_of(std::move(parts.limits)));
}

/// Returns the fields of `IntegerFormula`: `tight_column`, `bits`, `shift`, `limits`, `starts` and
/// `weights`.
py::tuple integer_formula(const Model& model, const Statistics* statistics) {
  const auto parts =
      without_gil(1, [&](const auto& /*run*/) { return integer_formula_of(model, statistics); });
  const std::size_t classes = model.classes();
  return py::make_tuple(parts.tight_column, parts.bits, parts.shift, parts.limits,
                        py::array_t<std::uint32_t>({classes, parts.places}, parts.starts.data()),
                        py::array_t<std::int16_t>({classes - 1, model.features() * parts.places},
                                                  parts.weights.data()));
}

}  // namespace

void bind_formulas(py::module_& module) {
  module.def("formula", &formula);
  module.def("formula_size", [](const Model& model, bool float32) {
    const auto [in_vectors, in_triangles] =
        formula_size(model, float32 ? Precision::float32 : Precision::float64);
    return std::pair(in_vectors, in_triangles);
  });
  module.def("integer_formula", &integer_formula);
}

// The learner.

// The Python layer holds a lock around every call. The one-row calls keep the GIL, so they return
// false or -1 instead of starting slow work. Python then takes a path that can be interrupted.
void bind_learning(py::module_& module) {
  py::class_<Learner>(module, "Learner")
      .def(py::init<std::shared_ptr<Statistics>, Options>())

      .def("learn_one",
           [](Learner& self, py::handle row, std::int32_t k, double weight) {
             if (self.must_form_scatters() || is_coarse(row)) return false;
             return with_dense_row(row, self.features(), [&](const auto* x) {
               self.learn_one(x, k, weight);
               return true;
             });
           })
      .def("predict_one",
           [](Learner& self, py::handle row) {
             std::int32_t chosen = -1;
             with_dense_row(row, self.features(), [&](const auto* x) {
               return !self.must_solve() &&
                      !may_take_long(x, self.features(), self.options().decision) &&
                      self.predict_one(x, &chosen) == Status::ok;
             });
             return chosen;
           })
      .def("posterior_one",
           [](Learner& self, py::handle row, py::array out) {
             return !self.must_solve() &&
                    write_posteriors(self, self.options().decision, row, out,
                                     [&](const auto* x, double* posteriors) {
                                       return self.posterior_one(x, posteriors);
                                     });
           })
      .def("solve",
           [](Learner& self, std::size_t rows, std::size_t threads) {
             Solution solution =
                 without_gil(threads, [&](const auto& run) { return self.solution(run); });
             const std::vector<double>& weights = solution.model.weights();
             const double weight = std::accumulate(weights.begin(), weights.end(), 0.0);
             if (auto warning = weight_scale_warning(self.options(), weight, rows))
               solution.warnings.push_back(std::move(*warning));
             return tuple_of(solution);
           })
      .def("needs_second_pass",
           [](Learner& self) { return needs_second_pass(self.solution(), self.options()); })
      .def("refine",
           [](Learner& self, const Doubles& whitened, std::size_t threads) {
             const std::vector<double> sums(whitened.data(), whitened.data() + whitened.size());
             return tuple_of(without_gil(
                 threads, [&](const auto& run) { return refine(self.solution(run), sums, run); }));
           })
      .def("single_class_model", &Learner::single_class_model)
      .def("statistics", &Learner::shared_statistics);
}

}  // namespace discriminant::python

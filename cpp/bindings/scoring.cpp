// Models and projections.

#include "arrays.hpp"
#include "files.hpp"
#include "gil.hpp"
#include "one_row.hpp"

namespace discriminant::python {
namespace {

/// The classes, and then a rejected row if there can be one.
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

/// A function from a row to its label, or to None if it declines. It uses Python's plainest calling
/// convention, since pybind11's would take longer than the scoring.
py::object row_predictor(const Model& model, const py::tuple& labels) {
  require(labels.size() == outcomes_of(model), "expected one label per outcome");
  struct Bound {
    Model model;
    py::tuple labels;
    const Decision* decision;  // the model's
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
      .def(py::init([](const Model& model, std::size_t most_axes) {
        return without_gil(0, [&](const auto& run) { return Projection(model, most_axes, run); });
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

}  // namespace discriminant::python

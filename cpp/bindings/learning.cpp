// The learner, and leave-one-out.

#include "arrays.hpp"
#include "gil.hpp"
#include "messages.hpp"
#include "one_row.hpp"
#include "online/learner_state.hpp"
#include "online/lone_class.hpp"

namespace discriminant::python {
namespace {

// The Python layer holds a lock around every call. A call on one row keeps the GIL, so it declines
// long work, which the caller then does by an interruptible route.
void bind_learner(py::module_& module) {
  using Learner = detail::LearnerState;
  using Shared = std::shared_ptr<Statistics>;
  py::class_<Learner>(module, "Learner")
      .def(py::init<Shared, Options>())

      .def("continued",
           [](Learner& self, Shared later, std::size_t rows, std::vector<std::size_t> class_rows,
              const Options& options, const std::optional<std::vector<std::ptrdiff_t>>& sources,
              std::size_t threads) {
             std::optional<std::vector<std::size_t>> classes;
             if (sources)
               classes.emplace(sources->begin(), sources->end());  // -1 becomes `new_class`
             return without_gil(threads, [&](const auto& run) {
               return self.continued(std::move(later), {rows, std::move(class_rows)}, options,
                                     classes, run);
             });
           })
      .def("learn_one",
           [](Learner& self, py::handle row, std::int32_t k) {
             if (self.must_form_scatters()) return false;
             return with_dense_row(row, self.features(), [&](const auto* x) {
               self.learn(x, k);
               return true;
             });
           })
      .def("predict_one",
           [](Learner& self, py::handle row) {
             std::int32_t chosen = -1;
             with_dense_row(row, self.features(), [&](const auto* x) {
               return !self.must_solve() && self.predict(x, &chosen) == Status::ok;
             });
             return chosen;
           })
      .def("posterior_one",
           [](Learner& self, py::handle row, py::array out) {
             return !self.must_solve() &&
                    write_posteriors(self, row, out, [&](const auto* x, double* posteriors) {
                      return self.posterior(x, posteriors);
                    });
           })
      .def("solve",
           [](Learner& self, std::size_t threads) {
             return tuple_of(
                 without_gil(threads, [&](const auto& run) { return self.solution(run); }));
           })
      .def("lone_class_model",
           [](Learner& self) {
             return detail::lone_class_model(*self.statistics(), self.options());
           })
      .def("statistics", [](Learner& self) { return self.statistics(); });
}

void bind_leave_one_out(py::module_& module) {
  module.def("leave_one_out", [](const py::array& rows, const IndexedLabels& labels,
                                 std::size_t classes, std::vector<double> epsilons,
                                 const Options& options, std::size_t threads) {
    const Table table = table_of(rows);
    const Batch batch{table, labels.reader(table.rows), std::nullopt, std::move(epsilons)};
    py::array_t<double> posteriors({table.rows, classes});
    double* out = posteriors.mutable_data();
    const auto warnings = without_gil(
        threads, [&](const auto& run) { return leave_one_out(batch, classes, options, out, run); });
    return py::make_tuple(posteriors, list_of(warnings));
  });
}

}  // namespace

void bind_learning(py::module_& module) {
  bind_leave_one_out(module);
  bind_learner(module);
}

}  // namespace discriminant::python

// The learner.

#include "arrays.hpp"
#include "gil.hpp"
#include "messages.hpp"
#include "one_row.hpp"

namespace discriminant::python {

// The Python layer holds a lock around every call. A call on one row keeps the GIL, so it declines
// long work, which the caller then does by an interruptible route.
void bind_learning(py::module_& module) {
  py::class_<Learner>(module, "Learner")
      .def(py::init<std::shared_ptr<Statistics>, Options>())

      .def("learn_one",
           [](Learner& self, py::handle row, std::int32_t k, double weight) {
             if (self.must_form_scatters()) return false;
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
           [](Learner& self, std::size_t threads) {
             return tuple_of(
                 without_gil(threads, [&](const auto& run) { return self.solution(run); }));
           })
      .def("single_class_model", &Learner::single_class_model)
      .def("statistics", &Learner::shared_statistics);
}

}  // namespace discriminant::python

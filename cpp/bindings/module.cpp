#include "arrays.hpp"

// Whatever threads share is immutable, or changes only under a lock of the Python layer.
PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  using namespace discriminant;

  module.attr("kernel") = active_kernel();
  module.attr("compiler") = __VERSION__;
  module.attr("max_classes") = max_classes;
  module.def("available_kernels", &available_kernels);
  module.def("default_threads", &default_threads);

  python::bind_messages(module);
  python::bind_options(module);
  python::bind_labels(module);
  python::bind_statistics(module);
  python::bind_scoring(module);
  python::bind_parameters(module);
  python::bind_formulas(module);
  python::bind_learning(module);
  python::bind_validation(module);
  python::bind_metrics(module);
  python::bind_report(module);
  python::bind_files(module);
}

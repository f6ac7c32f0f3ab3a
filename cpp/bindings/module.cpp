// The extension module `_core`, and its conversion of errors, warnings and options.

#include <pybind11/stl/filesystem.h>

#include <array>

#include "common.hpp"

namespace discriminant::python {
namespace {

// Python's names for `Culprits::Subject`, `Warning::Cause` and `Diagnosis::Cause`, in the order of
// those enumerations.
constexpr std::array subjects = {"row", "column", "class", "option", "fold", "group", "problem"};
constexpr std::array warning_causes = {"collinearity",    "singular_covariance",
                                       "ill_conditioned", "small_sample",
                                       "not_converged",   "outliers",
                                       "folds",           "weight",
                                       "option"};
constexpr std::array error_causes = {"argument", "option", "shape", "not_finite",  "magnitude",
                                     "weight",   "label",  "limit", "unsupported", "covariance",
                                     "singular", "file",   "folds"};

/// The Python function that builds an exception from a cause and a message's parts. The reference
/// is never released, since it is needed until the interpreter exits.
py::handle error_factory;  // NOLINT(*-throwing-static-initialization)

py::list parts_of(const std::string& text, const Culprits& culprits) {
  py::list parts;
  std::size_t done = 0;
  for (const auto& [subject, index, offset, length] : culprits.mentions) {
    parts.append(text.substr(done, offset - done));
    parts.append(py::make_tuple(subjects.at(static_cast<std::size_t>(subject)), index,
                                text.substr(offset, length)));
    done = offset + length;
  }
  parts.append(text.substr(done));
  return parts;
}

void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Diagnosis& error) {
    const py::object made = error_factory(
        error_causes.at(static_cast<std::size_t>(error.cause())),
        parts_of(dynamic_cast<const std::exception&>(error).what(), error.culprits()));
    py::set_error(py::type::handle_of(made), made);
  } catch (const std::filesystem::filesystem_error& error) {
    // `OSError` picks its subclass by the code.
    py::set_error(PyExc_OSError,
                  py::make_tuple(error.code().default_error_condition().value(),
                                 error.code().message(), py::str(py::cast(error.path1()))));
  }
}

void bind_messages(py::module_& module) {
  module.def("make_errors_with", [](py::function factory) {
    if (!error_factory) py::register_local_exception_translator(translate);
    error_factory = factory.release();
  });
}

// `Options`, converted from and to a dict.

using detail::OptionTraits;

Options options_of(Kind kind, const py::dict& fields) {
  Options options{kind};
  std::size_t found = 0;
  detail::for_each_option(options, [&](const OptionTraits& traits, auto& value) {
    if (!fields.contains(traits.name)) return;
    value = fields[traits.name].template cast<std::decay_t<decltype(value)>>();
    ++found;
  });
  require(found == fields.size(), "expected only options that the core has");
  return options;
}

template <class Value>
py::object field_of(const Value& value) {
  return py::cast(value);
}

/// A label need not be UTF-8.
py::object field_of(const std::optional<std::string>& text) {
  return text ? py::object(py::bytes(*text)) : py::none();
}

py::dict option_fields(const Options& options) {
  py::dict fields;
  detail::for_each_option(options, [&](const OptionTraits& traits, const auto& value) {
    fields[traits.name] = field_of(value);
  });
  return fields;
}

void bind_options(py::module_& module) {
  py::enum_<Kind>(module, "Kind")
      .value("fisher", Kind::fisher)
      .value("lda", Kind::lda)
      .value("qda", Kind::qda)
      .value("naive_lda", Kind::naive_lda)
      .value("naive_qda", Kind::naive_qda);
  py::class_<Options>(module, "Options")
      .def(py::init(&options_of))
      .def_readonly("kind", &Options::kind)
      .def_property_readonly("fields", &option_fields)
      .def_property_readonly("scatter", py::overload_cast<const Options&>(&scatter_for))
      .def_property_readonly("rejects", [](const Options& self) { return self.decision.rejects(); })
      .def_property_readonly("marginalizes",
                             [](const Options& self) { return self.decision.marginalize; })
      .def_readonly("robust", &Options::robust)
      .def_readonly("half_life", &Options::half_life)
      .def("check", &check_options)
      .def("check_forgetting", &check_forgetting)
      .def("check_parts", &check_parts)
      .def("check_validation", &check_validation)
      .def("check_stream", &check_stream)
      .def(py::pickle(
          [](const Options& self) { return py::make_tuple(self.kind, option_fields(self)); },
          [](const py::tuple& state) { return options_of(state[0].cast<Kind>(), state[1]); }));
}

}  // namespace

py::list list_of(const std::vector<Warning>& warnings) {
  py::list list;
  for (const Warning& warning : warnings) {
    list.append(py::make_tuple(warning_causes.at(static_cast<std::size_t>(warning.cause)),
                               parts_of(warning.message, warning.culprits)));
  }
  return list;
}

}  // namespace discriminant::python

// The module is safe without the GIL: every object that threads share is immutable, or changes only
// under a lock of the Python layer.
PYBIND11_MODULE(_core, module, pybind11::mod_gil_not_used()) {
  using namespace discriminant;

  module.attr("kernel") = active_kernel();
  module.attr("compiler") = __VERSION__;
  module.attr("max_classes") = max_classes;
  module.def("available_kernels", &available_kernels);
  module.def("default_threads", &default_threads);

  python::bind_messages(module);
  python::bind_options(module);
  python::bind_dlpack(module);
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

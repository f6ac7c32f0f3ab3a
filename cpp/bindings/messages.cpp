#include "messages.hpp"

#include <pybind11/stl/filesystem.h>

#include <array>

#include "arrays.hpp"

namespace discriminant::python {
namespace {

// In the order of their enumerations.
constexpr std::array subjects = {"row", "column", "class", "option", "fold", "group"};
constexpr std::array warning_causes = {"collinearity",    "singular_covariance",
                                       "ill_conditioned", "small_sample",
                                       "not_converged",   "outliers",
                                       "folds",           "weight",
                                       "certainty",       "option"};
constexpr std::array error_causes = {"argument", "option", "shape", "not_finite",  "magnitude",
                                     "weight",   "label",  "limit", "unsupported", "covariance",
                                     "singular", "file",   "folds"};

/// Makes an exception of a cause and parts. It is never released, as it lives as long as Python.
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

}  // namespace

py::list list_of(const std::vector<Warning>& warnings) {
  py::list list;
  for (const Warning& warning : warnings) {
    list.append(py::make_tuple(warning_causes.at(static_cast<std::size_t>(warning.cause)),
                               parts_of(warning.message, warning.culprits)));
  }
  return list;
}

void bind_messages(py::module_& module) {
  module.def("make_errors_with", [](py::function factory) {
    if (!error_factory) py::register_local_exception_translator(translate);
    error_factory = factory.release();
  });
}

}  // namespace discriminant::python

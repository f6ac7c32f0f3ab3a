// Options, as one value that is made from and read as a dict.

#include <numeric>

#include "arrays.hpp"
#include "messages.hpp"

namespace discriminant::python {
namespace {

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

}  // namespace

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
      .def_readonly("robust", &Options::robust)
      .def_readonly("half_life", &Options::half_life)
      .def("check", &check_options)
      .def("check_parts", &check_parts)
      .def("check_validation", &check_validation)
      .def("weight_scale_warnings",
           [](const Options& self, const Model& model, std::size_t rows) {
             const double weight =
                 std::accumulate(model.weights().begin(), model.weights().end(), 0.0);
             return list_of(weight_scale_warning(self, weight, rows));
           })
      .def("check_stream", &check_stream)
      .def(py::pickle(
          [](const Options& self) { return py::make_tuple(self.kind, option_fields(self)); },
          [](const py::tuple& state) { return options_of(state[0].cast<Kind>(), state[1]); }));
}

}  // namespace discriminant::python

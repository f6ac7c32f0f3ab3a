// Options, as one value that is made from and read as a dict.

#include "solve/options.hpp"

#include "arrays.hpp"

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

py::dict fields_of(const Options& options) {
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
      .def_property_readonly("fields", &fields_of)
      .def_property_readonly("scatter", &scatter_for)
      .def_property_readonly("rejects", [](const Options& self) { return self.decision.rejects(); })
      .def_property_readonly("marginalizes",
                             [](const Options& self) { return self.decision.marginalize; })
      .def("check", &check_options)
      .def("check_fit_limits", &detail::check_fit_limits)
      .def("check_stream", &check_stream)
      .def(py::pickle(
          [](const Options& self) { return py::make_tuple(self.kind, fields_of(self)); },
          [](const py::tuple& state) { return options_of(state[0].cast<Kind>(), state[1]); }));
}

}  // namespace discriminant::python

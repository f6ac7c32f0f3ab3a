// Model files.

#include <pybind11/stl/filesystem.h>

#include "common.hpp"

namespace discriminant::python {
namespace {

auto texts_in(std::vector<std::string> ModelFile::* member) {
  return [member](const ModelFile& self) {
    py::list list;
    for (const std::string& text : self.*member) list.append(py::bytes(text));
    return list;
  };
}

/// The file's statistics, without a copy. The pointer keeps the file alive.
std::shared_ptr<Statistics> statistics_in(const std::shared_ptr<ModelFile>& file) {
  return file->statistics ? std::shared_ptr<Statistics>(file, &*file->statistics) : nullptr;
}

}  // namespace

py::bytes bytes_of(ModelFile file) {
  file.reveal_rows = true;
  return without_gil(1, [&](const auto& run) { return to_bytes(file, run); });
}

ModelFile file_in(const py::bytes& content) {
  const std::string_view bytes = content;
  return without_gil(0,
                     [&](const auto& run) { return from_bytes(bytes.data(), bytes.size(), run); });
}

void bind_files(py::module_& module) {
  using Path = std::filesystem::path;
  using OutlierPair = std::pair<std::size_t, std::vector<std::size_t>>;
  using Texts = std::vector<std::string>;
  py::class_<ModelFile, std::shared_ptr<ModelFile>>(module, "ModelFile")
      .def(py::init([](std::optional<Model> model, std::optional<Statistics> statistics,
                       Options options, Texts labels, Texts names, std::string metadata,
                       const std::optional<OutlierPair>& outliers) {
        ModelFile file{std::move(model),  std::move(statistics), std::move(options),
                       std::move(labels), std::move(names),      std::move(metadata)};
        if (outliers) file.outliers = {outliers->first, outliers->second};
        return file;
      }))
      .def_property_readonly("outliers",
                             [](const ModelFile& self) -> std::optional<OutlierPair> {
                               if (!self.outliers) return std::nullopt;
                               return OutlierPair(self.outliers->rows, self.outliers->positions);
                             })
      .def_property_readonly("model", [](const ModelFile& self) { return self.model; })
      .def_property_readonly("statistics", &statistics_in)
      .def_property_readonly("options", [](const ModelFile& self) { return self.options; })
      .def_property_readonly("labels", texts_in(&ModelFile::labels))
      .def_property_readonly("feature_names", texts_in(&ModelFile::feature_names))
      .def_property_readonly("metadata",
                             [](const ModelFile& self) { return py::bytes(self.metadata); })
      .def("with_class_order", &with_class_order)
      .def_readwrite("reveal_rows", &ModelFile::reveal_rows)
      .def("to_bytes",
           [](const ModelFile& self) -> py::bytes {
             return without_gil(1, [&](const auto& run) { return to_bytes(self, run); });
           })
      .def("save", [](const ModelFile& self, const Path& path) {
        without_gil(1, [&](const auto& run) { save(self, path, run); });
      });
  module.def("reveals_rows", [](const Statistics& statistics) {
    return without_gil(0, [&](const auto& run) { return reveals_rows(statistics, run); });
  });
  module.def("allowing_for_repeats", [](const Model& model, const Statistics& statistics) {
    return without_gil(
        0, [&](const auto& run) { return allowing_for_repeats(model, statistics, run); });
  });
  module.def("from_bytes", &file_in);
  module.def("replace_file", [](const Path& draft, const Path& target) {
    without_gil(1, [&](const auto& /*run*/) { replace_file(draft, target); });
  });
  module.def("load", [](const Path& path) {
    return without_gil(0, [&](const auto& run) { return load(path, run); });
  });
}

}  // namespace discriminant::python

// Labels and statistics.

#include <cstring>

#include "common.hpp"

namespace discriminant::python {
namespace {

IndexedLabels indexed(const py::array& labels, std::size_t threads) {
  require(labels.ndim() == 1, "expected a one-dimensional array");
  const Labels view{labels.data(), extent(labels, 0), static_cast<std::size_t>(labels.itemsize()),
                    labels.strides(0)};
  return {labels, without_gil(threads, [&](const auto& run) { return LabelIndex(view, run); })};
}

/// Returns the sorted distinct values of int64 labels, and their `LabelIndex`. Doing this in NumPy
/// would take longer than all the rest of a small fit.
py::tuple indexed_integers(const py::array& labels, std::size_t threads) {
  require(labels.itemsize() == sizeof(std::int64_t), "expected int64");
  IndexedLabels own = indexed(labels, threads);
  std::vector<std::pair<std::int64_t, std::size_t>> found;
  for (const std::size_t row : own.index.first_rows()) {
    std::int64_t label = 0;
    std::memcpy(&label, labels.data(row), sizeof label);
    found.emplace_back(label, found.size());
  }
  std::sort(found.begin(), found.end());
  py::array classes(labels.dtype(), py::array::ShapeContainer{found.size()});
  own.positions.resize(found.size());
  for (std::size_t k = 0; k < found.size(); ++k) {
    static_cast<std::int64_t*>(classes.mutable_data())[k] = found[k].first;
    own.positions[found[k].second] = static_cast<std::int32_t>(k);
  }
  own.index.assign(own.positions);
  return py::make_tuple(classes, std::move(own));
}

}  // namespace

void bind_labels(py::module_& module) {
  module.def("indexed_integers", &indexed_integers);
  py::class_<IndexedLabels>(module, "LabelIndex")
      .def(py::init(&indexed))
      .def_property_readonly("rows", &IndexedLabels::rows)
      .def_property_readonly("first_rows",
                             [](const IndexedLabels& self) { return self.index.first_rows(); })
      .def("assign",
           [](IndexedLabels& self, std::vector<std::int32_t> positions) {
             self.index.assign(self.positions = std::move(positions));
           })
      .def("renumber",
           [](IndexedLabels& self, const std::vector<std::int32_t>& numbers) {
             std::vector<std::int32_t> classes = self.positions;
             for (std::int32_t& k : classes) k = numbers.at(static_cast<std::size_t>(k));
             self.index.assign(classes);
           })
      .def("read", [](const IndexedLabels& self) {
        py::array_t<std::int32_t> classes(self.labels.shape(0));
        self.index.read(0, self.rows(), classes.mutable_data());
        return classes;
      });
}

void bind_statistics(py::module_& module) {
  py::enum_<Scatter>(module, "Scatter")
      .value("per_class", Scatter::per_class)
      .value("pooled", Scatter::pooled)
      .value("diagonal", Scatter::diagonal);
  module.def("check_limits",
             py::overload_cast<std::size_t, std::size_t, Scatter, std::size_t>(&check_limits));

  py::class_<Statistics, std::shared_ptr<Statistics>>(module, "Statistics")
      .def(py::init<std::size_t, std::size_t, Scatter>())
      .def_property_readonly("features", &Statistics::features)
      .def_property_readonly("scatter", &Statistics::scatter)
      .def_property_readonly("weights",
                             [](const Statistics& self) { return array_of(self.weights()); })
      .def_property_readonly("means",
                             [](const Statistics& self) {
                               return rows_of(without_unseen(self.means(), self.weights()),
                                              self.features());
                             })
      .def("select",
           [](const Statistics& self, const std::vector<std::ptrdiff_t>& classes) {
             return self.select({classes.begin(), classes.end()});  // -1 becomes `new_class`
           })
      .def("marginal",
           [](const Statistics& self, const std::vector<std::size_t>& features) {
             return without_gil(1, [&](const auto& run) { return self.marginal(features, run); });
           })
      .def("without",
           [](const Statistics& self, const Statistics& rows, std::size_t threads) {
             return without_gil(threads, [&](const auto& run) { return forget(self, rows, run); });
           })
      .def("plus",
           [](Statistics self, const Statistics& other) {
             without_gil(1, [&](const auto& run) { self.merge(other, 0, run); });
             return self;
           })
      .def(
          py::pickle([](const Statistics& self) { return bytes_of({std::nullopt, self}); },
                     [](const py::bytes& content) { return file_in(content).statistics.value(); }));
  module.def("gather", [](const BatchArrays& arrays, const Options& options, bool means_only,
                          std::size_t threads) {
    const auto batch = batch_of(arrays);
    Gathered gathered = without_gil(threads, [&](const auto& run) {
      return (means_only ? gather_means : gather)(batch.first, batch.second, options, run);
    });
    return py::make_tuple(std::move(gathered.statistics), list_of(gathered.warnings),
                          options.robust ? py::cast(gathered.outliers) : py::none());
  });
  module.def("gather_part", [](const BatchArrays& arrays, Scatter scatter, const Options& options,
                               std::size_t threads) {
    const auto batch = batch_of(arrays);
    return without_gil(threads, [&](const auto& run) {
      return gather_part(batch.first, batch.second, scatter, options, run);
    });
  });
  module.def("merge_earlier",
             [](Statistics& later, const Statistics& earlier, std::size_t rows,
                std::vector<std::size_t> class_rows, const Options& options, std::size_t threads) {
               without_gil(threads, [&](const auto& run) {
                 merge_earlier(later, earlier, {rows, std::move(class_rows)}, options, run);
               });
             });
}

}  // namespace discriminant::python

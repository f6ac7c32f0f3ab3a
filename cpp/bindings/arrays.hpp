#pragma once

// Between NumPy arrays and the core's views. The Python layer has already explained bad input to
// the user; the checks here only keep memory safe.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "discriminant/discriminant.hpp"

namespace discriminant::python {

namespace py = pybind11;

inline void require(bool met, const char* what) {
  if (!met) throw py::value_error(what);
}

inline std::size_t extent(const py::array& array, py::ssize_t axis) {
  return static_cast<std::size_t>(array.shape(axis));
}

/// Empty unless the cells are float32 or float64 in this machine's byte order.
inline std::optional<Precision> precision_of(const py::array& array) {
  const py::dtype type = array.dtype();
  constexpr char foreign = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
  if (type.byteorder() == foreign) return std::nullopt;
  if (type.char_() == 'd') return Precision::float64;
  if (type.char_() == 'f') return Precision::float32;
  // On Windows and Apple's ARM, NumPy's long double is a double under another name.
  if (type.char_() == 'g' && type.itemsize() == sizeof(double)) return Precision::float64;
  return std::nullopt;
}

/// A one-dimensional array becomes one column.
inline Table table_of(const py::array& array) {
  const auto precision = precision_of(array);
  if (!precision || array.ndim() < 1 || array.ndim() > 2) {
    throw py::value_error("expected a float32 or float64 array of one or two dimensions");
  }
  const bool matrix = array.ndim() == 2;
  const std::size_t columns = matrix ? extent(array, 1) : 1;
  // NumPy gives an axis of length 1 any stride.
  const std::ptrdiff_t column_stride = columns > 1 ? array.strides(1) : array.itemsize();
  return {array.data(), extent(array, 0), columns, array.strides(0), column_stride, *precision};
}

inline std::optional<Table> table_of(const std::optional<py::array>& array) {
  return array ? std::optional(table_of(*array)) : std::nullopt;
}

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

inline std::vector<double> vector_of(const Doubles& array) {
  return {array.data(), array.data() + array.size()};
}

/// A read-only view, which keeps `owner` alive.
inline py::array view_of(const std::vector<double>& values, py::handle owner) {
  py::array_t<double> view(static_cast<py::ssize_t>(values.size()), values.data(), owner);
  view.attr("setflags")(false);
  return view;
}

using Shape = std::vector<py::ssize_t>;

/// Hands the memory over to NumPy. An extent of -1 is worked out.
template <class T = double>
py::array array_of(std::vector<T> values, const Shape& shape = {-1}) {
  using Values = std::vector<T>;
  const auto* owned = new Values(std::move(values));
  const py::capsule owner(owned, [](void* held) { delete static_cast<Values*>(held); });
  return py::array_t<T>(static_cast<py::ssize_t>(owned->size()), owned->data(), owner)
      .reshape(shape);
}

/// As rows of this length.
inline py::array rows_of(std::vector<double> values, std::size_t length) {
  return array_of(std::move(values), {-1, static_cast<py::ssize_t>(length)});
}

/// Makes NaN of the placeholders of classes without weight. Each class has an equal run of values.
inline std::vector<double> without_unseen(std::vector<double> values,
                                          const std::vector<double>& weights) {
  const std::size_t run = values.size() / weights.size();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] == 0)
      std::fill_n(&values[k * run], run, std::numeric_limits<double>::quiet_NaN());
  }
  return values;
}

/// An index and the array that it reads.
struct IndexedLabels {
  py::array labels;
  LabelIndex index;
  std::vector<std::int32_t> positions{};  ///< of its labels, among the sorted classes

  [[nodiscard]] std::size_t rows() const { return extent(labels, 0); }
  [[nodiscard]] ClassReader reader(std::size_t expected_rows) const {
    require(rows() == expected_rows, "expected one label per row");
    return [this](std::size_t first, std::size_t count, std::int32_t* out) {
      index.read(first, count, out);
    };
  }
};

using Weights = std::optional<py::array>;

/// Python's tuple of the rows, their labels, the number of classes, the weights and the epsilons.
using BatchArrays =
    std::tuple<py::array, const IndexedLabels&, std::size_t, Weights, std::vector<double>>;

/// The batch, which borrows the arrays, and its number of classes.
inline std::pair<Batch, std::size_t> batch_of(const BatchArrays& arrays) {
  const auto& [rows, labels, classes, weights, epsilons] = arrays;
  const Table table = table_of(rows);
  return {{table, labels.reader(table.rows), table_of(weights), epsilons}, classes};
}

void bind_messages(py::module_& module);
void bind_options(py::module_& module);
void bind_labels(py::module_& module);
void bind_statistics(py::module_& module);
void bind_scoring(py::module_& module);
void bind_parameters(py::module_& module);
void bind_formulas(py::module_& module);
void bind_learning(py::module_& module);
void bind_validation(py::module_& module);
void bind_metrics(py::module_& module);
void bind_report(py::module_& module);
void bind_files(py::module_& module);

}  // namespace discriminant::python

#pragma once

// What the bindings share: conversions between Python objects and the core's types, and releasing
// the GIL. The Python layer has already checked the user's input and explained any error, so the
// checks here only ensure memory safety.

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <thread>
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

/// NumPy has no bfloat16, so values from DLPack are held in a record with one field of that name.
py::dtype bfloat16_record();

/// Empty unless the core reads the array's type, in the native byte order.
inline std::optional<Precision> precision_of(const py::array& array) {
  const py::dtype type = array.dtype();
  constexpr char foreign = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
  if (type.byteorder() == foreign) return std::nullopt;
  if (type.char_() == 'd') return Precision::float64;
  if (type.char_() == 'f') return Precision::float32;
  // On Windows and Apple's ARM, NumPy's long double is a double under another name.
  if (type.char_() == 'g' && type.itemsize() == sizeof(double)) return Precision::float64;
  if (type.char_() == 'e') return Precision::float16;
  if (type.char_() == 'E' && type.itemsize() == 2) return Precision::bfloat16;  // of ml_dtypes
  if (type.has_fields() && type.equal(bfloat16_record())) return Precision::bfloat16;
  const bool is_signed = type.kind() == 'i';
  if (!is_signed && type.kind() != 'u') return std::nullopt;
  if (type.itemsize() == 1) return is_signed ? Precision::int8 : Precision::uint8;
  if (type.itemsize() == 2) return is_signed ? Precision::int16 : Precision::uint16;
  if (type.itemsize() == 4) return is_signed ? Precision::int32 : Precision::uint32;
  return is_signed ? Precision::int64 : Precision::uint64;
}

/// A one-dimensional array becomes one column.
inline Table table_of(const py::array& array) {
  const auto precision = precision_of(array);
  if (!precision || array.ndim() < 1 || array.ndim() > 2) {
    throw py::value_error("expected an array of numbers, of one or two dimensions");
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

/// Moves the values into a NumPy array without copying. One extent may be -1, as in `reshape`.
template <class T = double>
py::array array_of(std::vector<T> values, const Shape& shape = {-1}) {
  using Values = std::vector<T>;
  const auto* owned = new Values(std::move(values));
  const py::capsule owner(owned, [](void* held) { delete static_cast<Values*>(held); });
  return py::array_t<T>(static_cast<py::ssize_t>(owned->size()), owned->data(), owner)
      .reshape(shape);
}

/// The same, as a matrix with `length` columns.
inline py::array rows_of(std::vector<double> values, std::size_t length) {
  return array_of(std::move(values), {-1, static_cast<py::ssize_t>(length)});
}

/// Replaces the placeholder values of classes of weight 0 with NaN. `values` holds the same number
/// of values for each class, class by class.
inline std::vector<double> without_unseen(std::vector<double> values,
                                          const std::vector<double>& weights) {
  const std::size_t run = values.size() / weights.size();
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (weights[k] == 0)
      std::fill_n(&values[k * run], run, std::numeric_limits<double>::quiet_NaN());
  }
  return values;
}

/// A `LabelIndex` and the array that it borrows.
struct IndexedLabels {
  py::array labels;
  LabelIndex index;
  std::vector<std::int32_t> positions{};  ///< each distinct label's index in the sorted classes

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

/// Releases the GIL for its lifetime.
class ReleasedGil {
 public:
  ReleasedGil() : state_(PyEval_SaveThread()) {}
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() { acquire(); }

  /// Runs Python's signal handlers. True if one raised; its exception is then pending.
  bool signal_raised() {
    acquire();
    const bool raised = PyErr_CheckSignals() != 0;
    state_ = PyEval_SaveThread();
    return raised;
  }

 private:
  // At exit, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding its stack,
  // which would abort the process at the first noexcept frame. The thread sleeps instead.
  __attribute__((noinline)) void acquire() {
    struct SleepIfUnwound {
      bool unwinding = true;
      ~SleepIfUnwound() {
        while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
      }
    } guard;
    PyEval_RestoreThread(state_);
    guard.unwinding = false;
  }

  PyThreadState* state_;
};

/// Returns `work(execution)`, run without the GIL and stopped by Ctrl-C.
template <class Work>
auto without_gil(std::size_t threads, const Work& work) {
  try {
    ReleasedGil gil;
    return work(Execution{threads, [&gil] { return gil.signal_raised(); }});
  } catch (const Interrupted&) {
    throw py::error_already_set();
  }
}

// An error or warning reaches Python as the name of its cause and a list of message parts. A part
// is either plain text or, where the message names a row, column, class or option, a tuple of
// (subject, index, text).

/// A (cause, parts) tuple for each warning.
py::list list_of(const std::vector<Warning>& warnings);

inline py::list list_of(const std::optional<Warning>& warning) {
  return warning ? list_of(std::vector{*warning}) : py::list();
}

/// The model and the list of its warnings.
inline py::tuple tuple_of(const Solution& solution) {
  return py::make_tuple(solution.model, list_of(solution.warnings));
}

// `to_bytes` and `from_bytes`, without the GIL. Pickles of the core's values are model files too,
// and hold everything.

py::bytes bytes_of(ModelFile file);
ModelFile file_in(const py::bytes& content);

// The fast path for scoring one row, which keeps the GIL. It accepts only a contiguous, finite row
// of the right length. For anything else it returns false, and the Python layer converts the row or
// reports the error.

/// Returns `use(values)` if `row` is a plain, contiguous array of numbers of length `features`, and
/// otherwise false.
template <class Use>
bool with_dense_row(py::handle row, std::size_t features, const Use& use) {
  // A subclass, such as a masked array, may mark some values as missing.
  if (Py_TYPE(row.ptr()) != py::detail::npy_api::get().PyArray_Type_) return false;
  const auto array = py::reinterpret_borrow<py::array>(row);
  constexpr int dense = int{py::array::c_style} | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};
  if (array.ndim() != 1 || extent(array, 0) != features || (array.flags() & dense) != dense) {
    return false;
  }
  const auto precision = precision_of(array);
  if (precision == Precision::float64) return use(static_cast<const double*>(array.data()));
  if (precision == Precision::float32) return use(static_cast<const float*>(array.data()));
  if (!precision) return false;
  std::vector<double> values(features);
  read_row({array.data(), 1, features, 0, array.itemsize(), *precision}, 0, values.data());
  return use(static_cast<const double*>(values.data()));
}

/// Marginalizing a row with many features can take seconds, which is too long to hold the GIL and
/// ignore Ctrl-C.
template <class T>
bool may_take_long(const T* x, std::size_t features, const Decision& decision) {
  return features > 256 && decision.marginalize &&
         std::any_of(x, x + features, [](T value) { return std::isnan(value); });
}

/// Fills `out` by calling `write(values, posteriors)`, which returns a `Status`. The posteriors go
/// through a buffer, so `out` may be the row itself, and is unchanged if the row is refused.
template <class Classifier, class Write>
bool write_posteriors(const Classifier& classifier, const Decision& decision, py::handle row,
                      py::array& out, const Write& write) {
  if (out.ndim() != 1 || extent(out, 0) != classifier.classes() || !out.writeable() ||
      precision_of(out) != Precision::float64)
    throw InputError("out must be a writable float64 array with one value per class", {});
  // Not `thread_local`, whose destructor MinGW may run after it has freed the thread's storage.
  std::array<double, 256> few;  // NOLINT(*-member-init): written before it is read
  std::vector<double> many(classifier.classes() > few.size() ? classifier.classes() : 0);
  double* posteriors = many.empty() ? few.data() : many.data();
  const bool scored = with_dense_row(row, classifier.features(), [&](const auto* x) {
    return !may_take_long(x, classifier.features(), decision) && write(x, posteriors) == Status::ok;
  });
  char* to = static_cast<char*>(out.mutable_data());
  for (std::size_t k = 0; scored && k < classifier.classes(); ++k, to += out.strides(0)) {
    std::memcpy(to, &posteriors[k], sizeof(double));
  }
  return scored;
}

void bind_dlpack(py::module_& module);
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

#pragma once

// One-row scoring, which keeps the GIL. Anything but a dense, finite row of the right width is
// declined, and the Python layer then converts it or explains the fault.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "arrays.hpp"

namespace discriminant::python {

/// Returns `use(cells)` for a plain float array of `features` dense cells, and otherwise false.
template <class Use>
bool with_dense_row(py::handle row, std::size_t features, const Use& use) {
  // A subclass, such as a masked array, may hide cells.
  if (Py_TYPE(row.ptr()) != py::detail::npy_api::get().PyArray_Type_) return false;
  const auto array = py::reinterpret_borrow<py::array>(row);
  constexpr int dense = int{py::array::c_style} | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};
  if (array.ndim() != 1 || extent(array, 0) != features || (array.flags() & dense) != dense) {
    return false;
  }
  const auto precision = precision_of(array);
  if (precision == Precision::float64) return use(static_cast<const double*>(array.data()));
  return precision == Precision::float32 && use(static_cast<const float*>(array.data()));
}

/// A wide row with missing values can take seconds, which is too long to hold the GIL and to leave
/// Ctrl-C unheard.
template <class T>
bool may_take_long(const T* x, std::size_t features, const Decision& decision) {
  return features > 256 && decision.marginalize &&
         std::any_of(x, x + features, [](T value) { return std::isnan(value); });
}

/// Fills `out` from `write(cells, posteriors)`, which returns a `Status`. The posteriors pass
/// through a buffer, so that `out` may be the row itself and is left as it was by a refusal.
template <class Classifier, class Write>
bool write_posteriors(const Classifier& classifier, const Decision& decision, py::handle row,
                      py::array& out, const Write& write) {
  if (!(out.ndim() == 1 && extent(out, 0) == classifier.classes() && out.writeable() &&
        precision_of(out) == Precision::float64))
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

}  // namespace discriminant::python

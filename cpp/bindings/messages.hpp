#pragma once

// Errors and warnings reach Python as a cause's name and a list of parts. A part is a text, or for
// a mention its subject, its index and its text.

#include <pybind11/pybind11.h>

#include <vector>

#include "discriminant/solve.hpp"

namespace discriminant::python {

/// A cause and parts for each.
pybind11::list list_of(const std::vector<Warning>& warnings);

inline pybind11::list list_of(const std::optional<Warning>& warning) {
  return warning ? list_of(std::vector{*warning}) : pybind11::list();
}

/// The model, and that list.
inline pybind11::tuple tuple_of(const Solution& solution) {
  return pybind11::make_tuple(solution.model, list_of(solution.warnings));
}

}  // namespace discriminant::python

#pragma once

#include <cstddef>
#include <vector>

namespace discriminant::detail {

/// Permutes the items of `values`, so that item k is the former item `order[k]`. Each item is a run
/// of `values.size() / order.size()` elements, such as a row of a matrix.
template <class T>
std::vector<T> reordered(const std::vector<T>& values, const std::vector<std::size_t>& order) {
  const std::size_t width = values.size() / order.size();
  std::vector<T> result;
  for (const std::size_t k : order) {
    for (std::size_t j = 0; j < width; ++j) result.push_back(values.at((k * width) + j));
  }
  return result;
}

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <vector>

#include "statistics/moments.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

/// Joins single rows to moments, without allocating. Weights and means are always current; the
/// scatters only after `flush`, since adding residuals in blocks is quicker and rounds less.
/// Moments that hold their rows gain each at once, which may allocate.
class RowAdder {
 public:
  explicit RowAdder(const Moments& moments);

  /// Whether it was made for moments of this form.
  [[nodiscard]] bool suits(const Moments& moments) const {
    return holding_ == moments.holds_rows();
  }

  /// Throws `InputError` if the row, `moments.stride` doubles, is not finite or would overflow.
  static void check(const Moments& moments, const double* row, std::size_t k, double weight);
  /// Returns r, where the true scatter gains r r'.
  const double* add(Moments& moments, const double* row, std::size_t k, double weight);
  void flush(Moments& moments);

 private:
  void flush(Moments& moments, std::size_t s);

  const Kernels& kernels_ = kernels();
  bool holding_;
  std::size_t capacity_;
  Buffer residual_;
  Buffer waiting_;  // `capacity_` residuals for each scatter, in its stored units
  std::vector<std::size_t> counts_;
};

}  // namespace discriminant::detail

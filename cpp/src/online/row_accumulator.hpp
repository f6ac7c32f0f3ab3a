#pragma once

#include <cstddef>
#include <vector>

#include "statistics/moments.hpp"
#include "support/buffer.hpp"
#include "support/kernel_dispatch.hpp"

namespace discriminant::detail {

/// Adds single rows to moments, without allocating. Weights and means are always current. The
/// scatters are current only after `flush`, since adding residuals in blocks is faster and rounds
/// less. Moments in low-rank form receive each residual at once, which may allocate.
class RowAccumulator {
 public:
  explicit RowAccumulator(const Moments& moments);

  /// Whether it was made for moments of this form, dense or low-rank.
  [[nodiscard]] bool suits(const Moments& moments) const {
    return low_rank_ == moments.is_low_rank();
  }

  /// Throws `InputError` if the row, `moments.stride` doubles, is not finite or would overflow.
  static void check(const Moments& moments, const double* row, std::size_t k, double weight);
  /// Returns the residual r, where the scatter (with its decay factor applied) grows by r r'.
  const double* add(Moments& moments, const double* row, std::size_t k, double weight);
  void flush(Moments& moments);

 private:
  void flush(Moments& moments, std::size_t s);

  CentreBlock centre_block_ = centring_kernel();
  bool low_rank_;
  std::size_t capacity_;
  Buffer residual_;
  // Up to `capacity_` buffered residuals per scatter, divided by the root of its decay factor.
  Buffer waiting_;
  std::vector<std::size_t> counts_;
};

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "statistics/moments.hpp"

namespace discriminant::detail {

/// Some rows of a table with adjacent cells, all of one class.
struct ClassRows {
  std::size_t class_index = 0;
  Table table;
  const std::uint32_t* picks = nullptr;
  std::size_t count = 0;
  const double* weights = nullptr;    ///< positive; null means 1, for unfaded moments only
  const double* remainder = nullptr;  ///< a low-order part that all rows share, or null
};

/// The block that joins these rows to their class, but for its residuals. It borrows
/// `root_weights`, which it fills. The class gains the block's weight at once.
Block joining_block(Moments& moments, const ClassRows& group, double* root_weights);

/// Joins small groups of rows to moments. For a pooled scatter, the residuals of several groups
/// wait for one update, so that many classes cost no more than few.
class Absorber {
 public:
  /// The rows per scatter update: enough to pay for loading the scatter, few enough to stay cached.
  static std::size_t block_rows(std::size_t features);

  /// Groups may have up to `most_rows` rows, and have `all_rows` in all.
  Absorber(Moments& moments, std::size_t most_rows, std::size_t all_rows);

  void absorb(const ClassRows& group, Lookahead& ahead);
  /// Must follow the last `absorb`.
  void finish();

 private:
  /// Adds the waiting residuals to scatter s, which is not a class index if the scatter is pooled.
  void update_scatter(std::size_t s, Lookahead& ahead);

  Moments& moments_;
  const Kernels& kernels_ = kernels();
  Buffer residuals_;
  std::size_t most_waiting_;
  std::size_t waiting_ = 0;
  std::vector<double> root_weights_;
};

}  // namespace discriminant::detail

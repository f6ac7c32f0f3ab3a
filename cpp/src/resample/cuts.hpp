#pragma once

// Which rows go into which fold.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/table.hpp"

namespace discriminant::detail {

/// Cuts each class's rows, in their order, into a run for each fold. The sizes of a class's runs
/// differ by at most one, and so do those of the folds. A row of weight 0 does not count, and
/// joins the run that is under way.
class RunCutter {
 public:
  /// `class_rows` counts the rows that have weight.
  RunCutter(const std::vector<std::size_t>& class_rows, std::size_t folds);

  /// Writes the folds of the next rows. Throws `InputError` for a row that was not counted.
  void cut(const std::int32_t* classes, const std::optional<Table>& weights, std::size_t count,
           std::int32_t* out);

 private:
  struct Runs {
    std::size_t rows = 0;
    std::size_t first_longer = 0;  // the folds from this one on, cyclically, share the remainder
    std::size_t next_fold = 0;
    std::size_t left = 0;  // in the run before that
  };
  void start_run(Runs& runs) const;

  std::size_t folds_;
  std::vector<Runs> classes_;
};

/// Each group's fold: from the largest down, each joins the fold that has the fewest rows.
std::vector<std::int32_t> balanced_folds(const std::vector<std::size_t>& group_rows,
                                         std::size_t folds);

}  // namespace discriminant::detail

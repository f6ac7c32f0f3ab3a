#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "fit/missing_cells.hpp"
#include "fit/sorted_rows.hpp"
#include "gaussian/holes.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// The Gaussians of some of a group's rows, by which all its rows are judged.
class TrimmedFit {
 public:
  struct Verdict {
    double distance;  ///< squared, for each observed cell
    bool far;
  };

  /// `kept` has 1 or 0 for each row, and is borrowed as the group is. `grains` are each column's.
  /// Under a diagonal form, each column is judged alone.
  TrimmedFit(const Group& group, const std::vector<double>& kept, Form form, const VectorXd& grains,
             const Execution& execution);
  TrimmedFit(const TrimmedFit&) = delete;
  TrimmedFit& operator=(const TrimmedFit&) = delete;
  ~TrimmedFit() = default;

  /// Null if the form is diagonal, or the rows give no covariance.
  [[nodiscard]] const Whitener* whitener() const { return whitener_ ? &*whitener_ : nullptr; }

  /// Judges rows [first, end), and writes their residuals, with any holes filled, `group.stride`
  /// apart.
  void judge(std::size_t first, std::size_t end, Verdict* verdicts, double* residuals) const;

 private:
  [[nodiscard]] bool is_far(std::size_t i, double distance, double cells, Index column,
                            double level) const;
  [[nodiscard]] Index sparsest_column(std::size_t i) const;
  [[nodiscard]] bool has_far_cell(std::size_t i, const double* r, double cells) const;

  const Group& group_;
  const std::vector<double>& kept_;
  Completed fit_;
  // Of each column, in the kept rows.
  VectorXd coverages_;
  VectorXd freedoms_;
  double freedom_ = 0;
  VectorXd scales_;  // one over each deviation, or 0
  std::optional<Whitener> whitener_;
  std::optional<InverseCovariance> inverse_;
};

}  // namespace discriminant::detail

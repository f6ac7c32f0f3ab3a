#include "fit/working_gaussian.hpp"

#include <cmath>

#include "gaussian/rank.hpp"

namespace discriminant::detail {

MatrixXd means_of(const Moments& moments) {
  return MatrixXd::Map(moments.means.data(), index(moments.stride), index(moments.classes))
      .topRows(index(moments.features));
}

VectorXd pooled_entries(const Moments& moments, double divisor, TaskRunner& runner) {
  Covariance pooled(moments, {false, moments.structure.form});
  for (std::size_t k = 0; k < moments.scatter_count(); ++k) pooled.add_scatter(moments, k, divisor);
  pooled.pack(runner);
  return pooled.entries();
}

std::vector<std::size_t> constant_columns(const VectorXd& variances) {
  std::vector<std::size_t> columns;
  for (Index j = 0; j < variances.size(); ++j) {
    if (!std::isnormal(variances[j])) columns.push_back(size(j));
  }
  return columns;
}

std::optional<Whitener> ridged_whitener(VectorXd entries, Packing packing,
                                        const std::vector<std::size_t>& left_out,
                                        TaskRunner& runner) {
  if (!entries.allFinite()) return std::nullopt;
  const CovarianceView view(entries.data(), packing);
  std::optional<Whitener> whitener = Whitener::of(view, left_out, runner);
  if (whitener && clears_noise(*whitener, collinear_noise(view))) return whitener;
  for (std::size_t j = 0; j < packing.features; ++j)
    entries[index(packing.start(j))] *= 1 + (collinear_share / 100);
  return Whitener::of(view, left_out, runner);
}

}  // namespace discriminant::detail

#include "fit/trimmed_fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "fit/working_gaussian.hpp"
#include "support/distributions.hpp"

namespace discriminant::detail {
namespace {

/// The share of clean Gaussian rows that are far.
constexpr double far_level = 1e-3;

/// Below chi-squared's point at that level, so that most rows need no tail probability.
double surely_near(double cells) { return cells + (3 * std::sqrt(2 * cells)) + 5; }

Completed gather_kept(const Group& group, const std::vector<double>& kept, Form form,
                      const Execution& execution) {
  const Structure structure{false, form};
  return gather_incomplete(group.batch(kept.data()), group.classes,
                           {structure, structure.scatter(), 1e-2}, execution);
}

}  // namespace

TrimmedFit::TrimmedFit(const Group& group, const std::vector<double>& kept, Form form,
                       const VectorXd& grains, const Execution& execution)
    : group_(group),
      kept_(kept),
      fit_(gather_kept(group, kept, form, execution)),
      scales_(VectorXd::Zero(grains.size())) {
  const auto rows = VectorXd::Map(fit_.statistics.weights().data(), index(group.classes));
  if (fit_.cells.size() == 0) fit_.cells = rows.transpose().replicate(grains.size(), 1);
  coverages_ = fit_.cells.rowwise().sum() / rows.sum();
  freedoms_ = (fit_.cells.array() - 1).max(0.0).rowwise().sum();
  freedom_ = (rows.array() - 1).max(0.0).sum();
  if (freedom_ == 0) return;
  TaskRunner runner(execution);
  const Packing packing{form, group.features};
  VectorXd entries = pooled_entries(fit_.statistics.moments(), freedom_, runner);
  for (Index j = 0; j < grains.size(); ++j) {
    // A step in a discrete column is then at most two deviations, however rare it is.
    scales_[j] = entries[index(packing.start(size(j)))] += grains[j] * grains[j] / 4;
  }
  const std::vector<std::size_t> constant = constant_columns(scales_);
  scales_ = scales_.cwiseSqrt().cwiseInverse();
  scales_(constant).setZero();
  if (form == Form::full)
    whitener_ = ridged_whitener(std::move(entries), packing, constant, runner);
  if (whitener_) inverse_.emplace(*whitener_, form, runner);
}

// A new row's squared distance is a multiple of Hotelling's T^2, which follows F. A kept row gets
// the distance that it would have under the others. The evidence is that of the column's cells.
bool TrimmedFit::is_far(std::size_t i, double distance, double cells, Index column,
                        double level) const {
  const double rows = fit_.cells(column, index(group_.class_of(i)));
  const bool kept = kept_[i] > 0;
  const double rest = freedoms_[column] - cells + (kept ? 0 : 1);
  if (rest < 1 || rows <= (kept ? 1 : 0)) return false;
  double odds = distance / (freedom_ * coverages_[column]) * rows / (kept ? rows - 1 : rows + 1);
  if (kept) odds = odds < 1 ? odds / (1 - odds) : std::numeric_limits<double>::infinity();
  return odds * rest > surely_near(cells) && f_tail(odds * rest / cells, cells, rest) < level;
}

// Of those that row i has, in its class.
Index TrimmedFit::sparsest_column(std::size_t i) const {
  const auto cells = fit_.cells.col(index(group_.class_of(i)));
  Index sparsest = -1;
  for (Index j = 0; j < cells.size(); ++j) {
    if (std::isnan(group_.row(i)[j])) continue;
    if (sparsest < 0 ||
        std::pair(cells[j], freedoms_[j]) < std::pair(cells[sparsest], freedoms_[sparsest]))
      sparsest = j;
  }
  return sparsest;
}

// A cell within three deviations can be far only in a tiny sample, and only if it is the farthest.
bool TrimmedFit::has_far_cell(std::size_t i, const double* r, double cells) const {
  const auto squares = VectorXd::Map(r, scales_.size()).cwiseProduct(scales_).cwiseAbs2();
  const double least = std::min(9.0, 0.99 * squares.maxCoeff());
  for (Index j = 0; j < scales_.size(); ++j) {
    if (squares[j] < least || std::isnan(group_.row(i)[j])) continue;
    if (is_far(i, squares[j], 1, j, far_level / cells)) return true;
  }
  return false;
}

void TrimmedFit::judge(std::size_t first, std::size_t end, Verdict* verdicts,
                       double* residuals) const {
  const Moments& moments = fit_.statistics.moments();
  const Index d = scales_.size();
  const auto varying = static_cast<double>((scales_.array() > 0).count());
  const bool complete = coverages_.minCoeff() == 1;
  std::vector<std::uint32_t> columns(group_.features);
  std::vector<double> scratch;
  for (std::size_t i = first; i < end; ++i) {
    const std::size_t at = group_.class_of(i) * moments.stride;
    auto r = VectorXd::Map(residuals + (i * group_.stride), d);
    const Holes holes =
        take_holes(group_.row(i), &moments.means[at], scales_, r.data(), columns.data());
    const double cells = varying - static_cast<double>(holes.count);
    Verdict& verdict = verdicts[i] = {0, false};
    if (cells == 0) continue;
    if (inverse_ && holes.count > 0) {
      scratch.resize(HoleBlock::scratch_size(holes.count, Form::full));
      HoleBlock(*inverse_, holes, scratch.data()).fill(r.data());
    }
    const double distance =
        inverse_ ? inverse_->squared_length(r.data()) : r.cwiseProduct(scales_).squaredNorm();
    if (!std::isfinite(distance)) {
      verdict = {std::numeric_limits<double>::infinity(), true};
    } else if (!inverse_) {
      verdict = {distance / cells, has_far_cell(i, r.data(), cells)};
    } else {
      // With few rows F is too lenient to find even a gross error, which its own column shows.
      const bool far =
          is_far(i, distance, cells, complete ? 0 : sparsest_column(i), far_level) ||
          (distance > surely_near(cells) && chi_squared_tail(distance, cells) < far_level &&
           has_far_cell(i, r.data(), cells));
      verdict = {distance / cells, far};
    }
  }
}

}  // namespace discriminant::detail

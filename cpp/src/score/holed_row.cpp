#include "score/holed_row.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <utility>

#include "support/table_access.hpp"

namespace discriminant::detail {

// NOLINTNEXTLINE(*-member-init): the stack is written before it is read
HoledRow::HoledRow(const Scorer& scorer, const Table& rows, std::size_t i, TaskRunner* runner)
    : scorer_(scorer),
      gaussians_(*scorer.gaussians),
      layout_(*scorer.holes),
      features_(rows.columns),
      classes_(scorer.rule.classes),
      rows_(rows),
      position_(i),
      runner_(runner),
      row_(slice(rows, i, 1)),
      residuals_(take(features_)),
      values_(take(classes_)) {
  if (row_.precision != Precision::float64 || row_.column_stride != sizeof(double)) {
    double* cells = take(features_);
    Lookahead nothing;
    scorer.kernels.copy_rows(row_, cells, features_, nothing);
    row_ = row_major(cells, 1, features_);
  }
  auto* columns = reinterpret_cast<std::uint32_t*>(take((features_ + 1) / 2));
  std::uninitialized_default_construct_n(columns, features_);
  holes_ = take_holes(row_.data, layout_.centre.data(), gaussians_.whitener(0).gains(), residuals_,
                      columns);
}

double* HoledRow::take_from_heap(std::size_t count) { return heap_.emplace_back(count).data(); }

void HoledRow::centre_on(const double* centre, const double* remainder) {
  using Cells = Eigen::Map<const Eigen::ArrayXd>;
  const Index d = index(features_);
  auto r = Eigen::ArrayXd::Map(residuals_, d);
  std::memcpy(residuals_, row_.data, features_ * sizeof(double));  // the row may be unaligned
  r = (r - Cells(centre, d)) - Cells(remainder, d);
  for (std::size_t a = 0; a < holes_.count; ++a) residuals_[holes_.columns[a]] = 0;
  for (const std::size_t j : gaussians_.parameters.dropped) {
    if (std::isnan(residuals_[j])) residuals_[j] = 0;
  }
}

TaskRunner& HoledRow::runner() {
  static const Execution one_thread{1, {}};
  if (runner_ == nullptr) runner_ = &own_runner_.emplace(one_thread);
  return *runner_;
}

void HoledRow::factor(std::size_t k, bool wants_linear) {
  const Structure structure = gaussians_.structure();
  const std::size_t i = structure.index_of(k);
  if (std::exchange(factored_, i) == i) return;
  // Of very many holes, the other columns are quicker to factor.
  const bool few =
      structure.diagonal() || holes_.count <= std::max<std::size_t>(256, features_ / 2);
  if (few && !layout_.inverses.empty()) {
    if (block_space_ == nullptr)
      block_space_ = take(HoleBlock::scratch_size(holes_.count, structure.form));
    if (block_.emplace(layout_.inverses[i], holes_, block_space_).least_pivot() > 1e-9) return;
  }
  block_.reset();
  marginal_ = layout_.marginals.find(i, holes_, wants_linear, runner());
}

double HoledRow::marginal_distance(std::size_t k) {
  const std::optional<Whitener>& whitener = marginal_->whitener;
  if (!whitener) return std::numeric_limits<double>::quiet_NaN();
  const auto r = MatrixXd::Map(residuals_, index(features_), 1);
  const Woodbury* woodbury = whitener->woodbury();
  if (woodbury == nullptr) return whitener->apply(r, runner()).squaredNorm();
  const MatrixXd& means = marginal_->mean_stacks;
  if (means.size() == 0) return woodbury->squared_length(residuals_, woodbury->stack(r, runner()));
  // The stack is linear in the residuals, so one pass over the model's rows serves all classes.
  if (stack_about_centre_.size() == 0)
    stack_about_centre_ = woodbury->stack(r, runner()) + means.col(index(k));
  return woodbury->squared_length(residuals_, stack_about_centre_ - means.col(index(k)));
}

double HoledRow::distance(std::size_t k) {
  factor(k);
  const Parameters& parameters = gaussians_.parameters;
  centre_on(&parameters.means[k * features_], &parameters.mean_remainders[k * features_]);
  if (!block_) return marginal_distance(k);
  block_->fill(residuals_);
  return layout_.inverses[gaussians_.structure().index_of(k)].squared_length(residuals_);
}

double* HoledRow::distances() {
  for (std::size_t k = 0; k < classes_; ++k) values_[k] = distance(k);
  return values_;
}

double* HoledRow::log_densities() {
  const std::size_t observed = gaussians_.rank() - holes_.count;
  double constant = 0;  // exactly so without cells, which leaves equal priors tied
  for (std::size_t k = 0; k < classes_; ++k) {
    const double length = distance(k);
    if (observed > 0 && (k == 0 || gaussians_.structure().per_class)) {
      constant = static_cast<double>(observed) * log_two_pi;
      if (block_) constant += block_->observed_log_determinant();
      if (!block_ && marginal_->whitener) constant += marginal_->whitener->log_determinant();
    }
    values_[k] = -(length + constant) / 2;
  }
  return values_;
}

double* HoledRow::log_likelihoods() { return score_linearly() ? values_ : log_densities(); }

bool HoledRow::score_linearly() {
  constexpr double most_cancellation = 1e6;
  if (holes_.count == gaussians_.rank() || gaussians_.structure().per_class) return false;
  if (gaussians_.is_low_rank()) return score_linearly_in_low_rank();
  if (!(layout_.cancellation <= most_cancellation)) return false;
  factor(0);
  if (!block_) return false;
  HoleBlock& block = *block_;
  if (std::max(layout_.cancellation, 100.0) > most_cancellation * block.least_pivot()) return false;
  double* scratch = take(gaussians_.structure().diagonal() ? 0 : holes_.count * (panel + 1));
  block.score(residuals_, layout_.linear.data(), classes_, scratch, values_);
  return true;
}

// A pattern's coefficients cost two passes over the model's rows for each class, and then save one
// for each row. So with many classes they are used only where the row before lacks these columns
// too. That depends on the table alone, and so the result does not depend on the threads.
bool HoledRow::score_linearly_in_low_rank() {
  constexpr std::size_t few_classes = 4;
  const auto was_missing = [&](std::uint32_t j) {
    return std::isnan(value_at(rows_, position_ - 1, j));
  };
  const bool repeats =
      position_ > 0 && std::all_of(holes_.columns, holes_.columns + holes_.count, was_missing);
  if (classes_ > few_classes && !repeats) return false;
  factor(0, true);
  const auto& [coefficients, squared_lengths] = marginal_->linear;
  if (coefficients.size() == 0) return false;
  for (Index k = 0; k < coefficients.cols(); ++k) {
    values_[k] = coefficients.col(k).dot(VectorXd::Map(residuals_, coefficients.rows())) -
                 (squared_lengths[k] / 2);
  }
  return true;
}

// The holes' mean is linear in the class's, so the posteriors can average the classes first.
const double* HoledRow::expected() {
  const Rule untempered{classes_,        1, scorer_.decision.log_priors().data(),
                        Choice::highest, 0, nullptr};
  scorer_.kernels.normalize_row(untempered, log_likelihoods());
  const Parameters& parameters = gaussians_.parameters;
  double* mean = take(features_);
  for (std::size_t j = 0; j < features_; ++j) {
    mean[j] = 0;
    for (std::size_t k = 0, i = j; k < classes_; ++k, i += features_) {
      mean[j] +=
          values_[k] * ((parameters.means[i] - layout_.centre[j]) + parameters.mean_remainders[i]);
    }
  }
  centre_on(layout_.centre.data(), mean);
  factor(0);
  if (block_) {
    block_->fill(residuals_);
  } else if (const std::optional<Whitener>& whitener = marginal_->whitener) {
    const Solved solved = whitener->solve(MatrixXd::Map(residuals_, index(features_), 1), runner());
    const VectorXd filled = gaussians_.covariance(0).times(solved.columns, runner());
    for (std::size_t a = 0; a < holes_.count; ++a)
      residuals_[holes_.columns[a]] = filled[holes_.columns[a]];
  }
  for (std::size_t j = 0; j < features_; ++j) residuals_[j] += mean[j];
  return std::isnan(values_[0]) ? nullptr : residuals_;
}

}  // namespace discriminant::detail

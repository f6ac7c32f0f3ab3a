// With R the pooled correlations and G G' the between-class matrix in their units, Wilks' lambda of
// a set is 1 / det(M), where M = I + G' R^-1 G over that set. G is swept along with R, and kept in
// the coordinates in which M is the identity. Toggling a feature with the swept row h and pivot p
// then multiplies det(M) by 1 + h'h / p, and no gain is a difference of two large numbers.

#include "report/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace discriminant::detail {

Sweep::Sweep(const Variation& variation, TaskRunner& runner)
    : within_(variation.within.view()),
      runner_(runner),
      scales_(variation.deviations.cwiseMax(variation.noise).unaryExpr([](double unit) {
        return std::isnormal(unit) ? 1 / unit : 0;
      })),
      noise_(variation.noise.cwiseProduct(scales_).cwiseAbs2()),
      pivots_(variation.deviations.cwiseProduct(scales_).cwiseAbs2()),
      between_(variation.roots.asDiagonal() * (scales_.asDiagonal() * variation.means).transpose()),
      is_chosen_(size(scales_.size())) {}

double Sweep::gain(Index j) const {
  const double squares = between_.col(j).squaredNorm();
  const double rest = is_chosen(j) ? -pivots_[j] - squares : pivots_[j];
  return rest > 0 ? squares / rest : std::numeric_limits<double>::infinity();
}

double Sweep::noise_given_chosen(Index j) const {
  double noise = noise_[j];
  for (std::size_t i = 0; i < chosen_.size(); ++i)
    noise += columns_[i][j] * columns_[i][j] * noise_[chosen_[i]];
  return noise;
}

bool Sweep::separates(Index j) const {
  constexpr double clearly = 1e4;
  return is_collinear(j) && between_.col(j).squaredNorm() > clearly * noise_given_chosen(j);
}

// For a feature that is not chosen.
VectorXd Sweep::swept_column(Index j) const {
  const VectorXd correlations = within_.column(j, runner_).cwiseProduct(scales_) * scales_[j];
  VectorXd column = correlations;
  for (std::size_t i = 0; i < chosen_.size(); ++i) column -= columns_[i] * correlations[chosen_[i]];
  for (std::size_t i = 0; i < chosen_.size(); ++i) column[chosen_[i]] = columns_[i][j];
  return column;
}

void Sweep::toggle(Index j) {
  const bool entering = !is_chosen(j);
  VectorXd column;
  if (entering) {
    column = swept_column(j);
  } else {
    const auto at = std::find(chosen_.begin(), chosen_.end(), j) - chosen_.begin();
    column = std::move(columns_[size(at)]);
    columns_.erase(columns_.begin() + at);
    chosen_.erase(chosen_.begin() + at);
  }
  const double pivot = pivots_[j];
  const double own = (entering ? 1 : -1) / pivot;
  for (VectorXd& other : columns_) {
    runner_.checkpoint();
    const double entry = other[j];
    other -= column * (entry / pivot);
    other[j] = entry * own;
  }
  pivots_ -= column.cwiseAbs2() / pivot;
  pivots_[j] = -1 / pivot;

  const VectorXd h = between_.col(j);
  const double growth = 1 + (h.squaredNorm() / pivot);
  const double root = std::sqrt(growth);
  const double shrinking = 1 / (pivot * root * (1 + root));
  for (Index i = 0; i < between_.cols(); ++i) {
    auto row = between_.col(i);
    row -= h * ((column[i] / (pivot * root)) + (shrinking * h.dot(row)));
  }
  between_.col(j) = h * (own / root);
  wilks_ /= growth;

  is_chosen_[size(j)] = entering;
  if (!entering) return;
  column /= pivot;
  column[j] = pivots_[j];
  columns_.push_back(std::move(column));
  chosen_.push_back(j);
}

}  // namespace discriminant::detail

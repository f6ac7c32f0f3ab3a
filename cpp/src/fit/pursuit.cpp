#include "fit/pursuit.hpp"

#include <cmath>

namespace discriminant::detail {
namespace {

/// The directions that measure a residual along these vectors.
MatrixXd measuring(const MatrixXd& vectors, const Whitener& whitener, TaskRunner& runner) {
  Solved solved = whitener.solve(vectors, runner);
  for (Index c = 0; c < vectors.cols(); ++c) {
    const double length = solved.squared_lengths[c];
    solved.columns.col(c) *= length > 0 ? 1 / std::sqrt(length) : 0;
  }
  return solved.columns;
}

}  // namespace

// A tight cluster's rows have nearly one distance, so starts that are spread over the distances
// meet it. Power iteration then raises the best start's third and fourth moment.
MatrixXd lopsided_directions(const MatrixXd& residuals, const VectorXd& distances,
                             const Whitener& whitener, TaskRunner& runner) {
  constexpr Index starts = 48;
  constexpr int steps = 8;
  MatrixXd vectors(residuals.rows(), starts);
  vectors.col(0) = residuals * (distances / static_cast<double>(distances.size()));
  for (Index c = 1; c < starts; ++c)
    vectors.col(c) = residuals.col((residuals.cols() - 1) * c / (starts - 1));
  const MatrixXd candidates = measuring(vectors, whitener, runner);
  const MatrixXd along = inner_products(residuals, candidates, runner);

  MatrixXd directions(residuals.rows(), 2);
  for (Index c = 0; c < 2; ++c) {
    const auto pulls = [&](const VectorXd& z) -> VectorXd {
      const VectorXd squares = z.cwiseAbs2() / static_cast<double>(z.size());
      return c == 0 ? squares : squares.cwiseProduct(z);
    };
    VectorXd moments(starts);
    for (Index s = 0; s < starts; ++s) moments[s] = std::abs(pulls(along.col(s)).dot(along.col(s)));
    Index best = 0;
    moments.maxCoeff(&best);
    VectorXd direction = candidates.col(best);
    for (int step = 0; step < steps; ++step) {
      direction = measuring(residuals * pulls(residuals.transpose() * direction), whitener, runner);
    }
    directions.col(c) = direction;
  }
  return directions;
}

}  // namespace discriminant::detail

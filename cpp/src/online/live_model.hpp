#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "discriminant/solve.hpp"
#include "online/live_covariances.hpp"
#include "online/live_factor.hpp"
#include "statistics/moments.hpp"

namespace discriminant::detail {

/// A solved model that follows its moments row by row, for as long as that equals solving again.
/// Only its constructor allocates. Rows have `Moments::stride` entries.
class LiveModel {
 public:
  static bool can_follow(const Solution& solution, const Moments& moments, const Options& options);

  LiveModel(Model model, const Moments& moments, const Options& options);

  /// Follows moments that have just gained a row of class k, with residual r, after having had the
  /// weight `earlier` in that class. False if a fresh solve is needed; the object is then useless.
  [[nodiscard]] bool follow(const Moments& moments, std::size_t k, double earlier, double weight,
                            const double* r);
  /// A change of more than rank one waits until a score needs it.
  [[nodiscard]] bool is_behind() const { return last_class_.has_value(); }
  /// Factors what has changed, from moments whose scatters are current. False as for `follow`.
  [[nodiscard]] bool catch_up(const Moments& moments);

  [[nodiscard]] Status predict(const Moments& moments, const double* row, std::int32_t* out);
  [[nodiscard]] Status posterior(const Moments& moments, const double* row, double* out);

 private:
  [[nodiscard]] bool is_regular(const Moments& moments, std::size_t k) const;
  /// Sets `vector_` to class k's mean less a point.
  void mean_less(const Moments& moments, std::size_t k, const double* point);
  void whiten_mean(const Moments& moments, std::size_t k);
  /// Sets `whitened_` to W (m_k - m_from).
  void whiten_gap(const Moments& moments, std::size_t k, std::size_t from);
  /// Whether whitening `vector_` leaves enough digits to subtract whitened means from it.
  [[nodiscard]] bool is_near() const;
  /// Leaves each class's squared distance, less any one term, in `values_`; returns their rule.
  Rule evaluate(const Moments& moments, const double* row);
  void compare_with_nearest(const Moments& moments, const double* row);
  double fisher_length(const Moments& moments);

  Model model_;  // the last solve, whose decision still holds
  Structure structure_;
  bool has_density_;
  double lost_freedom_;
  std::vector<LiveFactor> factors_;

  // Only for changes of more than rank one.
  std::optional<LiveCovariances> covariances_;
  std::vector<bool> outdated_;             // of each factor
  std::optional<std::size_t> last_class_;  // of the rows that wait

  // With one factor, the means are kept whitened about an anchor, so that scoring whitens once.
  VectorXd anchor_;
  MatrixXd whitened_means_;
  std::size_t next_refresh_ = 0;

  VectorXd vector_;
  VectorXd whitened_;
  VectorXd whitened_row_;
  std::vector<double> values_;
  std::vector<double> constants_;
};

}  // namespace discriminant::detail

#pragma once

// Reproducible test data, and a reference implementation of the models in long double.

#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "discriminant/discriminant.hpp"

namespace sample {

using namespace discriminant;

inline constexpr Kind gaussian_kinds[] = {Kind::lda, Kind::qda, Kind::naive_lda, Kind::naive_qda};

/// Options that regularise nothing, however few the rows are.
inline Options textbook(Kind kind) {
  Options options{kind};
  options.shrinkage = 0;
  return options;
}

/// Overlapping classes of unequal spread with correlated neighbouring columns.
struct Sample {
  Sample(std::size_t row_count, std::size_t feature_count, std::size_t class_count)
      : rows(row_count), features(feature_count), classes(class_count) {
    std::mt19937_64 random(rows + features);
    std::normal_distribution<double> normal;
    for (std::size_t i = 0; i < rows; ++i) {
      const std::size_t k = i < 2 * classes ? i % classes : random() % classes;
      labels.push_back(static_cast<std::int32_t>(k));
      double noise = 0;
      for (std::size_t j = 0; j < features; ++j) {
        noise = (0.5 * noise) + normal(random);
        const auto phase = static_cast<double>((k + 1) * (j + 1));
        values.push_back((noise * (1.2 + (0.2 * std::cos(phase)))) + (0.5 * std::sin(phase)));
      }
    }
  }

  [[nodiscard]] const double* row(std::size_t i) const { return &values[i * features]; }
  [[nodiscard]] Table table() const { return row_major(values.data(), rows, features); }
  [[nodiscard]] Batch batch(std::size_t first, std::size_t end) const {
    return {row_major(row(first), end - first, features), class_indices(&labels[first])};
  }
  [[nodiscard]] Batch batch() const { return batch(0, rows); }

  [[nodiscard]] Model fit(const Options& options, const Execution& execution = {}) const {
    Statistics statistics(features, classes, scatter_for(options));
    statistics.update(batch(), execution);
    return solve(statistics, options, execution).model;
  }

  [[nodiscard]] std::vector<double> scores(const Model& model, Output output = Output::posterior,
                                           const Execution& execution = {}) const {
    std::vector<double> out(rows * model.columns(output));
    model.score(table(), output, out.data(), execution);
    return out;
  }

  /// Row i's posteriors, by Gaussian elimination on each class's covariance and deviation.
  [[nodiscard]] std::vector<double> expected_posteriors(Kind kind, std::size_t i) const {
    const std::size_t d = features;
    std::vector<long double> counts(classes);
    std::vector<long double> means(classes * d);
    for (const std::int32_t k : labels) ++counts[static_cast<std::size_t>(k)];
    for (std::size_t c = 0; c < values.size(); ++c) {
      means[(label(c / d) * d) + (c % d)] += values[c] / counts[label(c / d)];
    }
    std::vector<double> posteriors;
    std::vector<long double> densities;
    long double total = 0;
    for (std::size_t k = 0; k < classes; ++k) {
      std::vector<long double> s = covariance(kind, k, means);
      std::vector<long double> z(d);
      for (std::size_t a = 0; a < d; ++a) z[a] = row(i)[a] - means[(k * d) + a];
      long double density = counts[k];
      for (std::size_t a = 0; a < d; ++a) {
        const long double pivot = s[(a * d) + a];
        density *= std::exp(-z[a] * z[a] / pivot / 2) / std::sqrt(pivot);
        for (std::size_t b = a + 1; b < d; ++b) {
          const long double factor = s[(b * d) + a] / pivot;
          z[b] -= factor * z[a];
          for (std::size_t c = a; c < d; ++c) s[(b * d) + c] -= factor * s[(a * d) + c];
        }
      }
      densities.push_back(density);
      total += density;
    }
    posteriors.reserve(classes);
    for (const long double p : densities) posteriors.push_back(static_cast<double>(p / total));
    return posteriors;
  }

  std::size_t rows;
  std::size_t features;
  std::size_t classes;
  std::vector<double> values;
  std::vector<std::int32_t> labels;

 private:
  [[nodiscard]] std::size_t label(std::size_t i) const {
    return static_cast<std::size_t>(labels[i]);
  }

  [[nodiscard]] std::vector<long double> covariance(Kind kind, std::size_t k,
                                                    const std::vector<long double>& means) const {
    const std::size_t d = features;
    std::vector<long double> s(d * d);
    long double used = 0;
    for (std::size_t r = 0; r < rows; ++r) {
      if (is_quadratic(kind) && label(r) != k) continue;
      const long double* mean = &means[label(r) * d];
      for (std::size_t e = 0; e < s.size(); e += is_diagonal(kind) ? d + 1 : 1) {
        s[e] += (row(r)[e / d] - mean[e / d]) * (row(r)[e % d] - mean[e % d]);
      }
      ++used;
    }
    for (long double& entry : s) entry /= used;
    return s;
  }
};

}  // namespace sample

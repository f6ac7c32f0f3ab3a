#include "discriminant/formula.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "score/scorer.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

/// Rounds to the precision. A value outside its range is left unchanged, for the caller to refuse.
VectorXd rounded(const VectorXd& values, Precision precision) {
  if (precision == Precision::float64) return values;
  return values.unaryExpr([](double x) -> double {
    if (std::abs(x) > std::numeric_limits<float>::max()) return x;
    return static_cast<float>(x);
  });
}

void append(std::vector<double>& list, const VectorXd& values) {
  list.insert(list.end(), values.begin(), values.end());
}

void add_linear(Formula& formula, const Scorer& scorer, Precision precision) {
  const Affine& function = scorer.linear.map().functions[0];
  const Index features = scorer.gaussians->features();
  const double temperature = scorer.decision.temperature();
  const Eigen::Map<const VectorXd> exact(function.centre, features);
  const VectorXd centre = rounded(exact, precision);
  append(formula.centre, centre);
  formula.coefficients = scorer.linear.linear_form().coefficients;
  for (std::size_t k = 0; k < scorer.rule.classes; ++k) {
    Eigen::Map<VectorXd> row(&formula.coefficients[k * size(features)], features);
    formula.constants[k] += (function.offset[k] + row.dot(centre - exact)) / temperature;
    row /= temperature;
  }
}

/// Fills in the parts of `Formula`'s L_k, which is the squared distance divided by the temperature.
void add_lengths(Formula& formula, const Gaussians& gaussians, double temperature,
                 Precision precision, TaskRunner& runner) {
  for (Index k = 0; k < gaussians.classes(); ++k) {
    const VectorXd centre = rounded(gaussians.means().col(k), precision);
    append(formula.centres, centre);
    const VectorXd shift = (centre - gaussians.means().col(k)) - gaussians.remainders().col(k);
    append(formula.offsets, gaussians.whitener(k).apply(shift, runner));
  }
  for (const Whitener& whitener : gaussians.whiteners) whitener.append_entries(formula.matrices);
  formula.diagonal = gaussians.structure().diagonal();
  for (std::vector<double>* part : {&formula.matrices, &formula.offsets}) {
    for (double& value : *part) value /= std::sqrt(temperature);
  }
}

/// The costs scaled by a power of two, which changes no prediction and brings them into the range
/// of any precision.
std::vector<double> scaled_costs(const Rule& rule) {
  std::vector<double> costs(rule.costs, rule.costs + (rule.classes * rule.classes));
  int exponent = 0;
  static_cast<void>(std::frexp(*std::max_element(costs.begin(), costs.end()), &exponent));
  for (double& cost : costs) cost = std::ldexp(cost, -exponent);
  return costs;
}

/// Compares the spacing of float32 in a column's range with its deviation given the other columns.
std::optional<std::size_t> coarse_in_float32(const Gaussians& gaussians) {
  constexpr double max_deviations = 1.0 / 8;
  for (Index j = 0; j < gaussians.features(); ++j) {
    for (Index k = 0; k < gaussians.classes(); ++k) {
      if (gaussians.parameters.weights[size(k)] == 0) continue;
      const double variance =
          gaussians.covariance(gaussians.structure().index_of(size(k))).variance(j);
      const double step = (std::abs(gaussians.means()(j, k)) + std::sqrt(variance)) *
                          std::numeric_limits<float>::epsilon();
      if (step * gaussians.whitener(k).root_precisions()[j] > max_deviations) return size(j);
    }
  }
  return std::nullopt;
}

/// The column in which the class means are the most standard deviations apart.
std::size_t farthest_column(const Gaussians& gaussians) {
  const VectorXd reach = gaussians.mean_differences().cwiseAbs().rowwise().maxCoeff();
  Index column = 0;
  reach.cwiseProduct(gaussians.whitener(0).root_precisions()).maxCoeff(&column);
  return size(column);
}

Formula decision_formula(const Scorer& scorer) {
  const Rule& rule = scorer.rule;
  const Decision& decision = scorer.decision.decision();
  Formula formula;
  formula.constants.assign(rule.constants, rule.constants + rule.classes);
  formula.has_density = scorer.gaussians->has_density();
  formula.choice = static_cast<Formula::Choice>(rule.choice);
  formula.threshold = rule.threshold;
  if (rule.choice == Choice::cheapest) formula.costs = scaled_costs(rule);
  formula.min_posterior = decision.min_posterior.value_or(0);
  if (!decision.max_distance) return formula;
  for (const double weight : scorer.gaussians->parameters.weights) {
    formula.limits.push_back(weight > 0 ? *decision.max_distance / scorer.decision.temperature()
                                        : -1);
  }
  return formula;
}

/// Whether the model has linear scores whose cancellation is tolerable in this precision.
bool is_precise_if_linear(const Scorer& scorer, Precision precision) {
  constexpr double max_float32_cancellation = 1e3;
  return scorer.map.shape == Shape::linear &&
         (precision == Precision::float64 || scorer.cancels_at_most(max_float32_cancellation));
}

bool has_linear_part(const Scorer& scorer, Precision precision) {
  // A model of few rows stays linear in any case. Its distances would give back those rows, and
  // would need d^2 numbers where the model may have only n d.
  const Gaussians& gaussians = *scorer.gaussians;
  return is_precise_if_linear(scorer, precision) ||
         ((gaussians.is_low_rank() || gaussians.reveals_rows()) &&
          !gaussians.structure().per_class);
}

bool has_lengths(const Scorer& scorer, Precision precision) {
  return !has_linear_part(scorer, precision) || scorer.decision.decision().max_distance;
}

void check_exportable(const Model& model) {
  require(!model.decision().marginalize, Cause::unsupported,
          "an export cannot marginalize over missing values; use save and the C library, or if all "
          "rows will be complete, first set `missing=\"raise\"` (in Python, by with_decision)");
}

void check_precision(const Scorer& scorer, Precision precision) {
  if (precision == Precision::float64) {
    // Times the unit roundoff, an error of 1e-3.
    constexpr double max_cancellation = 1e13;
    if (scorer.cancellation <= max_cancellation || !has_linear_part(scorer, precision)) return;
    fail(Cause::magnitude,
         "the classes lie so many deviations apart in {} that an export would misjudge the close "
         "ones; leave that column out, or use the C library",
         column_named(farthest_column(*scorer.gaussians)));
  }
  if (const auto j = unresolved_in_float32(scorer))
    fail(Cause::magnitude,
         "float32 cannot resolve {}, whose values are too large for the variation that matters; "
         "subtract a constant or a similar column before fitting, or export as float64",
         column_named(*j));
  constexpr double max_posterior = 1 - 5e-7;
  require(scorer.decision.decision().min_posterior.value_or(0) <= max_posterior, Cause::magnitude,
          "float32 cannot tell apart posteriors as near 1 as `min_posterior`; lower it, or export "
          "as float64");
}

/// The part of `formula_of` that a linear model has, in float64.
Formula linear_formula_of(const Model& model) {
  Formula formula = decision_formula(model.scorer());
  add_linear(formula, model.scorer(), Precision::float64);
  return formula;
}

[[noreturn]] void refuse_rule(const char* rule, const char* remedy) {
  fail(Cause::unsupported, "an int16 export cannot honour {}; {}, or export as float32", rule,
       remedy);
}

void check_integer_limit(std::size_t count, const char* noun, std::size_t limit) {
  require(count <= limit, Cause::limit,
          "{} {} are past the limit of {} for an int16 export; export as float32", count, noun,
          limit);
}

constexpr double largest_input = 32768;
/// With more features, a digit would have under 3 bits. With more classes, comparing all pairs
/// would take too long.
constexpr std::size_t max_integer_features = 8192;
constexpr std::size_t max_integer_classes = 1024;
/// The bits below the highest digit that a double can supply: for a weight, and for an entry of
/// `IntegerFormula::starts`.
constexpr int max_lower_bits = 45;
constexpr int start_bits = 21;
/// The most that `min_posterior` or a threshold beside it may stand for.
constexpr double max_log_odds = 40;

void check_rule(const Model& model) {
  const Decision& decision = model.decision();
  check_exportable(model);
  gaussians_of(model).require_distributions("an int16 export");
  if (gaussians_of(model).structure().per_class)
    refuse_rule("a quadratic model", "use LDA or NaiveLDA");
  if (decision.costs) refuse_rule("costs", "use priors or a threshold");
  if (decision.max_distance) refuse_rule("rejection by distance", "reject by min_posterior alone");
  if (decision.min_posterior && !(std::abs(decision.threshold.value_or(0)) <= max_log_odds))
    refuse_rule("min_posterior with so large a threshold", "clear one of them");
  check_integer_limit(model.features(), "features", max_integer_features);
  check_integer_limit(model.classes(), "classes", max_integer_classes);
}

/// Throws `InputError` for a column that 16-bit integers cannot represent, and returns
/// `IntegerFormula::tight_column`.
std::optional<std::size_t> check_integer_columns(const Gaussians& gaussians, bool are_whole) {
  // A uniform distribution ends sqrt(3) = 1.73 standard deviations from its mean.
  constexpr double needed_deviations = 1.7;
  constexpr double ample_deviations = 3;
  std::optional<std::size_t> tight;
  for (std::size_t j = 0; j < gaussians.parameters.features; ++j) {
    if (gaussians.is_dropped(j)) continue;
    const double deviation = std::sqrt(gaussians.covariance(0).variance(index(j)));
    require(
        are_whole || !is_narrow(gaussians, j) || has_whole_sums(gaussians.parameters, j),
        Cause::magnitude,
        "16-bit integers cannot resolve {}, whose deviation is {}; fit on the whole numbers that "
        "the device will compute, or scale it to a deviation well above 1",
        column_named(j), deviation);
    for (Index k = 0; k < gaussians.classes(); ++k) {
      if (gaussians.parameters.weights[size(k)] == 0) continue;
      const double mean = gaussians.means()(index(j), k);
      const double room = (largest_input - std::abs(mean)) / deviation;
      require(room >= needed_deviations, Cause::magnitude,
              "16-bit integers cannot hold {}, whose mean is {} and deviation {} in {}; shift or "
              "scale it to within -32768 and 32767 before fitting",
              column_named(j), mean, deviation, class_named(size(k)));
      if (room < ample_deviations && !tight) tight = j;
    }
  }
  return tight;
}

/// Class k scores `weights.col(k)' x + biases[k]`.
struct Scores {
  MatrixXd weights;
  VectorXd biases;
  VectorXd centre;
  std::vector<Index> possible;  // the classes that the decision can choose
};

/// The linear scores, reduced in range without changing any prediction. The threshold is folded
/// into the biases, and class 0's weights are subtracted from all. A bias so low that no 16-bit row
/// can make its class win is raised to a value for which that still holds.
Scores scores_of(const Model& model) {
  Formula formula = linear_formula_of(model);
  const Index d = index(model.features());
  const Index classes = index(model.classes());
  formula.constants[formula.threshold < 0 ? 0 : 1] -= std::abs(formula.threshold);
  Scores scores{MatrixXd::Map(formula.coefficients.data(), d, classes),
                VectorXd::Map(formula.constants.data(), classes),
                VectorXd::Map(formula.centre.data(), d),
                {}};
  for (Index k = 0; k < classes; ++k) {
    if (std::isfinite(scores.biases[k])) {
      scores.possible.push_back(k);
    } else {
      scores.weights.col(k).setZero();
    }
  }
  if (scores.possible.empty()) scores.biases[0] = 0;
  scores.weights.colwise() -= VectorXd(scores.weights.col(0));
  scores.biases -= scores.weights.transpose() * scores.centre;
  scores.biases.array() -= scores.biases.maxCoeff();
  const double reach = largest_input * scores.weights.cwiseAbs().colwise().sum().maxCoeff();
  const double margin = model.decision().min_posterior ? 3 * max_log_odds : 0;
  scores.biases = scores.biases.cwiseMax((reach > 0 ? -2.25 * reach : -1) - margin);
  return scores;
}

/// Each column's typical distance of a training row from the centre; 0 for a dropped column.
VectorXd typical_reaches(const Gaussians& gaussians, const VectorXd& centre) {
  VectorXd reaches = (gaussians.covariance(0).variances() +
                      gaussians.means_about(centre).cwiseAbs2().rowwise().maxCoeff())
                         .cwiseSqrt();
  for (const std::size_t j : gaussians.parameters.dropped) reaches[index(j)] = 0;
  return reaches;
}

/// The largest error in a weight that keeps the error in each difference of two scores a small
/// fraction of its standard deviation, both for rows like the training rows and over the whole
/// 16-bit range.
double tolerated_step(const Model& model, const Scores& scores, double reach) {
  constexpr double share = 2e-4;
  const Gaussians& gaussians = gaussians_of(model);
  const MatrixXd means = gaussians.means_about(scores.centre);
  double step = std::numeric_limits<double>::infinity();
  for (auto a = scores.possible.begin(); a != scores.possible.end(); ++a) {
    for (auto b = scores.possible.begin(); b != a; ++b) {
      const auto contrast = scores.weights.col(*a) - scores.weights.col(*b);
      // The difference between the two means' scores is their Mahalanobis distance times the
      // standard deviation of the score.
      const double gap = contrast.dot(means.col(*a) - means.col(*b));
      if (!(gap > 0)) continue;
      const double spread = gaussians.has_density() ? std::sqrt(gap / model.temperature())
                                                    : gap / std::sqrt(model.criterion());
      step = std::min({step, spread / reach,
                       contrast.norm() / std::sqrt(static_cast<double>(gaussians.rank()))});
    }
  }
  return share * step;
}

/// Calls `write(place, digit)` for each fixed-point digit of a value, given in units of the highest
/// digit. Returns the rounding error.
template <class Write>
double write_digits(double value, const IntegerFormula& formula, const Write& write) {
  for (std::size_t p = 0; p < formula.places; ++p) {
    const double digit = std::round(value);
    write(p, digit);
    value = std::ldexp(value - digit, formula.bits);
  }
  return std::ldexp(value, -formula.bits * static_cast<int>(formula.places));
}

/// Sets the fields for `min_posterior`. Returns the least unit of at least this one that is a power
/// of two in base-2 log odds, so that the generated code needs only a shift.
double add_rejection(IntegerFormula& formula, const Decision& decision, double unit) {
  const double p = decision.min_posterior.value_or(0);
  if (p == 0) return unit;
  const double ln2 = std::log(2.0);
  formula.shift = std::max(1, static_cast<int>(std::ceil(std::log2(unit / ln2))) + 16);
  if (formula.shift > 30) refuse_rule("min_posterior for classes so far apart", "clear reject");
  // From odds of 2^53, a posterior rounds to 1.
  const double log_odds = std::clamp(std::log(p) - std::log1p(-p), -max_log_odds, 53 * ln2);
  // The threshold is part of the scores, but not of the posteriors.
  const double threshold = decision.threshold.value_or(0);
  const auto fixed = [&](double x) {
    return static_cast<std::int32_t>(std::lround(x / ln2 * 0x1p16));
  };
  formula.limits = {fixed(log_odds + threshold), fixed(log_odds - threshold)};
  return std::ldexp(ln2, formula.shift - 16);
}

}  // namespace

std::optional<std::size_t> unresolved_in_float32(const Scorer& scorer) {
  // Times the unit roundoff, an error of 0.006 in the log odds.
  constexpr double max_cancellation = 1e5;
  const Gaussians& gaussians = *scorer.gaussians;
  if (gaussians.coefficients) return gaussians.coefficients->unresolved_column;
  if (has_linear_part(scorer, Precision::float32) && !scorer.cancels_at_most(max_cancellation))
    return farthest_column(gaussians);
  return coarse_in_float32(gaussians);
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

FormulaSize formula_size(const Model& model, Precision precision) {
  const Scorer& scorer = model.scorer();
  const std::size_t d = model.features();
  const std::size_t classes = model.classes();
  FormulaSize count{scorer.rule.choice == Choice::cheapest ? classes * classes : 0, 0};
  if (has_linear_part(scorer, precision)) count.in_vectors += (classes + 1) * d;
  if (!has_lengths(scorer, precision)) return count;
  const Structure structure = scorer.gaussians->structure();
  count.in_vectors += 2 * classes * d;
  (structure.diagonal() ? count.in_vectors : count.in_triangles) +=
      structure.count(classes) * structure.packing(d).entries();
  return count;
}

Formula formula_of(const Model& model, Precision precision, bool reveal_rows,
                   const Execution& execution) {
  const Scorer& scorer = model.scorer();
  const Gaussians& gaussians = *scorer.gaussians;
  check_exportable(model);
  require(precision <= Precision::float64, Cause::argument, "a formula is in float32 or float64");
  check_precision(scorer, precision);
  if (!reveal_rows && gaussians.reveals_rows() && has_lengths(scorer, precision))
    refuse_to_reveal_rows(gaussians.structure().per_class ? "a quadratic model" : "`max_distance`");
  Formula formula = decision_formula(scorer);
  if (has_linear_part(scorer, precision)) add_linear(formula, scorer, precision);
  if (!has_lengths(scorer, precision)) return formula;

  TaskRunner runner(execution);
  std::optional<Gaussians> dense;
  if (gaussians.is_low_rank()) {
    dense = {gaussians.packed("the export", "use save and the C library", runner)};
    dense->factor(runner);
  }
  add_lengths(formula, dense ? *dense : gaussians, scorer.decision.temperature(), precision,
              runner);
  return formula;
}

// The sums are kept unsigned. A lower digit's products sum to at most 2^30 in magnitude, so its
// accumulator starts at 2^31. The highest digit spans 2^31 and starts at 2^29, which leaves room
// for its rounding error and for the carry.
IntegerFormula integer_formula_of(const Model& model, const Statistics* statistics) {
  check_rule(model);
  const bool are_whole = statistics != nullptr && statistics->moments().provenance.whole_numbers;
  IntegerFormula formula{1, 15, {}, {}, check_integer_columns(gaussians_of(model), are_whole)};
  while (model.features() << static_cast<unsigned>(formula.bits) > 65536) --formula.bits;
  const Scores scores = scores_of(model);
  const VectorXd reaches = largest_input * scores.weights.cwiseAbs().colwise().sum();
  const double lowest = (scores.biases - reaches).minCoeff();
  const double unit =
      add_rejection(formula, model.decision(),
                    std::max({std::ldexp((scores.biases + reaches).maxCoeff() - lowest, -31),
                              scores.weights.cwiseAbs().maxCoeff() / (largest_input - 1),
                              std::numeric_limits<double>::min()}));
  const VectorXd typical = typical_reaches(gaussians_of(model), scores.centre);
  double step = tolerated_step(model, scores, typical.norm());
  constexpr double harmless_log_odds = 1e-3;
  if (formula.shift > 0) step = std::min(step, harmless_log_odds / typical.norm());
  for (int bits = 0; std::ldexp(unit, -bits) > step && bits + formula.bits <= max_lower_bits;
       bits += formula.bits)
    ++formula.places;
  // Nearly identical classes would need arbitrarily many digits, but their log odds are near 0, so
  // a small absolute error is accepted.
  const double last = std::ldexp(unit, -formula.bits * static_cast<int>(formula.places - 1));
  const double error = std::max(last * typical.norm(), std::ldexp(unit, -start_bits));
  if (error > step * typical.norm() && error * model.temperature() > harmless_log_odds) {
    Index column = 0;
    scores.weights.cwiseAbs().rowwise().maxCoeff().cwiseProduct(typical).maxCoeff(&column);
    fail(Cause::magnitude,
         "some classes lie so many deviations apart in {} that an int16 export could not tell the "
         "close ones apart; leave that column out, or set shrinkage",
         column_named(size(column)));
  }

  for (Index k = 0; k < scores.biases.size(); ++k) {
    double start = (scores.biases[k] - lowest) / unit;
    for (Index j = 0; k > 0 && j < scores.centre.size(); ++j) {
      // The start absorbs the weights' rounding errors, so that the score is exact at the centre.
      start += scores.centre[j] *
               write_digits(scores.weights(j, k) / unit, formula,
                            [&](std::size_t /*place*/, double digit) {
                              formula.weights.push_back(static_cast<std::int16_t>(digit));
                            });
    }
    write_digits(start, formula, [&](std::size_t place, double digit) {
      formula.starts.push_back(static_cast<std::uint32_t>(digit + (place == 0 ? 0x1p29 : 0x1p31)));
    });
  }
  return formula;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

#include <algorithm>
#include <cmath>
#include <limits>

#include "score/formula.hpp"
#include "score/scorer.hpp"
#include "support/message.hpp"

namespace discriminant::detail {
namespace {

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
/// Past these, a digit has under 3 bits, and comparing all pairs of classes takes long.
constexpr std::size_t most_integer_features = 8192;
constexpr std::size_t most_integer_classes = 1024;
/// Below the highest digit: those that a double gives a weight, and those that it gives a start.
constexpr int most_lower_bits = 45;
constexpr int start_bits = 21;

void check_rule(const Model& model) {
  const Decision& decision = model.decision();
  if (gaussians_of(model).structure().per_class)
    refuse_rule("a quadratic model", "use LDA or NaiveLDA");
  if (decision.costs) refuse_rule("costs", "use priors or a threshold");
  if (decision.rejects()) refuse_rule("rejection", "clear reject");
  check_integer_limit(model.features(), "features", most_integer_features);
  check_integer_limit(model.classes(), "classes", most_integer_classes);
}

/// Returns the `tight_column`.
std::optional<std::size_t> check_integer_columns(const Gaussians& gaussians) {
  // Rows that fill the range evenly end 1.73 deviations from their mean.
  constexpr double needed_deviations = 1.7;
  constexpr double ample_deviations = 3;
  std::optional<std::size_t> tight;
  for (std::size_t j = 0; j < gaussians.parameters.features; ++j) {
    if (gaussians.is_dropped(j)) continue;
    const double deviation = std::sqrt(gaussians.covariance(0).variance(index(j)));
    require(deviation >= 1, Cause::magnitude,
            "16-bit integers cannot resolve {}, whose deviation is {}; scale it to a deviation "
            "well above 1 before fitting",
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

/// The threshold joins the biases, the first class's weights become zero, and a class that no row
/// in range can reach is brought as near as keeps it so.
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
  scores.biases = scores.biases.cwiseMax(reach > 0 ? -2.25 * reach : -1);
  return scores;
}

/// How far the rows of the fit lie from the centre, in each column that counts.
VectorXd typical_reaches(const Gaussians& gaussians, const VectorXd& centre) {
  VectorXd reaches = (gaussians.covariance(0).variances() +
                      gaussians.means_about(centre).cwiseAbs2().rowwise().maxCoeff())
                         .cwiseSqrt();
  for (const std::size_t j : gaussians.parameters.dropped) reaches[index(j)] = 0;
  return reaches;
}

/// The largest error in a weight that leaves each difference of two scores good to a small share of
/// its spread: over rows like those of the fit, and over the whole range.
double tolerated_step(const Model& model, const Scores& scores, double reach) {
  constexpr double share = 2e-4;
  const Gaussians& gaussians = gaussians_of(model);
  const MatrixXd means = gaussians.means_about(scores.centre);
  double step = std::numeric_limits<double>::infinity();
  for (auto a = scores.possible.begin(); a != scores.possible.end(); ++a) {
    for (auto b = scores.possible.begin(); b != a; ++b) {
      const auto contrast = scores.weights.col(*a) - scores.weights.col(*b);
      // The gap between the two means' scores is their distance times the deviation of a score.
      const double gap = contrast.dot(means.col(*a) - means.col(*b));
      if (!(gap > 0)) continue;
      const double spread = gaussians.has_density() ? std::sqrt(gap / model.decision().temperature)
                                                    : gap / std::sqrt(model.criterion());
      step = std::min({step, spread / reach,
                       contrast.norm() / std::sqrt(static_cast<double>(gaussians.rank()))});
    }
  }
  return share * step;
}

/// Writes the digits of a value, given in units of the highest. Returns what they leave of it.
template <class Write>
double write_digits(double value, const IntegerFormula& formula, const Write& write) {
  for (std::size_t p = 0; p < formula.places; ++p) {
    const double digit = std::round(value);
    write(p, digit);
    value = std::ldexp(value - digit, formula.bits);
  }
  return std::ldexp(value, -formula.bits * static_cast<int>(formula.places));
}

}  // namespace

// A lower digit's products sum to at most 2^30 in size, so it starts at 2^31. The highest digit
// spans 2^31 and starts at 2^29, which leaves room for its rounding and for the carry.
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

IntegerFormula integer_formula_of(const Model& model) {
  check_rule(model);
  IntegerFormula formula{1, 15, {}, {}, check_integer_columns(gaussians_of(model))};
  while (model.features() << static_cast<unsigned>(formula.bits) > 65536) --formula.bits;
  const Scores scores = scores_of(model);
  const VectorXd reaches = largest_input * scores.weights.cwiseAbs().colwise().sum();
  const double lowest = (scores.biases - reaches).minCoeff();
  const double unit = std::max({std::ldexp((scores.biases + reaches).maxCoeff() - lowest, -31),
                                scores.weights.cwiseAbs().maxCoeff() / (largest_input - 1),
                                std::numeric_limits<double>::min()});
  const VectorXd typical = typical_reaches(gaussians_of(model), scores.centre);
  const double step = tolerated_step(model, scores, typical.norm());
  for (int bits = 0; std::ldexp(unit, -bits) > step && bits + formula.bits <= most_lower_bits;
       bits += formula.bits)
    ++formula.places;
  // Classes that all but coincide ask for any number of digits, but only tie.
  constexpr double harmless_log_odds = 1e-3;
  const double last = std::ldexp(unit, -formula.bits * static_cast<int>(formula.places - 1));
  const double error = std::max(last * typical.norm(), std::ldexp(unit, -start_bits));
  if (error > step * typical.norm() && error * model.decision().temperature > harmless_log_odds) {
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
      // At the centre, the start makes up for the rounding.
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

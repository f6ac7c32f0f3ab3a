// Which options go together, and which statistics they need.

#include "solve/options.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <type_traits>

#include "discriminant/solve.hpp"
#include "gaussian/gaussians.hpp"
#include "score/decision_rule.hpp"
#include "statistics/limits.hpp"
#include "statistics/structure.hpp"
#include "support/checks.hpp"

namespace discriminant::detail {
namespace {

Structure scatter_needed(const Options& options) {
  const Structure own = Structure::of(options.kind);
  return {own.per_class || sums_covariances(options), own.form};
}

/// The names of the kinds in a bit mask, such as "LDA and QDA".
std::string models_in(unsigned kinds) {
  constexpr std::array names = {"Fisher's discriminant", "LDA", "QDA", "NaiveLDA", "NaiveQDA"};
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if ((kinds & bit(static_cast<Kind>(i))) == 0) continue;
    list.append(list.empty() ? "" : " and ").append(names[i]);
  }
  return list;
}

template <class Value>
void check_option(Kind kind, const OptionTraits& traits, const Value& value) {
  if constexpr (std::is_same_v<Value, int>) {
    require(value == 0 || value == 1, Cause::option, "{} must be 0 or 1, not {}", traits.title,
            value);
  } else if constexpr (std::is_same_v<Value, double>) {
    if (traits.is_share) check_share(traits.title, value);
  } else if constexpr (std::is_same_v<Value, std::optional<double>>) {
    if (traits.is_share && value) check_share(traits.title, *value);
  }
  if ((traits.kinds & bit(kind)) != 0 || traits.is_default(value)) return;
  fail(Cause::option, "{} applies only to {}", traits.title, models_in(traits.kinds).c_str());
}

}  // namespace

void check_robust(const Options& options) {
  require(!options.robust || !options.half_life, Cause::option,
          "`robust=True` judges all rows alike, and cannot be combined with `half_life`; leave one "
          "of them out");
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Scatter scatter_for(const Options& options) {
  const Structure needed = scatter_needed(options);
  return Structure{needed.per_class || ages_classes(options), needed.form}.scatter();
}

void check_options(const Options& options, std::size_t classes) {
  require(is_known(options.kind), Cause::option, "the kind of model is unknown");
  require(!is_diagonal(options.kind) || !always_shrinks(options), Cause::option,
          "a naive model's covariance is already diagonal, so its `shrinkage` can only be 0 or "
          "unset; use LDA or QDA");
  for_each_option(options, [&](const OptionTraits& traits, const auto& value) {
    check_option(options.kind, traits, value);
  });
  require(has_density(options.kind) || options.ddof == 0, Cause::option,
          "Fisher's discriminant has no ddof");
  check_robust(options);
  if (options.half_life) {
    require(*options.half_life > 0, Cause::option,
            "`half_life` must be a positive number of rows, not {}", *options.half_life);
    require(options.ddof == 0, Cause::option,
            "`half_life` makes weights that are not frequencies; use ddof=0 with it");
  }
  check_decision(options.kind, classes, options.decision);
}

void check_fit_limits(const Options& options, std::size_t features, std::size_t classes,
                      std::size_t rows) {
  const Scatter scatter = scatter_for(options);
  check_limits(features, classes, scatter, rows);
  if (blends_if_rows_are_few(options) && rows > classes &&
      is_low_rank(features, classes, Structure::of(scatter), rows)) {
    check_factors(classes, rows - classes);
  }
}

void check_stream(const Options& options, std::size_t classes, Scatter scatter) {
  check_options(options, std::max(classes, classes_implied(options.decision)));
  const Structure kept = Structure::of(scatter);
  require(kept.gives(scatter_needed(options)), Cause::option,
          "these statistics keep only the {} scatter, which this model cannot use; gather them "
          "with scatter=\"per_class\"",
          kept.diagonal() ? "diagonal" : "pooled");
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

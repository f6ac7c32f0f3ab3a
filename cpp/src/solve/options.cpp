// Which options go together, and which statistics they need.

#include "solve/options.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

#include "discriminant/solve.hpp"
#include "gaussian/gaussians.hpp"
#include "gaussian/parameters.hpp"
#include "score/decision_rule.hpp"
#include "statistics/limits.hpp"
#include "statistics/structure.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

Structure scatter_needed(const Options& options) {
  const Structure own = Structure::of(options.kind);
  return {own.per_class || sums_covariances(options) || options.class_forgetting, own.form};
}

/// "LDA and QDA".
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
    require<errors::zero_or_one>(value == 0 || value == 1, traits.title, value);
  } else if constexpr (std::is_same_v<Value, double>) {
    require<errors::share>(!traits.is_share || (value >= 0 && value <= 1), traits.title, value);
  }
  if ((traits.kinds & bit(kind)) != 0 || traits.is_default(value)) return;
  fail<errors::only_for>(traits.title, models_in(traits.kinds).c_str());
}

}  // namespace

bool takes_option(Kind kind, const char* name) {
  bool takes = false;
  const Options defaults;
  for_each_option(defaults, [&](const OptionTraits& traits, const auto& /*value*/) {
    if (std::string_view(name) == traits.name) takes = (traits.kinds & bit(kind)) != 0;
  });
  return takes;
}

void check_fit_limits(const Options& options, std::size_t features, std::size_t classes,
                      std::size_t rows) {
  const Scatter scatter = scatter_for(options);
  check_limits(features, classes, scatter, rows);
  if (options.pooling > 0 && rows > classes &&
      holds_rows(features, classes, Structure::of(scatter), rows)) {
    check_factors(classes, rows - classes);
  }
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

Scatter scatter_for(const Options& options) { return scatter_needed(options).scatter(); }

void check_options(const Options& options, std::size_t classes) {
  require<errors::unknown_kind>(is_known(options.kind));
  for_each_option(options, [&](const OptionTraits& traits, const auto& value) {
    check_option(options.kind, traits, value);
  });
  require<errors::fisher_ddof>(has_density(options.kind) || options.ddof == 0);
  if (options.half_life) {
    require<errors::half_life_value>(*options.half_life > 0, *options.half_life);
    require<errors::half_life_ddof>(options.ddof == 0);
  }
  check_decision(options.kind, classes, options.decision);
}

void check_stream(const Options& options, std::size_t classes, Scatter scatter) {
  check_options(options, std::max(classes, classes_implied(options.decision)));
  const Structure kept = Structure::of(scatter);
  require<errors::pooled_forgetting>(kept.per_class || !options.class_forgetting);
  require<errors::scatter_too_small>(kept.gives(scatter_needed(options)),
                                     kept.diagonal() ? "diagonal" : "pooled");
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

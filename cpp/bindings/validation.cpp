// Folds, held-out scores, their losses, and permutations.

#include "arrays.hpp"
#include "gil.hpp"
#include "inference/cleaning.hpp"
#include "messages.hpp"
#include "resample/cuts.hpp"
#include "resample/held_out.hpp"
#include "resample/losses.hpp"
#include "resample/permutations.hpp"
#include "support/call_runner.hpp"
#include "support/table_access.hpp"

namespace discriminant::python {
namespace {

using detail::Losses;
using Indices = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>;

const std::int32_t* one_per_row(const Indices& indices, std::size_t rows) {
  require(indices.ndim() == 1 && extent(indices, 0) == rows, "expected one index per row");
  return indices.data();
}

/// Labelled rows in folds, and the arrays that they borrow.
struct Folded {
  Folded(py::array cells, std::vector<double> epsilons, Indices labels,
         std::optional<py::array> frequencies, const Indices& folds, std::size_t class_count,
         std::size_t fold_count)
      : values(std::move(cells)),
        truth(std::move(labels)),
        weights(std::move(frequencies)),
        classes{one_per_row(truth, extent(values, 0)), class_count},
        rows(table_of(values), table_of(weights), std::move(epsilons),
             one_per_row(folds, extent(values, 0)), fold_count) {
    require(!weights || extent(*weights, 0) == extent(values, 0), "expected one weight per row");
  }

  py::array values;
  Indices truth;
  std::optional<py::array> weights;
  detail::RowClasses classes;
  detail::FoldedRows rows;
};

/// Of the folds that have rows.
std::map<std::size_t, Statistics> fold_statistics(const Folded& self, Scatter scatter,
                                                  std::size_t threads) {
  std::map<std::size_t, Statistics> found;
  std::mutex mutex;
  const double bytes = detail::statistics_bytes(self.rows, {self.classes, scatter, {}});
  without_gil(threads, [&](const auto& run) {
    detail::CallRunner(run).run(
        self.rows.folds(), bytes, [&](std::size_t fold, const Execution& own) {
          if (!self.rows.has_rows(fold, fold + 1)) return;
          Statistics gathered = self.rows.gather(fold, fold + 1, self.classes, scatter, own);
          const std::scoped_lock lock(mutex);
          found.emplace(fold, std::move(gathered));
        });
  });
  return found;
}

/// The same refits, from the rows themselves if those are dirty. The first candidate says how.
detail::Refits cleaning(detail::Refits refits, const Folded& self, bool robust) {
  const Options& options = refits.candidates.at(0);
  const bool whole = refits.whole_folds.empty();
  if (!robust && !(whole && options.decision.marginalize && detail::has_nan(self.rows.table())))
    return refits;
  refits.gather = [options, robust, classes = refits.classes.count](
                      const Batch& batch, std::vector<Warning>& warnings, const Execution& run) {
    detail::Cleaned cleaned = detail::clean(batch, classes, options, robust, run);
    warnings = std::move(cleaned.warnings);
    return std::move(cleaned.statistics);
  };
  return refits;
}

py::tuple held_out(const Folded& self, Scatter scatter, std::vector<Options> candidates,
                   std::vector<const Statistics*> whole_folds, bool robust, std::size_t threads) {
  require(whole_folds.empty() || whole_folds.size() == self.rows.folds(), "expected all folds");
  const std::size_t rows = self.rows.table().rows;
  Indices chosen({candidates.size(), rows});
  Doubles decisions({candidates.size(), rows, detail::decision_columns(self.classes.count)});
  std::int32_t* chosen_out = chosen.mutable_data();
  double* decisions_out = decisions.mutable_data();
  const detail::Refits refits{self.classes, scatter, std::move(candidates), std::move(whole_folds)};
  const detail::FoldFindings findings = without_gil(threads, [&](const auto& run) {
    return detail::score_held_out(self.rows, cleaning(refits, self, robust), chosen_out,
                                  decisions_out, run);
  });
  py::list warnings;
  for (const auto& [cause, first] : findings.warnings) {
    warnings.append(py::make_tuple(first.first, list_of({first.second})[0]));
  }
  return py::make_tuple(chosen, decisions, warnings, findings.lone_folds);
}

std::optional<std::vector<std::size_t>> shuffled_counts(const Folded& self, const Options& options,
                                                        const Indices& cells, std::size_t count,
                                                        std::uint64_t seed,
                                                        std::int32_t rejected_as, bool robust,
                                                        std::size_t threads) {
  const std::size_t rows = self.rows.table().rows;
  const detail::Shuffler shuffler(self.classes.indices, one_per_row(cells, rows), rows, seed);
  if (!shuffler.can_move()) return std::nullopt;
  return without_gil(threads, [&](const auto& run) {
    return detail::count_right_when_shuffled(
        self.rows, cleaning({self.classes, scatter_for(options), {options}}, self, robust),
        shuffler, count, rejected_as, run);
  });
}

void bind_folds(py::module_& module) {
  py::class_<detail::RunCutter>(module, "RunCutter")
      .def(py::init<std::vector<std::size_t>, std::size_t>())
      .def("cut", [](detail::RunCutter& self, const Indices& classes,
                     const std::optional<py::array>& weights) {
        const std::size_t rows = extent(classes, 0);
        require(!weights || extent(*weights, 0) == rows, "expected one weight per row");
        Indices folds(classes.size());
        self.cut(one_per_row(classes, rows), table_of(weights), rows, folds.mutable_data());
        return folds;
      });
  module.def("balanced_folds", &detail::balanced_folds);
  module.def("fold_statistics_fit", &detail::fold_statistics_fit);
  module.def("check_weights", [](const py::array& weights) {
    const Table table = table_of(weights);
    without_gil(1, [&](const auto& run) {
      detail::TaskRunner runner(run);
      detail::check_weights(table, table.rows, runner);
    });
  });
  py::class_<Folded>(module, "FoldedRows")
      .def(py::init<py::array, std::vector<double>, Indices, std::optional<py::array>, Indices,
                    std::size_t, std::size_t>())
      .def("statistics", &fold_statistics)
      .def("held_out", &held_out)
      .def("shuffled_counts", &shuffled_counts);
}

/// Of rows by columns, or of several such tables.
detail::Decisions decisions_in(const Doubles& array) {
  require(array.ndim() >= 2, "expected rows by columns");
  return {array.data(), extent(array, array.ndim() - 2),
          std::max<std::size_t>(extent(array, array.ndim() - 1), 2)};
}

/// For each pair of a candidate and a temperature.
std::vector<Losses> losses(const Indices& chosen, const Doubles& decisions, const Indices& truth,
                           const std::optional<py::array>& weights, double total_weight,
                           const std::vector<std::pair<py::ssize_t, double>>& wanted,
                           std::size_t threads) {
  std::vector<detail::Verdicts> verdicts;
  for (const auto& [candidate, temperature] : wanted) {
    detail::Decisions own = decisions_in(decisions);
    if (own.rows > 0) own.values = decisions.data(candidate);
    verdicts.push_back({own, own.rows > 0 ? chosen.data(candidate) : nullptr,
                        one_per_row(truth, own.rows), table_of(weights), total_weight});
  }
  std::vector<Losses> found(wanted.size());
  without_gil(threads, [&](const auto& run) {
    detail::CallRunner(run).run(found.size(), 0, [&](std::size_t i, const Execution& own) {
      found[i] = detail::losses_of(verdicts[i], wanted[i].second, own);
    });
  });
  return found;
}

void bind_losses(py::module_& module) {
  module.def("posteriors_of", [](const Doubles& array, bool logarithms, std::size_t threads) {
    using detail::Normalized;
    const detail::Decisions decisions = decisions_in(array);
    Doubles result({decisions.rows, decisions.classes});
    double* out = result.mutable_data();
    without_gil(threads, [&](const auto& run) {
      detail::normalize_decisions(
          decisions, logarithms ? Normalized::log_posterior : Normalized::posterior, out, run);
    });
    return result;
  });
  module.def("weigh_errors", [](const Indices& chosen, const Indices& truth,
                                const std::optional<py::array>& weights, const Indices& bins,
                                std::size_t count) {
    const std::size_t rows = extent(chosen, 0);
    return rows_of(detail::weigh_errors(chosen.data(), one_per_row(truth, rows), table_of(weights),
                                        {one_per_row(bins, rows), count}, rows),
                   count);
  });
  module.def("losses", &losses);
  py::class_<Losses>(module, "Losses")
      .def_readonly("share", &Losses::share)
      .def_readonly("error", &Losses::error)
      .def_readonly("log_loss", &Losses::log_loss)
      .def_readonly("brier", &Losses::brier)
      .def_readonly("lost_share", &Losses::lost_share)
      .def_readonly("lost_brier", &Losses::lost_brier)
      .def("__add__", [](Losses self, const Losses& other) { return self += other; })
      .def(py::pickle(
          [](const Losses& self) {
            return std::array{self.share, self.error,     self.log_loss,   self.brier,
                              self.slope, self.curvature, self.lost_share, self.lost_brier};
          },
          [](const std::array<double, 8>& sums) {
            return std::apply([](auto... each) { return Losses{each...}; }, sums);
          }));
  py::class_<detail::TemperatureSearch>(module, "TemperatureSearch")
      .def(py::init())
      .def_property_readonly("temperature", &detail::TemperatureSearch::temperature)
      .def("step", &detail::TemperatureSearch::step);
}

}  // namespace

void bind_validation(py::module_& module) {
  bind_folds(module);
  bind_losses(module);
}

}  // namespace discriminant::python

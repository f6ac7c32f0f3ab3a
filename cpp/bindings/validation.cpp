// Folds, out-of-fold predictions and their losses, tuning, scans and leave-one-out.

#include <pybind11/functional.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "common.hpp"

namespace discriminant::python {
namespace {

using Indices = py::array_t<std::int32_t, py::array::c_style | py::array::forcecast>;
using Counts = std::vector<std::size_t>;
using FoldTotals = std::vector<const Statistics*>;

RowIndices indices_of(const Indices& indices, std::size_t rows, std::size_t count) {
  require(indices.ndim() == 1 && extent(indices, 0) == rows, "expected one index per row");
  return {indices.data(), count};
}

py::tuple fields_of(Folds folds) {
  return py::make_tuple(array_of(std::move(folds.indices)), folds.count);
}

void bind_folds(py::module_& module) {
  module.attr("default_folds") = default_folds;
  module.attr("max_permutations") = max_permutations;
  module.def("check_fold_count", &check_fold_count);
  module.def("count_rows", [](const Indices& keys, std::size_t count, const Weights& weights) {
    const std::size_t rows = extent(keys, 0);
    return array_of(count_rows(indices_of(keys, rows, count), rows, table_of(weights)));
  });
  module.def("order_of_appearance",
             [](const Indices& keys, std::size_t count, const Weights& weights) {
               const std::size_t rows = extent(keys, 0);
               require(!weights || extent(*weights, 0) == rows, "expected one weight per row");
               return order_of_appearance(indices_of(keys, rows, count), rows, table_of(weights));
             });
  module.def("stratified_folds",
             [](const Indices& classes, std::size_t count, const Weights& weights,
                const Counts& total, const Counts& earlier, const Counts& order, bool in_turn,
                std::optional<std::uint64_t> seed) {
               const std::size_t rows = extent(classes, 0);
               Dealing dealing{in_turn ? Dealing::Order::in_turn : Dealing::Order::runs};
               if (seed) dealing = {Dealing::Order::shuffled, *seed};
               return array_of(stratified_folds(indices_of(classes, rows, 0).indices, rows, count,
                                                table_of(weights), {total, earlier, order}, dealing)
                                   .indices);
             });
  py::class_<SortCheck>(module, "SortCheck")
      .def(py::init<std::size_t>())
      .def_property_readonly("is_open", &SortCheck::is_open)
      .def_property_readonly("sorted_column", &SortCheck::sorted_column)
      .def("update", [](SortCheck& self, const py::array& rows, const Indices& classes,
                        std::size_t count, const Weights& weights) {
        self.update(table_of(rows), indices_of(classes, extent(rows, 0), count), table_of(weights));
      });
  // The shares are rows of a group, a class and a count.
  module.def(
      "count_group_rows", [](const Indices& groups, std::size_t group_count, const Indices& classes,
                             std::size_t class_count, const Weights& weights) {
        const std::size_t rows = extent(groups, 0);
        Counts fields;
        for (const auto& [group, k, count] :
             count_group_rows(indices_of(groups, rows, group_count),
                              indices_of(classes, rows, class_count), rows, table_of(weights)))
          fields.insert(fields.end(), {group, k, count});
        return array_of(std::move(fields));
      });
  module.def("folds_of_groups", [](const Counts& rows, std::optional<std::size_t> count,
                                   const Counts& fields, std::optional<std::uint64_t> seed) {
    std::vector<GroupShare> shares;
    for (std::size_t i = 0; i + 2 < fields.size(); i += 3)
      shares.push_back({fields[i], fields[i + 1], fields[i + 2]});
    return fields_of(folds_of_groups(rows, count, shares, seed));
  });
  module.def("renumbered_folds",
             [](const Counts& rows) { return fields_of(renumbered_folds(rows)); });
  module.def("check_groups", [](const Indices& groups, std::size_t count, const Indices& folds,
                                const Weights& weights) {
    const std::size_t rows = extent(groups, 0);
    check_groups(indices_of(groups, rows, count), indices_of(folds, rows, 0).indices, rows,
                 table_of(weights));
  });
  module.def("check_fold_statistics", &check_fold_statistics);
}

/// A `FoldSplit`, and the Python objects that it borrows.
struct OwnedSplit {
  OwnedSplit(const py::array& rows, std::vector<double> epsilons, const Indices& classes,
             std::size_t class_count, const Indices& folds, std::size_t fold_count,
             const Weights& weights, std::int32_t rejected_as, const py::tuple& fold_totals)
      : split{table_of(rows),
              indices_of(classes, extent(rows, 0), class_count),
              indices_of(folds, extent(rows, 0), fold_count),
              table_of(weights),
              std::move(epsilons),
              rejected_as,
              fold_totals.cast<FoldTotals>()},
        owners(py::make_tuple(rows, classes, folds, weights, fold_totals)) {}

  FoldSplit split;
  py::tuple owners;
};

py::tuple predict_split(const OwnedSplit& self, const Options& options, const Progress& progress,
                        std::size_t threads) {
  const std::size_t rows = self.split.rows.rows;
  Indices predictions(static_cast<py::ssize_t>(rows));
  Doubles decisions({rows, decision_columns(self.split.classes.count)});
  std::int32_t* predictions_out = predictions.mutable_data();
  double* decisions_out = decisions.mutable_data();
  const FoldModels models = without_gil(threads, [&](const auto& run) {
    return predict_out_of_fold(self.split, options, predictions_out, decisions_out, run, progress);
  });
  return py::make_tuple(predictions, decisions,
                        py::make_tuple(models.scaling.temperatures, models.scaling.log_priors,
                                       models.scaling.class_weights, models.scaling.softening),
                        list_of(models.warnings));
}

using Positions = py::array_t<std::size_t, py::array::c_style | py::array::forcecast>;

py::tuple scan_split(const OwnedSplit& self, const Positions& columns, const Positions& starts,
                     const Options& options, Scoring scoring, bool generalize, bool patterns,
                     std::size_t permutations, std::uint64_t seed,
                     const std::optional<Indices>& groups, const Progress& progress,
                     std::size_t threads) {
  const std::size_t rows = self.split.rows.rows;
  const Problems problems{{columns.data(), columns.data() + columns.size()},
                          {starts.data(), starts.data() + starts.size()}};
  ScanOptions chosen{scoring, generalize, patterns, permutations, seed};
  if (groups) chosen.groups = indices_of(*groups, rows, rows);
  Scan found = without_gil(threads, [&](const auto& run) {
    return scan(self.split, problems, options, chosen, run, progress);
  });
  return py::make_tuple(array_of(std::move(found.scores)), array_of(std::move(found.accuracies)),
                        array_of(std::move(found.null)), array_of(std::move(found.p_values)),
                        array_of(std::move(found.patterns)), list_of(found.warnings));
}

using TrialFields =
    std::vector<std::tuple<Options, std::optional<double>, std::optional<Grid::Criterion>>>;

/// Returns the best model's options and its loss, a matrix with the six fields of each `GridCell`
/// as a row, and the warnings.
py::tuple fields_of(const Tuning& tuning) {
  std::vector<double> cells;
  for (const GridCell& cell : tuning.cells) {
    cells.insert(cells.end(), {cell.pooling, cell.shrinkage, cell.temperature, cell.log_loss,
                               cell.brier, cell.error});
  }
  return py::make_tuple(tuning.best, tuning.best_loss, rows_of(std::move(cells), 6),
                        list_of(tuning.warnings));
}

void bind_split(py::module_& module) {
  py::enum_<Scoring>(module, "Scoring")
      .value("balanced_accuracy", Scoring::balanced_accuracy)
      .value("accuracy", Scoring::accuracy)
      .value("roc_auc", Scoring::roc_auc);
  py::class_<OwnedSplit>(module, "FoldSplit")
      .def(py::init<py::array, std::vector<double>, Indices, std::size_t, Indices, std::size_t,
                    Weights, std::int32_t, py::tuple>())
      .def("statistics",
           [](const OwnedSplit& self, Scatter scatter, std::size_t threads) {
             return without_gil(threads, [&](const auto& run) {
               return fold_statistics(self.split, scatter, run);
             });
           })
      .def("predict", &predict_split)
      .def("distances",
           [](const OwnedSplit& self, const Options& options, std::size_t threads) {
             HeldOutDistances found = without_gil(threads, [&](const auto& run) {
               return held_out_distances(self.split, options, run);
             });
             return py::make_tuple(array_of(std::move(found.distances)),
                                   array_of(std::move(found.weights)),
                                   array_of(std::move(found.decisions)));
           })
      .def("distance_for_rate",
           [](const OwnedSplit& self, const Options& options, std::size_t threads) {
             return without_gil(threads, [&](const auto& run) {
               return with_distance_for_rate(self.split, options, run).decision.max_distance;
             });
           })
      .def("losses",
           [](const OwnedSplit& self, const TrialFields& fields, double total_weight,
              std::size_t threads) {
             std::vector<Trial> trials;
             for (const auto& [options, temperature, paired] : fields)
               trials.push_back({options, temperature, paired});
             return without_gil(threads, [&](const auto& run) {
               return losses_of(self.split, trials, total_weight, run);
             });
           })
      .def("tune",
           [](const OwnedSplit& self, const Options& shared, const Grid& grid,
              const Progress& progress, std::size_t threads) {
             return fields_of(without_gil(threads, [&](const auto& run) {
               return tune(self.split, shared, grid, run, progress);
             }));
           })
      .def("scan", &scan_split);
  module.def("distance_at_rate", [](const Doubles& distances, const Doubles& weights, double rate) {
    return distance_at_rate(vector_of(distances), vector_of(weights), rate);
  });
  module.def("fold_warnings", [](const FoldTotals& totals, std::size_t rows, const Options& options,
                                 std::size_t threads) {
    return list_of(without_gil(
        threads, [&](const auto& run) { return fold_warnings(totals, rows, options, run); }));
  });
  module.def("leave_one_out",
             [](const BatchArrays& arrays, const Options& options, std::size_t threads) {
               const auto batch = batch_of(arrays);
               py::array_t<double> posteriors({batch.first.rows.rows, batch.second});
               double* out = posteriors.mutable_data();
               const auto warnings = without_gil(threads, [&](const auto& run) {
                 return leave_one_out(batch.first, batch.second, options, out, run);
               });
               return py::make_tuple(posteriors, list_of(warnings));
             });
}

void bind_tuning(py::module_& module) {
  using Axis = std::optional<std::vector<double>>;
  py::enum_<Grid::Criterion>(module, "Criterion")
      .value("log_loss", Grid::Criterion::log_loss)
      .value("brier", Grid::Criterion::brier)
      .value("error", Grid::Criterion::error);
  py::class_<Grid>(module, "Grid")
      .def(py::init([](const Axis& poolings, const Axis& shrinkages, Grid::Criterion criterion,
                       bool calibrate) {
        const Grid defaults;
        const Grid grid{poolings.value_or(defaults.poolings),
                        shrinkages.value_or(defaults.shrinkages), criterion, calibrate};
        check_grid(grid);
        return grid;
      }))
      .def_property_readonly("scatter", py::overload_cast<const Grid&>(&scatter_for));
  module.def("tune_in_parts",
             [](const FoldTotals& totals, std::size_t rows,
                const std::function<std::vector<Losses>(TrialFields)>& pass, const Options& shared,
                const Grid& grid, const Progress& progress, std::size_t threads) {
               const auto pass_fields = [&](const std::vector<Trial>& trials) {
                 TrialFields fields;
                 for (const auto& [options, temperature, paired] : trials)
                   fields.emplace_back(options, temperature, paired);
                 return pass(std::move(fields));
               };
               return fields_of(without_gil(threads, [&](const auto& run) {
                 return tune(totals, rows, pass_fields, shared, grid, run, progress);
               }));
             });
}

/// Python's `OutOfFold`: predictions, decisions, true classes, weights, folds, the class that a
/// rejected row counts as, the fields of `FoldScaling`, and the groups, which are not read here.
using ResultArrays =
    std::tuple<Indices, Doubles, Indices, Weights, Indices, std::int32_t,
               std::tuple<std::vector<double>, std::vector<double>, std::vector<double>, double>,
               py::object>;

OutOfFold results_of(const ResultArrays& arrays) {
  const auto& [predictions, decisions, truth, weights, folds, rejected_as, scaling, groups] =
      arrays;
  require(decisions.ndim() == 2, "expected rows by columns");
  const std::size_t rows = extent(decisions, 0);
  const std::size_t classes = std::max<std::size_t>(extent(decisions, 1), 2);
  require(!weights || extent(*weights, 0) == rows, "expected one weight per row");
  return {rows,
          indices_of(predictions, rows, 0).indices,
          decisions.data(),
          indices_of(truth, rows, classes),
          table_of(weights),
          rejected_as,
          indices_of(folds, rows, 0).indices,
          std::apply([](auto... each) { return FoldScaling{std::move(each)...}; }, scaling)};
}

void bind_losses(py::module_& module) {
  py::class_<Losses>(module, "Losses")
      .def_property_readonly("log_loss", &Losses::mean_log_loss)
      .def_property_readonly("brier", &Losses::mean_brier)
      .def("__add__", [](Losses self, const Losses& other) { return self += other; })
      .def(py::pickle(
          [](const Losses& self) -> py::sequence {
            return py::make_tuple(self.share, self.error, self.log_loss, self.brier, self.slope,
                                  self.curvature, self.impossible_share, self.impossible_brier,
                                  self.paired, self.paired_by_fold);
          },
          [](const py::sequence& stored) {
            const auto sum = [&](std::size_t i) { return stored[i].cast<double>(); };
            Losses losses{sum(0), sum(1), sum(2), sum(3), sum(4), sum(5), sum(6), sum(7)};
            if (stored.size() == 8) return losses;  // as release 0.2.0 stored them
            losses.paired = stored[8].cast<decltype(losses.paired)>();
            losses.paired_by_fold = stored[9].cast<decltype(losses.paired_by_fold)>();
            return losses;
          }));
  module.def("posteriors_of", [](const ResultArrays& arrays, bool logarithms, std::size_t threads) {
    const OutOfFold results = results_of(arrays);
    Doubles posteriors({results.rows, results.truth.count});
    double* out = posteriors.mutable_data();
    without_gil(threads, [&](const auto& run) { write_posteriors(results, logarithms, out, run); });
    return posteriors;
  });
  module.def("error_weights",
             [](const ResultArrays& arrays, const Indices& bins, std::size_t count) {
               const OutOfFold results = results_of(arrays);
               auto [wrong, all] = error_weights(results, indices_of(bins, results.rows, count));
               wrong.insert(wrong.end(), all.begin(), all.end());
               return rows_of(std::move(wrong), count);
             });
  module.def("losses_of", [](const ResultArrays& arrays, double total_weight,
                             std::optional<double> temperature, std::size_t threads) {
    const OutOfFold results = results_of(arrays);
    return without_gil(threads, [&](const auto& run) {
      return temperature ? selection_losses(results, total_weight, temperature, run)
                         : losses_of(results, total_weight, run);
    });
  });
  module.def("best_temperature", &best_temperature);
}

}  // namespace

void bind_validation(py::module_& module) {
  bind_folds(module);
  bind_losses(module);
  bind_tuning(module);
  bind_split(module);
}

}  // namespace discriminant::python

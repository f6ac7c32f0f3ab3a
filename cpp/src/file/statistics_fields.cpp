#include "file/statistics_fields.hpp"

#include <algorithm>
#include <cmath>

#include "statistics/moments.hpp"

namespace discriminant::detail {
namespace {

/// Calls `visit(first, count)` for each run of stored doubles.
template <class Stored, class Visit>
void for_each_run(Stored& moments, const Visit& visit) {
  const std::size_t d = moments.features;
  const Packing packing = moments.stored().packing(d);
  visit(moments.weights.data(), moments.classes);
  for (auto* rows : {&moments.means, &moments.mean_remainders}) {
    for (std::size_t k = 0; k < moments.classes; ++k) visit(&(*rows)[k * moments.stride], d);
  }
  visit(moments.fades.data(), moments.fades.size());
  for (std::size_t s = 0; s < moments.scatter_count(); ++s) {
    if (packing.diagonal()) visit(&moments.scatters[moments.scatter_offset(s)], d);
    for (std::size_t i = 0; !packing.diagonal() && i < d; ++i) {
      visit(&moments.scatters[moments.row_offset(s, i)], packing.length(i));
    }
  }
  visit(moments.extents.data(), d);
  visit(moments.epsilons.data(), d);
}

void check_ranges(const Moments& moments) {
  const auto all = [](const auto& values, auto valid) {
    return std::all_of(values.begin(), values.end(), valid);
  };
  check_field(all(moments.weights, [](double w) { return w >= 0; }) &&
                  std::isfinite(moments.total_weight()),
              "a class weight");
  check_field(all(moments.fades, [](double f) { return f >= 1e-300 && f <= 1; }), "a fade");
  check_field(all(moments.epsilons, [](double e) { return e >= 0 && e < 1; }), "an epsilon");
  for (std::size_t s = 0; s < moments.scatter_count(); ++s) {
    for (std::size_t j = 0; j < moments.features; ++j) {
      require(moments.square_sum(s, j) >= 0, Cause::argument, "a sum of squares is negative");
    }
  }
}

}  // namespace

void write_statistics(FieldWriter& out, const Statistics& statistics, RowBlocks& blocks) {
  out.integer(static_cast<std::uint64_t>(statistics.scatter()));
  for_each_run(statistics.moments(),
               [&](const double* first, std::size_t count) { out.reals(first, count); });
  for (const HeldRows& rows : statistics.moments().held) blocks.refer(out, rows);
}

Statistics read_statistics(FieldReader& in, Size size, const RowBlocks* blocks,
                           TaskRunner& runner) {
  const auto scatter =
      static_cast<Scatter>(in.integer(static_cast<std::uint64_t>(Scatter::diagonal)));
  const Structure structure = Structure::of(scatter);
  const std::uint64_t entries =
      blocks != nullptr ? size.features : structure.packing(size.features).entries();
  in.expect(
      (std::uint64_t{2} * size.classes * size.features) + (entries * structure.count(size.classes)),
      8);
  Statistics statistics(size.features, size.classes, scatter);
  Moments& moments = statistics.moments();
  if (blocks == nullptr) moments.form_scatters(runner);
  check_field(moments.holds_rows() == (blocks != nullptr), "the form of the statistics");
  for_each_run(moments, [&](double* first, std::size_t count) {
    in.reals(first, count);
    check_finite_fields(first, count);
  });
  if (blocks != nullptr) {
    for (HeldRows& rows : moments.held) rows = blocks->referred(in);
  }
  check_field(moments.held_count() <= std::min(size.features, max_full_features),
              "the number of rows");
  check_ranges(moments);
  return statistics;
}

}  // namespace discriminant::detail

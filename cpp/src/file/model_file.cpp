// Converts a `ModelFile` to and from bytes, in the order that docs/file-format.md specifies.

#include "discriminant/model_file.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>

#include "file/encoding.hpp"
#include "file/serialization.hpp"
#include "score/decision_rule.hpp"
#include "score/scorer.hpp"
#include "solve/repeated_rows.hpp"
#include "statistics/moments.hpp"
#include "support/message.hpp"
#include "support/reorder.hpp"

namespace discriminant::detail {
namespace {

void write_texts(FieldWriter& out, const std::vector<std::string>& texts) {
  out.integer(texts.size());
  for (const std::string& text : texts) out.text(text);
}

std::vector<std::string> read_texts(FieldReader& in, std::size_t max_value) {
  std::vector<std::string> texts;
  for (std::size_t left = in.integer(max_value); left > 0; --left) texts.push_back(in.text());
  return texts;
}

constexpr std::uint64_t max_outlier_rows = std::uint64_t{1} << 45U;

void check_outliers(const Outliers& outliers) {
  const auto& [rows, positions] = outliers;
  const bool ascending = std::adjacent_find(positions.begin(), positions.end(),
                                            std::greater_equal<>()) == positions.end();
  require(ascending && rows <= max_outlier_rows && (positions.empty() || positions.back() < rows),
          Cause::argument,
          "the indices of the outliers must be ascending and below the number of rows");
}

/// Checks that the file's members are consistent, and returns its numbers of features and classes.
Size size_of(const ModelFile& file) {
  const auto& model = file.model;
  const auto& statistics = file.statistics;
  if (!model && !statistics) fail(Cause::argument, "a model file needs a model or statistics");
  const Size size = model ? Size{model->features(), model->classes()}
                          : Size{statistics->features(), statistics->classes()};
  require(!statistics ||
              (statistics->features() == size.features && statistics->classes() == size.classes),
          Cause::shape, "the model and the statistics differ in their features or classes");
  require(!model || gaussians_of(*model).parameters.kind == file.options.kind, Cause::argument,
          "the model and the options differ in their kind");
  require(file.feature_names.empty() || file.feature_names.size() == size.features, Cause::shape,
          "there must be one name for each feature, or none");
  check_labels(file.labels, size.classes);
  if (file.outliers) check_outliers(*file.outliers);
  check_stream(file.options, size.classes, Scatter::per_class);
  return size;
}

bool is_share(double value) { return value >= 0 && value <= 1; }

std::vector<double> read_shrinkages(FieldReader& in, std::size_t count) {
  std::vector<double> amounts = in.reals(count);
  check_field(std::all_of(amounts.begin(), amounts.end(), is_share), "an amount of shrinkage");
  return amounts;
}

/// Release 0.2.0 stored the amounts of shrinkage as the first member of the JSON metadata, each as
/// the 16 hexadecimal digits of a double. This removes that member and returns the amounts. If the
/// metadata has no such member, it is left unchanged and the result is empty.
std::vector<double> migrate_shrinkages(std::string& metadata, std::size_t count) {
  constexpr std::string_view start = R"({"shrinkage": ")";
  constexpr std::size_t digits = 16;
  const std::size_t end = start.size() + (count * digits);
  if (metadata.size() < end || metadata.compare(0, start.size(), start) != 0) return {};
  std::vector<double> amounts(count);
  for (std::size_t i = 0; i < count; ++i) {
    const char* first = &metadata[start.size() + (i * digits)];
    std::uint64_t bits = 0;
    if (std::from_chars(first, first + digits, bits, 16).ptr != first + digits) return {};
    std::memcpy(&amounts[i], &bits, sizeof bits);
    if (!is_share(amounts[i])) return {};
  }
  const std::string_view rest = std::string_view(metadata).substr(end);
  if (rest != R"("})" && rest.substr(0, 3) != R"(", )") return {};
  metadata = rest.size() == 2 ? "" : "{" + std::string(rest.substr(3));
  return amounts;
}

void write_outliers(FieldWriter& out, const Outliers& outliers) {
  out.integer(outliers.rows);
  out.integer(outliers.positions.size());
  for (const std::size_t row : outliers.positions) out.integer(row);
}

Outliers read_outliers(FieldReader& in) {
  Outliers outliers{in.integer(max_outlier_rows)};
  for (std::size_t left = in.count(8); left > 0; --left)
    outliers.positions.push_back(in.integer(max_outlier_rows));
  return outliers;
}

void write_body(FieldWriter& out, const ModelFile& file, Size size) {
  out.integer(size.features);
  out.integer(size.classes);
  write_texts(out, file.labels);
  write_texts(out, file.feature_names);
  out.text(file.metadata);
  write_options(out, file.options);
  RowBlocks blocks(size.features);
  const auto add_model = [&](FieldWriter& to) { write_model(to, *file.model, blocks); };
  const auto add_statistics = [&](FieldWriter& to) {
    write_statistics(to, *file.statistics, blocks);
  };
  const bool low_rank = file.model && gaussians_of(*file.model).is_low_rank();
  const bool held = file.statistics && file.statistics->moments().is_low_rank();
  const bool reduced = file.model && !file.model->has_distributions();
  out.flag(file.model && !low_rank && !reduced);
  if (file.model && !low_rank && !reduced) add_model(out);
  out.flag(file.statistics && !held);
  if (file.statistics && !held) add_statistics(out);

  if (low_rank) add_section(out, tags::low_rank_model, add_model);
  if (reduced) {
    add_section(out, tags::coefficient_model,
                [&](FieldWriter& to) { write_coefficients(to, *file.model); });
  }
  if (held) add_section(out, tags::held_statistics, add_statistics);
  if (!blocks.empty()) add_section(out, tags::rows, [&](FieldWriter& to) { blocks.write(to); });
  add_option_sections(out, file.options);
  if (file.statistics) add_statistics_sections(out, *file.statistics);
  if (!file.model) return;
  add_model_sections(out, *file.model);
  add_decision_sections(out, file.model->decision());
  if (const std::vector<double>& amounts = file.model->shrinkages(); !amounts.empty())
    add_section(out, tags::shrinkages, [&](FieldWriter& to) { to.reals(amounts); });
  if (file.outliers)
    add_section(out, tags::outliers, [&](FieldWriter& to) { write_outliers(to, *file.outliers); });
}

ModelFile read_body(const Body& body, TaskRunner& runner) {
  FieldReader in(body.bytes, runner);
  const Size size{in.integer(max_diagonal_features), in.integer(max_classes)};
  ModelFile file;
  file.labels = read_texts(in, size.classes);
  file.feature_names = read_texts(in, size.features);
  file.metadata = in.text();
  file.options = read_options(in, body.version);
  std::optional<StoredModel> model;
  if (in.flag()) model = read_model(in, size, file.options.kind, nullptr);
  if (in.flag()) file.statistics = read_statistics(in, size, nullptr, runner);
  if (body.version == 1) in.expect_end();

  Sections sections(in);
  RowBlocks blocks(size.features);
  sections.take(tags::rows, [&](FieldReader& from) { blocks.read(from); });
  sections.take(tags::low_rank_model, [&](FieldReader& from) {
    if (model) refuse_section(tags::low_rank_model);
    model = read_model(from, size, file.options.kind, &blocks);
  });
  sections.take(tags::coefficient_model, [&](FieldReader& from) {
    if (model || is_quadratic(file.options.kind)) refuse_section(tags::coefficient_model);
    model = read_coefficients(from, size, file.options.kind);
  });
  sections.take(tags::held_statistics, [&](FieldReader& from) {
    if (file.statistics) refuse_section(tags::held_statistics);
    file.statistics = read_statistics(from, size, &blocks, runner);
  });
  take_option_sections(sections, file.options, body.version);
  if (file.statistics) take_statistics_sections(sections, *file.statistics);
  if (model) {
    take_model_sections(sections, model->gaussians, runner);
    take_decision_sections(sections, model->decision, body.version);
    const std::size_t count = model->gaussians.structure().count(size.classes);
    std::vector<double>& amounts = model->gaussians.shrinkages;
    sections.take(tags::shrinkages,
                  [&](FieldReader& from) { amounts = read_shrinkages(from, count); });
    if (amounts.empty()) amounts = migrate_shrinkages(file.metadata, count);
    sections.take(tags::outliers, [&](FieldReader& from) { file.outliers = read_outliers(from); });
  }
  sections.expect_rest_skippable();
  if (model) file.model = checked_model(std::move(model->gaussians), model->decision, runner);
  size_of(file);
  return file;
}

std::string encoded(const ModelFile& file, Size size, TaskRunner& runner) {
  FieldWriter counter(nullptr, runner);
  write_body(counter, file, size);
  const std::size_t total = header_bytes + counter.size() + checksum_bytes;
  require(total <= max_file_bytes, Cause::limit,
          "the file would be past the limit of {} GiB; leave the statistics out",
          max_file_bytes >> 30U);
  std::string bytes(header_bytes, '\0');
  bytes.reserve(total);
  FieldWriter out(&bytes, runner);
  write_body(out, file, size);
  add_header_and_checksum(bytes, format_version, runner);
  return bytes;
}

Coefficients in_class_order(Coefficients kept, const std::vector<std::size_t>& order) {
  kept.slopes = kept.slopes(Eigen::indexing::all, order).eval();
  kept.intercepts = kept.intercepts(order).eval();
  kept.priors = reordered(kept.priors, order);
  // With two classes, the first one's score is zero.
  if (order.size() == 2) kept.slopes.colwise() -= VectorXd(kept.slopes.col(0));
  return kept;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

bool reveals_rows(const Statistics& statistics, const Execution& execution) {
  const Moments& moments = statistics.moments();
  if (moments.structure.diagonal()) return false;
  const double fewest = fewest_degrees_of_freedom(moments.kish_sizes, moments.structure.per_class);
  if (std::isinf(fewest)) return false;
  TaskRunner runner(execution);
  return gives_back_rows(fewest, moments.features) || moments.is_low_rank() ||
         std::isfinite(rank_of_repeated_rows(statistics, true, runner));
}

Model allowing_for_repeats(const Model& model, const Statistics& statistics,
                           const Execution& execution) {
  const Gaussians& own = gaussians_of(model);
  if (own.reveals_rows() || own.coefficients || own.structure().diagonal()) return model;
  TaskRunner runner(execution);
  const double rank = rank_of_repeated_rows(statistics, own.structure().per_class, runner);
  if (std::isinf(rank)) return model;
  Gaussians marked = own;
  marked.degrees_of_freedom = rank;
  return model_of(std::move(marked), model.decision(), runner);
}

std::string to_bytes(const ModelFile& file, const Execution& execution) {
  const Size size = size_of(file);
  // With metadata, the names may encode another type, such as bytes, and need not be UTF-8.
  if (file.metadata.empty()) {
    check_utf8(file.labels, Subject::class_index);
    check_utf8(file.feature_names, Subject::column);
  }
  TaskRunner runner(execution);
  if (file.reveal_rows) return encoded(file, size, runner);
  std::optional<ModelFile> reduced;
  if (file.model && file.model->reveals_rows())
    (reduced = file)->model = without_distributions(*file.model, execution);
  require(!file.statistics || !reveals_rows(*file.statistics, execution), Cause::unsupported,
          "with so few rows for their features, the statistics give back the training rows; save "
          "without them, after which learning cannot resume, or set `reveal_rows` if the file will "
          "be guarded as the data are");
  return encoded(reduced ? *reduced : file, size, runner);
}

ModelFile from_bytes(const void* bytes, std::size_t size, const Execution& execution) {
  TaskRunner runner(execution);
  const Body body = checked_body({static_cast<const char*>(bytes), size}, runner);
  try {
    return read_body(body, runner);
  } catch (const InputError& error) {
    if (error.cause() == Cause::file) throw;
    fail(Cause::file, "the model file is damaged: {}", Message::of(error));
  }
}

ModelFile with_class_order(ModelFile file, const std::vector<std::size_t>& order) {
  require(!order.empty() && order.size() == file.labels.size(), Cause::shape,
          "give one class per distinct label");
  file.labels = reordered(file.labels, order);
  file.options.decision = reordered(file.options.decision, order);
  if (file.statistics) file.statistics = file.statistics->select(order);
  if (!file.model) return file;
  const Gaussians& earlier = gaussians_of(*file.model);
  Gaussians later{earlier.parameters};
  Parameters& p = later.parameters;
  for (auto* part : {&p.weights, &p.means, &p.mean_remainders}) *part = reordered(*part, order);
  later.take_covariances(earlier, order);
  if (earlier.coefficients)
    later.coefficients =
        std::make_shared<Coefficients>(in_class_order(*earlier.coefficients, order));
  const Execution execution;
  TaskRunner runner(execution);
  file.model = model_of(std::move(later), reordered(file.model->decision(), order), runner);
  return file;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

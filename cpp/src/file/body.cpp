// A `ModelFile` as fields and sections, in the order of docs/file-format.md.

#include <algorithm>
#include <utility>

#include "discriminant/model_file.hpp"
#include "file/envelope.hpp"
#include "file/model_fields.hpp"
#include "file/option_fields.hpp"
#include "file/sections.hpp"
#include "file/shrinkage_note.hpp"
#include "file/statistics_fields.hpp"
#include "file/utf8.hpp"
#include "score/scorer.hpp"
#include "statistics/moments.hpp"
#include "support/wordings.hpp"

namespace discriminant::detail {
namespace {

void write_texts(FieldWriter& out, const std::vector<std::string>& texts) {
  out.integer(texts.size());
  for (const std::string& text : texts) out.text(text);
}

std::vector<std::string> read_texts(FieldReader& in, std::size_t most) {
  std::vector<std::string> texts;
  for (std::size_t left = in.integer(most); left > 0; --left) texts.push_back(in.text());
  return texts;
}

/// Also checks that the parts fit together.
Size size_of(const ModelFile& file) {
  const auto& model = file.model;
  const auto& statistics = file.statistics;
  if (!model && !statistics) fail<errors::empty_file>();
  const Size size = model ? Size{model->features(), model->classes()}
                          : Size{statistics->features(), statistics->classes()};
  require<errors::file_shapes>(!statistics || (statistics->features() == size.features &&
                                               statistics->classes() == size.classes));
  require<errors::file_kinds>(!model || gaussians_of(*model).parameters.kind == file.options.kind);
  require<errors::file_names>(file.feature_names.empty() ||
                              file.feature_names.size() == size.features);
  std::vector<std::string_view> labels(file.labels.begin(), file.labels.end());
  std::sort(labels.begin(), labels.end());
  require<errors::file_labels>(labels.empty() ||
                               (labels.size() == size.classes &&
                                std::adjacent_find(labels.begin(), labels.end()) == labels.end()));
  check_stream(file.options, size.classes, Scatter::per_class);
  return size;
}

/// Returns the oldest format version that can hold it.
std::uint64_t write_body(FieldWriter& out, const ModelFile& file, Size size) {
  out.integer(size.features);
  out.integer(size.classes);
  write_texts(out, file.labels);
  write_texts(out, file.feature_names);
  out.text(file.model ? with_shrinkages(file.metadata, file.model->shrinkages()) : file.metadata);
  write_options(out, file.options);
  RowBlocks blocks(size.features);
  const auto add_model = [&](FieldWriter& to) { write_model(to, *file.model, blocks); };
  const auto add_statistics = [&](FieldWriter& to) {
    write_statistics(to, *file.statistics, blocks);
  };
  const bool low_rank = file.model && gaussians_of(*file.model).is_low_rank();
  const bool held = file.statistics && file.statistics->moments().holds_rows();
  out.flag(file.model && !low_rank);
  if (file.model && !low_rank) add_model(out);
  out.flag(file.statistics && !held);
  if (file.statistics && !held) add_statistics(out);

  const std::size_t without_sections = out.size();
  if (low_rank) add_section(out, tags::low_rank_model, add_model);
  if (held) add_section(out, tags::held_statistics, add_statistics);
  if (!blocks.empty()) add_section(out, tags::rows, [&](FieldWriter& to) { blocks.write(to); });
  add_option_sections(out, file.options);
  if (file.model) add_decision_sections(out, file.model->decision());
  return out.size() == without_sections ? 1 : 2;
}

ModelFile read_body(const Body& body, TaskRunner& runner) {
  FieldReader in(body.bytes, runner);
  const Size size{in.integer(max_diagonal_features), in.integer(max_classes)};
  ModelFile file;
  file.labels = read_texts(in, size.classes);
  file.feature_names = read_texts(in, size.features);
  file.metadata = in.text();
  file.options = read_options(in);
  std::optional<StoredModel> model;
  if (in.flag()) model = read_model(in, size, file.options.kind, nullptr);
  if (in.flag()) file.statistics = read_statistics(in, size, nullptr, runner);
  if (body.version == 1) in.expect_end();

  Sections sections(in);
  RowBlocks blocks(size.features);
  sections.take(tags::rows, [&](FieldReader& from) { blocks.read(from); });
  sections.take(tags::low_rank_model, [&](FieldReader& from) {
    require<errors::misplaced_section>(!model, tags::low_rank_model);
    model = read_model(from, size, file.options.kind, &blocks);
  });
  sections.take(tags::held_statistics, [&](FieldReader& from) {
    require<errors::misplaced_section>(!file.statistics, tags::held_statistics);
    file.statistics = read_statistics(from, size, &blocks, runner);
  });
  take_option_sections(sections, file.options);
  if (model) take_decision_sections(sections, model->decision);
  sections.expect_rest_skippable();

  if (model) {
    const std::size_t count = model->gaussians.structure().count(size.classes);
    model->gaussians.shrinkages = take_shrinkages(file.metadata, count);
    file.model = checked_model(std::move(model->gaussians), model->decision, runner);
  }
  size_of(file);
  return file;
}

}  // namespace
}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

std::string to_bytes(const ModelFile& file, const Execution& execution) {
  const Size size = size_of(file);
  if (file.metadata.empty()) {  // or else it may give them another type
    check_utf8(file.labels, Subject::class_index);
    check_utf8(file.feature_names, Subject::column);
  }
  TaskRunner runner(execution);
  FieldWriter counter(nullptr, runner);
  write_body(counter, file, size);
  const std::size_t total = header_bytes + counter.size() + checksum_bytes;
  require<errors::file_too_large>(total <= max_file_bytes, max_file_bytes >> 30U);
  std::string bytes(header_bytes, '\0');
  bytes.reserve(total);
  FieldWriter out(&bytes, runner);
  seal(bytes, write_body(out, file, size), runner);
  return bytes;
}

ModelFile from_bytes(const void* bytes, std::size_t size, const Execution& execution) {
  TaskRunner runner(execution);
  const Body body = unseal({static_cast<const char*>(bytes), size}, runner);
  try {
    return read_body(body, runner);
  } catch (const InputError& error) {
    if (error.cause() == Cause::file) throw;
    fail<errors::file_damaged>(Message::of(error));
  }
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

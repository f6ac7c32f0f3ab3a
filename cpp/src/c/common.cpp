#include "c/common.hpp"

#include <array>
#include <cstdio>
#include <new>
#include <string_view>
#include <utility>

#include "file/encoding.hpp"

namespace discriminant::detail {
namespace {

thread_local std::array<char, 1024> last_error{};

}  // namespace

discriminant_status record_failure(discriminant_status status, const char* message) noexcept {
  static_cast<void>(std::snprintf(last_error.data(), last_error.size(), "%s", message));
  return status;
}

discriminant_status record_failure() noexcept {
  try {
    throw;
  } catch (const FormatError& error) {
    return record_failure(DISCRIMINANT_BAD_FILE, error.what());
  } catch (const NotFiniteError& error) {
    return record_failure(DISCRIMINANT_NOT_FINITE, error.what());
  } catch (const InputError& error) {
    return record_failure(DISCRIMINANT_INVALID, error.what());
  } catch (const SingularError& error) {
    return record_failure(DISCRIMINANT_SINGULAR, error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return record_failure(DISCRIMINANT_IO_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return record_failure(DISCRIMINANT_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record_failure(DISCRIMINANT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record_failure(DISCRIMINANT_INTERNAL_ERROR, "an unknown exception");
  }
}

std::vector<std::string> texts_in(const char* const* texts, std::size_t count, std::size_t expected,
                                  Subject subject) {
  if (count > 0) check_count(count, expected, "texts");
  std::vector<std::string> copies;
  copies.reserve(count);
  for (std::size_t i = 0; i < count; ++i) copies.emplace_back(not_null(not_null(texts)[i]));
  check_utf8(copies, subject);
  return copies;
}

const char* text_at(const std::vector<std::string>& texts, std::size_t i) {
  return i < texts.size() ? texts[i].c_str() : nullptr;
}

const char* label_at(const ModelFile& description, const Decision& decision, std::int32_t index) {
  if (index == rejected && decision.reject_label) return decision.reject_label->c_str();
  return text_at(description.labels, static_cast<std::size_t>(index));
}

void set_rejection(Decision& decision, const char* label, double min_posterior,
                   double max_distance) {
  decision.min_posterior = min_posterior == 0 ? std::nullopt : std::optional(min_posterior);
  decision.max_distance = max_distance == 0 ? std::nullopt : std::optional(max_distance);
  decision.reject_rate.reset();
  decision.reject_label.reset();
  if (label == nullptr || !decision.rejects()) return;
  check_utf8(label, "a rejected row");
  decision.reject_label = label;
}

std::string label_type_in(const std::string& metadata) {
  constexpr std::string_view key = R"("label_type": ")";
  const std::size_t start = metadata.find(key);
  const std::size_t end =
      start == std::string::npos ? start : metadata.find('"', start + key.size());
  return end == std::string::npos ? "" : "{" + metadata.substr(start, end + 1 - start) + "}";
}

std::vector<std::size_t> columns_in(const std::size_t* features, std::size_t count,
                                    std::size_t all) {
  if (count > all) check_count(count, all, "features or fewer");
  return {count == 0 ? features : not_null(features), features + count};
}

ModelFile marginal_description(ModelFile description, const std::vector<std::size_t>& columns) {
  description.outliers.reset();
  description.metadata = label_type_in(description.metadata);
  const std::vector<std::string> names = std::exchange(description.feature_names, {});
  for (std::size_t j = 0; !names.empty() && j < columns.size(); ++j)
    description.feature_names.push_back(names[columns[j]]);
  return description;
}

Keep keep_of(double means, double covariance, bool has_classes) {
  require(has_classes || std::abs(covariance) == 1, Cause::argument,
          "without class indices the covariances stay; give keep_covariance as 1");
  const auto given = [](double share) { return share == -1 ? std::nullopt : std::optional(share); };
  return {given(means), given(covariance)};
}

discriminant_model handle_of(const Solution& solution, ModelFile description) {
  std::string warnings;
  for (const Warning& warning : solution.warnings) warnings += warning.message + "\n";
  return {solution.model, std::move(description), std::move(warnings)};
}

void save_to_memory(const ModelFile& file, void* bytes, std::size_t capacity, std::size_t* size) {
  const std::string content = to_bytes(file);
  *not_null(size) = content.size();
  if (bytes == nullptr) return;
  require(content.size() <= capacity, Cause::shape, "the file has {} bytes, and the buffer only {}",
          content.size(), capacity);
  content.copy(static_cast<char*>(bytes), content.size());
}

}  // namespace discriminant::detail

const char* discriminant_version() { return DISCRIMINANT_VERSION; }

const char* discriminant_last_error() { return discriminant::detail::last_error.data(); }

const char* discriminant_status_text(discriminant_status status) {
  static constexpr std::array texts = {
      "success",
      "a null pointer, a wrong size, a bad option or bad data",
      "a row holds NaN or infinity, or its score overflows",
      "Fisher's discriminant has no posteriors, distances or density",
      "a covariance is singular",
      "the model file is truncated, damaged, oversized or from a newer release",
      "the file could not be read or written",
      "out of memory",
      "an internal error",
  };
  const auto index = static_cast<std::size_t>(status);
  return index < texts.size() ? texts[index] : "an unknown status";
}

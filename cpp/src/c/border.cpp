#include "c/border.hpp"

#include <array>
#include <cstdio>
#include <new>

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

#pragma once

// The fields of a model file's body. Each takes a multiple of 8 bytes.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "support/message.hpp"
#include "support/task_runner.hpp"

namespace discriminant::detail {

struct Size {
  std::size_t features;
  std::size_t classes;
};

/// On loading, the message becomes the detail of "the model file is damaged".
inline void check_field(bool in_range, const char* field) {
  require(in_range, Cause::argument, "{} is out of range", field);
}

inline void check_finite_fields(const double* values, std::size_t count) {
  require(std::all_of(values, values + count, [](double x) { return std::isfinite(x); }),
          Cause::argument, "the statistics are not finite");
}

[[noreturn]] inline void refuse_section(std::uint64_t tag) {
  fail(Cause::argument, "section {} is repeated or out of place", tag);
}

constexpr std::size_t padding_after(std::size_t bytes) { return (8 - (bytes % 8)) % 8; }

/// Appends to some bytes, or without any, only counts them.
class FieldWriter {
 public:
  FieldWriter(std::string* bytes, TaskRunner& runner) : bytes_(bytes), runner_(runner) {}

  /// How many bytes it has written or counted.
  [[nodiscard]] std::size_t size() const { return size_; }

  void integer(std::uint64_t value) { append(&value, sizeof value); }
  void flag(bool value) { integer(value ? 1 : 0); }
  void real(double value) { append(&value, sizeof value); }
  void reals(const double* values, std::size_t count) { append(values, count * sizeof(double)); }
  void reals(const std::vector<double>& values) { reals(values.data(), values.size()); }
  void text(const std::string& value) {
    constexpr std::uint64_t padding = 0;
    integer(value.size());
    append(value.data(), value.size());
    append(&padding, padding_after(value.size()));
  }
  /// What `write()` appends, after its length in bytes.
  template <class Write>
  void sized(const Write& write) {
    integer(0);
    const std::size_t start = size_;
    write();
    const std::uint64_t length = size_ - start;
    if (bytes_ != nullptr)
      std::memcpy(&(*bytes_)[bytes_->size() - length - sizeof length], &length, sizeof length);
  }

 private:
  void append(const void* from, std::size_t size);

  std::string* bytes_;
  TaskRunner& runner_;
  std::size_t size_ = 0;
};

/// Throws `InputError` at a bad field. It allocates no more than the bytes that remain can fill.
class FieldReader {
 public:
  FieldReader(std::string_view bytes, TaskRunner& runner) : rest_(bytes), runner_(&runner) {}

  std::size_t integer(std::uint64_t most) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(1, 8), 8);
    check_field(value <= most, "a count or code");
    return static_cast<std::size_t>(value);
  }
  /// The length of a list whose items take at least `item_bytes` each.
  std::size_t count(std::size_t item_bytes) { return integer(rest_.size() / item_bytes); }
  bool flag() { return integer(1) == 1; }
  double real() {
    double value = 0;
    reals(&value, 1);
    return value;
  }
  void reals(double* out, std::size_t count);
  std::vector<double> reals(std::size_t count);
  std::string text() {
    const std::size_t size = count(1);
    return {take(size + padding_after(size), 1), size};
  }
  /// A reader of as many bytes as the next integer says.
  FieldReader sized() {
    const std::size_t size = count(1);
    check_field(size % 8 == 0, "a length");
    return {{take(size, 1), size}, *runner_};
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  void expect(std::uint64_t count, std::size_t item_bytes) const {
    if (count > rest_.size() / item_bytes) fail(Cause::argument, "it ends before its last field");
  }
  void expect_end() const {
    if (!rest_.empty()) fail(Cause::argument, "bytes follow its last field");
  }

 private:
  const char* take(std::size_t count, std::size_t item_bytes) {
    expect(count, item_bytes);
    const char* start = rest_.data();
    rest_.remove_prefix(count * item_bytes);
    return start;
  }

  std::string_view rest_;
  TaskRunner* runner_;
};

}  // namespace discriminant::detail

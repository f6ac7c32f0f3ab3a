#pragma once

// The byte-level encoding of a model file, as docs/file-format.md specifies it: a header, a body of
// fields and tagged sections, and a checksum.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/message.hpp"
#include "support/parallel.hpp"

namespace discriminant::detail {

// The header and checksum around a model file's body.

inline constexpr std::size_t header_bytes = 24;
inline constexpr std::size_t checksum_bytes = 8;

/// CRC-32, as in zlib. `earlier` is the CRC of the preceding bytes.
std::uint32_t crc32(std::string_view bytes, std::uint32_t earlier = 0);

/// Fills in the first `header_bytes` and appends the checksum.
void add_header_and_checksum(std::string& bytes, std::uint64_t version, TaskRunner& runner);

// These throw `FormatError`.

/// Checks the signature, version and length. `start` is the file's first `header_bytes`, or the
/// whole file if it is shorter, and `size` is its length.
void check_header(std::string_view start, std::uint64_t size);
void check_checksum(std::uint32_t computed, std::string_view stored);

struct Body {
  std::uint64_t version;
  std::string_view bytes;
};
/// Checks a whole file's header and checksum, and returns the bytes between them.
Body checked_body(std::string_view bytes, TaskRunner& runner);

// The fields of a model file's body. Each takes a multiple of 8 bytes.

struct Size {
  std::size_t features;
  std::size_t classes;
};

/// When a file is loaded, this message is appended to "the model file is damaged: ".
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

/// Appends fields to `bytes`. If `bytes` is null it only counts them, to find the size in advance.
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
  /// Writes a length in bytes, followed by whatever `write()` appends.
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

/// Reads fields, and throws `InputError` at an invalid one. Every length is checked against the
/// remaining bytes first, so a damaged file cannot cause a large allocation.
class FieldReader {
 public:
  FieldReader(std::string_view bytes, TaskRunner& runner) : rest_(bytes), runner_(&runner) {}

  std::size_t integer(std::uint64_t max_value) {
    std::uint64_t value = 0;
    std::memcpy(&value, take(1, 8), 8);
    check_field(value <= max_value, "a count or code");
    return static_cast<std::size_t>(value);
  }
  /// Reads the length of a list whose items take at least `item_bytes` each.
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
  /// Reads a length in bytes, and returns a reader of that many following bytes.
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

// The tagged sections that follow the fields of format 1.

/// The section tags, except those of options, which are listed in `for_each_option`.
namespace tags {
inline constexpr std::uint64_t rows = 1;
inline constexpr std::uint64_t low_rank_model = 2;
inline constexpr std::uint64_t held_statistics = 3;
inline constexpr std::uint64_t shrinkages = 4;
inline constexpr std::uint64_t outliers = 5;
inline constexpr std::uint64_t class_sizes = 6;
inline constexpr std::uint64_t calibration = 7;
inline constexpr std::uint64_t refined_factors = 8;
inline constexpr std::uint64_t provenance = 9;
inline constexpr std::uint64_t coefficient_model = 10;
inline constexpr std::uint64_t degrees_of_freedom = 11;
inline constexpr std::uint64_t adapted = 12;
/// Added to an option's tag for the model's own decision rule, which may differ from the one in the
/// options.
inline constexpr std::uint64_t model_decision = 1000;
}  // namespace tags

/// Appends a section whose content `write(out)` produces, and marks it as one that readers must not
/// skip.
template <class Write>
void add_section(FieldWriter& out, std::uint64_t tag, const Write& write) {
  out.integer(tag);
  out.flag(false);
  out.sized([&] { write(out); });
}

/// The sections of a file that is being read, by tag.
class Sections {
 public:
  /// Reads to the end of the body.
  explicit Sections(FieldReader in);

  /// If the section is present, calls `read(in)` on its content. `read` must consume all of it.
  template <class Read>
  void take(std::uint64_t tag, const Read& read) {
    const auto found = sections_.find(tag);
    if (found == sections_.end()) return;
    FieldReader in = found->second.content;
    sections_.erase(found);
    read(in);
    in.expect_end();
  }

  /// Throws `FormatError` if a section remains that was not taken and must not be skipped.
  void expect_rest_skippable() const;

 private:
  struct Section {
    bool skippable;
    FieldReader content;
  };
  std::map<std::uint64_t, Section> sections_;
};

/// Throws `InputError` unless the name is UTF-8. `owner` is what it names, such as "the new class".
void check_utf8(const std::string& name, const Argument& owner);
/// Throws `InputError` for the first of these classes' or columns' names that is not UTF-8.
void check_utf8(const std::vector<std::string>& names, Subject subject);
/// Throws `InputError` unless there is a distinct label for each class, or there are none.
void check_labels(const std::vector<std::string>& labels, std::size_t classes);

}  // namespace discriminant::detail

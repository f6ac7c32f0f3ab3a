// Reads model files from disk, and writes them atomically.

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "discriminant/model_file.hpp"
#include "file/encoding.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"
#include "support/system.hpp"

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

namespace {

namespace fs = std::filesystem;

struct Closer {
  void operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }
};
using Stream = std::unique_ptr<std::FILE, Closer>;

[[noreturn]] void fail_with_errno(const char* action, const fs::path& path, int code) {
  throw fs::filesystem_error(action, path, std::error_code(code, std::generic_category()));
}

/// Throws unless the path is a regular file or does not exist. Reading a pipe or a device could
/// block for ever, and saving must not replace one.
fs::file_status check_regular(const fs::path& path, const char* action) {
  const char* const irregular = "the path is not a regular file; give that of a .dsc file";
  require(!os::names_device(path), Cause::argument, irregular);
  const fs::file_status status = fs::status(path);
  if (fs::is_directory(status)) fail_with_errno(action, path, EISDIR);
  require(!fs::exists(status) || fs::is_regular_file(status), Cause::argument, irregular);
  return status;
}

/// Reads up to `count` bytes.
std::string read(std::FILE* stream, std::size_t count, const fs::path& path, TaskRunner& runner) {
  auto bytes = zeros<std::string>(count, runner);
  std::size_t got = 0;
  std::clearerr(stream);
  for_each_chunk(count, runner, [&](std::size_t /*first*/, std::size_t chunk) {
    got += std::fread(&bytes[got], 1, chunk, stream);
    if (std::ferror(stream) != 0) fail_with_errno("cannot load the model", path, errno);
  });
  bytes.resize(got);
  return bytes;
}

/// A temporary file in the target's folder. The destructor removes it, unless it has been renamed
/// to the target.
struct TemporaryFile {
  explicit TemporaryFile(const fs::path& target)
      : path(target.parent_path() / (".dsc-" + std::to_string(std::random_device()()) + ".tmp")),
        stream(os::open(path, true)),
        exists(stream != nullptr) {}
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    stream.reset();
    std::error_code ignored;
    if (exists) fs::remove(path, ignored);
  }

  fs::path path;
  Stream stream;
  bool exists;
};

}  // namespace

void save(const ModelFile& file, const fs::path& path, const Execution& execution) {
  const char* const action = "cannot save the model";
  const std::string bytes = to_bytes(file, execution);
  const fs::file_status old = check_regular(path, action);
  const fs::path target = os::resolve_links(path);
  TemporaryFile draft(target);
  std::FILE* stream = draft.stream.get();
  if (stream == nullptr) fail_with_errno(action, path, errno);
  if (fs::exists(old)) os::inherit_permissions(draft.path, old.permissions());
  // Syncing to disk cannot be interrupted, so it is done in steps of this size.
  constexpr std::size_t bytes_per_wait = std::size_t{32} << 20U;
  TaskRunner runner(execution);
  for_each_chunk(bytes.size(), runner, [&](std::size_t first, std::size_t count) {
    const bool waits = (first + count) % bytes_per_wait == 0 || first + count == bytes.size();
    if (std::fwrite(&bytes[first], 1, count, stream) != count ||
        (waits && (std::fflush(stream) != 0 || !os::sync_to_disk(stream)))) {
      fail_with_errno(action, path, errno);
    }
  });
  draft.stream.reset();
  if (const std::error_code error = os::replace(draft.path, target))
    throw fs::filesystem_error(action, path, error);
  draft.exists = false;
}

void replace_file(const fs::path& draft, const fs::path& target) {
  if (const std::error_code error = os::replace(draft, target))
    throw fs::filesystem_error("cannot replace the file", target, error);
}

ModelFile load(const fs::path& path, const Execution& execution) {
  const char* const action = "cannot load the model";
  check_regular(path, action);
  const Stream stream(os::open(path, false));
  if (!stream) fail_with_errno(action, path, errno);
  // The size is that of the open file, since a save may replace the one at the path meanwhile.
  const std::optional<std::uint64_t> length = os::size_of(stream.get());
  if (!length) fail_with_errno(action, path, errno);
  const std::size_t size = *length;
  const auto restart = [&] {
    if (std::fseek(stream.get(), 0, SEEK_SET) != 0) fail_with_errno(action, path, errno);
  };
  TaskRunner runner(execution);
  const auto next = [&](std::size_t count) { return read(stream.get(), count, path, runner); };
  restart();
  const std::string header = next(header_bytes);
  check_header(header, size);

  // Verify a large file's checksum in chunks first, so that a damaged file causes no large
  // allocation.
  if (size > std::size_t{1} << 20U) {
    std::uint32_t crc = crc32(header);
    for_each_chunk(
        size - header_bytes - checksum_bytes, runner,
        [&](std::size_t /*first*/, std::size_t count) { crc = crc32(next(count), crc); });
    check_checksum(crc, next(checksum_bytes));
  }
  restart();
  const std::string bytes = next(size);
  return from_bytes(bytes.data(), bytes.size(), execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

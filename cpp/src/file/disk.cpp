// Model files on disk.

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "discriminant/model_file.hpp"
#include "file/envelope.hpp"
#include "support/system.hpp"
#include "support/task_runner.hpp"
#include "support/wordings.hpp"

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

/// A pipe or a device could block for ever, and must not be replaced.
fs::file_status check_regular(const fs::path& path, const char* action) {
  if (os::names_device(path)) fail<errors::irregular_path>();
  const fs::file_status status = fs::status(path);
  if (fs::is_directory(status)) fail_with_errno(action, path, EISDIR);
  if (fs::exists(status) && !fs::is_regular_file(status)) fail<errors::irregular_path>();
  return status;
}

/// Reads up to `count` bytes into `buffer`.
std::string_view read(std::FILE* stream, std::size_t count, std::string& buffer,
                      const fs::path& path) {
  buffer.resize(count);
  std::clearerr(stream);
  buffer.resize(std::fread(buffer.data(), 1, count, stream));
  if (std::ferror(stream) != 0) fail_with_errno("cannot load the model", path, errno);
  return buffer;
}

}  // namespace

void save(const ModelFile& file, const fs::path& path) {
  const char* const action = "cannot save the model";
  const std::string bytes = to_bytes(file);
  const fs::file_status old = check_regular(path, action);
  const fs::path target = os::followed(path);
  const fs::path draft =
      target.parent_path() / (".dsc-" + std::to_string(std::random_device()()) + ".tmp");
  Stream stream(os::open(draft, true));
  if (!stream) fail_with_errno(action, path, errno);
  if (fs::exists(old)) os::inherit_permissions(draft, old.permissions());
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) == bytes.size() &&
                       std::fflush(stream.get()) == 0 && os::reach_disk(stream.get());
  std::error_code error(written ? 0 : errno, std::generic_category());
  stream.reset();
  if (written) error = os::replace(draft, target);
  if (written && !error) return;
  std::error_code ignored;
  fs::remove(draft, ignored);
  throw fs::filesystem_error(action, path, error);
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
  std::string buffer;
  restart();
  check_header(read(stream.get(), header_bytes, buffer, path), size);

  // A large file proves its checksum before it gets any memory.
  constexpr std::size_t piece = std::size_t{1} << 20U;
  if (size > piece) {
    TaskRunner runner(execution);
    std::uint32_t crc = crc32(buffer);
    for (std::size_t at = header_bytes; at < size - checksum_bytes; at += piece) {
      runner.checkpoint();
      crc =
          crc32(read(stream.get(), std::min(piece, size - checksum_bytes - at), buffer, path), crc);
    }
    check_checksum(crc, read(stream.get(), checksum_bytes, buffer, path));
  }
  restart();
  read(stream.get(), size, buffer, path);
  return from_bytes(buffer.data(), buffer.size(), execution);
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

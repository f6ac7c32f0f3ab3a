#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "support/system.hpp"

namespace discriminant::detail::os {

namespace fs = std::filesystem;

bool start_thread(void* (*body)(void*), void* argument) noexcept {
  // A thread gets 128 KiB from musl and 512 KiB from macOS, too little for a wide model's rows.
  constexpr std::size_t min_stack = std::size_t{1} << 20U;
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  std::size_t stack = 0;
  pthread_attr_getstacksize(&attributes, &stack);
  if (stack < min_stack) pthread_attr_setstacksize(&attributes, min_stack);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, body, argument) == 0;
  pthread_attr_destroy(&attributes);
  return started;
}

void call_after_fork(void (*reset)()) noexcept { pthread_atfork(nullptr, nullptr, reset); }

std::size_t allowed_cpus() noexcept {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  }
#endif
  return 0;
}

bool names_device(const fs::path& /*path*/) { return false; }

fs::path resolve_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

std::FILE* open(const fs::path& path, bool create) {
  return std::fopen(path.c_str(), create ? "wbx" : "rb");
}

std::optional<std::uint64_t> size_of(std::FILE* stream) {
  const off_t size = fseeko(stream, 0, SEEK_END) == 0 ? ftello(stream) : -1;
  if (size < 0) return std::nullopt;
  return size;
}

bool sync_to_disk(std::FILE* stream) { return fsync(fileno(stream)) == 0; }

void inherit_permissions(const fs::path& draft, fs::perms old) {
  std::error_code ignored;  // some file systems have no permissions
  fs::permissions(draft, old, ignored);
}

std::error_code replace(const fs::path& draft, const fs::path& target) {
  std::error_code error;
  fs::rename(draft, target, error);
  return error;
}

}  // namespace discriminant::detail::os

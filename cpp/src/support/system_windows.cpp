#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>

#include <bitset>
#include <cerrno>
#include <exception>
#include <string>
#include <thread>

#include "support/system.hpp"

namespace discriminant::detail::os {
namespace {

namespace fs = std::filesystem;

class InUse : public std::error_category {
 public:
  const char* name() const noexcept override { return "discriminant"; }
  std::string message(int /*code*/) const override {
    return "the file is read-only or open in another program; close it, or use another name";
  }
  std::error_condition default_error_condition(int /*code*/) const noexcept override {
    return std::errc::permission_denied;
  }
};

/// Windows cannot replace an open file, or open one that is being replaced. Readers and virus
/// scanners soon close it, so this retries `denied()` for up to two seconds. True if it never
/// succeeded.
template <class Attempt>
bool stays_denied(const Attempt& denied) {
  const ULONGLONG end = GetTickCount64() + 2000;
  while (denied()) {
    if (GetTickCount64() > end) return true;
    Sleep(1);
  }
  return false;
}

/// Returns the path that the Win32-style `call(text, room)` writes. That call returns the path's
/// length or, if the buffer is too small, the size that it needs.
template <class Call>
std::wstring written_by(const Call& call) {
  std::wstring text(call(nullptr, 0), L'\0');
  text.resize(call(text.data(), static_cast<DWORD>(text.size())));
  return text;
}

}  // namespace

bool start_thread(void* (*body)(void*), void* argument) noexcept {
  // The thread may outlive the last call for a moment, so the DLL must never be unloaded.
  [[maybe_unused]] static const BOOL pinned = [] {
    static HMODULE module = nullptr;
    return GetModuleHandleExW(
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
        reinterpret_cast<LPCWSTR>(&module), &module);
  }();
  try {
    std::thread(body, argument).detach();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void call_after_fork(void (* /*reset*/)()) noexcept {}

std::size_t allowed_cpus() noexcept {
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return std::bitset<64>(allowed).count();
}

bool names_device(const fs::path& path) {
  // The full path of a device is like \\.\NUL or \\.\pipe\name. A file's can start the same way,
  // but then has a drive, as in \\.\C:\name.
  const std::wstring full = written_by([&](wchar_t* text, DWORD room) {
    return GetFullPathNameW(path.c_str(), room, text, nullptr);
  });
  return full.rfind(LR"(\\.\)", 0) == 0 && full.find(L":\\") == std::wstring::npos;
}

fs::path resolve_links(fs::path path) {
  // MinGW's `is_symlink` does not detect links.
  const HANDLE file = CreateFileW(path.c_str(), 0, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return path;
  const std::wstring name = written_by(
      [&](wchar_t* text, DWORD room) { return GetFinalPathNameByHandleW(file, text, room, 0); });
  CloseHandle(file);
  return name.empty() ? path : fs::path(name);
}

std::FILE* open(const fs::path& path, bool create) {
  // Not every C runtime has the mode "x".
  const int flags =
      _O_BINARY | _O_NOINHERIT | (create ? _O_WRONLY | _O_CREAT | _O_EXCL : _O_RDONLY);
  int descriptor = -1;
  stays_denied([&] {
    descriptor = _wopen(path.c_str(), flags, _S_IREAD | _S_IWRITE);
    return descriptor < 0 && errno == EACCES && !create;
  });
  if (descriptor < 0) return nullptr;
  std::FILE* stream = _fdopen(descriptor, create ? "wb" : "rb");
  if (stream == nullptr) _close(descriptor);
  return stream;
}

std::optional<std::uint64_t> size_of(std::FILE* stream) {
  // `ftell` gives a long, which has 32 bits here.
  const std::int64_t size = _fseeki64(stream, 0, SEEK_END) == 0 ? _ftelli64(stream) : -1;
  if (size < 0) return std::nullopt;
  return size;
}

bool sync_to_disk(std::FILE* stream) { return _commit(_fileno(stream)) == 0; }

void inherit_permissions(const fs::path& /*draft*/, fs::perms /*old*/) {}

std::error_code replace(const fs::path& draft, const fs::path& target) {
  static const InUse in_use;
  DWORD code = 0;
  const bool denied = stays_denied([&] {
    const bool moved = MoveFileExW(draft.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING) != 0;
    code = moved ? ERROR_SUCCESS : GetLastError();
    return code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION;
  });
  if (denied) return {static_cast<int>(code), in_use};
  if (code == ERROR_SUCCESS) return {};
  // Windows' own messages are not UTF-8, so the code is mapped to an errno value.
  const std::error_condition condition =
      std::system_category().default_error_condition(static_cast<int>(code));
  const bool known = condition.category() == std::generic_category();
  return {known ? condition.value() : EINVAL, std::generic_category()};
}

}  // namespace discriminant::detail::os

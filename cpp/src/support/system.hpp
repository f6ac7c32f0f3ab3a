#pragma once

// What differs between operating systems. The build takes system_posix.cpp or system_windows.cpp.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>

namespace discriminant::detail {

/// The CPU quota of this process's Linux cgroups, rounded up to whole CPUs, or empty if there is
/// none. `root` is prefixed to every path that is read, so that tests can supply their own files.
std::optional<std::size_t> cpu_quota(const std::string& root);

}  // namespace discriminant::detail

namespace discriminant::detail::os {

/// Runs `body(argument)` on a detached thread. False if the system cannot start one.
bool start_thread(void* (*body)(void*), void* argument) noexcept;

/// Registers `reset` to run in the child process after each fork. Does nothing on Windows.
void call_after_fork(void (*reset)()) noexcept;

/// The CPUs that this process may run on, or 0 if the system does not say.
std::size_t allowed_cpus() noexcept;

/// Whether the path is a reserved name for a device or a pipe, as NUL and CON are on Windows.
bool names_device(const std::filesystem::path& path);

/// Resolves symbolic links. The caller must already have ruled out a loop.
std::filesystem::path resolve_links(std::filesystem::path path);

// These three leave the cause of a failure in `errno`.

/// Opens a file for binary reading or, with `create`, creates one for writing. It must not exist
/// yet.
std::FILE* open(const std::filesystem::path& path, bool create);
/// The file's size. Leaves the position at the end of the file.
std::optional<std::uint64_t> size_of(std::FILE* stream);
/// Waits until the written data are on the disk, as `fsync` does.
bool sync_to_disk(std::FILE* stream);

/// Gives `draft` the POSIX permissions of the file that it will replace. Does nothing on Windows.
void inherit_permissions(const std::filesystem::path& draft, std::filesystem::perms old);

/// Renames `draft` to `target` atomically.
std::error_code replace(const std::filesystem::path& draft, const std::filesystem::path& target);

}  // namespace discriminant::detail::os

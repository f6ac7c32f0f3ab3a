#pragma once

// What differs between operating systems. The build takes system_posix.cpp or system_windows.cpp.

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <system_error>

namespace discriminant::detail::os {

/// Runs `body(argument)` on a thread that nobody joins. False if there is none to be had.
bool start_thread(void* (*body)(void*), void* argument) noexcept;

/// Has every child of a fork call `reset` first, where there are forks.
void call_after_fork(void (*reset)()) noexcept;

/// The CPUs that this process may run on, or 0 if the system does not say.
std::size_t allowed_cpus() noexcept;

/// Whether the name alone makes it a device or a pipe, as NUL and CON do on Windows.
bool names_device(const std::filesystem::path& path);

/// Where the links lead. The caller has refused a loop.
std::filesystem::path followed(std::filesystem::path path);

// These three leave the cause of a failure in `errno`.

/// Bytes to read, or with `create` a file to write, which must not exist yet.
std::FILE* open(const std::filesystem::path& path, bool create);
/// Moves to the end of the file.
std::optional<std::uint64_t> size_of(std::FILE* stream);
bool reach_disk(std::FILE* stream);

/// Gives `draft` the permissions of the file that it will replace, where they are plain bits.
void inherit_permissions(const std::filesystem::path& draft, std::filesystem::perms old);

/// Renames `draft` to `target` in one step.
std::error_code replace(const std::filesystem::path& draft, const std::filesystem::path& target);

}  // namespace discriminant::detail::os

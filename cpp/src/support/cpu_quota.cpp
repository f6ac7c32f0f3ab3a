// Reads the CPU quota that Linux cgroups, and so containers, put on this process.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/system.hpp"

namespace discriminant::detail {
namespace {

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

/// /proc/self/mountinfo escapes a space or a backslash as a backslash and three octal digits.
std::string unescaped(std::string path) {
  for (std::size_t at = 0; (at = path.find('\\', at)) != std::string::npos; ++at) {
    const long code = std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8);
    path.replace(at, 4, 1, static_cast<char>(code));
  }
  return path;
}

/// The path of this process's cgroup: in the cgroup v2 hierarchy if `unified`, and otherwise in
/// that of the v1 CPU controller.
std::optional<std::string> own_cgroup(const std::string& root, bool unified) {
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (unified ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return std::nullopt;
}

/// The quota of one cgroup in CPUs, or infinity if it has none. Without a limit, cgroup v2's file
/// holds "max" and v1's holds -1.
double quota_in(const std::string& folder, bool unified) {
  double time = 0;
  double period = 0;
  if (unified) {
    std::ifstream(folder + "/cpu.max") >> time >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? time / period : HUGE_VAL;
}

}  // namespace

std::optional<std::size_t> cpu_quota(const std::string& root) {
  double min_quota = HUGE_VAL;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const bool unified = line.find(" - cgroup2 ") != std::string::npos;
    if (!unified && (line.find(" - cgroup ") == std::string::npos ||
                     !lists_cpu(line.substr(line.rfind(' ') + 1))))
      continue;
    std::string skipped;
    std::string top;  // the cgroup at the root of this mount
    std::string folder;
    std::istringstream(line) >> skipped >> skipped >> skipped >> top >> folder;
    top = top == "/" ? "" : unescaped(top);
    std::string group = own_cgroup(root, unified).value_or(top) + "/";
    // Skip a mount that does not contain this process's cgroup.
    if (group.rfind(top + "/", 0) != 0 || group.rfind("/../", 0) == 0) continue;
    group.erase(0, top.size());
    folder = unescaped(folder).insert(0, root);
    for (;; group.erase(group.rfind('/'))) {
      min_quota = std::min(min_quota, quota_in(folder + group, unified));
      if (group.find('/') == std::string::npos) break;
    }
  }
  if (min_quota >= 1e6) return std::nullopt;
  return static_cast<std::size_t>(std::ceil(min_quota));
}

}  // namespace discriminant::detail

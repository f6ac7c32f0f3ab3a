#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <numeric>
#include <random>

#include "check.hpp"
#include "support/parallel.hpp"
#include "support/system.hpp"

namespace {

/// The CPU quota of a mock file system that has only these files.
std::optional<std::size_t> quota_with(const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root =
      fs::temp_directory_path() / ("discriminant-" + std::to_string(std::random_device()()));
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << '\n';
  }
  const auto quota = discriminant::detail::cpu_quota(root.string());
  fs::remove_all(root);
  return quota;
}

/// The order in which the tree merges its results, written with brackets.
std::string merged_in_order(const std::vector<std::size_t>& arrivals) {
  discriminant::detail::MergeTree<std::string> tree(arrivals.size());
  for (const std::size_t task : arrivals) {
    tree.add(task, std::make_unique<std::string>(std::to_string(task)),
             [](std::string& a, const std::string& b) { a = "(" + a + " " + b + ")"; });
  }
  return *std::move(tree).total();
}

}  // namespace

TEST(the_tightest_quota_of_a_group_and_its_parents_counts) {
  const auto quota = [](const char* parent, const char* own) {
    return quota_with({{"proc/self/mountinfo",
                        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                        "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate"},
                       {"proc/self/cgroup", "0::/pod/app"},
                       {"sys/fs/cgroup/pod/cpu.max", parent},
                       {"sys/fs/cgroup/pod/app/cpu.max", own}});
  };
  CHECK(quota("max 100000", "200000 100000") == 2);
  CHECK(quota("300000 100000", "max 100000") == 3);
  CHECK(quota("250000 100000", "800000 100000") == 3);
  CHECK(quota("max 100000", "1000 100000") == 1);
  CHECK(!quota("max 100000", "max 100000"));
  CHECK(!quota("", "5 0"));
  CHECK(!quota_with({}));
}

TEST(a_container_finds_its_quota_at_the_top_of_the_mount) {
  CHECK(quota_with({{"proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup rw"},
                    {"proc/self/cgroup", "0::/"},
                    {"sys/fs/cgroup/cpu.max", "150000 100000"}}) == 2);
  const auto version_1 = [](const char* time) {
    return quota_with(
        {{"proc/self/mountinfo",
          "40 30 0:33 /docker/a1 /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
          "41 30 0:34 /docker/a1 /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct"},
         {"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a1\n0::/"},
         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", time},
         {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "50000"}});
  };
  CHECK(version_1("200000") == 4);
  CHECK(!version_1("-1"));
}

TEST(only_a_mount_that_holds_the_process_counts) {
  const auto quota = [](const std::string& top, const std::string& group) {
    return quota_with({{"proc/self/mountinfo", "3 2 0:2 " + top + " /a\\040b ro - cgroup2 none rw"},
                       {"proc/self/cgroup", "0::" + group},
                       {"a b/cpu.max", "100000 100000"}});
  };
  CHECK(quota("/pod\\134x2d1", "/pod\\x2d1/app") == 1);
  CHECK(!quota("/other", "/mine"));
  CHECK(!quota("/pod", "/pod2"));
  CHECK(!quota("/", "/../sibling"));
}

TEST(the_merge_tree_is_the_same_whichever_task_ends_first) {
  std::vector<std::size_t> arrivals(7);
  std::iota(arrivals.begin(), arrivals.end(), 0);
  do {
    CHECK(merged_in_order(arrivals) == "(((0 1) (2 3)) ((4 5) 6))");
  } while (std::next_permutation(arrivals.begin(), arrivals.end()));
  CHECK(merged_in_order({0}) == "0");
  CHECK(merged_in_order({4, 3, 2, 1, 0}) == "(((0 1) (2 3)) 4)");
}

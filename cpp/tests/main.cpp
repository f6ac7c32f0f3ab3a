#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "check.hpp"
#include "discriminant/execution.hpp"

/// The optional argument is the kernel that this CPU is expected to select.
int main(int argc, char** argv) {
  const std::string kernel = discriminant::active_kernel();
  if (argc > 1 && kernel != argv[1]) {
    std::cout << "FAILED: the " << kernel << " kernel was chosen\n";
    return EXIT_FAILURE;
  }
  const char* asked = std::getenv("DISCRIMINANT_ISA");
  if (asked != nullptr && kernel != asked) {
    constexpr int skipped = 77;
    const auto available = discriminant::available_kernels();
    return std::count(available.begin(), available.end(), asked) == 0 ? skipped : EXIT_FAILURE;
  }
  std::size_t failed = 0;
  for (const auto& [name, test] : check::tests()) {
    try {
      test();
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << '\n';
      ++failed;
    }
  }
  std::cout << kernel << ": " << check::tests().size() - failed << " passed, " << failed
            << " failed\n";
  return failed == 0 && !check::tests().empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

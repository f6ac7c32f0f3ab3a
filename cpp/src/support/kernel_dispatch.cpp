#include "support/kernel_dispatch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "discriminant/execution.hpp"
#include "support/message.hpp"

#ifdef DISCRIMINANT_X86_KERNELS
#include <cpuid.h>
#endif

namespace discriminant::detail {
namespace {

constexpr std::array<std::string_view, 3> kernel_names = {"baseline", "avx2", "avx512"};

#ifdef DISCRIMINANT_X86_KERNELS
// `__builtin_cpu_supports` needs a part of the compiler's runtime that not every toolchain links.

constexpr bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// Adds the kernels whose instructions the CPU has, and whose registers the operating system saves
/// on a context switch.
void add_wide_kernels(std::vector<const Kernels*>& tables) {
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  if (__get_cpuid(1, &a, &b, &c, &d) == 0 ||
      !has_all(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
    return;
  unsigned saved = 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  constexpr unsigned ymm_state = 0x06;
  if (!has_all(saved, ymm_state) || __get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return;
  if (!has_all(b, bit_AVX2)) return;
  tables.push_back(&avx2_kernels);
#ifdef DISCRIMINANT_AVX512_KERNELS
  constexpr unsigned zmm_state = 0xe0;
  constexpr unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL | bit_AVX512BW;
  if (has_all(saved, zmm_state) && has_all(b, avx512)) tables.push_back(&avx512_kernels);
#endif
}
#endif

/// The kernels that this CPU can run, in the order of `kernel_names`.
std::vector<const Kernels*> runnable_kernels() {
  std::vector<const Kernels*> tables = {&baseline_kernels};
#ifdef DISCRIMINANT_X86_KERNELS
  add_wide_kernels(tables);
#endif
  return tables;
}

const Kernels& choose_kernels() {
  const std::vector<const Kernels*> tables = runnable_kernels();
  const char* cap = std::getenv("DISCRIMINANT_ISA");
  if (cap == nullptr || *cap == '\0') return *tables.back();
  const auto level = static_cast<std::size_t>(
      std::find(kernel_names.begin(), kernel_names.end(), cap) - kernel_names.begin());
  if (level == kernel_names.size())
    fail(Cause::option, "DISCRIMINANT_ISA names no kernel; set it to baseline, avx2 or avx512");
  return *tables[std::min(level, tables.size() - 1)];
}

}  // namespace

const Kernels& kernels() {
  static const Kernels& chosen = choose_kernels();
  return chosen;
}

CentreBlock centring_kernel() {
#ifdef DISCRIMINANT_X86_KERNELS
  if (&kernels() == &avx2_kernels) return avx2_centre_block;
#endif
#ifdef DISCRIMINANT_AVX512_KERNELS
  if (&kernels() == &avx512_kernels) return avx512_centre_block;
#endif
  return baseline_centre_block;
}

const BatchedKernels& batched_kernels() {
#ifdef DISCRIMINANT_X86_KERNELS
  if (&kernels() == &avx2_kernels) return avx2_batched_kernels;
#endif
#ifdef DISCRIMINANT_AVX512_KERNELS
  if (&kernels() == &avx512_kernels) return avx512_batched_kernels;
#endif
  return baseline_batched_kernels;
}

Product band_of(Product product, std::size_t top, std::size_t rows) {
  const std::size_t first_column = product.upper ? top : 0;
  product.left += top;
  product.right += first_column;
  product.out += (top * product.out_stride) + first_column;
  product.rows = std::min(rows, product.rows - top);
  product.columns -= first_column;
  return product;
}

void add_product(const Product& product, TaskRunner& runner) {
  constexpr std::size_t band = 96;
  constexpr std::size_t products_per_thread = 2'000'000;
  const std::size_t bands = (product.rows + band - 1) / band;
  const std::size_t useful_workers =
      product.rows * product.columns * product.depth / products_per_thread;
  runner.run(bands, runner.workers_for(std::min(bands, useful_workers)),
             [&](std::size_t /*worker*/, std::size_t task) {
               Lookahead nothing;
               kernels().add_product(band_of(product, task * band, band), nothing);
             });
}

}  // namespace discriminant::detail

namespace discriminant {
inline namespace DISCRIMINANT_ABI {

using namespace detail;

std::string active_kernel() { return kernels().name; }

std::vector<std::string> available_kernels() {
  std::vector<std::string> names;
  for (const Kernels* table : runnable_kernels()) names.emplace_back(table->name);
  return names;
}

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant

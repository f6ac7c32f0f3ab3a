// Real-time guarantees: one-row calls make no allocation or system call. ThreadSanitizer checks
// that threads can share a model.

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <thread>
#include <utility>

#include "check.hpp"
#include "discriminant/discriminant.h"
#include "sample.hpp"

using namespace discriminant;
using sample::Sample;

namespace {

constexpr std::size_t width = 37;
constexpr std::size_t wide = 301;

discriminant_model* c_model(const Sample& data, const Options& options) {
  ModelFile file{data.fit(options), std::nullopt, options};
  file.reveal_rows = true;
  const std::string bytes = to_bytes(file);
  discriminant_model* model = nullptr;
  CHECK(discriminant_load_memory(bytes.data(), bytes.size(), &model) == DISCRIMINANT_OK);
  return model;
}

/// Every one-row call, on a good row and on a bad one.
bool score_every_way(const discriminant_model* model, const double* row, double* out) {
  const std::size_t features = discriminant_features(model);
  float narrow[wide];
  for (std::size_t j = 0; j < features; ++j) narrow[j] = static_cast<float>(row[j]);
  std::int32_t k = 0;
  bool fine = discriminant_predict(model, row, features, &k) == DISCRIMINANT_OK;
  for (discriminant_output output = DISCRIMINANT_LOG_DENSITY; output >= 0; --output) {
    const std::size_t columns = discriminant_columns(model, output);
    fine &=
        discriminant_score_float(model, narrow, features, output, out, columns) == DISCRIMINANT_OK;
    fine &= discriminant_score(model, row, features, output, out, columns) == DISCRIMINANT_OK;
  }
  narrow[3] = NAN;
  return fine && discriminant_predict_float(model, narrow, features, &k) == DISCRIMINANT_NOT_FINITE;
}

}  // namespace

TEST(threads_share_a_model_and_the_helpers) {
  const Sample data(12'000, width, 3);
  discriminant_model* model = c_model(data, {Kind::qda});
  const std::vector<double> expected = data.scores(data.fit({Kind::qda}), Output::decision);
  std::atomic<int> faults{0};
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&] {
      const Model own = data.fit({Kind::qda}, {3, {}});
      if (data.scores(own, Output::decision, {3, {}}) != expected) ++faults;
      for (std::size_t i = 0; i < 200; ++i) {
        double out[3];
        if (!score_every_way(model, data.row(i), out) || !check::near(out[0], expected[3 * i]))
          ++faults;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  discriminant_free(model);
  CHECK(faults == 0);
}

// The sanitizers have their own malloc and make their own system calls.
#if defined(__GLIBC__) && !defined(DISCRIMINANT_SANITIZED)

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {
constexpr int strict_mode = 1;  // SECCOMP_MODE_STRICT, whose header old systems lack
thread_local std::size_t heap_calls = 0;
}  // namespace

// These replace glibc's, so they also count what Eigen and operator new ask for.
// NOLINTBEGIN
#pragma GCC visibility push(default)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept { return ++heap_calls, __libc_malloc(size); }
void* calloc(std::size_t n, std::size_t size) noexcept {
  return ++heap_calls, __libc_calloc(n, size);
}
void* realloc(void* old, std::size_t size) noexcept {
  return ++heap_calls, __libc_realloc(old, size);
}
#if __GLIBC_PREREQ(2, 16)
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++heap_calls, __libc_memalign(alignment, size);
}
#endif
int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
  return ++heap_calls, (*memory = __libc_memalign(alignment, size)) ? 0 : ENOMEM;
}
void free(void* memory) noexcept { heap_calls += memory != nullptr, __libc_free(memory); }
}
#pragma GCC visibility pop
// NOLINTEND

TEST(one_row_scoring_leaves_the_heap_and_the_system_alone) {
  constexpr std::size_t classes = 33;  // enough for LDA's single-precision first pass
  std::vector<double> costs(classes * classes);
  std::iota(costs.begin(), costs.end(), 0.0);
  const Decision by_costs{std::nullopt, std::nullopt, costs};
  Decision rejecting;
  rejecting.min_posterior = 0.01;
  rejecting.max_distance = 50;
  const Sample tall(4000, width, classes);
  const Sample few(70, wide, classes);
  for (const Kind kind : sample::gaussian_kinds) {
    for (const auto& [rows, decision] :
         {std::pair(&tall, Decision{}), std::pair(&tall, by_costs), std::pair(&few, Decision{}),
          std::pair(&tall, rejecting), std::pair(&few, rejecting)}) {
      const Sample& data = *rows;
      const std::size_t before = heap_calls;
      discriminant_model* model = c_model(data, {kind, decision});
      CHECK(heap_calls > before);
      double out[classes];
      // In strict mode, any system call but read, write and exit kills the process.
      const pid_t child = fork();
      if (child == 0) {
        if (!check::is_slow() && prctl(PR_SET_SECCOMP, strict_mode) != 0) {
          std::puts("seccomp is not available, so system calls go unchecked");
          static_cast<void>(std::fflush(stdout));
        }
        heap_calls = 0;
        const bool fine = score_every_way(model, data.row(0), out);
        syscall(SYS_exit, fine && heap_calls == 0 ? 0 : 1);
      }
      int status = -1;
      CHECK(waitpid(child, &status, 0) == child && status == 0);
      discriminant_free(model);
    }
  }
}

TEST(a_short_incomplete_row_allocates_nothing) {
  const Sample data(600, 64, 3);
  Decision decision;
  decision.marginalize = true;
  decision.max_distance = 50;
  for (const Kind kind : sample::gaussian_kinds) {
    const Model model = data.fit({kind, decision});
    std::vector<float> row(data.row(0), data.row(1));
    const std::size_t before = heap_calls;
    for (float& cell : row) {
      cell = NAN;
      std::int32_t k = 0;
      double density = 0;
      CHECK(model.predict_one(row.data(), &k) == Status::ok);
      CHECK(model.score_one(row.data(), Output::log_density, &density) == Status::ok);
    }
    CHECK(heap_calls == before);
  }
}

namespace {

void check_steps(const Sample& data, Options options, std::size_t spare_classes) {
  options.half_life = 400;
  Learner learner(width, data.classes + spare_classes, options);
  learner.update(data.batch(0, 1000));
  for (std::size_t i = 1000; i < data.rows; ++i) {
    std::int32_t k = 0;
    double out[4];
    const std::size_t before = heap_calls;
    learner.learn_one(data.row(i), data.labels[i]);
    const bool solves = learner.must_solve();
    const bool fine =
        learner.predict_one(data.row(i), &k) == Status::ok &&
        (options.kind == Kind::fisher || learner.posterior_one(data.row(i), out) == Status::ok);
    CHECK(fine && solves == (i == 1000) && (heap_calls == before) != solves);
  }
}

}  // namespace

TEST(an_online_step_leaves_the_heap_alone) {
  Sample data(check::is_slow() ? 1100 : 4000, width, 3);
  // a constant column.
  for (std::size_t i = 0; i < data.rows; ++i) data.values[i * width] = 0.1;
  for (const Kind kind : sample::gaussian_kinds) {
    Options options{kind};
    check_steps(data, options, 1);
    options.class_forgetting = true;
    options.decision.min_posterior = 0.6;
    options.decision.max_distance = 50;
    check_steps(data, options, 1);
    options.pooling = is_quadratic(kind) ? 0.3 : 0;
    options.auto_shrinkage = !is_diagonal(kind);
    check_steps(data, options, 1);
    check_steps(data, {kind, {}, 0, 0, is_diagonal(kind) ? 0 : 0.2}, 1);
  }
  check_steps(Sample(1200, width, 2), {Kind::fisher}, 0);
}

TEST(a_step_leaves_the_heap_alone_from_few_rows_to_ample_and_while_a_class_is_absent) {
  for (const Kind kind : {Kind::lda, Kind::qda, Kind::naive_lda, Kind::naive_qda, Kind::fisher}) {
    Sample data(700, 6, kind == Kind::fisher ? 2 : 3);
    std::replace(&data.labels[300], &data.labels[600], 0, 1);
    for (const std::optional<double> half_life : {std::optional<double>(), std::optional(90.0)}) {
      Options options{kind};
      options.half_life = half_life;
      Learner learner(data.features, data.classes, options);
      learner.update(data.batch(0, 6));
      for (std::size_t i = 6; i < data.rows; ++i) {
        std::int32_t k = 0;
        const std::size_t before = heap_calls;
        learner.learn_one(data.row(i), data.labels[i]);
        CHECK(learner.predict_one(data.row(i), &k) == Status::ok);
        CHECK((heap_calls == before) == (i > 6));
      }
    }
  }
}

#endif

// What differs between operating systems: paths, files in use, and stacks.

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include "check.hpp"
#include "discriminant/discriminant.h"
#include "sample.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

using namespace sample;

namespace {

namespace fs = std::filesystem;

/// A new folder with a name that no Windows code page holds.
struct OddFolder {
  OddFolder() { fs::create_directory(path); }
  OddFolder(const OddFolder&) = delete;
  OddFolder& operator=(const OddFolder&) = delete;
  ~OddFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(path), {}); }

  std::string name = u8"Gr\u00f6\u00dfe \u6a21\u578b \U0001F332 " + active_kernel();
  fs::path path = fs::u8path(name);
  fs::path model = path / "m.dsc";
};

ModelFile file_with(std::size_t features) {
  return {Sample(200, features, 2).fit({Kind::lda}), std::nullopt, {Kind::lda}};
}

__attribute__((noinline)) void deeper_by(std::size_t bytes, const std::function<void()>& work) {
  auto* gap = static_cast<volatile char*>(__builtin_alloca(bytes));
  gap[0] = 0;
  work();
  gap[0] = 1;
}

}  // namespace

TEST(an_interrupted_save_leaves_the_old_file_and_nothing_else) {
  const OddFolder folder;
  save(file_with(2), folder.model);
  // The first poll comes after a tenth of a second, so the file grows until a save takes that long.
  const Execution stopped{1, [] { return true; }};
  ModelFile file = file_with(3);
  std::uintmax_t size = 0;
  const auto save_more = [&] {
    for (file.metadata.assign(1U << 20U, ' '); file.metadata.size() < 1U << 30U;) {
      size = fs::file_size(folder.model);
      save(file, folder.model, stopped);
      file.metadata += file.metadata;
    }
  };
  CHECK_THROWS(Interrupted, "interrupted", save_more());
  CHECK(folder.files() == 1 && fs::file_size(folder.model) == size);

  const auto load_more = [&] {
    for (; file.metadata.size() < 1U << 30U; file.metadata += file.metadata) {
      const std::string bytes = to_bytes(file);
      static_cast<void>(from_bytes(bytes.data(), bytes.size(), stopped));
    }
  };
  CHECK_THROWS(Interrupted, "interrupted", load_more());
}

TEST(a_path_in_c_is_utf8) {
  const OddFolder folder;
  save(file_with(3), folder.model);
  discriminant_model* model = nullptr;
  CHECK(discriminant_load((folder.name + "/m.dsc").c_str(), &model) == DISCRIMINANT_OK);
  const std::string copy = folder.name + "/" + folder.name;
  CHECK(discriminant_save(model, copy.c_str()) == DISCRIMINANT_OK);
  CHECK(load(folder.path / folder.path).model->features() == 3);
  CHECK(discriminant_save(model, (copy + "/m.dsc").c_str()) == DISCRIMINANT_IO_ERROR);
  CHECK(std::string(discriminant_last_error()).find(copy) != std::string::npos);
  discriminant_free(model);
}

TEST(a_reader_sees_a_whole_file_while_it_is_replaced) {
  const OddFolder folder;
  const ModelFile versions[] = {file_with(2), file_with(30)};
  save(versions[0], folder.model);
  std::atomic<bool> done{false};
  std::atomic<int> faults{0};
  std::thread reader([&] {
    do {
      discriminant_model* model = nullptr;
      faults += discriminant_load(folder.model.u8string().c_str(), &model) != DISCRIMINANT_OK;
      discriminant_free(model);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } while (!done);
  });
  try {
    for (std::size_t i = 0; i < 40; ++i) save(versions[i % 2], folder.model);
  } catch (const fs::filesystem_error&) {
    ++faults;
  }
  done = true;
  reader.join();
  CHECK(faults == 0 && folder.files() == 1 && load(folder.model).model->features() == 30);
}

TEST(a_size_past_two_gibibytes_is_read_in_full) {
  const OddFolder folder;
  save(file_with(2), folder.model);
  fs::resize_file(folder.model, 2'200'000'000);
  CHECK_THROWS(FormatError, "oversized", load(folder.model));
}

TEST(the_kernels_run_at_any_alignment_of_the_stack) {
  for (const Sample& data : {Sample(300, 37, 5), Sample(21, 259, 3)}) {
    for (const Kind kind : gaussian_kinds) {
      const Options options{kind, {}, 0, 0, is_diagonal(kind) ? 0 : 0.1};
      const std::vector<double> expected = data.scores(data.fit(options));
      for (std::size_t bytes = 16; bytes <= 64; bytes += 16) {
        deeper_by(bytes, [&] {
          const Model model = data.fit(options, {1, {}});
          CHECK(data.scores(model, Output::posterior, {1, {}}) == expected);
          double one[5];
          CHECK(model.score_one(data.row(0), Output::posterior, one) == Status::ok);
          CHECK(check::near(one[0], expected[0]));
        });
      }
    }
  }
}

#ifdef _WIN32

TEST(a_file_that_stays_open_is_left_as_it_was) {
  const OddFolder folder;
  save(file_with(2), folder.model);
  std::ifstream holder(folder.model);
  CHECK_THROWS(fs::filesystem_error, "open in another program", save(file_with(3), folder.model));
  CHECK(folder.files() == 1 && load(folder.model).model->features() == 2);
}

TEST(a_device_is_no_model_file) {
  for (const char* name : {"NUL", "con", R"(\\.\pipe\discriminant)"}) {
    CHECK_THROWS(InputError, "not a regular file", load(name));
    CHECK_THROWS(InputError, "not a regular file", save(file_with(2), name));
  }
}

#elif !defined(DISCRIMINANT_SANITIZED)

TEST(a_thread_with_musls_small_stack_can_fit_and_score) {
  const auto work = [](void* /*unused*/) -> void* {
    const std::size_t features = check::is_slow() ? 130 : 300;
    for (const Sample& data : {Sample(4 * features, features, 3), Sample(100, 1000, 3),
                               Sample(10 * features, features / 2, features / 2)}) {
      for (const Kind kind : {Kind::lda, Kind::qda}) {
        if (kind == Kind::qda && data.classes > 3) continue;
        const Model model = data.fit({kind, {}, 0, 0, 0.1}, {1, {}});
        CHECK(std::isfinite(data.scores(model, Output::distance, {1, {}})[0]));
        if (kind == Kind::lda) CHECK(Projection(model, 2, {1, {}}).axes() == 2);
      }
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, std::size_t{128} << 10U) == 0);
  // Larger than any stack frame.
  pthread_attr_setguardsize(&attributes, std::size_t{1} << 20U);
  pthread_t thread{};
  CHECK(pthread_create(&thread, &attributes, work, nullptr) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

#endif

// Times a learner's step, which scores a row and then learns it, and prints JSON. It runs in a
// folder with "rows" and "labels", files of doubles and of 32-bit integers: steps FEATURES CLASSES.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <discriminant/discriminant.hpp>
#include <fstream>
#include <string>
#include <vector>

using namespace discriminant;

namespace {

constexpr std::size_t rows = 4000;

struct Stream {
  const char* name;
  Learner learner;
  std::vector<double> seconds = {};
  std::size_t solves = 0;
};

template <class T>
std::vector<T> read(const char* path, std::size_t count) {
  std::vector<T> values(count);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), count * sizeof(T));
  return values;
}

std::vector<Stream> streams(std::size_t features, std::size_t classes) {
  std::vector<Stream> all;
  const auto add = [&](const char* name, Kind kind, auto change) {
    Options options{kind};
    options.half_life = 2000;
    change(options);
    all.push_back({name, Learner(features, kind == Kind::fisher ? 2 : classes, options)});
  };
  const auto plain = [](Options& /*options*/) {};
  const auto automatic = [](Options& options) { options.auto_shrinkage = true; };
  const auto shrunk = [](Options& options) { options.shrinkage = 0.1; };
  const auto by_class = [](Options& options) { options.class_forgetting = true; };
  add("LDA", Kind::lda, plain);
  add("LDA, shrinkage 0.1", Kind::lda, shrunk);
  add("LDA, automatic shrinkage", Kind::lda, automatic);
  add("LDA, forgetting by class", Kind::lda, by_class);
  add("LDA, both of the last two", Kind::lda,
      [&](Options& options) { automatic(options), by_class(options); });
  add("QDA", Kind::qda, plain);
  add("QDA, shrinkage 0.1", Kind::qda, shrunk);
  add("QDA, pooling 0.5", Kind::qda, [](Options& options) { options.pooling = 0.5; });
  add("Fisher's sum, 2 classes", Kind::fisher, plain);
  return all;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  using Clock = std::chrono::steady_clock;
  const std::size_t features = std::stoul(arguments[1]);
  const auto cells = read<double>("rows", rows * features);
  const auto labels = read<std::int32_t>("labels", rows);
  std::vector<Stream> all = streams(features, std::stoul(arguments[2]));
  // The streams take turns, and the first pass only trains them.
  for (int pass = 0; pass < 11; ++pass) {
    for (Stream& stream : all) {
      Learner& learner = stream.learner;
      for (std::size_t i = 0; i < rows; ++i) {
        const double* x = &cells[i * features];
        std::int32_t k = 0;
        const auto start = Clock::now();
        const bool solves = learner.must_solve();
        if (pass > 0 && learner.predict_one(x, &k) != Status::ok) return 1;
        learner.learn_one(x, labels[i] % static_cast<std::int32_t>(learner.classes()));
        if (pass == 0 || (pass == 1 && i == 0)) continue;
        stream.seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
        stream.solves += solves ? 1 : 0;
      }
    }
  }
  for (auto& [name, learner, seconds, solves] : all) {
    std::sort(seconds.begin(), seconds.end());
    std::printf(R"({"name": "%s", "median": %g, "p99": %g, "solves": %zu, "steps": %zu})"
                "\n",
                name, seconds[seconds.size() / 2], seconds[seconds.size() * 99 / 100], solves,
                seconds.size());
  }
}

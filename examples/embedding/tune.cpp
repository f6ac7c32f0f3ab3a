// Validates LDA across simulated subjects, tunes a model on them, and saves it: tune OUT.dsc

#include <discriminant/discriminant.hpp>
#include <iostream>
#include <random>
#include <vector>

int main(int argc, char** argv) try {
  namespace da = discriminant;
  if (argc != 2) throw std::invalid_argument("usage: tune OUT.dsc");

  // Six subjects each rest and grip. A grip is stronger and more variable on every channel.
  constexpr std::size_t rows = 600;
  constexpr std::size_t channels = 4;
  constexpr std::size_t subjects = 6;
  std::mt19937 random(0);
  std::normal_distribution<double> noise;
  std::vector<double> values;
  std::vector<std::int32_t> classes;
  std::vector<std::int32_t> groups;
  for (std::size_t i = 0; i < rows; ++i) {
    classes.push_back(i % 2 == 0 ? 0 : 1);
    groups.push_back(static_cast<std::int32_t>(i * subjects / rows));
    for (std::size_t j = 0; j < channels; ++j)
      values.push_back((0.1 * groups[i]) + classes[i] + ((1 + (2 * classes[i])) * noise(random)));
  }
  const da::Table table = da::row_major(values.data(), rows, channels);

  const da::Folds folds = da::group_folds({groups.data(), subjects}, {classes.data(), 2}, rows);
  const da::FoldSplit split{table, {classes.data(), 2}, folds.view()};
  std::cout << "LDA log loss " << da::cross_validate(split, {da::Kind::lda}).log_loss << '\n';

  // The best model's loss is optimistic, since it was selected on these same rows.
  const da::Tuning tuning = da::tune(split);
  std::cout << "tuned log loss " << tuning.best_loss << '\n';

  const da::Fit best = da::fit({table, da::class_indices(classes.data())}, 2, tuning.best);
  for (const auto* warnings : {&tuning.warnings, &best.warnings}) {
    for (const da::Warning& warning : *warnings) std::cerr << warning.message << '\n';
  }
  da::save({best.model, best.statistics, tuning.best, {"rest", "grip"}}, argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

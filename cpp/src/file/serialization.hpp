#pragma once

// Writes and reads options, models and statistics as the fields of a model file.

#include <cstddef>
#include <vector>

#include "discriminant/model.hpp"
#include "discriminant/options.hpp"
#include "discriminant/statistics.hpp"
#include "file/encoding.hpp"
#include "gaussian/gaussians.hpp"
#include "statistics/residual_matrix.hpp"

namespace discriminant::detail {

// The options of format 1 are fixed fields. Each later option is a section, which is omitted if the
// option has its default value.

void write_options(FieldWriter& out, const Options& options);
Options read_options(FieldReader& in, std::uint64_t version);
void write_decision(FieldWriter& out, const Decision& decision);
Decision read_decision(FieldReader& in);

void add_option_sections(FieldWriter& out, const Options& options);
void take_option_sections(Sections& sections, Options& options, std::uint64_t version);
void add_decision_sections(FieldWriter& out, const Decision& decision);
void take_decision_sections(Sections& sections, Decision& decision, std::uint64_t version);

/// The residual matrices of wide data. Each is stored once, and the file's model and statistics
/// refer to it by index.
class RowBlocks {
 public:
  explicit RowBlocks(std::size_t features) : features_(features) {}

  /// Writes the index of this matrix, after adding it to the blocks if it is new.
  void refer(FieldWriter& out, const ResidualMatrix& rows);
  /// Reads an index, and returns that matrix.
  const ResidualMatrix& referred(FieldReader& in) const;

  [[nodiscard]] bool empty() const { return blocks_.empty(); }
  void write(FieldWriter& out) const;
  void read(FieldReader& in);

 private:
  std::size_t features_;
  std::vector<ResidualMatrix> blocks_;
};

/// A model's fields as read from a file, before they are checked and its covariances are factored.
struct StoredModel {
  Decision decision;
  Gaussians gaussians;
};

/// Covariances in low-rank form are written as references to `blocks`.
void write_model(FieldWriter& out, const Model& model, RowBlocks& blocks);
/// Reads covariances in low-rank form if `blocks` is given, and dense ones if it is null.
StoredModel read_model(FieldReader& in, Size size, Kind kind, const RowBlocks* blocks);

/// The same for a model that has only `Coefficients`.
void write_coefficients(FieldWriter& out, const Model& model);
StoredModel read_coefficients(FieldReader& in, Size size, Kind kind);

/// Statistics in low-rank form write their residual matrices as references to `blocks`.
void write_statistics(FieldWriter& out, const Statistics& statistics, RowBlocks& blocks);
/// Reads statistics in low-rank form if `blocks` is given, and dense ones if it is null.
Statistics read_statistics(FieldReader& in, Size size, const RowBlocks* blocks, TaskRunner& runner);

// The parts of a model and of statistics that are sections of their own.

void add_model_sections(FieldWriter& out, const Model& model);
void take_model_sections(Sections& sections, Gaussians& gaussians, TaskRunner& runner);
void add_statistics_sections(FieldWriter& out, const Statistics& statistics);
void take_statistics_sections(Sections& sections, Statistics& statistics);

}  // namespace discriminant::detail

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "discriminant/abi.hpp"

#pragma GCC visibility push(default)
namespace discriminant {
inline namespace DISCRIMINANT_ABI {

/// The location of an error or warning: the rows, columns, classes and options that its message
/// names. A message holds no text from the caller. It says "row 3", "column 3" or "class 3", and a
/// front end may replace those words with the user's own names.
struct Culprits {
  enum class Subject { row, column, class_index, option, fold, group, problem };
  struct Mention {
    Subject subject;
    /// The index of the row, column, class, fold, group or problem, from 0. Unused for an option.
    std::size_t index;
    /// The range of the message's characters that names it.
    std::size_t offset;
    std::size_t length;
  };
  /// In the order of the message.
  std::vector<Mention> mentions;

  // The first row, column or class that the message names, if any.

  [[nodiscard]] std::optional<std::size_t> row() const;
  [[nodiscard]] std::optional<std::size_t> column() const;
  [[nodiscard]] std::optional<std::size_t> class_index() const;
};

/// A reason to doubt a result that was nevertheless returned.
struct Warning {
  /// Later releases may add causes.
  enum class Cause {
    collinearity,         ///< columns were dropped
    singular_covariance,  ///< a singular covariance was regularised
    ill_conditioned,
    small_sample,
    not_converged,  ///< EM did not converge
    outliers,       ///< a robust fit left out many rows
    folds,          ///< the folds limit what can be learned or tested
    weight,         ///< a result treats weights as frequencies, and they are not
    option,         ///< an option had no effect, or selected nothing
  };

  Cause cause = {};
  std::string message;
  Culprits culprits = {};
};

/// The cause and location that an `InputError` or a `SingularError` carries.
class Diagnosis {
 public:
  /// Later releases may add causes.
  enum class Cause {
    argument,     ///< any invalid argument that no other cause describes
    option,       ///< out of range, or at odds with another option
    shape,        ///< sizes that do not fit together
    not_finite,   ///< NaN or infinity, or a row whose score overflows
    magnitude,    ///< numbers too large or too small to compute with
    weight,       ///< a sample weight
    label,        ///< a class that is unknown or has no rows, or too few classes
    limit,        ///< past a stated size limit
    unsupported,  ///< a call that this model does not have
    covariance,   ///< a given covariance is not symmetric and positive definite
    singular,     ///< see `SingularError`
    file,         ///< see `FormatError`
    folds,        ///< folds or groups that cannot be validated
  };

  Diagnosis() = default;
  Diagnosis(Cause cause, Culprits culprits);
  Diagnosis(const Diagnosis&) = default;
  Diagnosis& operator=(const Diagnosis&) = default;
  virtual ~Diagnosis();

  [[nodiscard]] Cause cause() const { return cause_; }
  [[nodiscard]] const Culprits& culprits() const;

 private:
  Cause cause_ = Cause::argument;
  std::shared_ptr<const Culprits> culprits_;  // copying an exception must not throw
};

/// Input or options that the library refuses. The object that was called is unchanged.
class InputError : public std::invalid_argument, public Diagnosis {
 public:
  using std::invalid_argument::invalid_argument;
  InputError(const std::string& message, const Diagnosis& diagnosis)
      : std::invalid_argument(message), Diagnosis(diagnosis) {}
};

/// A row that holds NaN or infinity, or lies so far out that its score overflows.
class NotFiniteError : public InputError {
 public:
  using InputError::InputError;
};

/// A model file that is truncated, damaged, oversized, or from a newer release.
class FormatError : public InputError {
 public:
  using InputError::InputError;
};

/// No maximum-likelihood model exists, and the caller has turned regularisation off.
class SingularError : public std::runtime_error, public Diagnosis {
 public:
  using std::runtime_error::runtime_error;
  SingularError(const std::string& message, const Diagnosis& diagnosis)
      : std::runtime_error(message), Diagnosis(diagnosis) {}
};

/// `Execution::interrupted` returned true.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

}  // namespace DISCRIMINANT_ABI
}  // namespace discriminant
#pragma GCC visibility pop

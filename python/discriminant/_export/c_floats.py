"""The C of a model in floating point.

Under -ffast-math, a compiler takes every number for finite. So the code holds no infinity, and
finds or makes a NaN by its bits.
"""

from string import Template

import numpy as np

from .._model.named_model import NamedModel
from .._support.types import Array
from . import c_triangle
from .c_code import Code, literal
from .formula import Formula, formula_of

_USAGE = """\
 * Needs C99 and libm.
 *
 * ${n}_predict(x)             the class index, or -1 if x is not finite or its score overflows\
$rejects
 * ${n}_predict_proba(x, out)  $proba_note, or NaN in place of -1"""

_INCLUDES = """\
#include <float.h>
#include <math.h>
#include <string.h>
"""

_WIDTH_CHECK = """
#if DBL_MANT_DIG < 53 || defined(__AVR__)
#error "this model needs a 64-bit double; export it with dtype='float32' for this compiler"
#endif
"""

_BITS = """
static inline int ${n}_is_finite(const $real *number) {
  const volatile $real held = *number;
  const $real copy = held;
  $unsigned bits;
  memcpy(&bits, &copy, sizeof bits);
  return (bits & $exponent) != $exponent;
}

static inline void ${n}_set_nan($real *number) {
  const volatile $unsigned held = $nan;
  const $unsigned bits = held;
  memcpy(number, &bits, sizeof bits);
}
"""

_LENGTH = """
static inline $real ${n}_squared_length(const $real *x, size_t k) {
%s
}
"""

_DIAGONAL = """\
  $real squares = 0;
  size_t j;
  for (j = 0; j < ${n}_n_features; ++j) {
    const $real centred = x[j] - $read(centres, ${n}_centres[k][j]);
    const $real z = $read(matrices, ${n}_matrices[$matrix][j]) * centred +
        $read(offsets, ${n}_offsets[k][j]);
    squares += z * z;
  }
  return squares;"""

_SCORES = """
/* Writes each class's score. Returns 0 if one is not finite. */
static inline int ${n}_scores(const $real *x, $real *scores) {
  size_t k;
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
  for (k = 0; k < ${n}_n_features; ++k) {
    if (!${n}_is_finite(x + k)) return 0; /* a product with 0 may never be computed */
  }
#endif
%s
  for (k = 0; k < ${n}_n_classes; ++k) {
    const $real constant = $read(constants, ${n}_constants[k]);
    if (!${n}_is_finite(scores + k)) return 0;
    scores[k] = %sscores[k] + constant;
  }
  return 1;
}
"""

_LINEAR = """\
  for (k = 0; k < ${n}_n_classes; ++k) scores[k] = 0;
  for (size_t j = 0; j < ${n}_n_features; ++j) {
    const $real centred = x[j] - $read(centre, ${n}_centre[j]);
    for (k = 0; k < ${n}_n_classes; ++k)
      scores[k] += $read(coefficients, ${n}_coefficients[j][k]) * centred;
  }"""

_QUADRATIC = "  for (k = 0; k < ${n}_n_classes; ++k) scores[k] = -${n}_squared_length(x, k) / 2;"

_POSTERIORS = """
static inline void ${n}_normalize_scores($real *scores) {
  $real highest = scores[0], total = 0;
  size_t k;
  for (k = 1; k < ${n}_n_classes; ++k) highest = scores[k] > highest ? scores[k] : highest;
  for (k = 0; k < ${n}_n_classes; ++k) total += scores[k] = $exp(scores[k] - highest);
  for (k = 0; k < ${n}_n_classes; ++k) scores[k] /= total;
}

static inline void ${n}_predict_proba(const $real *x, $real *out) {
  size_t k;
  if (${n}_scores(x, out)) {
    ${n}_normalize_scores(out);
  } else {
    for (k = 0; k < ${n}_n_classes; ++k) ${n}_set_nan(out + k);
  }
}
"""

_FISHER_SCORE = """
static inline void ${n}_predict_proba(const $real *x, $real *out) {
  $real scores[2];
  if (${n}_scores(x, scores)) {
    out[0] = scores[1] - scores[0];
  } else {
    ${n}_set_nan(out);
  }
}
"""

_PREDICT = """
static inline int ${n}_predict(const $real *x) {
  $real scores[${n}_n_classes];
  size_t best = 0;
  if (!${n}_scores(x, scores)) return -1;
%s  return (int)best;
}
"""

_NORMALIZE = "  ${n}_normalize_scores(scores);\n"

_CHOICES = {
    "threshold": "  if (scores[1] - scores[0] > $threshold) best = 1;\n",
    "highest": """\
  for (size_t k = 1; k < ${n}_n_classes; ++k) best = scores[k] > scores[best] ? k : best;
""",
    "cheapest": _NORMALIZE
    + """\
  $real least = 0;
  for (size_t j = 0; j < ${n}_n_classes; ++j) {
    $real cost = 0;
    for (size_t k = 0; k < ${n}_n_classes; ++k)
      cost += $read(costs, ${n}_costs[j][k]) * scores[k];
    if (j == 0 || cost < least) {
      least = cost;
      best = j;
    }
  }
""",
}

_TOO_FAR = """\
  const $real length = ${n}_squared_length(x, best);
  if (!${n}_is_finite(&length) || length > $read(length_limits, ${n}_length_limits[best]))
    return -2;
"""


def _choice(formula: Formula) -> str:
    if np.isfinite(formula.threshold):
        text = _CHOICES[formula.choice]
    else:
        # The threshold is infinite, so every row gets the same class.
        text = "  best = 1;\n" * bool(formula.threshold < 0 and np.isfinite(formula.constants[1]))
    if formula.min_posterior > 0:
        text += _NORMALIZE * (formula.choice != "cheapest")
        text += "  if (scores[best] < $min_posterior) return -2;\n"
    return text + _TOO_FAR * (len(formula.limits) > 0)


def _tables(formula: Formula, features: int) -> dict[str, Array]:
    matrices = formula.matrices
    tables = {
        "centre": formula.centre,
        "coefficients": formula.coefficients.T,
        "centres": formula.centres,
        "matrices": matrices
        if formula.diagonal or not len(matrices)
        else c_triangle.in_bands(matrices, features),
        "offsets": formula.offsets,
        "constants": np.nan_to_num(formula.constants),
        "costs": formula.costs,
        "length_limits": formula.limits,
    }
    return {part: values for part, values in tables.items() if values.size}


def _functions(formula: Formula, features: int) -> str:
    parts = [_BITS]
    if len(formula.matrices):
        parts.append(_LENGTH % (_DIAGONAL if formula.diagonal else c_triangle.length(features)))
    # A class that cannot occur has the constant -infinity. The table holds the lowest finite number
    # instead, and the code passes that on unchanged.
    impossible = "constant <= $lowest ? constant : " * bool(np.isinf(formula.constants).any())
    parts.append(_SCORES % (_LINEAR if formula.is_linear else _QUADRATIC, impossible))
    parts.append(_POSTERIORS if formula.has_density else _FISHER_SCORE)
    return "".join([*parts, _PREDICT % _choice(formula)])


def code(fitted: NamedModel, precision: str, reveal_rows: bool) -> Code:
    formula, features, real = (
        formula_of(fitted, precision, reveal_rows),
        fitted.schema.features,
        np.dtype(precision),
    )
    narrow, bits = precision == "float32", 8 * real.itemsize
    patterns = np.array([np.inf, np.nan], real).view(f"uint{bits}")
    values = {
        "real": "float" if narrow else "double",
        "unsigned": f"uint{bits}_t",
        "exponent": f"{patterns[0]:#x}u",
        "nan": f"{patterns[1]:#x}u",
        "exp": "expf" if narrow else "exp",
        "lowest": literal(np.finfo(real).min),
        "matrix": "k" if len(formula.matrices) > 1 else "0",
        "threshold": literal(formula.threshold),
        "min_posterior": literal(formula.min_posterior),
        "proba_note": "the posteriors" if formula.has_density else "Fisher's score in out[0]",
        "rejects": ",\n *     or -2 if x is rejected" * fitted.core.rejects,
    }
    functions = _functions(formula, features).replace("$read(", "${n}_READ(float, ")
    return Code(
        Template(_USAGE).safe_substitute(values),
        _INCLUDES + ("" if narrow else _WIDTH_CHECK),
        _tables(formula, features),
        Template(functions).safe_substitute(values),
    )

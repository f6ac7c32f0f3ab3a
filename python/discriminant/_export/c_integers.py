"""C code for a linear model in integers. `IntegerFormula` in formula.hpp explains the numbers."""

from .. import _core
from .._model.named_model import NamedModel
from .._support.errors import error, warn
from .c_code import Code

_USAGE = """\
 * Needs C99, and neither floating point nor a library.
 *
 * ${n}_predict(x)             the class index, for x in the units of the fit"""

# The sums are unsigned, so they may wrap around on the way; the final values are in range. The
# weights are stored with 2^15 added, which `excess` takes out again. The loop takes two features at
# a time, which on a Cortex-M0 loads quickest and still fits in the registers.
_PREDICT = """
static inline int ${n}_predict(const int16_t *x) {
  const int16_t *cell;
  uint32_t excess = 0, best_high = 0, best_low = 0;
%(kept)s  int k, best = 0;
  for (cell = x; cell != x + ${n}_n_features; ++cell) {
    const int32_t value = *cell;
    excess += (uint32_t)value;
  }
  excess <<= 15;
  for (k = 0; k < ${n}_n_classes; ++k) {
%(starts)s
    uint32_t low = 0;
    if (k > 0) {
      const uint16_t *weight = ${n}_weights[k - 1];
      cell = x;
%(products)s    }
%(carries)s%(keep)s    if (digit0 > best_high || (digit0 == best_high && low > best_low)) {
      best_high = digit0;
      best_low = low;
      best = k;
    }
  }
%(reject)s  return best;
}
"""


# The chosen class's posterior is below the limit if the others' odds against it, over the most
# that the limit allows, sum to more than 1. A cubic gives 2^-f on [0, 1) to within 2e-4.
_REJECT = """\
  {
    uint32_t odds = 0;
    for (k = 0; k < ${n}_n_classes; ++k) {
      const uint32_t gap = best_high - highs[k] - (best_low < lows[k]);
      int32_t lead;
      uint32_t f, power;
      if (k == best || gap >> (30 - %(shift)d)) continue;
      lead = (int32_t)(gap << %(shift)d | (best_low - lows[k]) >> (32 - %(shift)d));
      lead -= (int32_t)(best == 0 ? %(first)dL : %(later)dL);
      if (lead < 0) return -2;
      if (lead >> 16 >= 20) continue;
      f = (uint32_t)lead & 0xFFFFu;
      power = 65536u - (f * (45325u - (f * (15164u - (f * 2613u >> 16)) >> 16)) >> 16);
      odds += power << 4 >> (lead >> 16);
    }
    if (odds > (uint32_t)1 << 20) return -2;
  }
"""


def _products(features: int, places: int) -> str:
    def lines(count: int, indent: str) -> str:
        return "".join(
            f"{indent}digit{p} += (uint32_t)((int32_t)cell[{j}] * "
            f"${{n}}_READ(word, weights, weight[{j * places + p}]));\n"
            for j in range(count)
            for p in range(places)
        )

    pairs = (
        f"      do {{\n{lines(2, ' ' * 8)}        weight += {2 * places};\n"
        f"      }} while ((cell += 2) != x + {features // 2 * 2});\n"
    )
    corrections = "".join(f"      digit{p} -= excess;\n" for p in range(places))
    return corrections + pairs * (features > 1) + lines(features % 2, " " * 6)


def code(fitted: NamedModel, statistics: _core.Statistics | None) -> Code:
    with fitted.schema.naming():
        tight, bits, shift, limits, starts, weights = _core.integer_formula(fitted.core, statistics)
    if tight is not None:
        warn(
            error(
                "magnitude",
                "{column:column} comes within 3 deviations of the limits of int16, so some rows "
                "may not fit; clip them to the limits, or shift or scale it before fitting",
                UserWarning,
                column=fitted.schema.names[tight] if fitted.schema.names else tight,
            )
        )
    places = range(starts.shape[1])
    parts = {
        "starts": "\n".join(
            f"    uint32_t digit{p} = ${{n}}_READ(dword, starts, ${{n}}_starts[k][{p}]);"
            for p in places
        ),
        "products": _products(fitted.schema.features, len(places)),
        "carries": "".join(
            f"    low |= (digit{p} & {2**bits - 1}u) << {32 - bits * p};\n" * (bits * p <= 32)
            + f"    digit{p - 1} += digit{p} >> {bits};\n"
            for p in places[:0:-1]
        ),
    }
    rejection = {
        "kept": "  uint32_t highs[${n}_n_classes], lows[${n}_n_classes];\n",
        "keep": "    highs[k] = digit0;\n    lows[k] = low;\n",
        "reject": _REJECT % {"shift": shift, "first": limits[0], "later": limits[1]},
    }
    parts |= rejection if shift else dict.fromkeys(rejection, "")
    return Code(
        _USAGE + ", or -2 to reject" * bool(shift),
        "",
        {"starts": starts, "weights": (weights.astype(int) + 2**15).astype("uint16")},
        _PREDICT % parts,
    )

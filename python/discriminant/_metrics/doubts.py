"""Where a variance or a test is computed rightly, and would still mislead."""

import numpy as np

from .._support.errors import error
from .._support.types import Array

#: A deviation below this is none, but for rounding.
LEAST_DEVIATION = 1e-12


def weight_doubt(weights: Array | None, is_positive: Array) -> Exception | None:
    """A warning for weights that are plainly not counts of rows."""
    if weights is None:
        return None
    if (fractional := weights != np.floor(weights)).any():
        row = int(fractional.argmax())
        return error("fractional_weight", UserWarning, weight=float(weights[row]), row=row)
    balancing = _balance(weights, is_positive.view(np.uint8))
    return error("balancing_weights", UserWarning) if balancing else None


def _balance(weights: Array, codes: Array) -> bool:
    """Whether each class has one weight, and these even out classes of unequal size."""
    each = np.zeros(int(codes.max()) + 1)
    each[codes] = weights
    if (weights != each[codes]).any() or not each.any():
        return False
    sizes, each = np.bincount(codes)[each > 0], each[each > 0]
    totals = sizes * each
    return bool(np.ptp(each) > 0 and sizes.min() > 1 and totals.max() < 1.4 * totals.min())


def are_counts(weights: Array, codes: Array | None = None) -> bool:
    """Whether weights, or sums of them, may be counts of rows. `codes` are the rows' classes."""
    whole = bool((weights == np.floor(weights)).all())
    return whole and (codes is None or len(codes) == 0 or not _balance(weights, codes))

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
    light, heavy = sorted((weights[is_positive], weights[~is_positive]), key=np.max)
    uniform = np.ptp(light) == np.ptp(heavy) == 0 and light[0] != heavy[0]
    balancing = uniform and len(heavy) > 1 and 0.7 < heavy.sum() / light.sum() < 1.4
    return error("balancing_weights", UserWarning) if balancing else None


def count_doubt(counts: Array, subject: str, figures: str) -> Exception | None:
    """A warning for weights, or sums of them, that are not whole numbers."""
    if (counts == np.floor(counts)).all():
        return None
    return error("fractional_counts", UserWarning, subject=subject, figures=figures)

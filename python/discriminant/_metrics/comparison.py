"""The result of testing one area against another."""

from __future__ import annotations

import math
from typing import NamedTuple

from .. import _core
from .._inputs import arguments
from .._support.errors import error, warn
from .._support.text import aligned, chance, span
from .doubts import LEAST_DEVIATION


class _Test(NamedTuple):
    difference: float
    z: float
    p_value: float


class AUCComparison(_Test):
    """DeLong's test, as the named tuple (difference, z, p_value). The p-value is two-sided."""

    _variance: float

    @classmethod
    def _of(cls, difference: float, z: float, p_value: float, variance: float) -> AUCComparison:
        test = cls(difference, z, p_value)
        test._variance = variance
        return test

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The confidence interval of the difference, as (low, high), clipped to -1..1."""
        variance = self._spread()
        ends = _core.difference_interval(self.difference, variance, arguments.level(level))
        if variance**0.5 < LEAST_DEVIATION:
            warn(error("no_difference_width", UserWarning))
        return ends

    def _spread(self) -> float:
        """A pickle of release 0.1.0 has only the tuple."""
        implied = (self.difference / self.z) ** 2 if self.z else math.nan
        return getattr(self, "_variance", implied)

    def __str__(self) -> str:
        has_width = self._spread() ** 0.5 >= LEAST_DEVIATION
        return aligned(
            [
                ["difference of AUCs", f"{self.difference:.4f}"],
                ["95% interval (DeLong)", span(*self.interval()) if has_width else "none"],
                ["z", f"{self.z:.3f}"],
                ["p_value", chance(self.p_value)],
            ]
        )

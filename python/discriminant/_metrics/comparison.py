"""The result of testing one area against another."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .. import _core
from .._inputs import arguments
from .._support.errors import core_warnings, warn
from .._support.text import aligned, format_interval, format_p_value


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
        ends, found = self._interval(arguments.level(level))
        warn(*core_warnings(found))
        return ends

    def _interval(self, level: float) -> tuple[tuple[float, float], Any]:
        """The interval and the core's warnings.

        A pickle of release 0.1.0 lacks the variance, which then follows from the difference and z.
        """
        implied = (self.difference / self.z) ** 2 if self.z else math.nan
        return _core.difference_interval((*self, getattr(self, "_variance", implied)), level)

    def __str__(self) -> str:
        ends, no_width = self._interval(0.95)
        return aligned(
            [
                ["difference of AUCs", f"{self.difference:.4f}"],
                [
                    "95% interval (DeLong)",
                    "none" if no_width or math.isnan(ends[0]) else format_interval(*ends),
                ],
                ["z", f"{self.z:.3f}"],
                ["p_value", format_p_value(self.p_value)],
            ]
        )

"""The result of testing one area against another."""

from __future__ import annotations

import math
from typing import NamedTuple

from .. import _core
from .._inputs import arguments
from .._support.text import aligned, format_interval, format_p_value


class _Test(NamedTuple):
    difference: float
    z: float
    p_value: float


class AUCComparison(_Test):
    """A test of two areas, as the named tuple (difference, z, p_value), which is two-sided."""

    _variance: float
    _degrees_of_freedom = math.inf

    @classmethod
    def _of(cls, *fields: float) -> AUCComparison:
        test = cls(*fields[:3])
        test._variance, test._degrees_of_freedom = fields[3:]
        return test

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The difference's confidence interval by the test's method, as (low, high) in -1..1."""
        # A pickle of release 0.1.0 lacks the variance, which follows from the difference and z.
        implied = (self.difference / self.z) ** 2 if self.z else math.nan
        test = *self, getattr(self, "_variance", implied), self._degrees_of_freedom
        return _core.difference_interval(test, arguments.level(level))

    def __str__(self) -> str:
        ends = self.interval()
        return aligned(
            [
                ["difference of AUCs", f"{self.difference:.4f}"],
                ["95% interval", "none" if math.isnan(ends[0]) else format_interval(*ends)],
                ["z", f"{self.z:.3f}"],
                ["p_value", format_p_value(self.p_value)],
            ]
        )

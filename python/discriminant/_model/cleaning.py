"""Fits that need all the rows at once: with missing cells, or without outliers."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._inputs.dask_blocks import is_lazy
from .._support.errors import error, naming
from .._support.types import Array, Data, frozen

#: The rows, their labels, the number of classes, the weights, and the columns' epsilons.
_Batch: TypeAlias = tuple[Array, _core.LabelIndex, int, Array | None, list[float]]
_MOST_ROWS = 2**45


class Outliers(NamedTuple):
    rows: int
    positions: list[int]

    @classmethod
    def checked(cls, saved: Any) -> "Outliers":
        """From a file's metadata."""
        rows, positions = saved.get("rows"), list(saved.get("positions"))
        numbers = [*positions, rows]
        if not all(type(i) is int and 0 <= i <= _MOST_ROWS for i in numbers):
            raise error("odd_outliers")
        if numbers != sorted(set(numbers)):
            raise error("odd_outliers")
        return cls(rows, positions)

    def mask(self) -> Array:
        mask = np.zeros(self.rows, dtype=bool)
        mask[self.positions] = True
        return frozen(mask)


class Cleaner:
    """Gathers one table in place of the core's `gather`, and keeps what it found."""

    def __init__(self, options: _core.Options, robust: bool) -> None:
        self._options, self._robust = options, robust
        self.outliers: Outliers | None = None
        self.warnings: list[Exception] = []

    def gather(self, batch: _Batch, names: naming, threads: int) -> _core.Statistics:
        statistics, warnings, outliers = _core.clean(*batch, self._options, self._robust, threads)
        self.warnings = names.warnings(warnings)
        self.outliers = Outliers(len(batch[0]), outliers) if self._robust else None
        return statistics


def cleaner_for(X: Data, options: _core.Options, robust: bool) -> Cleaner | None:
    """None where the ordinary path serves, or else refuses a missing cell."""
    if not (robust or options.marginalizes):
        return None
    if is_lazy(X):
        refuse_if_robust(robust, "Dask")
        return None
    return None if options.fields["half_life"] else Cleaner(options, robust)


def refuse_if_robust(robust: bool, source: str) -> None:
    """For rows that come in parts."""
    if robust:
        raise error("robust_parts", name="robust=True", source=source)

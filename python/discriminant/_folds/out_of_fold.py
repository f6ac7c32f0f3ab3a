"""Each row's result under the model of the other folds: kept in memory, or recomputed by part."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from .. import _core
from .._inputs.labels import positions_in
from .._inputs.sources import chained
from .._support.progress import Progress
from .._support.types import Array, Floats
from .fold_split import FoldSplit, SplitPart

T = TypeVar("T")


class OutOfFold(NamedTuple):
    """The results of all the rows, or of one part."""

    #: Positions in the classes, and negative for a rejected row.
    predictions: Array
    #: `decision_function`, as rows by columns.
    decisions: Floats
    truth: Array
    weights: Array | None
    folds: Array
    #: The position that a rejected row counts as, or a negative number if none can be rejected.
    rejected_as: int
    #: The fields of the core's `FoldScaling`, with which the temperature can be changed.
    scaling: tuple[list[float], list[float], list[float], float]
    #: Each row's position among the groups of all the parts, if the call had groups.
    groups: Array | None = None

    def outcomes(self) -> Array:
        """The predictions, with `rejected_as` for a rejected row."""
        if self.rejected_as < 0:
            return self.predictions
        return np.where(self.predictions < 0, self.rejected_as, self.predictions)

    def reduce(self, work: Callable[["OutOfFold"], T], merge: Callable[..., T]) -> T:
        return work(self)

    def map(self, work: Callable[["OutOfFold"], Array], sample: Array) -> Array:
        return work(self)

    def collected(self) -> "OutOfFold":
        return self


class Recomputed(NamedTuple):
    """For rows in parts. Nothing is kept of a row, so each result takes a pass."""

    split: FoldSplit
    options: _core.Options
    fold_totals: tuple[_core.Statistics, ...]

    def reduce(self, work: Callable[[OutOfFold], T], merge: Callable[..., T]) -> T:
        return self.split.reduce(self._on_parts(work), merge)

    def map(self, work: Callable[[OutOfFold], Array], sample: Array) -> Array:
        return self.split.map(self._on_parts(work), sample)

    def _on_parts(self, work: Callable[[OutOfFold], T]) -> Callable[[SplitPart, int], T]:
        return partial(_on_part, work, self.options, self.fold_totals, self.split._assignment.keys)

    def collected(self) -> OutOfFold:
        """Brings the results into memory."""
        *columns, counts_as, scalings, groups = zip(*self.reduce(_listed, chained), strict=True)
        *arrays, codes = (
            None if own[0] is None else np.concatenate(own) for own in (*columns, groups)
        )
        # A part reports NaN as the temperature of a fold that it has no rows of.
        temperatures = np.fmax.reduce([own[0] for own in scalings]).tolist()
        return OutOfFold._make([*arrays, counts_as[0], (temperatures, *scalings[0][1:]), codes])


Results: TypeAlias = OutOfFold | Recomputed


def results_of(
    split: FoldSplit, options: _core.Options, progress: Progress | None = None
) -> tuple[Results, list[Exception]]:
    """Predict each row out of fold.

    Returns the results, and the warnings for the caller to give. `progress` counts the folds of
    rows in memory.
    """
    results: Results
    if split.source.whole:
        results, warnings = split.reduce(partial(_predicted, options, (), progress=progress))
    else:
        results = Recomputed(split, options, split.fold_totals(options.scatter))
        with split.totals.naming():
            rows, threads = split.totals.rows, split.threads
            warnings = _core.fold_warnings(results.fold_totals, rows, options, threads)
    return results, split.totals.naming().warnings(warnings)


def _predicted(
    options: _core.Options,
    fold_totals: tuple[_core.Statistics, ...],
    part: SplitPart,
    threads: int,
    progress: Progress | None = None,
) -> tuple[OutOfFold, Any]:
    counts_as = part.totals.rejected_as(options)
    split = part.in_core(counts_as, fold_totals)
    predictions, decisions, scaling, warnings = split.predict(options, progress, threads)
    groups = part.groups.codes if part.groups else None
    results = OutOfFold(
        predictions, decisions, part.truth, part.weights, part.folds, counts_as, scaling, groups
    )
    return results, warnings


def _on_part(
    work: Callable[[OutOfFold], T],
    options: _core.Options,
    fold_totals: tuple[_core.Statistics, ...],
    all_groups: Array | None,
    part: SplitPart,
    threads: int,
) -> T:
    results = _predicted(options, fold_totals, part, threads)[0]
    if part.groups and all_groups is not None:
        # Each part codes its groups by the values that it has itself.
        places = positions_in(all_groups, part.groups.values).astype(np.int32)
        results = results._replace(groups=places[part.groups.codes])
    return work(results)


def _listed(results: OutOfFold) -> list[OutOfFold]:
    return [results]

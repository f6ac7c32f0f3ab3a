"""Where rows come from: an array in memory, a Dask collection, or the command line's files.

A `RowSource` runs work on each part of its rows and merges the results. Fitting, validation and the
report are written once, against that interface.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data
from .dask_blocks import (
    Partitions,
    blocks_of,
    concatenated,
    is_lazy,
    stacked,
    tasks_of,
)
from .frames import column_names
from .matching import check_row_order
from .numbers import as_array
from .table import Table
from .vectors import as_matrix

T = TypeVar("T")
_NAMES = ("X", "y", "sample_weight", "groups", "cv")


class Part(NamedTuple):
    """Some consecutive rows, and the columns that go with them."""

    table: Table
    y: Data = None
    weights: Data = None
    groups: Data = None
    fold_numbers: Data = None
    #: If `y` holds codes, the text of each code, for messages.
    label_texts: Array | None = None


class RowSource:
    """Rows that can be read several times."""

    #: Whether there is a single part, which holds all the rows.
    whole = False
    #: Whether every pass runs the parts in this process, one after another and in the same order.
    ordered: ClassVar[bool] = True

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T], threads: int) -> T:
        """One pass: `work(part, threads)` for each part, and `merge` of the results in order."""
        raise NotImplementedError

    def map(self, work: Callable[[Part, int], Array], sample: Array, threads: int) -> Array:
        """After a `reduce`: a result for each row, with the type and columns of `sample`."""
        return self.reduce(work, lambda *results: np.concatenate(results), threads)

    def class_names(self, found: Array) -> Array:
        """The user's labels for the distinct values that a pass found in `y`, in the same order."""
        return found

    def group_names(self, found: Array) -> Array:
        """Likewise for `groups`."""
        return found


class ArraySource(RowSource):
    whole = True

    def __init__(self, X: Data, *columns: Data) -> None:
        check_row_order(_NAMES[: len(columns) + 1], X, *columns)
        self.part = Part(Table(X), *columns)

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T], threads: int) -> T:
        return work(self.part, threads)


class DaskSource(RowSource):
    """Dask has threads of its own, so by default its tasks get one each."""

    ordered = False

    def __init__(self, X: Data, *columns: Data) -> None:
        self._partitions = Partitions(dict(zip(_NAMES, (X, *columns), strict=False)))

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T], threads: int) -> T:
        return self._partitions.reduce(partial(_on_part, work, threads or 1), merge)

    def map(self, work: Callable[[Part, int], Array], sample: Array, threads: int) -> Array:
        return self._partitions.map(partial(_on_part, work, threads or 1), sample)


def summed(*results: Any) -> Any:
    """The merge for results that add up."""
    return sum(results[1:], results[0])


def row_source(X: Data, *columns: Data) -> RowSource:
    """The source for X. `columns` are y, the weights, the groups and the fold numbers, in that
    order; later ones may be left out.
    """
    if isinstance(X, RowSource):
        return X
    return (DaskSource if is_lazy(X) else ArraySource)(X, *columns)


def _on_part(work: Callable[[Part, int], T], threads: int, X: Data, *columns: Data) -> T:
    return work(Part(Table(X), *columns), threads)


def _on_table(work: Callable[[Table, int], T], threads: int, X: Data) -> T:
    return work(Table(X), threads)


def map_rows(work: Callable[[Table, int], Array], X: Data, features: int, threads: int) -> Array:
    """`work(table, threads)`, which gives a result for each row. For Dask it stays lazy."""
    if not is_lazy(X):
        return work(Table(X), threads)
    if is_instance(X, "dask.array", "Array"):
        shape = (0, *(features if np.isnan(n) else n for n in X.shape[1:]))
        no_rows = np.empty(shape, X.dtype if X.dtype.kind == "f" else None)
    else:
        no_rows = X._meta
    sample = work(Table(no_rows), 1)  # also checks the columns
    blocks, lengths = blocks_of(X)
    tasks = tasks_of(partial(_on_table, work, threads or 1), [(block,) for block in blocks])
    return stacked(tasks, lengths, sample)


def in_memory(
    values: Data,
    y: Data,
    weights: Data,
    evaluate: Any = None,
    threads: int = 0,
    names: tuple[str, ...] = _NAMES[:3],
) -> tuple[Data, Data, Data]:
    """Bring the values, y and the weights into memory, with their rows in the same order.

    If `evaluate` is given, `evaluate(values, weights, threads)` is returned in place of the values.
    For Dask it runs on each partition, so that the values themselves are never collected.
    """
    if not is_lazy(values):
        check_row_order(names, values, y, weights)
        return evaluate(values, weights, threads) if evaluate else values, y, weights
    partitions = Partitions(dict(zip(_NAMES, (values, y, weights), strict=False)))
    parts = partitions.reduce(partial(_evaluated, evaluate, threads or 1), chained)
    if not parts:
        raise error("shape", "there are no rows; at least one is needed")
    results, labels, frequencies = map(concatenated, zip(*parts, strict=True))
    return results, labels, None if weights is None else frequencies


def _evaluated(evaluate: Any, threads: int, X: Data, y: Data, weights: Data) -> list[Any]:
    if len(X) == 0:
        return []
    weights = as_array(1.0 if weights is None else weights, "sample_weight")
    rows = X if evaluate or column_names(X) else as_matrix(X)
    values = evaluate(rows, weights, threads) if evaluate else rows
    return [(values, as_array(y, "y"), weights if weights.ndim else np.full(len(X), weights))]


def chained(*lists: list[Any]) -> list[Any]:
    return [item for items in lists for item in items]

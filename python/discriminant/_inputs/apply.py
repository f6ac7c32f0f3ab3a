"""Runs work on the input's `Table`, or for Dask on one `Table` a partition, wherever that lies.

No layer above this one tells the two apart. Dask has threads of its own, so by default its tasks
get one each.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data
from .dask_blocks import blocks_of, concatenated, cut_alike, is_lazy
from .frames import column_names
from .matching import check_row_order
from .numbers import as_array
from .table import Table

T = TypeVar("T")

#: Partial results per task of the merging tree.
_FAN_IN = 8
_FIT_NAMES = ("X", "y", "sample_weight")


class _Misaligned(ValueError):
    """Partitions that were paired on trust differ in length."""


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
    tasks = _tasks(partial(_on_table, work, threads or 1), [(block,) for block in blocks])
    return _stacked(tasks, lengths, sample)


def reduce_rows(
    work: Callable[..., T],
    merge: Callable[..., T],
    inputs: tuple[Data, ...],
    threads: int,
    in_order: bool,
) -> T:
    """`work(table, *columns, threads)` for X and any y and weights, or `merge` of its results."""
    X, *columns = inputs
    if not is_lazy(X):
        check_row_order(_FIT_NAMES[: len(inputs)], *inputs)
        return work(Table(X), *columns, threads)
    if in_order:
        raise error("unordered_dask", name="half_life")
    return Partitions(*inputs).reduce(partial(_on_table, work, threads or 1), merge)


def in_memory(
    values: Data,
    y: Data,
    weights: Data,
    evaluate: Any = None,
    threads: int = 0,
    names: tuple[str, str, str] = _FIT_NAMES,
) -> tuple[Data, Data, Data]:
    """The values or `evaluate(values, threads)`, with y and the weights in the same order."""
    if not is_lazy(values):
        check_row_order(names, values, y, weights)
        return evaluate(values, threads) if evaluate else values, y, weights
    parts = Partitions(values, y, weights).reduce(
        partial(_evaluated, evaluate, threads or 1), chained
    )
    if not parts:
        raise error("no_partitions")
    results, labels, frequencies = map(concatenated, zip(*parts, strict=True))
    return results, labels, None if weights is None else frequencies


class Partitions:
    """Dask collections, for passes that call `work(X, y, weights, *others)` on each partition."""

    def __init__(self, X: Data, *y_and_weights: Data, **others: Data) -> None:
        self._inputs = dict(zip(_FIT_NAMES, (X, *y_and_weights), strict=False)) | others
        trusting = not is_instance(X, "dask.array", "Array") or np.isnan(X.shape[0])
        self._blocks = cut_alike(self._inputs, trusting)

    def reduce(self, work: Callable[..., T], merge: Callable[..., T]) -> T:
        """In order, in a tree. No task changes its inputs, so Dask may repeat any of them."""
        try:
            return _merged(self._tasks(work), merge)
        except _Misaligned:
            self._blocks = cut_alike(self._inputs, trusting=False)
            return _merged(self._tasks(work), merge)

    def map(self, work: Callable[..., Array], lengths: Sequence[int], sample: Array) -> Array:
        """After a `reduce`: the lazy array of results like `sample`."""
        return _stacked(self._tasks(work), lengths, sample)

    def _tasks(self, work: Callable[..., T]) -> list[Any]:
        return _tasks(partial(_on_aligned, work, list(self._inputs)), self._blocks)


def _tasks(work: Callable[..., T], partitions: list[tuple[Any, ...]]) -> list[Any]:
    import dask

    shared = dask.delayed(work, traverse=False)
    return [dask.delayed(_in_partition)(n, shared, *own) for n, own in enumerate(partitions)]


def _merged(level: list[Any], merge: Callable[..., T]) -> T:
    import dask

    while len(level) > 1:
        groups = range(0, len(level), _FAN_IN)
        level = [dask.delayed(merge)(*level[i : i + _FAN_IN]) for i in groups]
    total: T = level[0].compute()
    return total


def _stacked(tasks: list[Any], lengths: Sequence[float] | None, sample: Array) -> Array:
    import dask.array

    results = [
        dask.array.from_delayed(task, (length, *sample.shape[1:]), meta=sample)
        for task, length in zip(tasks, lengths or [np.nan] * len(tasks), strict=True)
    ]
    lazy: Array = dask.array.concatenate(results)
    return lazy


def _in_partition(number: int, work: Callable[..., T], *arguments: Any) -> T:
    try:
        return work(*arguments)
    except ValueError as raised:
        raise error("in_partition", type(raised), number=number, error=raised) from None


def _on_aligned(work: Callable[..., T], names: list[str], X: Data, *columns: Data) -> T:
    if any(np.ndim(column) > 0 and len(column) != len(X) for column in columns):
        raise error("misaligned", _Misaligned)
    check_row_order(names, X, *columns)
    return work(X, *columns)


def _on_table(work: Callable[..., T], threads: int, X: Data, *others: Data) -> T:
    return work(Table(X), *others, threads)


def _evaluated(evaluate: Any, threads: int, X: Data, y: Data, weights: Data) -> list[Any]:
    if len(X) == 0:
        return []
    weights = as_array(1.0 if weights is None else weights, "sample_weight")
    values = evaluate(X, threads) if evaluate else X if column_names(X) else as_array(X, "X")
    return [(values, as_array(y, "y"), weights if weights.ndim else np.full(len(X), weights))]


def chained(*lists: list[Any]) -> list[Any]:
    return [item for items in lists for item in items]

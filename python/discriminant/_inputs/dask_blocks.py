"""Dask arrays and data frames as delayed blocks of whole rows, and passes over those."""

import bisect
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, TypeVar

import numpy as np

from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data
from .matching import check_row_order
from .numbers import as_array

T = TypeVar("T")
#: How many partial results one task of the merging tree takes.
_FAN_IN = 8


def is_lazy(values: object) -> bool:
    return type(values) is not np.ndarray and hasattr(type(values), "__dask_graph__")


def blocks_of(values: Data, name: str = "X") -> tuple[list[Any], list[int] | None]:
    """A collection's delayed blocks of whole rows, and their lengths if those are known.

    The graphs are not optimised separately. X and y would then each repeat the work that they
    share, and if that work is a shuffle, its two runs need not give the same order.
    """
    import dask

    if not is_lazy(values):
        array = as_array(values, name)
        if array.ndim == 0:
            raise error(
                "shape", "y must hold one label per row, not {y!r}; pass the column", y=values
            )
        return [array], [len(array)]
    if not is_instance(values, "dask.array", "Array"):
        return list(values.to_delayed(optimize_graph=False)), None
    grid = values.to_delayed(optimize_graph=False)
    if values.ndim == 2 and values.numblocks[1] > 1:
        blocks = [dask.delayed(concatenated)(list(row), 1) for row in grid]
    elif grid.ndim > 0 and grid.size == len(grid):
        blocks = list(grid.ravel())
    else:
        raise error(
            "shape", "a Dask array must have one or two dimensions, not {count}", count=values.ndim
        )
    lengths = values.chunks[0]
    return blocks, None if np.isnan(lengths).any() else list(lengths)


def concatenated(parts: Sequence[Data], axis: int = 0) -> Data:
    """Join blocks. Column names are kept, and so are masks, so that masked values stay missing."""
    if is_instance(parts[0], "pandas", "DataFrame"):
        return sys.modules["pandas"].concat(parts, ignore_index=True)
    join: Any = np.ma.concatenate if any(map(np.ma.is_masked, parts)) else np.concatenate
    return join(parts, axis)


def _joined(*pieces: tuple[Data, int, int]) -> Data:
    parts = [as_array(block, "y")[start:end] for block, start, end in pieces]
    return concatenated(parts) if parts else np.empty(0)


def _recut(blocks: list[Any], lengths: list[int], wanted: list[int], name: str) -> list[Any]:
    """Cut blocks of these `lengths` again, into blocks of the `wanted` lengths."""
    import dask

    if sum(lengths) != sum(wanted):
        raise error(
            "shape",
            "X has {rows} rows, but {name} has {count}; the lengths must match",
            rows=sum(wanted),
            name=name,
            count=sum(lengths),
        )
    starts, cuts = [0, *accumulate(lengths)], [0, *accumulate(wanted)]
    if isinstance(blocks[0], np.ndarray):
        return [blocks[0][first:end] for first, end in pairwise(cuts)]
    runs = []
    for first, end in pairwise(cuts):
        sources = range(bisect.bisect_right(starts, first) - 1, bisect.bisect_left(starts, end))
        pieces = [
            (blocks[i], max(first - starts[i], 0), end - starts[i]) for i in sources if lengths[i]
        ]
        runs.append(dask.delayed(_joined)(*pieces))
    return runs


def cut_alike(inputs: dict[str, Data], trusting: bool) -> list[tuple[Any, ...]]:
    """Cut X and the columns that go with it at the same rows. Returns their blocks, by partition.

    An input that is a scalar or None is repeated for each partition. Counting the rows of
    partitions costs a pass, so if `trusting` is set, inputs with equally many partitions are paired
    without counting.
    """
    import dask

    if "y" in inputs and inputs["y"] is None:
        raise error(
            "label", "this requires {name} to be passed, but the target {name} is None", name="y"
        )
    found = {
        name: blocks_of(values, name)
        for name, values in inputs.items()
        if name in ("X", "y") or is_lazy(values) or np.ndim(values) > 0
    }
    count = len(found["X"][0])
    columns = {name: blocks for name, (blocks, _) in found.items()}
    if not (trusting and all(len(blocks) == count for blocks in columns.values())):
        (lengths,) = dask.compute(
            [known or [dask.delayed(len)(b) for b in blocks] for blocks, known in found.values()]
        )
        for name, own in list(zip(found, lengths, strict=True))[1:]:
            columns[name] = _recut(columns[name], own, lengths[0], name)
    filled = [columns.get(name, [values] * count) for name, values in inputs.items()]
    return list(zip(*filled, strict=True))


class _Misaligned(ValueError):
    """Partitions that were paired without counting their rows differ in length."""


class Partitions:
    """Dask collections by name, X first, for passes that call `work(*blocks)` on each partition."""

    def __init__(self, inputs: dict[str, Data]) -> None:
        self._inputs, X = inputs, inputs["X"]
        trusting = not is_instance(X, "dask.array", "Array") or np.isnan(X.shape[0])
        self._blocks = cut_alike(inputs, trusting)
        self._lengths: list[int] = []

    def reduce(self, work: Callable[..., T], merge: Callable[..., T]) -> T:
        """Merges in order, in a tree. No task changes its inputs, so Dask may repeat any."""
        try:
            total, self._lengths = _merged(self._tasks(partial(_with_length, work)), merge)
        except _Misaligned:
            self._blocks = cut_alike(self._inputs, trusting=False)
            total, self._lengths = _merged(self._tasks(partial(_with_length, work)), merge)
        return total

    def map(self, work: Callable[..., Array], sample: Array) -> Array:
        """After a `reduce`: a lazy array of each row's results, which are like `sample`."""
        return stacked(self._tasks(work), self._lengths, sample)

    def _tasks(self, work: Callable[..., T]) -> list[Any]:
        return tasks_of(partial(_on_aligned, work, list(self._inputs)), self._blocks)


def tasks_of(work: Callable[..., T], partitions: list[tuple[Any, ...]]) -> list[Any]:
    import dask

    shared = dask.delayed(work, traverse=False)
    return [dask.delayed(_in_partition)(n, shared, *own) for n, own in enumerate(partitions)]


def stacked(tasks: list[Any], lengths: Sequence[float] | None, sample: Array) -> Array:
    import dask.array

    results = [
        dask.array.from_delayed(task, (length, *sample.shape[1:]), meta=sample)
        for task, length in zip(tasks, lengths or [np.nan] * len(tasks), strict=True)
    ]
    lazy: Array = dask.array.concatenate(results)
    return lazy


def _with_length(work: Callable[..., T], X: Data, *columns: Data) -> tuple[T, list[int]]:
    return work(X, *columns), [len(X)]


def _merge_with_lengths(merge: Callable[..., T], *parts: tuple[T, list[int]]) -> tuple[T, Any]:
    return merge(*(result for result, _ in parts)), [n for _, lengths in parts for n in lengths]


def _merged(level: list[Any], merge: Callable[..., T]) -> tuple[T, list[int]]:
    import dask

    merging = dask.delayed(partial(_merge_with_lengths, merge))
    while len(level) > 1:
        level = [merging(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
    total: tuple[T, list[int]] = level[0].compute()
    return total


def _in_partition(number: int, work: Callable[..., T], *arguments: Any) -> T:
    try:
        return work(*arguments)
    except ValueError as raised:
        raise error(
            "shape",
            "in partition {number}: {error:message}",
            type(raised),
            number=number,
            error=raised,
        ) from None


def _on_aligned(work: Callable[..., T], names: list[str], X: Data, *columns: Data) -> T:
    if any(np.ndim(column) > 0 and len(column) != len(X) for column in columns):
        raise error("shape", "X and the columns that go with it differ in length", _Misaligned)
    check_row_order(names, X, *columns)
    return work(X, *columns)

"""Dask arrays and data frames as delayed runs of whole rows."""

import bisect
import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Data
from .numbers import as_array


def is_lazy(values: object) -> bool:
    return type(values) is not np.ndarray and hasattr(type(values), "__dask_graph__")


def blocks_of(values: Data, name: str = "X") -> tuple[list[Any], list[int] | None]:
    """Delayed runs of whole rows, and their lengths if those are known.

    The graphs are not optimised one by one: X and y would then each repeat the work that they
    share, and two runs of a shuffle need not give the same order.
    """
    import dask

    if not is_lazy(values):
        array = as_array(values, name)
        if array.ndim == 0:
            raise error("one_label", y=values)
        return [array], [len(array)]
    if not is_instance(values, "dask.array", "Array"):
        return list(values.to_delayed(optimize_graph=False)), None
    grid = values.to_delayed(optimize_graph=False)
    if values.ndim == 2 and values.numblocks[1] > 1:
        blocks = [dask.delayed(concatenated)(list(row), 1) for row in grid]
    elif grid.ndim > 0 and grid.size == len(grid):
        blocks = list(grid.ravel())
    else:
        raise error("dask_dimensions", count=values.ndim)
    lengths = values.chunks[0]
    return blocks, None if np.isnan(lengths).any() else list(lengths)


def concatenated(parts: Sequence[Data], axis: int = 0) -> Data:
    """Keeps column names, and masks, so that missing values are still refused."""
    if is_instance(parts[0], "pandas", "DataFrame"):
        return sys.modules["pandas"].concat(parts, ignore_index=True)
    join: Any = np.ma.concatenate if any(map(np.ma.is_masked, parts)) else np.concatenate
    return join(parts, axis)


def _joined(*pieces: tuple[Data, int, int]) -> Data:
    parts = [as_array(block, "y")[start:end] for block, start, end in pieces]
    return concatenated(parts) if parts else np.empty(0)


def _recut(blocks: list[Any], lengths: list[int], wanted: list[int], name: str) -> list[Any]:
    """The same rows, in runs of the wanted lengths."""
    import dask

    if sum(lengths) != sum(wanted):
        raise error("dask_lengths", rows=sum(wanted), name=name, count=sum(lengths))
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
    """X, any y and further columns by name, cut alike. One that is a scalar or None is repeated.

    Counting rows costs a pass, so if `trusting`, inputs with as many partitions are paired as is.
    """
    import dask

    if "y" in inputs and inputs["y"] is None:
        raise error("no_labels", name="y")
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

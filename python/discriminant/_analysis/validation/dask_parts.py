"""Dask collections as parts, with the folds that a column gives."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._inputs.apply import Partitions, chained
from ..._inputs.labels import as_keys, positions_in, union_of
from ..._inputs.table import Table
from ..._model.cleaning import refuse_if_robust
from ..._model.options import Settings
from ..._model.schema import Schema
from ..._support.errors import error
from ..._support.types import Array, Data
from .folds import count_weighted, cut_by_number, cut_groups, is_column
from .in_memory import check_classes, labelled
from .in_parts import InParts
from .scored import Census, Part

T = TypeVar("T")


def in_partitions(
    X: Data, y: Data, weights: Data, cv: Any, groups: Data, settings: Settings
) -> InParts:
    """Takes a pass to find the classes and the folds."""
    refuse_if_robust(settings.robust, "Dask")
    if is_column(cv) == (groups is not None) or hasattr(cv, "split"):
        raise error("dask_folds")
    name, threads = "cv" if groups is None else "groups", settings.threads or 1
    partitions = Partitions(X, y, weights, **{name: cv if groups is None else groups})
    counts = partitions.reduce(partial(_counted, name, threads), chained)
    lengths = [count.length for count in counts]
    schema = reduce(lambda a, b: a.joined(b, "the first partition"), (c.schema for c in counts))
    check_classes(schema.classes, sum(lengths), settings)

    filled = [count for count in counts if count.length]
    keys = reduce(lambda a, b: union_of(a, b, name, "another partition"), (c.keys for c in filled))
    rows = np.bincount(
        positions_in(keys, np.concatenate([count.keys for count in filled])),
        np.concatenate([count.key_rows for count in filled]),
    ).astype(np.int64)
    cut = cut_by_number(keys, rows) if groups is None else cut_groups(keys, rows, cv)
    weight, weighted = sum(c.weight for c in filled), sum(c.rows for c in filled)
    encoding = _Encoding(schema.classes, name, keys, cut.folds, threads)
    census = Census(schema, cut.size, cut.names, weight, weighted)
    parts = _DaskParts(partitions, encoding, lengths)
    return InParts(census, parts, parts.map)


class _Count(NamedTuple):
    schema: Schema
    keys: Array
    key_rows: Array  # that have weight
    length: int
    weight: float
    rows: int  # that have weight


def _counted(name: str, threads: int, X: Data, y: Data, weights: Data, keys: Data) -> list[_Count]:
    table = Table(X)
    labels, _, weights, kept = labelled(table, y, weights, threads)
    values, codes = as_keys(keys, name, table.count, threads)
    weight, rows = (table.count,) * 2 if weights is None else (weights.sum(), (weights > 0).sum())
    schema = Schema(labels[kept], table.features, table.names)
    key_rows = count_weighted(codes, weights)
    return [_Count(schema, values, key_rows, table.count, float(weight), int(rows))]


class _Encoding(NamedTuple):
    classes: Array
    name: str
    keys: Array
    folds: Array  # of the keys
    threads: int

    def apply(
        self, work: Callable[[Part, int], T], X: Data, y: Data, weights: Data, keys: Data
    ) -> T:
        table = Table(X)
        labels, codes, weights, kept = labelled(table, y, weights, self.threads)
        own = as_keys(keys, self.name, table.count, self.threads)
        classes, places = positions_in(self.classes, labels), positions_in(self.keys, own.values)
        if (classes[kept] < 0).any() or (places < 0).any():
            raise error("changed_rows")
        truth = np.maximum(classes, 0).astype(np.int32)[codes]
        part = Part(*table.convert(), truth, weights, self.folds[places][own.codes])
        return work(part, self.threads)


class _DaskParts(NamedTuple):
    partitions: Partitions
    encoding: _Encoding
    lengths: list[int]

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T]) -> T:
        return self.partitions.reduce(partial(self.encoding.apply, work), merge)

    def map(self, work: Callable[[Part, int], Array], sample: Array) -> Array:
        return self.partitions.map(partial(self.encoding.apply, work), self.lengths, sample)

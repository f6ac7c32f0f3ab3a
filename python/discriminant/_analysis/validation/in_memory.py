"""Rows in memory, cut into folds."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._inputs.labels import as_keys, as_labels, check_lengths
from ..._inputs.matching import check_row_order
from ..._inputs.numbers import as_weights
from ..._inputs.table import Table
from ..._model.options import Settings
from ..._model.schema import Schema
from ..._support.errors import error
from ..._support.types import Array, Data
from .folds import cut_rows
from .scored import Census, Part, Scores


class InMemory(NamedTuple):
    census: Census
    part: Part
    threads: int
    robust: bool
    #: Each row's group, from 0.
    groups: Array | None = None

    @classmethod
    def of(
        cls, X: Data, y: Data, sample_weight: Data, cv: Any, groups: Data, settings: Settings
    ) -> "InMemory":
        check_row_order(
            ("X", "y", "sample_weight", "cv", "groups"), X, y, sample_weight, cv, groups
        )
        table, threads = Table(X), settings.threads
        labels, codes, weights, kept = labelled(table, y, sample_weight, threads)
        check_classes(labels[kept], table.count, settings)
        rows = table.count if weights is None else int(np.count_nonzero(weights))
        _core.check_limits(table.features, len(labels[kept]), settings.options.scatter, rows)
        keys = None if groups is None else as_keys(groups, "groups", table.count, threads)
        cut = cut_rows(cv, X, y, codes, weights, groups, keys)
        if not kept.all():  # the rows of the others have no weight, so any class will do
            codes = np.maximum(kept.cumsum(dtype=np.int32) - 1, 0)[codes]
        schema = Schema(labels[kept], table.features, table.names)
        weight = table.count if weights is None else float(weights.sum())
        census = Census(schema, cut.size, cut.names, weight, rows)
        part = Part(*table.convert(), codes, weights, cut.folds)
        return cls(census, part, threads, settings.robust, keys and keys.codes)

    def scores(
        self, scatter: _core.Scatter, candidates: Sequence[_core.Options]
    ) -> Iterator[tuple[int, Scores]]:
        """For a few candidates at a time, how many they are and their scores."""
        part = self.part
        for batch in part.batches(len(candidates), self.census):
            own = candidates[batch]
            yield len(own), part.scored(self.census, scatter, own, [], self.threads, self.robust)


def labelled(
    table: Table, y: Data, sample_weight: Data, threads: int
) -> tuple[Array, Array, Array | None, Array]:
    """The sorted labels, each row's position in them, the weights, and which labels have any."""
    labels = as_labels(y, "y", threads)
    check_lengths(table.count, "X", labels, least=0)
    codes, weights = labels.lookup.read(), as_weights(sample_weight, table.count)
    if weights is None:
        return labels.classes, codes, None, np.ones(len(labels.classes), dtype=bool)
    _core.check_weights(weights)
    return labels.classes, codes, weights.astype(np.float64), np.bincount(codes, weights) > 0


def check_classes(classes: Array, rows: int, settings: Settings) -> None:
    if len(classes) == 0:
        raise error("no_weight") if rows else error("no_rows", name="X")
    _core.Options(settings.options.kind, {}).check(len(classes))

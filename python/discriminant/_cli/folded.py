"""Files cut into folds. Small or dirty ones stay in memory; large ones are read for each pass."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from . import internals, training
from .internals import Array, Census, Folded, Part, Schema
from .messages import CommandError
from .reading import labels, suspects
from .reading.batches import Batch, Rows, placing
from .reading.columns import Selection

T = TypeVar("T")


def _chunk_rows(features: int) -> int:
    """32 MB, or up to 1 GB where fewer rows would not pay for the solves of each chunk."""
    return max(2**22 // features, min(8 * features, 2**27 // features))


class Survey:
    """A first pass, which finds the classes and gives each row its fold."""

    def __init__(self, selections: Sequence[Selection], options: Namespace) -> None:
        self._selections, self._options, self._passes = selections, options, 1
        self._chunk_rows = (
            sys.maxsize
            if training.needs_all_rows(options)
            else _chunk_rows(len(selections[0].features))
        )
        self.rows = rows = Rows(selections, options, title="pass 1")
        self._kept: list[Batch] = []
        counts = groups = np.zeros(0, dtype=np.int64)
        # By label and by group: the weight, and the rows that have any.
        weights: Array = np.zeros(0)
        class_rows = group_rows = weights
        for batch in rows:
            if not options.features and not counts.any():
                suspects.warn_of_row_numbers(batch)
            counts = training.tallied(counts, batch.codes)
            groups = training.tallied(groups, batch.groups)
            if batch.weights is not None and len(batch.weights):
                weights = training.tallied(weights, batch.codes, batch.weights)
                class_rows = training.tallied(class_rows, batch.codes, batch.weights > 0)
                if options.group is not None:
                    group_rows = training.tallied(group_rows, batch.groups, batch.weights > 0)
            self._kept = [*self._kept, batch] if rows.used <= self._chunk_rows else []
        if not options.weight:
            weights, class_rows, group_rows = counts, counts, groups
        weighted = int(class_rows.sum())

        codes = np.flatnonzero(weights)
        classes, order = training.sorted_classes(codes, rows, options.label)
        codes = codes[order]
        training.warn_of_classes(classes, counts[codes], rows, selections[0], options)
        codes = np.r_[codes, np.setdiff1d(np.flatnonzero(counts), codes)]  # then the weightless
        self._class_rows: list[int] = class_rows[codes].astype(np.int64).tolist()
        self._classes = _lookup(rows.labels, codes, np.arange(len(codes)))
        self._folds: dict[str, int] = {}
        if options.group is None:
            size, names = internals.fold_count(options.folds, weighted, "rows"), None
        else:
            size, names = self._cut_groups(np.flatnonzero(groups), group_rows.astype(np.int64))
        columns = selections[0].feature_names
        schema = Schema(classes, len(columns), tuple(columns))
        self.census = Census(schema, size, names, float(weights.sum()), weighted)

    def _cut_groups(self, codes: Array, rows: Array) -> tuple[int, Array | None]:
        texts = self.rows.groups
        seen = [texts[code] for code in codes]
        labels.warn_of_lookalikes(seen, "groups", most=1)
        suspects.warn_of_missing(seen, "group")
        groups = labels.classes_of(seen)
        order = groups.argsort()
        cut = internals.cut_groups(groups[order], rows[codes[order]], self._options.folds)
        self._folds = _lookup(texts, codes[order], cut.folds)
        return cut.size, cut.names

    @contextmanager
    def folded(self, threads: int) -> Iterator[Folded]:
        self._threads = threads
        if not self._kept:
            yield internals.InParts(self.census, self)
            return
        with placing(self._kept):
            part = self._part(self._kept, self.rows, self._cutter())
            yield internals.InMemory(self.census, part, threads, bool(self._options.robust))

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T]) -> T:
        self._passes += 1
        rows = Rows(self._selections, self._options, title=f"pass {self._passes}")
        cutter, totals = self._cutter(), list[T]()
        for chunk in self._chunks(rows):
            with placing(chunk):
                totals.append(work(self._part(chunk, rows, cutter), self._threads))
            totals = [merge(*totals)]
        if rows.used != self.rows.used:
            raise _changed()
        return totals[0]

    def _chunks(self, rows: Rows) -> Iterator[list[Batch]]:
        chunk, start = [], 0
        for batch in rows:
            chunk.append(batch)
            if rows.used - start >= self._chunk_rows:
                yield chunk
                chunk, start = [], rows.used
        if rows.used > start:
            yield chunk

    def _cutter(self) -> internals.RunCutter:
        return internals.RunCutter(self._class_rows, self.census.folds)

    def _part(self, chunk: list[Batch], rows: Rows, cutter: internals.RunCutter) -> Part:
        selections = {id(batch.selection): batch.selection for batch in chunk}.values()
        epsilons = [[np.finfo(kind).eps for kind in each.precisions] for each in selections]
        truth = _looked_up(self._classes, rows.labels, [batch.codes for batch in chunk])
        given = [batch.weights for batch in chunk if batch.weights is not None]
        weights = np.concatenate(given) if given else None
        if self._options.group is None:
            folds = cutter.cut(truth, weights)
        else:
            folds = _looked_up(self._folds, rows.groups, [batch.groups for batch in chunk])
        truth[truth >= len(self.census.schema.classes)] = 0  # they have no weight
        return Part(
            np.concatenate([batch.features for batch in chunk]),
            np.max(epsilons, axis=0).tolist(),
            truth,
            weights,
            folds,
        )


def _lookup(texts: list[str], codes: Array, values: Array) -> dict[str, int]:
    return dict(zip((texts[code] for code in codes), values.tolist(), strict=True))


def _looked_up(lookup: dict[str, int], texts: list[str], codes: list[Array]) -> Array:
    """By text, since each pass numbers the texts anew."""
    found: Array = np.array([lookup.get(text, -1) for text in texts], np.int32)[
        np.concatenate(codes)
    ]
    if (found < 0).any():
        raise _changed()
    return found


def _changed() -> CommandError:
    return CommandError("the data changed between two passes; keep the files as they are meanwhile")

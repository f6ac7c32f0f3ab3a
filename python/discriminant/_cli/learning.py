"""The two ways of learning a file's rows: in batches, and all at once."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from . import internals, training
from .internals import Array, Estimator, one_line
from .messages import counted
from .reading import suspects
from .reading.batches import Batch, Rows, placing


class Learned(NamedTuple):
    classes: Array
    #: The rows that each has in the files.
    counts: Array
    #: Lines to print.
    notes: list[str]


def fed(add: Callable[..., object], rows: Rows, names: list[str], options: Namespace) -> Array:
    """Gives `add` each batch with its labels' codes, which are quickest. Returns their counts."""
    counts = np.zeros(0, dtype=np.int64)
    for batch in _batches(rows, options):
        with batch.explaining():
            features = batch.features
            if set(batch.selection.precisions) != {np.float64}:
                features = _frame([batch], names)
            add(features, batch.codes, sample_weight=batch.weights)
        counts = training.tallied(counts, batch.codes)
    return counts


def in_batches(model: Estimator, rows: Rows, names: list[str], options: Namespace) -> Learned:
    """The model learns the names of its classes last."""
    counts = fed(model.partial_fit, rows, names, options)
    classes, order = training.sorted_classes(model.classes_, rows, options.label)
    counts = counts[model.classes_[order]]
    statistics = internals.renamed(model.statistics_, classes, order, names)
    internals.solve(training.with_reject(model, options, classes), statistics)
    return Learned(classes, counts, [])


def at_once(model: Estimator, rows: Rows, names: list[str], options: Namespace) -> Learned:
    batches = list(_batches(rows, options))
    codes = np.concatenate([batch.codes for batch in batches])
    weights = None
    if options.weight:
        weights = np.concatenate([batch.weights for batch in batches if batch.weights is not None])
    seen = np.flatnonzero(np.bincount(codes, weights))
    classes, order = training.sorted_classes(seen, rows, options.label)
    positions = np.zeros(len(rows.labels), dtype=np.intp)  # any class will do without weight
    positions[seen[order]] = np.arange(len(seen))
    with placing(batches):
        training.with_reject(model, options, classes).fit(
            _frame(batches, names), classes[positions[codes]], weights
        )
    outliers = getattr(model, "outliers_", None)
    notes = [] if outliers is None else list(_outlier_lines(batches, outliers))
    return Learned(classes, np.bincount(codes)[seen[order]], notes)


def _batches(rows: Rows, options: Namespace) -> Iterator[Batch]:
    checked = bool(options.features)
    for batch in rows:
        if not checked:
            suspects.warn_of_row_numbers(batch)
        checked = checked or len(batch.codes) > 0
        yield batch


def _frame(batches: Sequence[Batch], names: list[str]) -> Any:
    """Only a frame can tell the library each column's own precision."""
    types = [batch.selection.precisions for batch in batches]
    columns = []
    for j, kinds in enumerate(zip(*types, strict=True)):
        cells = [batch.features[:, j] for batch in batches]
        columns.append(np.concatenate(cells, dtype=np.result_type(*set(kinds))))
    return pa.table(columns, names=names)


def _outlier_lines(batches: list[Batch], outliers: Array) -> Iterator[str]:
    yield f"\nleft out as outliers: {counted(int(outliers.sum()), 'row')}"
    start = 0
    for table, own in groupby(batches, lambda batch: batch.selection.table):
        indices = np.concatenate([np.asarray(batch.indices, dtype=np.intp) for batch in own])
        found = indices[outliers[start : start + len(indices)]].tolist()
        start += len(indices)
        if found:
            numbers = ", ".join(map(str, table.row_numbers(found)))
            yield f"{one_line(table.name)}, row{'s' * (len(found) > 1)} {numbers}"

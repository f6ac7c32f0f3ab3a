"""`discriminant fit`."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .. import internals, training
from ..arguments import MODELS
from ..folded import Survey
from ..internals import Array, Estimator, Grid, aligned, amount, one_line
from ..messages import UsageError, counted, flag, progress_bar, warn
from ..output import writing
from ..reading import columns, sources, suspects
from ..reading.batches import Batch, Rows
from ..reading.columns import Selection
from ..streams import scratch_folder
from .show import feature_lines, flags_of

#: The options that a search leaves to the user.
_NOT_TUNED = ("priors", "costs", "threshold", "n_threads")


def run(options: Namespace) -> None:
    if options.output == "-":
        raise UsageError("a model cannot be printed; give -o a file name")
    grid = _grid(options)
    model, tuning = training.estimator(options), ""
    with writing(options.output, options.data) as output:
        with sources.opened(options, model.n_threads) as tables:
            selections = columns.for_fit(tables, options)
            if grid:
                model, tuning = _tuned(grid, selections, options)
            rows = Rows(selections, options)
            names = selections[0].feature_names
            counts = _learn(model, rows, names, listed=bool(options.features))
        classes, order = training.sorted_classes(model.classes_, rows, options.label)
        counts = counts[model.classes_[order]]
        internals.solve_renamed(
            training.with_reject(model, options, classes), classes, order, names
        )
        with scratch_folder() as scratch:
            model.save(saved := scratch / "model.dsc")
            output.write(saved.read_bytes())
    training.warn_of_classes(classes, counts, rows, selections[0], options)

    kind = next(name for name, cls in MODELS.items() if type(model) is cls)
    print(f"{kind} fitted to {counted(rows.used, 'row')}{tuning}")
    table = [["class", "rows"]]
    table += [[one_line(c), str(n)] for c, n in zip(classes, counts, strict=True)]
    if options.weight or options.half_life:
        weights = ["weight", *map(amount, model.statistics_.counts)]
        table = [[*line, weight] for line, weight in zip(table, weights, strict=True)]
    print("", aligned(table), "", *feature_lines(model), sep="\n")


def _grid(options: Namespace) -> Grid | None:
    if not options.tune:
        for name in ("folds", "group"):
            if getattr(options, name) is not None:
                raise UsageError(f"{flag(name)} applies only with --tune; add it, or use validate")
        return None
    given = training.given_options(options)
    for name in ["model"] * bool(options.model) + [n for n in given if n not in _NOT_TUNED]:
        raise UsageError(f"--tune chooses the model and its options; leave {flag(name)} out")
    return Grid(None, None, "log_loss", True, **given)


def _tuned(
    grid: Grid, selections: Sequence[Selection], options: Namespace
) -> tuple[Estimator, str]:
    """The chosen estimator, and what to say of it."""
    with Survey(selections, options).folded(grid.settings.threads) as rows:
        total = len(grid.cells)
        with progress_bar(total, "models", "tuning") as bar:
            choice = grid.search(rows, bar.update)
    for warning in choice.warnings:
        warn(str(warning))
    flags = " ".join(flags_of(choice.estimator))
    return choice.estimator, f"\nbest of {total} in {rows.census.folds} folds: {flags}"


def _learn(model: Estimator, rows: Rows, names: list[str], listed: bool) -> Array:
    """Feed the model the labels' codes, which it takes fastest. Returns each code's row count."""
    counts = np.zeros(0, dtype=np.int64)
    for batch in rows:
        if not listed and not counts.any():
            suspects.warn_of_row_numbers(batch)
        with batch.explaining():
            model.partial_fit(_features(batch, names), batch.codes, sample_weight=batch.weights)
        counts = training.tallied(counts, batch.codes)
    return counts


def _features(batch: Batch, names: list[str]) -> Any:
    """Only a frame can tell the library each column's own precision."""
    types = batch.selection.precisions
    if set(types) == {np.float64}:
        return batch.features
    stored = zip(batch.features.T, types, strict=True)
    return pa.table([x.astype(kind, copy=False) for x, kind in stored], names=names)

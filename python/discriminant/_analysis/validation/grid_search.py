"""Runs the core's search over pooling and shrinkage on any source of rows."""

from functools import partial
from typing import Any, NamedTuple

from ... import _core
from ..._folds.fold_split import FoldSplit, SplitPart
from ..._inputs import arguments
from ..._support.errors import refuse
from ..._support.progress import Progress
from ..._support.types import Data, Floats

_CRITERIA = ("log_loss", "brier", "error")
_COLUMNS = ("pooling", "shrinkage", "temperature", *_CRITERIA)


class Search(NamedTuple):
    best: _core.Options
    best_loss: float
    #: An array for each figure, with an entry for each cell.
    results: dict[str, Floats]
    warnings: list[Exception]


def grid_of(poolings: Data, shrinkages: Data, criterion: str, calibrate: bool) -> _core.Grid:
    return _core.Grid(
        _axis("poolings", poolings),
        _axis("shrinkages", shrinkages),
        getattr(_core.Criterion, arguments.choice("criterion", criterion, *_CRITERIA)),
        arguments.flag("calibrate", calibrate),
    )


def _axis(name: str, values: Data) -> list[float] | None:
    """Convert one axis of the grid to a list without repeated values. None means the default."""
    if values is None:
        return None
    allowed = "None or a list of numbers from 0 to 1"
    try:
        return list(dict.fromkeys(arguments.numbers(name, values, 1, allowed).tolist()))
    except (TypeError, ValueError):
        raise refuse(name, values, allowed) from None


def search(
    split: FoldSplit, shared: _core.Options, grid: _core.Grid, progress: Progress | None
) -> Search:
    totals = split.totals
    counts_as = totals.rejected_as(shared)
    if split.source.whole:
        best, loss, cells, warnings = split.reduce(
            lambda part, threads: part.in_core(counts_as).tune(shared, grid, progress, threads)
        )
    else:
        fold_totals = split.fold_totals(grid.scatter)

        def losses(trials: Any) -> list[_core.Losses]:
            return split.reduce(partial(_losses, trials, counts_as, fold_totals), _added)

        with totals.naming():
            best, loss, cells, warnings = _core.tune_in_parts(
                fold_totals, totals.rows, losses, shared, grid, progress, split.threads
            )
    results = dict(zip(_COLUMNS, cells.T.copy(), strict=True))
    return Search(best, loss, results, totals.naming().warnings(warnings))


def _losses(
    trials: Any,
    counts_as: int,
    fold_totals: tuple[_core.Statistics, ...],
    part: SplitPart,
    threads: int,
) -> list[_core.Losses]:
    return part.in_core(counts_as, fold_totals).losses(trials, part.totals.weight, threads)


def _added(*parts: list[_core.Losses]) -> list[_core.Losses]:
    return [sum(own[1:], own[0]) for own in zip(*parts, strict=True)]

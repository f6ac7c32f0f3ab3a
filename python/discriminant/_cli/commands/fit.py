"""`discriminant fit`."""

from argparse import Namespace
from collections.abc import Sequence

from .. import learning, training
from ..arguments import MODELS
from ..folded import Survey
from ..internals import Estimator, Grid, aligned, amount, one_line
from ..messages import UsageError, counted, flag, progress_bar, warn
from ..output import writing
from ..reading import columns, sources
from ..reading.batches import Rows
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
            learn = learning.at_once if training.needs_all_rows(options) else learning.in_batches
            classes, counts, notes = learn(model, rows, selections[0].feature_names, options)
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
    print("", aligned(table), "", *feature_lines(model), *notes, sep="\n")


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

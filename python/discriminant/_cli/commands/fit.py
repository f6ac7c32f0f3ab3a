"""`discriminant fit`."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from discriminant import DiscriminantCV

from .. import internals, training
from ..arguments import MODELS
from ..file_source import FileSource
from ..internals import Array, Estimator, aligned, format_weight, one_line
from ..messages import UsageError, counted, flag, showing_steps
from ..output import writing
from ..reading import columns, sources
from ..reading.batches import Batch
from ..streams import scratch_folder
from .show import feature_lines, flags_of


def run(options: Namespace) -> None:
    if options.output == "-":
        raise UsageError("a model cannot be printed; give -o a file name")
    search, model = _search(options), training.estimator(options)
    with writing(options.output, options.data) as output:
        with sources.opened(options, model.n_threads) as tables:
            selections = columns.for_fit(tables, options)
            by_rate, whole = options.reject_rate is not None, training.needs_all_rows(options)
            source = FileSource(selections, options, whole, options.tune or by_rate)
            if (
                by_rate
            ):  # the fit itself needs the `Reject`, whose label has the type of the classes
                classes = internals.split_of(model, source, None).totals.schema.classes
                (search or model).set_params(reject=training.reject_for(options, classes))
            if search:
                model = _tuned(search, source, options.threshold)
            else:
                model.fit(source, None)
            outliers = getattr(model, "outliers_", None)
            notes = [] if outliers is None else list(_outlier_lines(source.batches, outliers))
        if options.reject is not None and not by_rate:
            model = model.with_decision(reject=training.reject_for(options, model.classes_))
        with scratch_folder() as scratch:
            model.save(saved := scratch / "model.dsc", reveal_rows=options.reveal_rows)
            output.write(saved.read_bytes())

    kind = next(name for name, cls in MODELS.items() if type(model) is cls)
    print(f"{kind} fitted to {counted(source.rows.used, 'row')}")
    if search:
        flags = " ".join([f"--model {kind}", *flags_of(model)])
        tried = int(np.isfinite(search.cv_results_["error"]).sum())
        found = f"best of {tried} cells and the default, in {search.n_splits_} folds"
        print(f"{found if tried else 'too few rows in a class to tune'}: {flags}")
    table = [["class", "rows"]]
    table += [[one_line(c), str(n)] for c, n in zip(model.classes_, source.class_rows, strict=True)]
    if options.weight or options.half_life:
        weights = ["weight", *map(format_weight, model.statistics_.counts)]
        table = [[*line, weight] for line, weight in zip(table, weights, strict=True)]
    print("", aligned(table), "", *feature_lines(model), *notes, sep="\n")


def _search(options: Namespace) -> DiscriminantCV | None:
    if not options.tune:
        for name in ("folds", "group", "shuffle"):
            if getattr(options, name) is not None:
                raise UsageError(f"{flag(name)} applies only with --tune; add it, or use validate")
        return None
    given, taken = training.given_options(options), DiscriminantCV().get_params()
    given.pop("threshold", None)  # it changes no log loss, and so is applied afterwards
    for name in ["model"] * bool(options.model) + [name for name in given if name not in taken]:
        raise UsageError(f"--tune chooses the model and its options; leave {flag(name)} out")
    return DiscriminantCV(cv=training.folds(options), **given)


def _tuned(search: DiscriminantCV, source: FileSource, threshold: float | None) -> Estimator:
    with showing_steps("tuning") as progress:
        model = search.set_params(progress=progress).fit(source, None).best_estimator_
    return model if threshold is None else model.with_decision(threshold=threshold)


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

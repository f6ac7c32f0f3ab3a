"""`discriminant validate`. As for `evaluate`, every row's score is held in memory."""

from argparse import Namespace

import numpy as np

from .. import internals, training
from ..file_source import FileSource
from ..internals import aligned, one_line
from ..messages import showing_steps
from ..reading import columns, sources
from ..scorecard import Predictions, by_label, plotting, positive_class, present

_CALIBRATION = ("log_loss", "brier", "temperature")


def run(options: Namespace) -> None:
    model, cv = training.estimator(options), training.folds(options)
    with (
        plotting(options.plot, options.data) as plot,
        sources.opened(options, model.n_threads) as tables,
    ):
        whole = training.needs_all_rows(options)
        source = FileSource(columns.for_fit(tables, options), options, whole, repeated=True)
        split = internals.split_of(model, source, cv)
        classes, folds = split.totals.schema.classes, split.totals.folds
        positive = positive_class(classes, options.pos_label)
        if options.reject is not None:
            model.set_params(reject=training.reject_for(options, classes))
        with showing_steps("validating") as progress:
            result, held, outcomes = internals.validated(model, split, progress)

        scores = held.decisions[:, 0]
        if len(classes) > 2:
            scores = internals.posteriors_of(held, True, split.threads)
            scores = scores if positive is None else scores[:, positive]
        labels, predicted, rejected = by_label(outcomes, len(classes), held.predictions)
        predictions = Predictions(
            np.array(labels, dtype=object),
            held.truth,
            predicted,
            rejected,
            scores,
            held.weights,
            held.groups,
            cross_validated=True,
        )
        figures = {name: getattr(result, name) for name in _CALIBRATION if hasattr(result, name)}
        by_fold = {"folds": folds, "fold_accuracy": result.fold_accuracy}
        by_fold["sorted_by"] = result.sorted_by
        present(predictions, classes, source.rows, plot, options, **by_fold, **figures)
    if not options.json:
        lines = [[name, f"{value:.4f}"] for name, value in figures.items()]
        print("", aligned([["folds", str(folds)], *lines]), sep="\n")
        if result.sorted_by is not None:
            name = one_line(result.sorted_by)
            print(f"\nThe rows are sorted by {name}, and so were dealt to the folds in turn.")

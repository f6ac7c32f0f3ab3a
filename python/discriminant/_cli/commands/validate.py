"""`discriminant validate`. As for `evaluate`, every row's score is held in memory."""

from argparse import Namespace

import numpy as np

from .. import internals, training
from ..folded import Survey
from ..internals import aligned
from ..reading import columns, sources
from ..scorecard import Scored, by_label, plotting, positive_class, present

_CALIBRATION = ("log_loss", "brier", "temperature")


def run(options: Namespace) -> None:
    model = training.estimator(options)
    internals.validated_settings(model)  # before any reading
    with (
        plotting(options.plot, options.data) as plot,
        sources.opened(options, model.n_threads) as tables,
    ):
        survey = Survey(columns.for_fit(tables, options), options)
        classes = survey.census.schema.classes
        positive = positive_class(classes, options.pos_label)
        settings = internals.validated_settings(training.with_reject(model, options, classes))
        with survey.folded(settings.threads) as rows:
            held, result = internals.validated(rows, settings)
        scores = held.decisions[0][:, 0]
        if len(classes) > 2:
            scores = internals.posteriors_of(held.decisions[0], True, settings.threads)
            scores = scores if positive is None else scores[:, positive]
        labels, predicted, rejected = by_label(
            internals.outcomes_under(settings, classes), len(classes), held.chosen[0]
        )
        scored = Scored(
            np.array(labels, dtype=object), held.truth, predicted, rejected, scores, held.weights
        )
        figures = {name: getattr(result, name) for name in _CALIBRATION if hasattr(result, name)}
        by_fold = {"folds": survey.census.folds, "fold_accuracy": result.fold_accuracy}
        present(scored, classes, survey.rows, plot, options, **by_fold, **figures)
    if not options.json:
        lines = [[name, f"{value:.4f}"] for name, value in figures.items()]
        print("", aligned([["folds", str(survey.census.folds)], *lines]), sep="\n")

"""`discriminant evaluate`. A ROC curve needs every row's score, so those are held in memory."""

from argparse import Namespace

import numpy as np

from discriminant import FisherDiscriminant, load

from .. import internals
from ..internals import Estimator, shown_list
from ..messages import CommandError, counted, warn
from ..reading import columns, label_checks, sources
from ..reading.batches import Rows
from ..reading.labels import ClassFinder, text_of
from ..scorecard import Predictions, by_label, plotting, positive_class, present


def run(options: Namespace) -> None:
    model = load(options.model_file)
    positive = positive_class(model.classes_, options.pos_label)
    with (
        plotting(options.plot, [options.model_file, *options.data]) as plot,
        sources.opened(options, model.n_threads) as tables,
    ):
        rows = Rows(columns.for_model(tables, model, options), options, model=model)
        present(_predictions(model, rows, positive, options), model.classes_, rows, plot, options)


def _predictions(
    model: Estimator, rows: Rows, positive: int | None, options: Namespace
) -> Predictions:
    classes, outcomes = model.classes_, internals.outcomes(model)
    known = outcomes[: len(set(outcomes.tolist()))]
    finder = ClassFinder(known, booleans=classes.dtype.kind == "b")
    score = model.decision_function
    if len(classes) > 2 and not isinstance(model, FisherDiscriminant):
        score = model.predict_log_proba
    unknown: dict[str, int] = {}
    first_unknown = ""
    truth, predicted, scores, weights = [], [], [], []
    for batch in rows:
        texts = rows.labels
        positions = np.zeros(len(texts), dtype=np.int32)
        for code in np.flatnonzero(np.bincount(batch.codes)):
            position = finder.position(texts[code])
            if position is None:
                first_unknown = first_unknown or batch.location(int((batch.codes == code).argmax()))
                position = unknown.setdefault(texts[code], len(known) + len(unknown))
            positions[code] = position
        truth.append(positions[batch.codes])
        with batch.with_file_locations():
            predicted.append(internals.predicted_positions(model, batch.features))
            found = score(batch.features)
        one_of_many = len(classes) > 2 and positive is not None
        scores.append(found[:, positive].copy() if one_of_many else found)
        if batch.weights is not None:
            weights.append(batch.weights.copy())

    labels, chosen, rejected = by_label(outcomes, len(classes), np.concatenate(predicted))
    predictions = Predictions(
        np.array([*labels, *unknown], dtype=object),
        np.concatenate(truth),
        chosen,
        rejected,
        np.concatenate(scores),
        np.concatenate(weights) if weights else None,
    )
    if predictions.weights is not None and not predictions.weights.any():
        raise CommandError("every weight is 0; give some rows a positive weight")
    if unknown:
        unknown_rows = int((predictions.truth >= len(known)).sum())
        fault = (
            f"{first_unknown}: the model has no class {shown_list(list(unknown))}, only "
            f"{shown_list(classes)}"
        )
        if unknown_rows == rows.used:
            raise CommandError(f"{fault}; check --label, or write the labels as the model does")
        counts = np.bincount(predictions.truth, minlength=len(known) + len(unknown))
        label_checks.check_unknown(list(map(text_of, known)), list(unknown), counts, options)
        warn(f"{fault}; counted as wrong and left out of the AUC: {counted(unknown_rows, 'row')}")
    return predictions

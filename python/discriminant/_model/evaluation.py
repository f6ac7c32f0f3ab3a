"""A model's accuracy and ROC curve on labelled rows."""

from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._inputs.apply import in_memory
from .._inputs.labels import (
    Labels,
    as_labels,
    check_comparable,
    check_lengths,
    positions_in,
    positive_position,
)
from .._inputs.matching import row_names
from .._inputs.numbers import as_weights
from .._inputs.scores import binary_outcomes
from .._metrics.roc import ROC
from .._support.errors import error
from .._support.types import Array, Data, Label
from .named_model import NamedModel, choose, score


def accuracy(model: NamedModel, X: Data, y: Data, weights: Data, threads: int) -> float:
    positions = partial(model.apply, choose, np.arange(len(model.outcomes), dtype=np.uint16))
    chosen, y, weights = in_memory(X, y, weights, positions, threads)
    predicted, truth = as_labels(chosen, "X", threads), as_labels(y, "y", threads)
    check_lengths(predicted.lookup.rows, "X", truth)
    check_comparable(truth.classes, model.classes, "y", "the model")
    # A label that is both a class and that of a rejected row gets one position on both sides.
    outcomes = model.outcomes
    return _core.accuracy(
        truth.renumber(positions_in(outcomes, truth.classes)),
        predicted.renumber(positions_in(outcomes, outcomes[predicted.classes])),
        as_weights(weights, truth.lookup.rows),
    )


def curve(
    model: NamedModel, X: Data, y: Data, pos_label: Label, weights: Data, threads: int
) -> ROC:
    classes = model.classes
    positive = positive_of(classes, pos_label)
    decide = partial(model.apply, score, _core.Output.decision)
    columns, y, weights = in_memory(X, y, weights, decide, threads)
    labels = as_labels(y, "y", threads)
    for label in labels.classes[positions_in(classes, labels.classes) < 0]:
        raise error("unknown_label", label=label, classes=classes)
    check_lengths(len(columns), "X", labels)
    return decision_curve(labels, columns, classes, positive, weights, threads, row_names(X, y))


def positive_of(classes: Array, pos_label: Label) -> int:
    """The position of a curve's positive class."""
    if len(classes) != 2:
        raise error("two_classes", count=len(classes))
    return 1 if pos_label is None else positive_position(classes, pos_label)


def decision_curve(
    labels: Labels,
    decisions: Array,
    classes: Array,
    positive: int,
    weights: Data,
    threads: int,
    index: Any,
) -> ROC:
    """Of `decision_function`, which grows towards the second class whichever is positive."""
    outcomes, _ = binary_outcomes(labels, decisions, classes[positive], weights)
    return ROC(outcomes._replace(reversed=positive == 0), classes, positive, threads, index)

"""A model's accuracy and ROC curve on labelled rows."""

from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._inputs.labels import (
    Labels,
    as_labels,
    check_comparable,
    check_known,
    check_lengths,
    positions_in,
    positive_position,
)
from .._inputs.matching import row_names
from .._inputs.numbers import as_weights
from .._inputs.scores import binary_outcomes
from .._inputs.sources import in_memory
from .._inputs.table import Table
from .._metrics.roc import ROC
from .._support.errors import error
from .._support.types import Array, Data, Label
from .named_model import Computation, NamedModel, choose, score


def _apply(
    model: NamedModel, compute: Computation, argument: Any, X: Data, weights: Data, threads: int
) -> Array:
    """`model.apply`, except that a row of weight 0 need not be finite.

    If the rows are refused, those of weight 0 are replaced by a class mean or by zeros, and all are
    scored again.
    """
    try:
        return model.apply(compute, argument, X, threads)
    except ValueError as raised:
        if weights is None or vars(raised).get("cause") != "not_finite":
            raise
    values = Table(X).convert()[0]
    unread = np.asarray(as_weights(weights, len(values))) == 0
    mean = model.means[np.isnan(model.means[:, 0]).argmin()] if model.core.has_distributions else 0
    return model.apply(compute, argument, np.where(unread[:, None], mean, values), threads)


def accuracy(model: NamedModel, X: Data, y: Data, weights: Data, threads: int) -> float:
    positions = partial(_apply, model, choose, np.arange(len(model.outcomes), dtype=np.uint16))
    chosen, y, weights = in_memory(X, y, weights, positions, threads)
    predicted, truth = as_labels(chosen, "X", threads), as_labels(y, "y", threads)
    check_lengths(predicted.lookup.rows, "X", truth)
    check_comparable(truth.classes, model.classes, "y", "the model")
    # The label of rejected rows may also be a class. Both the true and the predicted labels are
    # looked up in the same list, so that such a row can count as right.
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
    decide = partial(_apply, model, score, _core.Output.decision)
    columns, y, weights = in_memory(X, y, weights, decide, threads)
    labels = as_labels(y, "y", threads)
    check_known(labels.classes, classes)
    check_lengths(len(columns), "X", labels)
    return decision_curve(labels, columns, classes, positive, weights, threads, row_names(X, y))


def positive_of(classes: Array, pos_label: Label) -> int:
    """The position of a curve's positive class."""
    if len(classes) != 2:
        raise error(
            "label",
            "a ROC curve needs two classes, but the model has {count}; use roc_auc with "
            "multi_class on its posteriors",
            count=len(classes),
        )
    return 1 if pos_label is None else positive_position(classes, pos_label)


def decision_curve(
    labels: Labels,
    decisions: Array,
    classes: Array,
    positive: int,
    weights: Data,
    threads: int,
    index: Any,
    groups: Array | None = None,
    cross_validated: bool = False,
) -> ROC:
    """The ROC curve of `decision_function`.

    That grows towards the second class, so the curve is reversed if the first is the positive one.
    """
    outcomes, _ = binary_outcomes(labels, decisions, classes[positive], weights)
    outcomes = outcomes._replace(
        reversed=positive == 0, groups=groups, cross_validated=cross_validated
    )
    return ROC(outcomes, classes, positive, threads, index)

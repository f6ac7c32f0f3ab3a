"""`cross_validate` and its result."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ... import _core
from ..._estimators.base import Discriminant
from ..._inputs.apply import chained
from ..._inputs.labels import as_labels, positive_position
from ..._inputs.matching import row_names
from ..._metrics.confusion import MOST_PRINTED, Confusion
from ..._metrics.roc import ROC
from ..._model.evaluation import decision_curve, positive_of
from ..._model.options import Settings
from ..._model.rejection import outcomes_of, rejected_as
from ..._support.errors import error, warn
from ..._support.forks import cached
from ..._support.text import aligned, amount, one_line
from ..._support.types import Array, Data, Floats, Label, frozen
from .refits import folded, matched, scores_of, settings_of, warnings_of
from .scored import Census, Scored, Scores, calibrated


class Validation:
    """Each row's result under a model fitted on the other folds. `cross_validate` makes one.

    Means are weighted by `sample_weight`. For Dask collections the results by row are lazy arrays,
    and each of the others but the accuracies takes further passes when first asked for.
    """

    def __init__(self, scores: Scores, census: Census, settings: Settings, index: Any) -> None:
        self._scores, self._census, self._settings, self._index = scores, census, settings, index
        classes = census.schema.classes
        self._outcomes = outcomes_of(settings.options, classes)
        self._rejected_as = (
            rejected_as(self._outcomes, len(classes)) if settings.options.rejects else None
        )
        by_fold = partial(_by_fold, census.folds, self._rejected_as)
        self._wrong, self._weights = scores.reduce(by_fold, _summed)

    @property
    def classes(self) -> Array:
        """The sorted labels that have positive weight."""
        return frozen(self._census.schema.classes)

    @property
    def folds(self) -> Array:
        """Each row's fold, from 0. With a fold for each group, they follow the sorted groups."""
        return self._scores.column(_folds, np.empty(0, dtype=np.int32))

    @property
    def predictions(self) -> Array:
        """Each row's label from `predict`."""
        return self._predictions

    @property
    def posteriors(self) -> Floats:
        """Rows by `classes`. Fisher's discriminant has none, and so no losses or temperature."""
        self._require_density("posteriors")
        return self._posteriors

    @property
    def accuracy(self) -> float:
        """The share of rows that are predicted rightly. A rejected row counts by its label."""
        total = self._weights.sum()
        return float((total - self._wrong.sum()) / total)

    @property
    def fold_accuracy(self) -> Floats:
        """The same within each fold."""
        with np.errstate(invalid="ignore"):  # an older pickle may have a fold without weight
            shares: Floats = (self._weights - self._wrong) / self._weights
        return shares

    @property
    def log_loss(self) -> float:
        """The mean of minus the log posterior of the true class, unclipped."""
        self._require_density("log_loss")
        return math.inf if self._losses.lost_share > 0 else self._losses.log_loss

    @property
    def brier(self) -> float:
        """The mean of the posteriors' squared errors, summed over the classes."""
        self._require_density("brier")
        return self._losses.brier + self._losses.lost_brier

    @property
    def temperature(self) -> float:
        """The one from 1 to 10^6, in place of the estimator's own, with the least log loss."""
        self._require_density("temperature")
        return self._temperature

    def confusion(self, pos_label: Label = None) -> Confusion:
        """The true against the predicted classes.

        Parameters
        ----------
        pos_label : int, bool or str, optional
            As for `discriminant.confusion`.
        """
        classes = self.classes
        if pos_label is not None:
            positive_position(classes, pos_label)
        labels = self._outcomes if self._rejected_as == len(classes) else classes
        matrix = self._scores.reduce(
            partial(_confusion_matrix, len(labels), self._rejected_as), _summed
        )
        if pos_label is None and len(labels) > len(classes):
            with suppress(ValueError):  # the classes' default, which a further label would hide
                pos_label = classes[positive_position(classes, None)]
        order = labels.argsort()
        return Confusion(labels[order], matrix[np.ix_(order, order)], pos_label)

    def roc(self, pos_label: Label = None) -> ROC:
        """With two classes, the ROC curve of the held-out `decision_function`.

        Parameters
        ----------
        pos_label : int, bool or str, default `classes[1]`
            As for the estimators' `roc`.
        """
        positive, rows = positive_of(self.classes, pos_label), collected(self._scores)
        labels, threads = as_labels(rows.truth)._replace(classes=self.classes), rows.threads
        return decision_curve(
            labels, rows.decisions[0], self.classes, positive, rows.weights, threads, self._index
        )

    def __repr__(self) -> str:
        census = self._census
        figures = ["accuracy", *(["log_loss", "brier", "temperature"] * self._has_density())]
        lines = [[name, f"{getattr(self, name):.4f}"] for name in figures]
        if self._rejected_as is not None:
            share = self._scores.reduce(_rejected_weight, _summed) / census.weight
            lines.insert(1, ["rejected", f"{share:.4f}"])
        tables = [aligned(lines)]
        weights = self._scores.reduce(
            partial(_by_class, len(self.classes), self._rejected_as), _summed
        )
        tables.append(_accuracy_table("class", self.classes, *weights))
        if census.fold_names is None:
            tables.append(
                _accuracy_table("fold", np.arange(census.folds), self._wrong, self._weights)
            )
        else:
            tables.append(_accuracy_table("group", census.fold_names, self._wrong, self._weights))
        return "\n\n".join([f"{self._settings.owner}, held out in {census.folds} folds", *tables])

    def _has_density(self) -> bool:
        return self._settings.options.kind != _core.Kind.fisher

    def _require_density(self, name: str) -> None:
        if not self._has_density():
            raise error("fisher_validation", AttributeError, name=name)

    @cached
    def _predictions(self) -> Array:
        return self._scores.column(
            partial(_labels, self._outcomes, self._rejected_as), self._outcomes[:0]
        )

    @cached
    def _posteriors(self) -> Floats:
        return self._scores.column(_posteriors, np.empty((0, len(self.classes))))

    @cached
    def _losses(self) -> _core.Losses:
        return self._scores.losses([(0, 1.0)])[0]

    @cached
    def _temperature(self) -> float:
        return calibrated(self._scores, 1, own=self._settings.options.fields["temperature"])[0][0]


def collected(scores: Scores) -> Scored:
    """Of one candidate, in memory."""
    parts: list[Scored] = scores.reduce(_listed, chained)
    if len(parts) == 1:
        return parts[0]
    chosen, decisions, truth, weights, folds = list(zip(*parts, strict=True))[:5]
    return parts[0]._replace(
        chosen=np.concatenate(chosen, axis=1),
        decisions=np.concatenate(decisions, axis=1),
        truth=np.concatenate(truth),
        weights=None if weights[0] is None else np.concatenate(weights),
        folds=np.concatenate(folds),
    )


def _listed(rows: Scored) -> list[Scored]:
    return [rows]


def _folds(rows: Scored) -> Array:
    return frozen(rows.folds)


def _labels(outcomes: Array, rejected_as: int | None, rows: Scored) -> Array:
    return frozen(outcomes.take(rows.counted(rejected_as)))


def _rejected_weight(rows: Scored) -> Array:
    return np.asarray(np.sum((rows.chosen[0] < 0) * (1 if rows.weights is None else rows.weights)))


def _posteriors(rows: Scored) -> Floats:
    return frozen(_core.posteriors_of(rows.decisions[0], False, rows.threads))


def _by_fold(count: int, rejected_as: int | None, rows: Scored) -> Floats:
    return _core.weigh_errors(
        rows.counted(rejected_as), rows.truth, rows.weights, rows.folds, count
    )


def _by_class(count: int, rejected_as: int | None, rows: Scored) -> Floats:
    return _core.weigh_errors(
        rows.counted(rejected_as), rows.truth, rows.weights, rows.truth, count
    )


def _confusion_matrix(count: int, rejected_as: int | None, rows: Scored) -> Array:
    truth, chosen = (
        own.renumber(own.classes) for own in map(as_labels, (rows.truth, rows.counted(rejected_as)))
    )
    matrix = _core.confusion_matrix(truth, chosen, rows.weights, count).reshape(count, count)
    return matrix.astype(np.int64) if rows.weights is None else matrix


def _summed(*parts: Array) -> Array:
    return sum(parts[1:], parts[0])


def _accuracy_table(title: str, names: Array, wrong: Floats, weights: Floats) -> str:
    lines = [
        [one_line(name), amount(weight), f"{1 - lost / weight:.4f}" if weight else "nan"]
        for name, lost, weight in zip(names[:MOST_PRINTED], wrong, weights, strict=False)
    ]
    more = f"\n(the first {MOST_PRINTED} of {len(names)})" if len(names) > MOST_PRINTED else ""
    return aligned([[title, "rows", "accuracy"], *lines]) + more


def cross_validate(
    estimator: Discriminant,
    X: Data,
    y: Data,
    cv: Any = None,
    groups: Data = None,
    sample_weight: Data = None,
) -> Validation:
    """Score each row as a refit on the other folds would, from one gathering of the statistics.

    A robust fit, or one with missing cells, is instead repeated for each fold.

    Parameters
    ----------
    estimator : LDA, QDA, NaiveLDA, NaiveQDA or FisherDiscriminant
        Only its options are used.
    X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        For Dask, give `groups`, or `cv` as a column.
    y : array-like of shape (n_rows,)
    cv : int, array-like of shape (n_rows,) or scikit-learn splitter, optional
        A number of folds, by default 5, cuts each class's rows into runs, in their order. An array
        gives each row's fold. A splitter must test every row once and train on all the others.
    groups : array-like of shape (n_rows,), optional
        Subjects, sessions or the like, of which none may span two folds. By default each is a fold.
        A number of folds gets whole groups, balanced by rows.
    sample_weight : array-like of shape (n_rows,), optional
        Frequencies, in the fits and in the results. A row of weight 0 changes no fold, fit or
        figure. It is still scored, by the priors alone if it holds NaN or infinity.

    Returns
    -------
    Validation

    Examples
    --------
    >>> X, y = [[0], [7], [1], [8], [2], [9], [6], [10]], [0, 1] * 4
    >>> result = cross_validate(LDA(), X, y, groups=list("aabbccdd"))
    >>> result.accuracy, result.fold_accuracy.tolist()
    (0.875, [1.0, 1.0, 1.0, 0.5])
    """
    settings = settings_of(estimator, "cross_validate", "cross_val_score")
    rows = folded(X, y, sample_weight, cv, groups, settings)
    scores = scores_of(rows, settings)
    result = Validation(scores, rows.census, matched(settings, rows.census), row_names(X, y))
    warn(*warnings_of(scores, rows.census, settings))
    return result

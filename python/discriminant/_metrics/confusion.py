"""Confusion matrices and the rates that follow from them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.labels import (
    Labels,
    as_labels,
    check_comparable,
    check_lengths,
    positions_in,
    positive_position,
    union_of,
)
from .._inputs.numbers import as_weights
from .._inputs.sources import in_memory
from .._support.errors import core_warnings, error, warn
from .._support.text import aligned, format_interval, format_weight, one_line
from .._support.types import Array, Data, Label, frozen
from .plots import plot_confusion

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PRINTED = 12
#: The rates of all classes and those of the positive one, as they are printed.
OVERALL = ("accuracy", "error_rate", "balanced_accuracy", "kappa", "mcc")
BINARY = (
    *("precision", "recall", "specificity", "fpr", "npv", "f1"),
    *("positive_likelihood_ratio", "negative_likelihood_ratio"),
)
#: The rates that are proportions, and so have an interval.
PROPORTIONS = (
    "accuracy",
    "error_rate",
    "precision",
    "recall",
    "sensitivity",
    "tpr",
    "specificity",
    "fpr",
    "npv",
)


class Confusion:
    """True against predicted classes. A rate with a zero denominator is NaN.

    `confusion` makes one. The binary counts and rates set the positive class against all others.
    """

    #: False if the rows had weights that are not counts, which makes the intervals meaningless.
    _counts_rows = True

    def __init__(self, labels: Array, matrix: Array, pos_label: Label = None) -> None:
        self._labels = frozen(labels)
        self._matrix = frozen(matrix)
        self._pos_label = pos_label

    @property
    def labels(self) -> Array:
        """Of the rows and columns: sorted, unless `confusion` was given their order."""
        return self._labels

    @property
    def matrix(self) -> Array:
        """True classes in rows, predicted ones in columns. Integers, unless rows were weighted."""
        return self._matrix

    @property
    def accuracy(self) -> float:
        """The share of rows on the diagonal."""
        return self._rate("accuracy")

    @property
    def error_rate(self) -> float:
        """The share of rows off it."""
        return self._rate("error_rate")

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have true rows."""
        return self._rate("balanced_accuracy")

    @property
    def kappa(self) -> float:
        """Cohen's agreement beyond chance: 1 is perfect, and 0 is chance."""
        return self._rate("kappa")

    @property
    def mcc(self) -> float:
        """Matthews' correlation of the true and the predicted classes."""
        return self._rate("mcc")

    def _from_core(self, name: str) -> Any:
        """A number, or for a proportion the core's `Proportion`."""
        if name in OVERALL:
            return _core.overall_rates(self._matrix)[name]
        rates = _core.binary_rates(self._matrix, positive_position(self._labels, self._pos_label))
        return rates["recall" if name in ("sensitivity", "tpr") else name]

    def _rate(self, name: str) -> float:
        found = self._from_core(name)
        return float(found.value if name in PROPORTIONS else found)

    def _count(self, name: str) -> float:
        """One of the four binary counts, as an integer unless the rows had weights."""
        count: float = self._matrix.dtype.type(self._from_core(name)).item()
        return count

    @property
    def tp(self) -> float:
        """Positive rows called positive."""
        return self._count("tp")

    @property
    def fn(self) -> float:
        """Positive rows called negative."""
        return self._count("fn")

    @property
    def fp(self) -> float:
        """Negative rows called positive."""
        return self._count("fp")

    @property
    def tn(self) -> float:
        """Negative rows called negative."""
        return self._count("tn")

    @property
    def precision(self) -> float:
        """TP / (TP + FP)."""
        return self._rate("precision")

    @property
    def recall(self) -> float:
        """TP / (TP + FN)."""
        return self._rate("recall")

    tpr = sensitivity = recall

    @property
    def fpr(self) -> float:
        """FP / (FP + TN)."""
        return self._rate("fpr")

    @property
    def specificity(self) -> float:
        """TN / (FP + TN)."""
        return self._rate("specificity")

    @property
    def npv(self) -> float:
        """TN / (TN + FN). Like the precision, it holds only at these rows' prevalence."""
        return self._rate("npv")

    @property
    def f1(self) -> float:
        """2 TP / (2 TP + FP + FN)."""
        return self._rate("f1")

    @property
    def positive_likelihood_ratio(self) -> float:
        """Sensitivity / (1 - specificity)."""
        return self._rate("positive_likelihood_ratio")

    @property
    def negative_likelihood_ratio(self) -> float:
        """(1 - sensitivity) / specificity."""
        return self._rate("negative_likelihood_ratio")

    def interval(self, rate: str, level: float = 0.95) -> tuple[float, float]:
        """Wilson's confidence interval, as (low, high). It warns if the weights are not counts.

        Parameters
        ----------
        rate : str
            The name of a proportion: 'accuracy', 'error_rate', 'precision', 'recall',
            'sensitivity', 'tpr', 'specificity', 'fpr' or 'npv'.
        level : float, default 0.95
        """
        proportion = self._from_core(arguments.choice("rate", rate, *PROPORTIONS))
        ends: tuple[float, float] = proportion.wilson_interval(arguments.level(level))
        if not self._is_counted():
            warn(*core_warnings(_core.not_counts_warnings("intervals")))
        return ends

    def _is_counted(self) -> bool:
        whole = self._matrix.dtype.kind != "f" or _core.are_counts(self._matrix.ravel(), None)
        return self._counts_rows and whole

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the matrix, on `ax` or a new figure."""
        return plot_confusion(self._labels, self._matrix, ax)

    def __repr__(self) -> str:
        names = [one_line(label) for label in self._labels[:MAX_PRINTED]]
        counts = self._matrix[:MAX_PRINTED, :MAX_PRINTED].tolist()
        rows = [[name, *map(format_weight, row)] for name, row in zip(names, counts, strict=True)]
        lines = [aligned([["true \\ predicted", *names], *rows])]
        if len(self._labels) > MAX_PRINTED:
            lines.append(f"(the first {MAX_PRINTED} of {len(self._labels)} classes)")
        counted = self._is_counted()
        summary = [["", "", "95% interval (Wilson)"]] * counted + self._rates(OVERALL, counted)
        if (positive := self._positive()) is not None:
            summary.append(["positive class", one_line(positive), ""])
            summary += self._rates(BINARY, counted)
        return "\n".join([*lines, "", aligned(summary)])

    def _rates(self, names: tuple[str, ...], counted: bool) -> list[list[str]]:
        rows = []
        for name in names:
            rate = getattr(self, name)
            has_interval = counted and name in PROPORTIONS and not math.isnan(rate)
            rows.append(
                [name, f"{rate:.4f}", format_interval(*self.interval(name)) if has_interval else ""]
            )
        return rows

    def _positive(self) -> Label:
        """The positive class, or None if there is none."""
        try:
            position = positive_position(self._labels, self._pos_label)
        except ValueError:
            return None
        return self._labels[position] if position >= 0 else None


def confusion(
    y_true: Data,
    y_pred: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    labels: Data = None,
) -> Confusion:
    """Count each pair of true and predicted label.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
    y_pred : array-like of shape (n_rows,)
    pos_label : int, bool or str, optional
        The class for the binary rates. It defaults to 1 for 0/1, -1/1 and boolean labels, and is
        never guessed for others.
    sample_weight : array-like of shape (n_rows,), optional
        Frequencies: a row of weight 2 counts as two rows.
    labels : array-like, optional
        The order of the matrix. It must hold every label that occurs, and may hold others.

    Examples
    --------
    >>> counts = confusion(["ill", "ill", "well"], ["ill", "well", "well"], pos_label="ill")
    >>> counts.matrix.tolist(), counts.recall
    ([[1, 1], [0, 1]], 0.5)
    """
    names = ("y_pred", "y_true", "sample_weight")
    y_pred, y_true, sample_weight = in_memory(y_pred, y_true, sample_weight, names=names)
    truth, predicted = as_labels(y_true, "y_true"), as_labels(y_pred, "y_pred")
    check_lengths(predicted.lookup.rows, "y_pred", truth, "y_true")
    if labels is None:
        labels = union_of(truth.classes, predicted.classes, "y_true", "y_pred")
    else:
        labels = _in_order(as_labels(labels, "labels"), y_true=truth, y_pred=predicted)
    if pos_label is not None:
        positive_position(labels, pos_label)
    weights = as_weights(sample_weight, truth.lookup.rows)
    rows, columns = (
        each.renumber(positions_in(labels, each.classes)) for each in (truth, predicted)
    )
    matrix = _core.confusion_matrix(rows, columns, weights, len(labels))
    counts = matrix.astype(np.int64) if weights is None else matrix
    result = Confusion(labels, counts.reshape(len(labels), -1), pos_label)
    result._counts_rows = weights is None or _core.are_counts(weights, rows)
    return result


def _in_order(listed: Labels, **seen: Labels) -> Array:
    codes = listed.lookup.read()
    for label in listed.classes[np.bincount(codes, minlength=len(listed.classes)) > 1]:
        raise error("label", "labels has {label:class} twice; list each once", label=label)
    labels: Array = listed.classes[codes]
    for name, (classes, _) in seen.items():
        check_comparable(classes, labels, name, "labels")
        for label in classes[positions_in(labels, classes) < 0]:
            raise error(
                "label",
                "{name} has {label:class}, which is not in labels ({labels!l}); add it there, "
                "or leave those rows out",
                name=name,
                label=label,
                labels=labels,
            )
    return labels

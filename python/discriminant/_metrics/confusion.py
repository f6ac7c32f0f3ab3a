"""Confusion matrices and the rates that follow from them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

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
from .._inputs.sources import in_memory, summed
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
    """True against predicted classes. A rate of 0 / 0 is NaN.

    `confusion` makes one. The binary counts and rates set the positive class against all others.
    """

    def __init__(self, labels: Array, matrix: Array, pos_label: Label = None) -> None:
        self._labels = frozen(labels)
        self._matrix = frozen(matrix)
        self._pos_label = pos_label
        self._sampling = _core.Sampling()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Earlier releases stored only whether the weights were counts of rows.
        sampling = _core.Sampling()
        sampling.fractional = not state.get("_counts_rows", True)
        vars(self).update({"_sampling": sampling} | state)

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

    def _position(self, name: str) -> int:
        """That of the positive class, if this rate needs one."""
        return -1 if name in OVERALL else positive_position(self._labels, self._pos_label)

    def _rate(self, name: str) -> float:
        if name in OVERALL:
            return _core.overall_rates(self._matrix)[name]
        return _core.binary_rates(self._matrix, self._position(name))[name]

    def _count(self, name: str) -> float:
        """One of the four binary counts, as an integer unless the rows had weights."""
        count: float = self._matrix.dtype.type(self._rate(name)).item()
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
        """Sensitivity / (1 - specificity), which is infinite at perfect specificity."""
        return self._rate("positive_likelihood_ratio")

    @property
    def negative_likelihood_ratio(self) -> float:
        """(1 - sensitivity) / specificity."""
        return self._rate("negative_likelihood_ratio")

    def interval(self, rate: str, level: float = 0.95) -> tuple[float, float]:
        """Wilson's confidence interval, as (low, high).

        With fewer than ten hits or misses it is extended, so that it keeps its level. It allows
        for fractional weights and, on the matrix of a `Validation`, for groups and shared training
        rows.

        Parameters
        ----------
        rate : str
            The name of a proportion: 'accuracy', 'error_rate', 'precision', 'recall',
            'sensitivity', 'tpr', 'specificity', 'fpr' or 'npv'.
        level : float, default 0.95
        """
        name = arguments.choice("rate", rate, *PROPORTIONS)
        measure = getattr(_core.Measure, "recall" if name in ("sensitivity", "tpr") else name)
        ends = _core.rate_interval(
            self._matrix, self._position(name), measure, self._sampling, arguments.level(level)
        )
        warn(*self._warnings())
        return ends

    def _warnings(self) -> list[Exception]:
        return core_warnings(_core.weight_warnings(self._matrix, self._sampling))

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
        counted = not self._warnings()
        summary = [["", "", "95% interval"]] * counted + self._rates(OVERALL, counted)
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
        position = optional_position(self._labels, self._pos_label)
        return self._labels[position] if position >= 0 else None


def optional_position(labels: Array, pos_label: Label) -> int:
    """Where the positive class stands in the labels, or -1 if there is none."""
    try:
        return positive_position(labels, pos_label)
    except ValueError:
        return -1


class Tally(NamedTuple):
    """A confusion matrix, and what its intervals need. The tallies of separate rows add up."""

    matrix: Array
    sampling: _core.Sampling

    @classmethod
    def of(
        cls,
        labels: Array,
        pos_label: Label,
        truth: _core.LabelIndex,
        predicted: _core.LabelIndex,
        weights: Array | None,
        groups: Array | None = None,
    ) -> Tally:
        """`truth` and `predicted` give positions in the labels."""
        count, positive = len(labels), optional_position(labels, pos_label)
        matrix = _core.confusion_matrix(truth, predicted, weights, count).reshape(count, -1)
        sampling = _core.sampling_of(truth, predicted, weights, groups, count, positive)
        return cls(matrix.astype(np.int64) if weights is None else matrix, sampling)

    @classmethod
    def total(cls, *parts: Tally) -> Tally:
        return cls._make(summed(*fields) for fields in zip(*parts, strict=True))

    def labelled(self, labels: Array, pos_label: Label, cross_validated: bool = False) -> Confusion:
        result = Confusion(labels, self.matrix, pos_label)
        result._sampling = self.sampling
        result._sampling.cross_validated = cross_validated
        return result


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
        Whole weights are frequencies. With any other, each class counts as Kish's effective number
        of rows in the intervals.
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
    return Tally.of(labels, pos_label, rows, columns, weights).labelled(labels, pos_label)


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

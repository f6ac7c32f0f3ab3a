"""ROC curves: their areas, the uncertainty of those, and the choice of a threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.labels import as_labels, check_lengths
from .._inputs.matching import are_other_rows, by_label, row_names
from .._inputs.numbers import as_weights
from .._inputs.scores import Outcomes, binary_outcomes, labels_and_scores
from .._support.errors import core_warnings, error, naming, refuse, warn
from .._support.text import aligned, format_interval, format_weight, one_line
from .._support.types import Array, Data, Floats, Label
from .comparison import AUCComparison
from .confusion import Confusion
from .plots import plot_roc

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class OperatingPoint(NamedTuple):
    """A threshold, and the confusion matrix that it gives on the curve's rows."""

    threshold: float
    confusion: Confusion


class ROC:
    """A ROC curve, with the origin and a point for every distinct score. `roc` makes one."""

    def __init__(
        self,
        outcomes: Outcomes,
        classes: Array,
        positive: int,
        threads: int = 0,
        index: Data = None,
    ) -> None:
        # The paired test needs the rows later, when the caller's arrays may have changed.
        lookup, scores, weights, *rest = outcomes
        self._is_positive = lookup.read().astype(bool)
        weights = None if weights is None else weights.copy()
        self._outcomes = Outcomes._make(
            [as_labels(self._is_positive, "y", threads).lookup, scores.copy(), weights, *rest]
        )
        self._classes = classes
        self._positive = positive
        self._index = index  # pandas' labels of the rows, if they had any
        self._curve = _core.RocCurve(self._outcomes, threads)

    @property
    def thresholds(self) -> Floats:
        """From +inf down to -inf. A row is called positive if its score is above the threshold."""
        return self._curve.thresholds

    @property
    def tpr(self) -> Floats:
        """The true positive rate, or sensitivity, at each threshold."""
        hits = self._curve.true_positives
        return hits / float(hits[-1])

    @property
    def fpr(self) -> Floats:
        """The false positive rate at each threshold."""
        alarms = self._curve.false_positives
        return alarms / float(alarms[-1])

    @property
    def specificity(self) -> Floats:
        """1 - `fpr`."""
        alarms = self._curve.false_positives
        return (float(alarms[-1]) - alarms) / float(alarms[-1])

    @property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one, a tie counting half."""
        return self._curve.auc

    @property
    def auc_variance(self) -> float:
        """DeLong's estimate, with the allowances of `auc_interval`. NaN if a class has one row."""
        warn(*self._warnings())
        return self._curve.auc_variance()

    def auc_interval(
        self, level: float = 0.95, *, method: Literal["score", "wald", "logit"] = "score"
    ) -> tuple[float, float]:
        """A confidence interval for the area, as (low, high).

        It allows for fractional weights and, on the curve of a `Validation`, for groups and shared
        training rows. It is NaN if a class has only one row, or lies in only one group.

        Parameters
        ----------
        level : float, default 0.95
        method : {'score', 'wald', 'logit'}, default 'score'
            'score' keeps its level with few rows and with a high area. 'wald' is pROC's symmetric
            interval, and 'logit' is the same on the logit scale. Those two need many rows.
        """
        chosen = arguments.choice("method", method, "score", "wald", "logit")
        ends = self._curve.auc_interval(arguments.level(level), getattr(_core.AucMethod, chosen))
        warn(*self._warnings())
        return ends

    def _warnings(self) -> list[Exception]:
        return core_warnings(self._curve.weight_warnings())

    def _interval_text(self, digits: int) -> str | None:
        """The 95% interval, unless it is undefined or would mislead."""
        low, high = self._curve.auc_interval(0.95, _core.AucMethod.score)
        return None if np.isnan(low) or self._warnings() else format_interval(low, high, digits)

    def compare(
        self, other: ROC, *, paired: bool = True, method: Literal["score", "wald"] = "score"
    ) -> AUCComparison:
        """Test this area against another, with the allowances of `auc_interval`.

        Parameters
        ----------
        other : ROC
        paired : bool, default True
            Whether the other curve is of another score on the same rows. If not, the two must
            share no subject.
        method : {'score', 'wald'}, default 'score'
            'wald' is DeLong's test, as in pROC. 'score' adds a term to its variance that keeps
            the level with few rows, and vanishes with many.

        Returns
        -------
        difference, z, p_value : float
            A named tuple: this area less the other, and a two-sided test of that. Its method
            `interval(level=0.95)` gives the confidence interval of the difference.
        """
        if not isinstance(other, ROC):
            raise error(
                "type",
                "compare needs another ROC curve, not {type}",
                TypeError,
                type=type(other).__name__,
            )
        way = getattr(_core.AucMethod, arguments.choice("method", method, "score", "wald"))
        if arguments.flag("paired", paired):
            figures = _core.compare_aucs(
                self._outcomes, self._curve, other._outcomes, other._curve, way
            )
            if are_other_rows(self._index, other._index, self._is_positive):
                raise error(
                    "index",
                    "the curves' rows have different indexes, so they cannot be paired; build both "
                    "from the same rows, or from arrays if the positions are right, or for other "
                    "subjects use {name:option}",
                    name="paired=False",
                )
        else:
            figures = _core.compare_unpaired(self._curve, other._curve, way)
        warn(*(self._warnings() or other._warnings()))
        return AUCComparison._of(*figures)

    def partial_auc(
        self,
        *,
        specificity: tuple[float, float] | None = None,
        sensitivity: tuple[float, float] | None = None,
        standardize: bool = False,
    ) -> float:
        """The area over a range of one rate.

        Parameters
        ----------
        specificity, sensitivity : (float, float), optional
            The range. Give exactly one.
        standardize : bool, default False
            As by McClish: 0.5 is chance and 1 is perfect; below the diagonal it is NaN.
        """
        name, given = _only_one(specificity=specificity, sensitivity=sensitivity)
        ends = arguments.numbers(name, given, 1, "a pair of rates")
        if len(ends) != 2:
            raise refuse(name, given, "a pair of rates")
        return self._curve.partial_auc(
            getattr(_core.Rate, name), ends[0], ends[1], bool(standardize)
        )

    def best(
        self,
        criterion: Literal["youden", "closest"] | None = None,
        *,
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        costs: Data = None,
        prevalence: float | None = None,
    ) -> OperatingPoint:
        """The best threshold by one rule, which is Youden's unless another is given.

        Of equally good points, the one with the fewest positive calls is chosen. Its intervals
        allow for its having been chosen on these rows.

        Parameters
        ----------
        criterion : {'youden', 'closest'}, optional
            The highest sensitivity plus specificity, or the point closest to the perfect corner.
        min_sensitivity, min_specificity : float, optional
            The best other rate among the points that reach this one.
        costs : array-like of shape (2, 2), optional
            The least expected cost. It is laid out like `Confusion.matrix`, or is a frame with
            the labels as its index and columns.
        prevalence : float, optional
            With `costs`, the share of positive rows where the threshold will be used.
        """
        if all(rule is None for rule in (criterion, min_sensitivity, min_specificity, costs)):
            criterion = "youden"
        name, value = _only_one(
            criterion=criterion,
            min_sensitivity=min_sensitivity,
            min_specificity=min_specificity,
            costs=costs,
        )
        if prevalence is not None and name != "costs":
            raise error("option", "prevalence only applies to costs; give both or neither")
        if name == "costs":
            point = self._cheapest_point(value, prevalence)
        elif name != "criterion":
            rate = getattr(_core.Rate, name.removeprefix("min_"))
            point = self._curve.constrained_point(rate, arguments.number(name, value))
        elif arguments.choice(name, value, "youden", "closest") == "youden":
            point = self._curve.youden_point()
        else:
            point = self._curve.closest_point()
        return OperatingPoint(float(self.thresholds[point]), self._confusion(point, optimized=True))

    def _cheapest_point(self, costs: object, prevalence: object) -> int:
        allowed = "2 by 2, with true classes in rows, in the order of the sorted labels"
        classes = self._classes.tolist()
        matrix = arguments.numbers("costs", by_label(costs, "costs", classes, classes), 2, allowed)
        if matrix.shape != (2, 2):
            raise refuse("costs", costs, allowed)
        share = None if prevalence is None else arguments.number("prevalence", prevalence)
        return self._curve.cheapest_point(self._reordered(matrix).ravel().tolist(), share)

    def confusion_at(self, threshold: float) -> Confusion:
        """The confusion matrix that a threshold gives on the curve's rows."""
        return self._confusion(self._curve.point_at(arguments.number("threshold", threshold)))

    def _confusion(self, point: int, optimized: bool = False) -> Confusion:
        alarms, hits = self._curve.false_positives, self._curve.true_positives
        matrix = np.array(
            [[called[-1] - called[point], called[point]] for called in (alarms, hits)]
        )
        if self._outcomes.weights is None:
            matrix = matrix.astype(np.int64)
        result = Confusion(self._classes, self._reordered(matrix), self._classes[self._positive])
        result._sampling = self._curve.sampling_at(self._outcomes, point, self._positive)
        result._sampling.optimized = optimized
        return result

    def _reordered(self, matrix: Array) -> Array:
        """Convert a 2 by 2 matrix between the order (negative, positive) and that of the sorted
        labels.
        """
        return matrix if self._positive == 1 else matrix[::-1, ::-1].copy()

    def plot(
        self,
        ax: Axes | None = None,
        *,
        x: Literal["fpr", "specificity"] = "fpr",
        label: str | None = None,
        point: OperatingPoint | Literal["youden", "closest"] | None = "youden",
    ) -> Axes:
        """Draw the curve, with the area and its interval in the legend.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.
        x : {'fpr', 'specificity'}, default 'fpr'
            The horizontal axis.
        label : str, optional
            The curve's name in the legend.
        point : OperatingPoint, {'youden', 'closest'} or None, default 'youden'
            The point to mark: a result of `best`, or a criterion for it.
        """
        arguments.choice("x", x, "fpr", "specificity")
        marked = self.best(point) if isinstance(point, str) else point
        return plot_roc(self, self._interval_text(3), ax, x, label, marked)

    def __repr__(self) -> str:
        return aligned(
            [
                ["AUC", f"{self.auc:.4f}"],
                ["95% interval", self._interval_text(4) or "none: see auc_interval"],
                ["positive class", one_line(self._classes[self._positive])],
                ["positives", format_weight(self._curve.true_positives[-1])],
                ["negatives", format_weight(self._curve.false_positives[-1])],
                ["thresholds", str(len(self.thresholds))],
            ]
        )

    def __getstate__(self) -> tuple[Any, ...]:
        index = None if self._index is None else np.asarray(self._index)
        rows = self._outcomes
        return self._is_positive, *rows[1:4], self._classes, self._positive, index, *rows[4:]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Earlier releases stored no groups, and the first one no index.
        is_positive, scores, weights, reverse, classes, positive, *later = state
        outcomes = Outcomes(as_labels(is_positive).lookup, scores, weights, reverse, *later[1:])
        ROC.__init__(self, outcomes, classes, positive, 0, *later[:1])


def _only_one(**options: Any) -> tuple[str, Any]:
    given = [(name, value) for name, value in options.items() if value is not None]
    if len(given) != 1:
        raise error("option", "give exactly one of {names}", names=", ".join(options))
    return given[0]


def roc(
    y_true: Data,
    scores: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    levels: Data = None,
) -> ROC:
    """The ROC curve of scores that grow towards the positive class.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        Labels of two classes.
    scores : array-like of shape (n_rows,) or (n_rows, 1)
        Numbers, or ordinal ratings.
    pos_label : int, bool or str, optional
        It defaults to 1 for 0/1, -1/1 and boolean labels, and is never guessed for others.
    sample_weight : array-like of shape (n_rows,), optional
        Whole weights are frequencies. With any other, each class counts as Kish's effective number
        of rows in intervals and tests.
    levels : array-like, optional
        The ratings from lowest to highest. An ordered categorical needs none.

    Examples
    --------
    >>> curve = roc([0, 0, 1, 0, 1], [1, 2, 3, 4, 5])
    >>> curve.best().threshold, curve.best().confusion.sensitivity
    (2.5, 1.0)
    """
    labels, values, sample_weight = labels_and_scores(y_true, scores, sample_weight, levels)
    outcomes, positive = binary_outcomes(labels, values, pos_label, sample_weight)
    return ROC(outcomes, labels.classes, positive, index=row_names(scores, y_true))


def roc_auc(
    y_true: Data,
    scores: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    levels: Data = None,
    multi_class: Literal["ovr", "ovo"] | None = None,
) -> float:
    """The area under the ROC curve, without building the curve.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
    scores : array-like of shape (n_rows,), or with `multi_class` (n_rows, n_classes)
        Columns are in the order of the sorted labels. A frame's are matched by name.
    pos_label : int, bool or str, optional
    sample_weight : array-like of shape (n_rows,), optional
    levels : array-like, optional
        Each as in `roc`.
    multi_class : {'ovr', 'ovo'}, optional
        Gives the plain mean of the one-vs-rest or one-vs-one areas.

    Examples
    --------
    >>> roc_auc([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9])
    0.75
    """
    labels, values, sample_weight = labels_and_scores(
        y_true, scores, sample_weight, levels, multi_class is not None
    )
    if multi_class is not None:
        arguments.choice("multi_class", multi_class, "ovr", "ovo")
    count = len(labels.classes)
    if multi_class is None or (values.shape[1:] in ((), (1,)) and count <= 2):
        return _core.roc_auc(binary_outcomes(labels, values, pos_label, sample_weight)[0])
    check_lengths(len(values), "scores", labels, "y_true")
    if pos_label is not None:
        raise error(
            "option", "with multi_class every class is positive in turn; leave pos_label out"
        )
    if values.shape[1:] != (count,):
        raise error(
            "shape",
            "scores has shape {shape}, but y_true has {count} class(es); give one column for "
            "each, in the order of the sorted labels",
            shape=values.shape,
            count=count,
        )
    outcomes = Outcomes(labels.lookup, values, as_weights(sample_weight, len(values)))
    with naming(labels.classes):
        return _core.multiclass_auc(outcomes, multi_class == "ovo")

"""`scan` and its result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..._estimators.base import Discriminant
from ..._folds.fold_split import FoldSplit
from ..._inputs import arguments
from ..._support.errors import error
from ..._support.progress import Progress
from ..._support.types import Array, Data, Floats, frozen
from . import scan_plots
from .cross_validation import settings_of
from .permutation import Request, Scanned
from .problems import Problems, problems_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Scan:
    """The cross-validated scores of many problems. `scan` makes one."""

    def __init__(
        self, found: Scanned, problems: Problems, request: Request, classes: int, generalize: bool
    ) -> None:
        shape = problems.shape * (2 if generalize else 1)
        self._found, self._scoring, self._classes = found, request.scoring, classes
        self._shape, self._times = shape, problems.times
        self._axes: tuple[str, ...] = ("neighbourhood",) if problems.neighbourhoods else ()
        self._axes += (
            ("training time", "testing time") if generalize else ("time",) * bool(self._times)
        )

    @property
    def scores(self) -> Floats:
        """One for each time or neighbourhood, or neighbourhoods by times if there are both.

        With `generalize`, training times by testing times.
        """
        return frozen(self._found.scores.reshape(self._shape))

    @property
    def null(self) -> Floats:
        """The `scores` under each shuffle of the labels, along a further first axis."""
        return frozen(self._found.null.reshape(-1, *self._shape))

    @property
    def p_values(self) -> Floats:
        """Shaped like `scores`, and corrected for their number by the maximum statistic.

        Each is (1 + the shuffles whose highest score reaches it) / (1 + `n_permutations`).
        """
        if not len(self._found.p_values):
            raise error(
                "unsupported",
                "this scan shuffled no labels, so it has no p_values; set {name:option}, as to 999",
                AttributeError,
                name="n_permutations",
            )
        return frozen(self._found.p_values.reshape(self._shape))

    @property
    def patterns(self) -> Floats:
        """Features by times: the covariance of X times the coefficients of a fit to all the rows.

        A positive value means that the feature is higher in the second of the sorted classes.
        """
        if not len(self._found.patterns):
            raise error(
                "unsupported",
                "patterns need a linear model of two classes, scanned over time without "
                "neighbourhoods",
                AttributeError,
            )
        return frozen(self._found.patterns.reshape(self._shape[0], -1).T)

    @property
    def folds(self) -> Array:
        """Each row's fold, from 0. All the problems share them."""
        return frozen(self._found.folds)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        times: Data = None,
        level: float = 0.05,
        label: str | None = None,
    ) -> Axes:
        """Draw the scores, and after permutations mark those that are significant.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.
        times : array-like of shape (n_times,), optional
            The times in ascending order, such as MNE's `epochs.times`. By default their positions.
        level : float, default 0.05
            The highest corrected p-value that counts as significant.
        label : str, optional
            Names a curve in the legend.
        """
        level, places = arguments.level(level), self._places(times)
        chance = {"roc_auc": 0.5, "balanced_accuracy": 1 / self._classes}.get(self._scoring)
        marked = self.p_values <= level if len(self.null) else np.False_
        figure = scan_plots.Scores(self.scores, self._scoring, self._axes, chance, marked, level)
        return figure.draw(ax, places, label)

    def plot_patterns(self, ax: Axes | None = None, *, times: Data = None) -> Axes:
        """Draw `patterns` as a heat map, with the arguments of `plot`."""
        return scan_plots.draw_patterns(self.patterns, ax, self._places(times))

    def __repr__(self) -> str:
        scores = self.scores
        best = np.unravel_index(scores.argmax(), scores.shape)
        place = ", ".join(f"{axis} {i}" for axis, i in zip(self._axes, best, strict=True))
        text = f"Scan of shape {scores.shape}; the highest {self._scoring} is {scores.max():.4f}"
        text += f", at {place}"
        if shuffles := len(self.null):
            text += f"\ncorrected p at most 0.05: {(self.p_values <= 0.05).sum()} of {scores.size}"
            text += f", in {shuffles} shuffles" + ", which are too few for that" * (shuffles < 19)
        return text

    def _places(self, times: Data) -> Floats:
        count = self._times or 0
        if times is None:
            return np.arange(count, dtype=float)
        given = arguments.numbers("times", times, 1, "a list of times")
        if len(given) != count or not np.isfinite(given).all() or (np.diff(given) <= 0).any():
            raise error(
                "shape",
                "{name:option} must list the scan's {count} times in ascending order",
                name="times",
                count=count,
            )
        return given


def scan(
    estimator: Discriminant,
    X: Data,
    y: Data,
    neighbourhoods: Data = None,
    cv: Any = None,
    groups: Data = None,
    scoring: Literal["balanced_accuracy", "accuracy", "roc_auc"] = "balanced_accuracy",
    generalize: bool = False,
    n_permutations: int = 0,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
    progress: bool | Progress = False,
) -> Scan:
    """Cross-validate a model at each time, or in each neighbourhood of columns.

    Each score is the one that `cross_validate` gives for that problem in the same folds, and for
    the balanced accuracy with `priors='uniform'` unless the estimator has its own. The result does
    not depend on the number of threads.

    Parameters
    ----------
    estimator : LDA, QDA, NaiveLDA, NaiveQDA or FisherDiscriminant
        Only its options are used.
    X : array-like of shape (n_rows, n_features, n_times), or a table
        The first is the layout of MNE's `epochs.get_data()`. A table needs `neighbourhoods`.
    y : array-like of shape (n_rows,)
    neighbourhoods : sequence of sequences, or adjacency matrix, optional
        Each problem's features, as positions, names or a mask. In a matrix, which may be sparse,
        they are the nonzero entries of a row. With times, each is scanned at each time.
    cv : int, array-like of shape (n_rows,) or scikit-learn splitter, optional
    groups : array-like of shape (n_rows,), optional
        Each as for `cross_validate`.
    scoring : {'balanced_accuracy', 'accuracy', 'roc_auc'}, default 'balanced_accuracy'
        As for `permutation_test`.
    generalize : bool, default False
        Test the models of each time on the held-out rows of every time.
    n_permutations : int, default 0
        Shuffles of the labels, as in `permutation_test`. All the problems share each one.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
    progress : bool or callable, default False
        Each as for `permutation_test`.

    Returns
    -------
    Scan

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(40, 3, 4)), np.arange(40) % 2
    >>> X[:, 0, 2] += 4 * y
    >>> result = scan(LDA(), X, y, n_permutations=99, random_state=0)
    >>> (result.p_values < 0.05).tolist()
    [False, False, True, False]
    """
    settings = settings_of(estimator, "scan", "cross_val_score")
    request = Request.of("scan", X, scoring, n_permutations, 0, random_state, progress)
    table, problems = problems_of(X, neighbourhoods)
    generalize = arguments.flag("generalize", generalize)
    if generalize and neighbourhoods is not None:
        raise error(
            "option",
            "{first:option} tests the same features at other times, so it cannot be combined with "
            "{second:option}; scan one neighbourhood's features at a time",
            first="generalize",
            second="neighbourhoods",
        )
    widest = int(np.diff(problems.starts).max(initial=1))
    split = FoldSplit(table, y, None, cv, groups, settings, widest)
    found = request.run(split, settings, problems, generalize, patterns=neighbourhoods is None)
    return Scan(found, problems, request, len(split.totals.schema.classes), generalize)

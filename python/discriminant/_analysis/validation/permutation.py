"""`permutation_test`, which is the scan of one problem, and what it shares with `scan`."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from ... import _core
from ..._estimators.base import Discriminant
from ..._folds.fold_split import FoldSplit, SplitPart
from ..._inputs import arguments
from ..._inputs.dask_blocks import is_lazy
from ..._model.settings import Settings
from ..._support.errors import error, refuse, reworded, warn
from ..._support.progress import Progress, progress_callback
from ..._support.types import Array, Data, Floats
from .cross_validation import settings_of
from .problems import Problems

_SCORINGS = ("balanced_accuracy", "accuracy", "roc_auc")


class Scanned(NamedTuple):
    """The arrays of the core's `Scan`, flat, and each row's fold."""

    scores: Floats
    accuracies: Floats
    null: Floats
    p_values: Floats
    patterns: Floats
    folds: Array


class Request(NamedTuple):
    """The checked arguments that say how to score and shuffle."""

    scoring: str
    permutations: int
    seed: int
    progress: Progress | None

    @classmethod
    def of(
        cls, caller: str, X: Data, scoring: Any, count: Any, least: int, state: Any, progress: Any
    ) -> Request:
        if not _is_integer(count) or not least <= count <= _core.max_permutations:
            allowed = f"an integer from {least} to {_core.max_permutations}"
            raise refuse("n_permutations", count, allowed)
        if is_lazy(X):
            raise error(
                "unsupported",
                "{caller} needs the rows in memory; compute the Dask collections first",
                caller=caller,
            )
        scoring = arguments.choice("scoring", scoring, *_SCORINGS)
        seed = 0 if count == 0 and state is None else _seed(state)
        return cls(scoring, count, seed, progress_callback(progress, caller))

    def run(
        self,
        split: FoldSplit,
        settings: Settings,
        problems: Problems,
        generalize: bool = False,
        patterns: bool = False,
    ) -> Scanned:
        options = split.matched(settings).options
        kind = getattr(_core.Scoring, self.scoring), generalize, patterns

        def work(part: SplitPart, threads: int) -> tuple[Any, Array]:
            rows = part.in_core(part.totals.rejected_as(options))
            shuffles = self.permutations, self.seed, part.groups.codes if part.groups else None
            columns, starts = problems[:2]
            found = rows.scan(columns, starts, options, *kind, *shuffles, self.progress, threads)
            return found, part.folds

        try:
            (scores, accuracies, null, p_values, found, warnings), folds = split.reduce(work)
        except ValueError as raised:
            raise reworded(raised, problems.named) from None
        warn(*(reworded(own, problems.named) for own in split.totals.naming().warnings(warnings)))
        return Scanned(scores, accuracies, null, p_values, found, folds)


class _Fields(NamedTuple):
    score: float
    p_value: float
    null: Floats


class PermutationTest(_Fields):
    """The result of `permutation_test`."""

    @property
    def accuracy(self) -> float:
        """That of the predictions that were scored."""
        # A pickle of release 0.2.0 has only the score, which was the accuracy.
        return float(vars(self).get("_accuracy", self.score))


def permutation_test(
    estimator: Discriminant,
    X: Data,
    y: Data,
    cv: Any = None,
    groups: Data = None,
    n_permutations: int = 1000,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
    *,
    scoring: Literal["balanced_accuracy", "accuracy", "roc_auc"] = "balanced_accuracy",
    progress: bool | Progress = False,
) -> PermutationTest:
    """Test a cross-validated score against those of shuffled labels.

    Labels move within their group, or else their fold. If each group has one class, whole groups
    swap labels. Folds that were cut from the labels are cut again where that matters.

    Parameters
    ----------
    estimator : LDA, QDA, NaiveLDA, NaiveQDA or FisherDiscriminant
    X : array-like or data frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    cv : int, array-like of shape (n_rows,) or scikit-learn splitter, optional
    groups : array-like of shape (n_rows,), optional
        Each as for `cross_validate`.
    n_permutations : int, default 1000
        At most 10,000,000.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        A seed gives the same result for any number of threads.
    scoring : {'balanced_accuracy', 'accuracy', 'roc_auc'}, default 'balanced_accuracy'
        The first is the mean recall of the classes, with uniform priors unless the estimator has
        its own. The last is that of the pooled held-out scores of two classes.
    progress : bool or callable, default False
        True prints the share that is done on standard error. A function is called with the steps
        that are done and their total, about ten times a second and at the end.

    Returns
    -------
    score, p_value, null
        A named tuple, which also has the attribute `accuracy`. `null` holds the shuffles' scores,
        and the p-value is (1 + those that are at least `score`) / (1 + `n_permutations`).

    Examples
    --------
    >>> X, y = [[row] for row in range(40)], [0] * 20 + [1] * 20
    >>> permutation_test(LDA(), X, y, n_permutations=99, random_state=0).p_value
    0.01
    """
    settings = settings_of(estimator, "permutation_test", "permutation_test_score")
    request = Request.of("permutation_test", X, scoring, n_permutations, 1, random_state, progress)
    split = FoldSplit(X, y, None, cv, groups, settings)
    found = request.run(split, settings, Problems.whole(split.totals.schema.features))
    result = PermutationTest(float(found.scores[0]), float(found.p_values[0]), found.null)
    vars(result)["_accuracy"] = found.accuracies[0]
    return result


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _seed(state: Any) -> int:
    if state is None or (_is_integer(state) and state >= 0):
        state = np.random.default_rng(state)
    if not isinstance(state, np.random.Generator | np.random.RandomState):
        raise refuse("random_state", state, "None, an integer from 0 or a NumPy generator")
    return int.from_bytes(state.bytes(8), "little")

"""`permutation_test`."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from ... import _core
from ..._estimators.base import Discriminant
from ..._inputs import arguments
from ..._inputs.dask_blocks import is_lazy
from ..._support.errors import error, refuse, warn
from ..._support.types import Data, Floats
from .cross_validation import settings_of
from .fold_split import FoldSplit, SplitPart

_SCORINGS = ("balanced_accuracy", "accuracy", "roc_auc")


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
    if not _is_integer(n_permutations) or not 1 <= n_permutations <= _core.max_permutations:
        raise refuse(
            "n_permutations", n_permutations, f"an integer from 1 to {_core.max_permutations}"
        )
    seed = _seed(random_state)
    scored = getattr(_core.Scoring, arguments.choice("scoring", scoring, *_SCORINGS))
    if is_lazy(X):
        raise error(
            "unsupported",
            "permutation_test needs the rows in memory; compute the Dask collections first",
        )
    split = FoldSplit(X, y, None, cv, groups, settings)
    options = split.matched(settings).options

    def test(part: SplitPart, threads: int) -> tuple[float, float, float, Floats, Any]:
        rows = part.in_core(part.totals.rejected_as(options))
        codes = part.groups.codes if part.groups else None
        return rows.permutation_test(options, n_permutations, seed, codes, scored, threads)

    score, accuracy, p_value, null, warnings = split.reduce(test)
    warn(*split.totals.naming().warnings(warnings))
    result = PermutationTest(score, p_value, null)
    vars(result)["_accuracy"] = accuracy
    return result


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _seed(state: Any) -> int:
    if state is None or (_is_integer(state) and state >= 0):
        state = np.random.default_rng(state)
    if not isinstance(state, np.random.Generator | np.random.RandomState):
        raise refuse("random_state", state, "None, an integer from 0 or a NumPy generator")
    return int.from_bytes(state.bytes(8), "little")

"""`permutation_test`."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._estimators.base import Discriminant
from ..._inputs.dask_blocks import is_lazy
from ..._support.errors import error, refuse, warn
from ..._support.types import Data, Floats
from .cross_validation import settings_of
from .fold_split import FoldSplit, SplitPart


class PermutationTest(NamedTuple):
    accuracy: float
    p_value: float
    null: Floats


def permutation_test(
    estimator: Discriminant,
    X: Data,
    y: Data,
    cv: Any = None,
    groups: Data = None,
    n_permutations: int = 1000,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> PermutationTest:
    """Test the cross-validated accuracy against that of shuffled labels.

    Labels move only within their fold and their group, so every fit keeps its class counts.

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

    Returns
    -------
    accuracy, p_value, null
        A named tuple. `null` holds the shuffles' accuracies, and the p-value is
        (1 + those that are at least `accuracy`) / (1 + `n_permutations`).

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
    if is_lazy(X):
        raise error(
            "unsupported",
            "permutation_test needs the rows in memory; compute the Dask collections first",
        )
    split = FoldSplit(X, y, None, cv, groups, settings)
    options = split.matched(settings).options

    def test(part: SplitPart, threads: int) -> tuple[float, float, Floats, Any]:
        rows = part.in_core(part.totals.rejected_as(options))
        codes = part.groups.codes if part.groups else None
        return rows.permutation_test(options, n_permutations, seed, codes, threads)

    accuracy, p_value, null, warnings = split.reduce(test)
    warn(*split.totals.naming().warnings(warnings))
    return PermutationTest(accuracy, p_value, null)


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _seed(state: Any) -> int:
    if state is None or (_is_integer(state) and state >= 0):
        state = np.random.default_rng(state)
    if not isinstance(state, np.random.Generator | np.random.RandomState):
        raise refuse("random_state", state, "None, an integer from 0 or a NumPy generator")
    return int.from_bytes(state.bytes(8), "little")

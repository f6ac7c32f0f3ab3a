"""`permutation_test`."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..._estimators.base import Discriminant
from ..._inputs.dask_blocks import is_lazy
from ..._model.rejection import outcomes_of, rejected_as
from ..._support.errors import error, refuse, warn
from ..._support.types import Array, Data, Floats
from .cross_validation import collected
from .in_memory import InMemory
from .refits import matched, scores_of, settings_of, warnings_of

_MOST_PERMUTATIONS = 10**7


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
    if not _is_integer(n_permutations) or not 1 <= n_permutations <= _MOST_PERMUTATIONS:
        raise refuse("n_permutations", n_permutations, f"an integer from 1 to {_MOST_PERMUTATIONS}")
    seed = _seed(random_state)
    if is_lazy(X):
        raise error("dask_permutations")
    rows = InMemory.of(X, y, None, cv, groups, settings)
    census, part, threads, robust, own_groups = rows
    scored = collected(scores_of(rows, settings))
    options, cells = matched(settings, census).options, part.folds if groups is None else own_groups
    counts_as = rejected_as(outcomes_of(options, census.schema.classes), len(census.schema.classes))
    with census.naming():
        counts = part.in_core(census).shuffled_counts(
            options, cells, n_permutations, seed, counts_as, robust, threads
        )
    unit, remedy = ("fold", "mix_folds") if groups is None else ("group", "mix_groups")
    advice = {"unit": unit, "remedy": error(remedy)}
    if counts is None:
        raise error("none_movable", **advice)
    warn(*warnings_of(scored, census, settings))
    if 2 * (movable := _count_movable(cells, part.truth)) < census.rows:
        warn(error("few_movable", UserWarning, movable=movable, rows=census.rows, **advice))
    right, null = int(np.count_nonzero(scored.counted(counts_as) == part.truth)), np.array(counts)
    p_value = (1 + int(np.count_nonzero(null >= right))) / (1 + len(null))
    return PermutationTest(right / census.rows, p_value, null / census.rows)


def _count_movable(cells: Any, labels: Array) -> int:
    """The rows whose cell holds several classes."""
    last = np.empty(cells.max() + 1, labels.dtype)
    last[cells] = labels
    return int(np.count_nonzero(np.bincount(cells, last[cells] != labels)[cells]))


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _seed(state: Any) -> int:
    if state is None or (_is_integer(state) and state >= 0):
        state = np.random.default_rng(state)
    if not isinstance(state, np.random.Generator | np.random.RandomState):
        raise refuse("random_state", state, "None, an integer from 0 or a NumPy generator")
    return int.from_bytes(state.bytes(8), "little")

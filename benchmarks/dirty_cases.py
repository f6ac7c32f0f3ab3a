"""Missing values and outliers, against imputation and the minimum covariance determinant."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import discriminant as da
import peers
from case import US, Call, Case, Shape, data, words
from peers import Array

MEANS, ITERATIVE, MCD = "SimpleImputer and LDA", "IterativeImputer and LDA", "MinCovDet"


def incomplete(shape: Shape) -> tuple[Array, Array]:
    X, y = data(*shape)
    return np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X), y


def with_typos(X: Array, rng: np.random.Generator) -> Array:
    """Misplaces the decimal point of one value in 5% of the rows."""
    rows, X = rng.choice(len(X), len(X) // 20, replace=False), X.copy()
    X[rows, rng.integers(X.shape[1], size=len(rows))] *= 10
    return X


def imputing(model: Any, iterative: bool) -> Any:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, SimpleImputer
    from sklearn.pipeline import make_pipeline

    return make_pipeline(IterativeImputer() if iterative else SimpleImputer(), model)


def with_missing_values(shape: Shape, peer: str, call: str) -> Call:
    model = da.LDA(missing="marginalize")
    if peer != US:
        model = imputing(peers.scikit_learn("LDA", "lsqr"), peer == ITERATIVE)
    X, y = incomplete(shape)
    return partial(model.fit, X, y) if call == "fit" else partial(model.fit(X, y).predict, X)


def with_errors(shape: Shape, peer: str) -> Call:
    """The peer gets each class's residuals, so that one call of it gives the pooled covariance."""
    X, y = data(*shape)
    X = with_typos(X + 5, np.random.default_rng(1))
    if peer == US:
        return partial(da.LDA(robust=True).fit, X, y)
    from sklearn.covariance import MinCovDet

    medians = np.array([np.median(X[y == k], axis=0) for k in range(shape[2])])
    return partial(MinCovDet(random_state=0).fit, X - medians[y])


def dirty_cases() -> Iterator[Case]:
    shape = (100_000, 32, 10)
    for call, peer, target in (("predict", MEANS, 3), ("fit", ITERATIVE, 20)):
        contenders = {who: partial(with_missing_values, shape, who, call) for who in (US, peer)}
        name = f"LDA {call} with 10% missing, {words(shape)}"
        yield Case("dirty", name, contenders, {peer: target}, None)
    contenders = {who: partial(with_errors, shape, who) for who in (US, MCD)}
    yield Case(
        "dirty", f"robust LDA fit with 5% bad rows, {words(shape)}", contenders, {MCD: 100}, None
    )

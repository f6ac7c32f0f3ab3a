"""Many small cross-validations, against a loop and against MNE."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import discriminant as da
import peers
from case import US, Call, Case
from peers import Array
from validation_cases import JOBS, splits

LOOP = "a loop over our cross_validate"
MNE = "MNE with scikit-learn"


def epochs(rows: int, features: int, times: int) -> tuple[Array, Array]:
    """Two classes of one size, whose channels share some noise."""
    rng = np.random.default_rng(0)
    y = rng.permutation(rows) % 2
    X = rng.standard_normal((rows, features, times)) + rng.standard_normal((rows, 1, times))
    X[y == 1] += rng.normal(0, 1 / np.sqrt(features), (features, times))
    return X, y


def looped(tables: Any, y: Array) -> list[float]:
    return [da.cross_validate(da.LDA(priors="uniform"), X, y).accuracy for X in tables]


def over_time(shape: tuple[int, int, int], loop: bool) -> Call:
    X, y = epochs(*shape)
    if loop:
        return partial(looped, X.transpose(2, 0, 1), y)
    return lambda: da.scan(da.LDA(), X, y).scores


def sliding(shape: tuple[int, int, int], solver: str, jobs: int) -> Call:
    """It fits the textbook model, which is less work than our default or its own shrinkage."""
    from mne.decoding import SlidingEstimator, cross_val_multiscore

    X, y = epochs(*shape)
    model = peers.scikit_learn("LDA", solver)
    estimator = SlidingEstimator(model, scoring="accuracy", verbose="error")
    cv = splits(X[:, :, 0], y, 5)
    return partial(cross_val_multiscore, estimator, X, y, cv=cv, n_jobs=jobs, verbose="error")


def searchlights(rows: int, count: int, size: int, loop: bool) -> Call:
    X, y = epochs(rows, count, 1)
    X, rng = X[:, :, 0].copy(), np.random.default_rng(0)
    lights = [np.sort(j + rng.choice(200, size, replace=False)) % count for j in range(count)]
    if loop:
        return lambda: looped((X[:, light] for light in lights), y)
    return lambda: da.scan(da.LDA(), X, y, lights).scores


def scan_cases() -> Iterator[Case]:
    for shape, targets in (((80, 32, 128), {LOOP: 6, MNE: 800}), ((590, 306, 16), {LOOP: 1})):
        contenders = {US: partial(over_time, shape, False), LOOP: partial(over_time, shape, True)}
        for solver in ("svd", "lsqr"):
            for jobs in JOBS:
                contenders[f"{MNE}: {solver}, n_jobs={jobs}"] = partial(
                    sliding, shape, solver, jobs
                )
        name = "LDA over time, {} rows x {} features x {} times".format(*shape)
        yield Case("scan", name, contenders, targets, unlike=tuple(contenders)[2:])
    contenders = {who: partial(searchlights, 80, 4000, 15, who == LOOP) for who in (US, LOOP)}
    yield Case("scan", "LDA in 4,000 searchlights, 80 rows x 15 features", contenders, {LOOP: 25})

"""Rejection, marginals and adaptation, against the same in NumPy on our own model."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import discriminant as da
from case import US, Call, Case, Shape, data, words

BY_HAND = "NumPy on our scores"
REFIT = "our refit"


def rejecting(kind: str, shape: Shape, by_hand: bool) -> Call:
    X, y = data(*shape)
    model, least, most = getattr(da, kind)().fit(X, y), 0.4, 1.5 * shape[1]
    if not by_hand:
        return partial(model.with_decision(reject=da.Reject(-1, least, most)).predict, X)

    def predict() -> np.ndarray:
        posteriors = model.predict_proba(X)
        at = np.arange(len(X)), posteriors.argmax(axis=1)
        return np.where((posteriors[at] < least) | (model.mahalanobis(X)[at] > most), -1, at[1])

    return predict


def without_a_column(shape: Shape, refit: bool) -> Call:
    X, y = data(*shape)
    if refit:
        return partial(da.QDA().fit, X[:, 1:].copy(), y)
    return partial(da.QDA().fit(X, y).marginal, range(1, shape[1]))


def with_new_means(shape: Shape, refit: bool) -> Call:
    X, y = data(*shape)
    return partial(da.QDA().fit if refit else da.QDA().fit(X[::2] + 1, y[::2]).adapt, X, y)


def device_cases() -> Iterator[Case]:
    shape = (1_000_000, 32, 10)
    for kind in ("LDA", "QDA"):
        contenders = {
            US: partial(rejecting, kind, shape, False),
            BY_HAND: partial(rejecting, kind, shape, True),
        }
        yield Case(
            "device", f"{kind} predict with both limits, {words(shape)}", contenders, {BY_HAND: 1}
        )
    shape = (20_000, 32, 10)
    for name, make in (("marginal", without_a_column), ("adapt", with_new_means)):
        contenders = {US: partial(make, shape, False), REFIT: partial(make, shape, True)}
        yield Case(
            "device", f"QDA {name}, {words(shape)}", contenders, {REFIT: 1}, lambda m: m.means_
        )

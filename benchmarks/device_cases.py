"""Rejection, marginals, adaptation and forgetting, against NumPy on our own model or a refit."""

from collections.abc import Callable, Iterator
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


def without_statistics(model: da.QDA) -> da.QDA:
    return da.QDA.from_parameters(model.means_, model.covariance_, priors=model.priors_)


def without_a_column(shape: Shape, bare: bool, refit: bool) -> Call:
    X, y = data(*shape)
    if refit:
        return partial(da.QDA().fit, X[:, 1:].copy(), y)
    model = da.QDA().fit(X, y)
    return partial((without_statistics(model) if bare else model).marginal, range(1, shape[1]))


def with_new_means(shape: Shape, bare: bool, refit: bool) -> Call:
    X, y = data(*shape)
    if refit:
        return partial(da.QDA().fit, X, y)
    model = da.QDA().fit(X[::2] + 1, y[::2])
    return partial((without_statistics(model) if bare else model).adapt, X, y, 0, 1)


def adapted_by_default(shape: Shape, refit: bool) -> Call:
    X, y = data(*shape)
    return partial(da.QDA().fit if refit else da.QDA().fit(X[::2] + 1, y[::2]).adapt, X, y)


def without_ten_rows(shape: Shape, refit: bool) -> Call:
    """Each call learns the rows first, so that it can be repeated, and ends with a solved model."""
    X, y = data(*shape)
    if refit:
        return lambda: da.LDA().fit(X[10:], y[10:]).means_
    model = da.LDA().fit(X[10:], y[10:])
    return lambda: model.partial_fit(X[:10], y[:10]).forget(X[:10], y[:10]).means_


def at_a_rate(shape: Shape, refit: bool) -> Call:
    return partial(da.LDA(reject=None if refit else da.Reject(-1, rate=0.05)).fit, *data(*shape))


def beside_a_refit(make: Callable[..., Call], *arguments: object) -> dict[str, Callable[[], Call]]:
    return {who: partial(make, *arguments, who == REFIT) for who in (US, REFIT)}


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
    for name, make in (("marginal", without_a_column), ("adapt the means", with_new_means)):
        for section, bare in (("device", True), ("changes", False)):
            title = f"QDA {name}, {'without' if bare else 'with'} statistics, {words(shape)}"
            yield Case(
                section, title, beside_a_refit(make, shape, bare), {REFIT: 1}, lambda m: m.means_
            )
    calls = beside_a_refit(adapted_by_default, shape)
    yield Case("changes", f"QDA adapt, {words(shape)}", calls, {REFIT: 0}, unlike=(REFIT,))
    for shape in ((100_000, 32, 10), (2250, 384, 75), (150, 384, 10)):
        calls = beside_a_refit(without_ten_rows, shape)
        yield Case("changes", f"LDA learn and forget 10 rows, {words(shape)}", calls, {REFIT: 0})
        calls = beside_a_refit(at_a_rate, shape)
        yield Case(
            "changes", f"LDA fit with a rate, {words(shape)}", calls, {REFIT: 0}, lambda m: m.means_
        )

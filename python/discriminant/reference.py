"""The five models and ROC in plain NumPy, written to read like docs/mathematics.md.

Nothing here shares code with the C++ core, so `compare` is an independent check of it.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._inputs.sources import in_memory

__all__ = ["Comparison", "Gaussians", "compare", "fisher", "fit", "log_posterior", "roc", "roc_auc"]

_Floats = NDArray[np.float64]


class Gaussians(NamedTuple):
    """One entry per class."""

    classes: NDArray[Any]
    priors: _Floats
    means: _Floats
    covariances: _Floats


class Comparison(NamedTuple):
    #: For Fisher's discriminant, the largest score difference in within-class deviations.
    max_posterior_error: float
    label_mismatches: int


def _weights(sample_weight: ArrayLike | None, rows: int) -> _Floats:
    return np.ones(rows) * (1 if sample_weight is None else np.asarray(sample_weight, float))


def _moments(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, diagonal: bool = False
) -> tuple[NDArray[Any], _Floats, _Floats, _Floats]:
    """The classes, and their weights n_k, means m_k and scatters W_k (or only their diagonals)."""
    rows, labels = np.asarray(X, float), np.asarray(y)
    weights = _weights(sample_weight, len(rows))
    classes = np.unique(labels[weights > 0])
    n, m, W = [], [], []
    for label in classes:
        members = (labels == label) & (weights > 0)
        x, w = rows[members], weights[members]
        n.append(w.sum())
        m.append(x[0] + w @ (x - x[0]) / w.sum())
        r = x - m[-1]
        W.append(w @ r**2 if diagonal else (w * r.T) @ r)
    return classes, np.array(n), np.array(m), np.array(W)


def _oracle_amount(off: float, p: int, df: float) -> float:
    """Oracle approximating shrinkage. `off` sums the squared correlations between p columns."""
    if off <= 0 or p <= 1 or df <= 1:
        return 1
    return min(((1 - 2 / p) * (p + off) + p**2) / ((df + 1 - 2 / p) * off), 1)


def _target(variances: _Floats, shrinkage: float | str, towards: str) -> _Floats:
    own = isinstance(shrinkage, str) or towards == "diagonal"
    return variances if own else np.full_like(variances, variances.mean())


def _shrunk(C: _Floats, shrinkage: float | str | None, towards: str, df: float) -> _Floats:
    if shrinkage is None:
        return C
    variances = np.diag(C)
    if isinstance(shrinkage, str):
        varies = variances > 0
        sd, p = np.sqrt(variances[varies]), int(varies.sum())
        off = np.sum((C[varies][:, varies] / np.outer(sd, sd) - np.eye(p)) ** 2)
        a = _oracle_amount(off, p, df)
    else:
        a = shrinkage
    shrunk: _Floats = (1 - a) * C + a * np.diag(_target(variances, shrinkage, towards))
    return shrunk


def _degrees_of_freedom(n: _Floats, q: float) -> _Floats:
    """The effective degrees of freedom of each class's covariance, which has the share q of the
    pooled one.
    """
    pooled = max(n.sum() - len(n), 1)
    return 1 / ((1 - q) ** 2 / np.maximum(n - 1, 1) + q * (2 - q) / pooled)


def _priors(priors: ArrayLike | None, n: _Floats) -> _Floats:
    if isinstance(priors, str) and priors == "uniform":
        priors = np.ones(len(n))
    p = n if priors is None else np.asarray(priors, float)
    shares: _Floats = p / p.sum()
    return shares


def _log_softmax(log_densities: _Floats, priors: _Floats) -> _Floats:
    with np.errstate(divide="ignore"):
        delta: _Floats = log_densities + np.log(priors)
    delta -= delta.max(axis=1, keepdims=True)
    delta -= np.log(np.exp(delta).sum(axis=1, keepdims=True))
    return delta


def fit(
    kind: str,
    X: ArrayLike,
    y: ArrayLike,
    *,
    priors: ArrayLike | None = None,
    ddof: int = 0,
    shrinkage: float | str | None = None,
    shrinkage_target: str = "identity",
    pooling: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> Gaussians:
    """Estimate "lda", "qda", "naive_lda" or "naive_qda". Naive covariances are their diagonals."""
    if kind not in ("lda", "qda", "naive_lda", "naive_qda"):
        raise ValueError(f"kind must be 'lda', 'qda', 'naive_lda' or 'naive_qda', not {kind!r}")
    classes, n, m, W = _moments(X, y, sample_weight, diagonal=kind.startswith("naive"))
    S = W.sum(axis=0) / (n.sum() - ddof * len(n))
    if kind.endswith("lda"):
        covariances = np.broadcast_to(
            _shrunk(S, shrinkage, shrinkage_target, _degrees_of_freedom(n, 1)[0]), W.shape
        )
    else:
        q, df = pooling, _degrees_of_freedom(n, pooling)
        own = [(1 - q) * W[k] / ((n[k] - ddof) or 1) + q * S for k in range(len(n))]
        covariances = np.array(
            [_shrunk(own[k], shrinkage, shrinkage_target, df[k]) for k in range(len(n))]
        )
    return Gaussians(classes, _priors(priors, n), m, covariances)


def log_posterior(model: Gaussians, X: ArrayLike) -> _Floats:
    """The log softmax of -1/2 (x - m_k)' S_k^-1 (x - m_k) - 1/2 log det S_k + log p_k."""
    rows = np.asarray(X, float)
    delta = np.empty((len(rows), len(model.classes)))
    for k, (m, S) in enumerate(zip(model.means, model.covariances, strict=True)):
        if S.ndim == 1:
            z, log_det = (rows - m) / np.sqrt(S), np.log(S).sum()
        else:
            sd = np.sqrt(np.diag(S))
            L = np.linalg.cholesky(S / np.outer(sd, sd))
            z, log_det = (
                np.linalg.solve(L, ((rows - m) / sd).T).T,
                2 * np.log(np.diag(L) * sd).sum(),
            )
        delta[:, k] = -(z**2).sum(axis=1) / 2 - log_det / 2
    return _log_softmax(delta, model.priors)


def _wide_log_posterior(
    X: _Floats, y: NDArray[Any], weights: _Floats, kept: NDArray[np.intp], options: dict[str, Any]
) -> _Floats:
    """Of a shrunk LDA or QDA on its own rows, without a d by d matrix.

    A covariance is D + V'V. If V / sqrt(D) has the singular values s, then in units of sqrt(D) it
    has the eigenvalue 1 + s^2 along each right singular vector, and 1 in all other directions.
    """
    classes, n, m, _ = _moments(X, y, weights, diagonal=True)
    own, q, ddof = np.searchsorted(classes, y), options.get("pooling", 1), options["ddof"]
    delta = np.empty((len(X), len(n)))
    for k in range(len(n)):
        if k == 0 or q < 1:
            shares = q / (n.sum() - ddof * len(n)) + (1 - q) * (own == k) / ((n[k] - ddof) or 1)
            V = ((X - m[own]) * np.sqrt(weights * shares)[:, None])[shares > 0]
            variances, a = (V**2).sum(axis=0), options["shrinkage"]
            target = _target(variances, a, options["shrinkage_target"])
            if isinstance(a, str):
                U = V[:, variances > 0] / np.sqrt(variances[variances > 0])
                p = U.shape[1]
                a = _oracle_amount(np.sum((U @ U.T) ** 2) - p, p, _degrees_of_freedom(n, q)[k])
            sd = np.sqrt(a * target[kept])
            axes, s, _ = np.linalg.svd((np.sqrt(1 - a) * V[:, kept] / sd).T, full_matrices=False)
        r = (X - m[k])[:, kept] / sd
        along = r @ axes
        distances = ((r - along @ axes.T) ** 2).sum(axis=1) + along**2 @ (1 / (1 + s**2))
        delta[:, k] = -distances / 2 - np.log(sd).sum() - np.log1p(s**2).sum() / 2
    return _log_softmax(delta, _priors(options["priors"], n))


def _own_log_posterior(
    kind: str,
    X: _Floats,
    y: NDArray[Any],
    weights: _Floats,
    kept: NDArray[np.intp],
    options: dict[str, Any],
) -> _Floats:
    """The log posteriors of the training rows.

    Dropped columns are removed first, unless there is shrinkage, whose amount and target depend on
    them.
    """
    if not options.get("shrinkage"):
        X, kept = X[:, kept], np.arange(len(kept))
    elif len(X) < X.shape[1]:
        return _wide_log_posterior(X, y, weights, kept, options)
    names = ("priors", "ddof", "shrinkage", "shrinkage_target", "pooling")
    settings = {name: options[name] for name in names if name in options}
    classes, p, m, S = fit(kind, X, y, sample_weight=weights, **settings)
    S = S[:, kept] if S.ndim == 2 else S[:, kept][:, :, kept]
    return log_posterior(Gaussians(classes, p, m[:, kept], S), X[:, kept])


def fisher(
    X: ArrayLike, y: ArrayLike, *, within: str = "sum", sample_weight: ArrayLike | None = None
) -> tuple[_Floats, float, float]:
    """Fisher's unit direction w, the criterion J(w), and the midpoint of the projected means."""
    _, n, m, W = _moments(X, y, sample_weight)
    Sw = W[0] / n[0] + W[1] / n[1] if within == "sum" else (W[0] + W[1]) / n.sum()
    sd = np.sqrt(np.diag(Sw))
    w = np.linalg.solve(Sw / np.outer(sd, sd), (m[1] - m[0]) / sd) / sd
    w /= np.linalg.norm(w)
    return w, float((w @ (m[1] - m[0])) ** 2 / (w @ Sw @ w)), float(w @ (m[0] + m[1]) / 2)


def roc(
    positive: ArrayLike, scores: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> tuple[_Floats, _Floats]:
    """False and true positive rates: the origin, then each distinct score from the highest down."""
    is_positive = np.asarray(positive, bool)
    w = _weights(sample_weight, len(is_positive))
    _, step = np.unique(-np.asarray(scores, float)[w > 0], return_inverse=True)
    fp, tp = (
        np.r_[0, np.bincount(step, (w * s)[w > 0]).cumsum()] for s in (~is_positive, is_positive)
    )
    return fp / fp[-1], tp / tp[-1]


def roc_auc(
    positive: ArrayLike, scores: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """The trapezoid rule under `roc`."""
    fpr, tpr = roc(positive, scores, sample_weight=sample_weight)
    return float(np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2)


def compare(
    estimator: Any, X: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Comparison:
    """Fit a copy of `estimator` and the reference on the same rows, and score them with both.

    The reference leaves out the columns that the core drops and the rows that it finds outlying,
    and compares the labels before any rejection. Data without a maximum-likelihood model raises
    `SingularCovarianceError`, since the formulas give nothing to compare with.

    Returns
    -------
    max_posterior_error, label_mismatches
        A named tuple. For Fisher's discriminant the error is the score's, in deviations.
    """
    X, y, sample_weight = in_memory(X, y, sample_weight)
    options = estimator.get_params()
    model = type(estimator)(
        **options | {"on_singular": "raise"} | dict.fromkeys(options.keys() & {"reject"})
    )
    model.fit(X, y, sample_weight=sample_weight)
    # There the priors and costs are in the order of the sorted labels.
    in_order = model._model().core.options.fields
    options |= {name: in_order[name] for name in ("priors", "costs") if in_order[name]}
    weights = _weights(sample_weight, np.shape(X)[0]) * ~getattr(model, "outliers_", np.False_)
    if options["half_life"] is not None:
        clocks = (
            np.asarray(y).ravel() if options["forgetting"] == "class" else np.zeros(len(weights))
        )
        for own in (clocks == clock for clock in np.unique(clocks)):
            weights[own] *= 2.0 ** (-np.arange(own.sum())[::-1] / options["half_life"])
    rows, labels = np.asarray(X, float)[weights > 0], np.asarray(y).ravel()[weights > 0]
    weights = weights[weights > 0]
    if np.isnan(rows).any():
        raise ValueError("compare needs complete rows, even with missing='marginalize'")
    # Centring changes no posterior, and avoids losing digits to a large offset.
    centred = rows - np.median(rows, axis=0)
    kept = np.delete(np.arange(rows.shape[1]), model.dropped_features_)
    threshold = options["threshold"] or 0

    if "within" in options:
        x = centred[:, kept]
        w, J, midpoint = fisher(x, labels, within=options["within"], sample_weight=weights)
        deviation = abs(np.diff(model.means_[:, kept] @ w)[0]) / np.sqrt(J)
        errors = (model.decision_function(rows) - (x @ w - midpoint)) / deviation
        chosen = (x @ w - midpoint > threshold).astype(int)
    else:
        log_p = _own_log_posterior(model._kind.name, centred, labels, weights, kept, options)
        count = log_p.shape[1]
        log_p = _log_softmax(log_p / options["temperature"], np.ones(count))
        errors = model.predict_proba(rows) - np.exp(log_p)
        chosen = log_p.argmax(axis=1)
        if options["costs"] is not None:
            chosen = (np.exp(log_p) @ np.reshape(options["costs"], (count, -1))).argmin(axis=1)
        elif count == 2:
            chosen = (log_p[:, 1] - log_p[:, 0] > threshold).astype(int)
    mismatches = np.count_nonzero(model.predict(rows) != model.classes_[chosen])
    return Comparison(float(np.abs(errors).max()), int(mismatches))

"""The five models and ROC in plain NumPy, written to read like docs/mathematics.md.

Nothing here shares code with the C++ core, so `compare` is an independent check of it.
"""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._inputs.numbers import as_floats
from ._inputs.sources import in_memory
from ._inputs.table import Table
from ._support.errors import SingularCovarianceWarning

__all__ = ["Comparison", "Gaussians", "compare", "fisher", "fit", "log_posterior", "roc", "roc_auc"]

_Floats = NDArray[np.float64]


class _Distributions(NamedTuple):
    classes: NDArray[Any]
    priors: _Floats
    means: _Floats
    covariances: _Floats


class Gaussians(_Distributions):
    """`classes`, `priors`, `means` and `covariances` have one entry per class."""

    #: The corrections for few rows, as in `log_posterior`.
    offsets: _Floats | float = 0.0
    temperature: float = 1.0


class Comparison(NamedTuple):
    #: For Fisher's discriminant, the largest score difference in within-class deviations.
    max_posterior_error: float
    label_mismatches: int


def _weights(sample_weight: ArrayLike | None, rows: int) -> _Floats:
    return np.ones(rows) * (1 if sample_weight is None else np.asarray(sample_weight, float))


class _Covariance(NamedTuple):
    """V'V + diag(D). In this form it needs no d by d matrix, and squares no condition number."""

    V: _Floats
    D: _Floats

    @property
    def variances(self) -> _Floats:
        variances: _Floats = (self.V**2).sum(axis=0) + self.D
        return variances

    def whiten(self, rows: _Floats, kept: NDArray[Any]) -> tuple[_Floats, float]:
        """Vectors with the rows' Mahalanobis lengths, and the log determinant, in these columns."""
        V, sd, rows = self.V[:, kept], np.sqrt(self.D[kept]), rows[:, kept]
        if len(V) >= len(sd) or not sd.all():
            R = np.linalg.qr(np.vstack([V, np.diag(sd)]), mode="r")
            scales = np.linalg.norm(R, axis=0)
            z = np.linalg.solve((R / scales).T, (rows / scales).T).T
            return z, 2 * np.log(np.abs(np.diag(R))).sum()
        # In units of sd, the variance is 1 + s^2 along each right singular vector, and 1 elsewhere.
        _, s, axes = np.linalg.svd(V / sd, full_matrices=False)
        z = rows / sd + ((rows / sd) @ axes.T * ((1 + s**2) ** -0.5 - 1)) @ axes
        return z, 2 * np.log(sd).sum() + np.log1p(s**2).sum()


def _mix(*terms: tuple[float, _Covariance]) -> _Covariance:
    """The sum of each factor times its covariance."""
    V = np.vstack([np.sqrt(c) * C.V[: len(C.V) if c else 0] for c, C in terms])
    fewer: Any = np.linalg.qr(V, mode="r") if len(V) > V.shape[1] else V
    return _Covariance(fewer, np.sum([c * C.D for c, C in terms], axis=0))


class _Sample:
    """The classes, with their weights n, sample sizes r, means m and scatters W."""

    def __init__(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None, naive: bool) -> None:
        rows, labels = np.asarray(X, float), np.asarray(y)
        all_weights = _weights(weights, len(rows))
        self.classes, self.naive = np.unique(labels[all_weights > 0]), naive
        n, r, m, self.W = [], [], [], list[_Covariance]()
        for label in self.classes:
            members = (labels == label) & (all_weights > 0)
            x, w = rows[members], all_weights[members]
            n.append(w.sum())
            r.append(max(w.sum(), 1 / np.sum((w / w.sum()) ** 2)))
            m.append(x[0] + w @ (x - x[0]) / w.sum())
            W = _Covariance(np.sqrt(w)[:, None] * (x - m[-1]), np.zeros(x.shape[1]))
            self.W.append(_Covariance(W.V[:0], W.variances) if naive else _mix((1, W)))
        self.n, self.r, self.m = np.array(n), np.array(r), np.array(m)
        self.f = float(self.r.sum() - len(n))
        shares, gaps = self.n / self.n.sum(), self.m - self.m[0]
        within = np.sum([W.variances for W in self.W], axis=0) / self.n.sum()
        between = shares @ (gaps - shares @ gaps) ** 2
        self.total_variances = (within + between) * self.r.sum() / (self.r.sum() - 1)
        self.varies = self.total_variances > 0
        self.p = int(self.varies.sum())


def _scarcity(degrees_of_freedom: float, ample: float) -> float:
    return min(max(2 - 2 * degrees_of_freedom / ample, 0), 1) if ample else 0


def _oracle_amount(C: _Covariance, target: _Floats, f: float) -> float:
    """Oracle approximating shrinkage of a full covariance with f degrees of freedom."""
    U = C.V[:, target > 0] / np.sqrt(target[target > 0])
    p = U.shape[1]
    squares = np.sum((U @ U.T) ** 2) - 2 * np.sum(U**2) + p  # of the entries of U'U - I
    if squares <= 0 or p <= 1 or f <= 1:
        return 1
    return float(min(((1 - 2 / p) * (p + squares) + p**2) / ((f + 1 - 2 / p) * squares), 1))


class _Estimate:
    """The covariances, offsets and temperature for a sample. `divisors` turn its W into S."""

    def __init__(self, sample: _Sample, divisors: _Floats, options: dict[str, Any]) -> None:
        self.sample, self.options, self.divisors = sample, options, divisors
        self.auto = isinstance(options["shrinkage"], str)
        self.fixed = 0 if self.auto else options["shrinkage"] or 0
        automatic = self.auto or options["shrinkage"] is None
        self.adapts = automatic and options.get("on_singular") != "raise"
        p, f = sample.p, sample.f
        scarcity = _scarcity(f, min(4 * p, 20) if sample.naive else p * min(p, 8))
        self.phi = scarcity * self.adapts
        self.blending = scarcity if self.adapts or self.fixed else 0
        self.S = _mix(
            *((1 / v if v > 0 else 0, W) for v, W in zip(divisors, sample.W, strict=True))
        )
        self.oracle_share = 1 if self.auto else self.phi
        self.a, self.P = self.shrunk(self.S, 1, self.oracle_share, f)

    def target(self, variances: _Floats) -> _Floats:
        sample, own = self.sample, self.S.variances
        identity, replicated = self.options.get("shrinkage_target") == "identity", sample.f >= 0.5
        if self.blending and not (identity and replicated):
            total, evidence = (
                sample.total_variances,
                np.where(own > 0, sample.f, sample.r.min() - 1),
            )
            w = self.blending * np.clip(1 - evidence / np.log2(max(sample.p, 2)), 0, 1)
            w = np.where(own > 0, w, np.maximum(w, self.phi * 4 / (max(sample.f, 0) + 4)))
            ratio = np.mean(own[sample.varies] / total[sample.varies]) or 1
            variances = (1 - w) * variances + w * ratio * total if replicated else total
        return np.full_like(variances, variances.mean()) if identity else variances

    def shrunk(
        self, C: _Covariance, pooling: float, oracle_share: float, f: float
    ) -> tuple[float, _Covariance]:
        T = self.target(C.variances)
        if self.sample.naive:
            a = pooling if self.phi else 0
        else:
            a = self.fixed + (oracle_share and oracle_share * _oracle_amount(C, T, f))
        return a, _mix((1 - a, C), (a, _Covariance(C.V[:0], T)))

    def of_class(self, k: int) -> _Covariance:
        sample, q = self.sample, self.options["pooling"]
        p, r, divisor = sample.p, sample.r[k], sample.n[k] - self.options["ddof"]
        ample = (
            min(4 * p, 40) if sample.naive else p * min(p, np.clip(max(p - 1, 0) ** 0.5, 3.5, 10))
        )
        psi = max(_scarcity(r - 1, ample), self.phi) * self.adapts
        f = 1 / ((1 - q) ** 2 / max(r - 1, 1) + q * (2 - q) / max(sample.f, 1))
        own = _mix(((1 - q) / (divisor or 1), sample.W[k]), (q, self.S))
        _, own = self.shrunk(own, q, q * self.oracle_share + (1 - q) * (1 - psi) * self.auto, f)
        borrowed = (20 if sample.naive else 4 * p) * psi
        return _mix((r / (r + borrowed), own), (borrowed / (r + borrowed), self.P))

    def calibration(self, kept: NDArray[Any]) -> tuple[_Floats, float]:
        """The offsets and the automatic temperature."""
        sample, a, phi = self.sample, self.a, self.phi
        K, p, f, r = len(sample.n), sample.p, sample.f, sample.r
        ample = min(p, r.mean() / 4)
        shares = np.array([max(_scarcity(own, ample) * self.adapts, phi) for own in r])
        if not shares.any():
            return shares, 1
        if f < 0.5:
            return shares * p / (2 * r), max(1, p if K == 2 else (p * min(K - 1, 4) / 2) ** 0.5)
        if sample.naive:
            a, t = 1, np.sum(self.S.D[kept] / self.P.D[kept])
        else:
            t = np.sum(self.P.whiten(self.S.V, kept)[0] ** 2)
        bias = np.sum(sample.n * (1 - 1 / r) / np.where(self.divisors > 0, self.divisors, np.inf))
        distance = t / bias * f / max(f - (1 - a) * t, f * a / (a + (1 - a) * p / f))
        z = self.P.whiten(sample.m - sample.m.mean(axis=0), kept)[0]
        lengths = (z**2).sum(axis=1)
        least = min(1, (2 / (p * (K - 1))) ** 0.5)
        signal = max(least, 1 - distance * np.mean(1 / r) / (lengths.sum() / (K - 1)))
        central = z[np.argsort(lengths)[:32]]
        nearest = [np.sort(((central - own) ** 2).sum(axis=1))[1] for own in central]
        temperature = max(1, distance / (p * signal)) + 1 / np.mean(1 / np.array(nearest)) / 40
        return shares * distance / (2 * r), 1 + phi * (temperature - 1)


def _gaussian_estimate(
    kind: str, sample: _Sample, options: dict[str, Any]
) -> tuple[_Estimate, list[_Covariance]]:
    K = len(sample.n)
    estimate = _Estimate(sample, np.full(K, sample.n.sum() - options["ddof"] * K), options)
    return estimate, [estimate.of_class(k) if "qda" in kind else estimate.P for k in range(K)]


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
    shrinkage_target: str = "diagonal",
    pooling: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> Gaussians:
    """Estimate "lda", "qda", "naive_lda" or "naive_qda". Naive covariances are their diagonals."""
    if kind not in ("lda", "qda", "naive_lda", "naive_qda"):
        raise ValueError(f"kind must be 'lda', 'qda', 'naive_lda' or 'naive_qda', not {kind!r}")
    sample = _Sample(X, y, sample_weight, naive=kind.startswith("naive"))
    options = {"ddof": ddof, "shrinkage": shrinkage, "shrinkage_target": shrinkage_target}
    estimate, covariances = _gaussian_estimate(kind, sample, options | {"pooling": pooling})
    matrices = [C.D if sample.naive else C.V.T @ C.V + np.diag(C.D) for C in covariances]
    model = Gaussians(sample.classes, _priors(priors, sample.n), sample.m, np.array(matrices))
    model.offsets, model.temperature = estimate.calibration(estimate.P.variances > 0)
    return model


def log_posterior(model: Gaussians, X: ArrayLike) -> _Floats:
    """The log softmax of (l_k + offset_k) / temperature + log p_k.

    The log likelihood l_k is -1/2 (x - m_k)' S_k^-1 (x - m_k) - 1/2 log det S_k.
    """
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
    return _log_softmax((delta + model.offsets) / model.temperature, model.priors)


def _own_log_posterior(
    kind: str, X: _Floats, sample: _Sample, kept: NDArray[Any], options: dict[str, Any]
) -> _Floats:
    """As `log_posterior`, over the kept columns and without forming the covariances."""
    estimate, covariances = _gaussian_estimate(kind, sample, options)
    offsets, temperature = estimate.calibration(kept)
    whitened = (C.whiten(X - m, kept) for C, m in zip(covariances, sample.m, strict=True))
    delta = np.transpose([-((z**2).sum(axis=1) + log_det) / 2 for z, log_det in whitened])
    delta = (delta + offsets) / (options["temperature"] or temperature)
    return _log_softmax(delta, _priors(options["priors"], sample.n))


def _fisher(
    sample: _Sample, kept: NDArray[Any], options: dict[str, Any]
) -> tuple[_Floats, float, float]:
    summed = options["within"] == "sum"
    estimate = _Estimate(sample, sample.n if summed else np.full(2, sample.n.sum()), options)
    m, identity = sample.m, np.eye(sample.m.shape[1])[kept]
    gap = estimate.P.whiten((m[1] - m[0])[None], kept)[0][0]
    w = estimate.P.whiten(identity, kept)[0] @ gap @ identity
    offsets, length = estimate.calibration(kept)[0], np.linalg.norm(w)
    threshold = w @ (m[0] + m[1]) / 2 - (offsets[1] - offsets[0])
    return w / length, float(gap @ gap), float(threshold / length)


def fisher(
    X: ArrayLike,
    y: ArrayLike,
    *,
    within: str = "sum",
    shrinkage: float | str | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[_Floats, float, float]:
    """Fisher's unit direction w, the criterion J(w), and the threshold between the projections."""
    sample = _Sample(X, y, sample_weight, naive=False)
    return _fisher(sample, sample.varies, {"within": within, "shrinkage": shrinkage})


def _ages(y: NDArray[Any], weights: _Floats, half_life: float, by_class: bool) -> _Floats:
    """The later rows that count for each row. An absence of its class counts up to a half-life."""
    ages = np.zeros(len(y))
    for label in np.unique(y[weights > 0]):
        counted = np.flatnonzero((y == label) | (not by_class))
        present = np.flatnonzero((y[counted] == label) & (weights[counted] > 0))
        absences = np.diff(present, append=len(counted)) - 1
        ages[counted[present]] = (np.minimum(absences, half_life) + 1)[::-1].cumsum()[::-1] - 1
    return ages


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
    and compares the labels before any rejection. Data whose covariance needs a repair raises
    `SingularCovarianceError`, since the formulas give nothing to compare with.

    Returns
    -------
    max_posterior_error, label_mismatches
        A named tuple. For Fisher's discriminant the error is the score's, in deviations.
    """
    X, y, sample_weight = in_memory(X, y, sample_weight)
    options = estimator.get_params()
    options |= dict.fromkeys(options.keys() & {"reject"})
    with warnings.catch_warnings():
        warnings.simplefilter("error", SingularCovarianceWarning)
        try:
            model = type(estimator)(**options).fit(X, y, sample_weight=sample_weight)
        except SingularCovarianceWarning:
            options["on_singular"] = "raise"
            model = type(estimator)(**options).fit(X, y, sample_weight=sample_weight)
    # There the priors and costs are in the order of the sorted labels.
    in_order = model._model().core.options.fields
    options |= {name: in_order[name] for name in ("priors", "costs") if in_order[name]}
    rows = as_floats(Table(X).convert()[0], "X").astype(float)
    weights = _weights(sample_weight, len(rows)) * ~getattr(model, "outliers_", np.False_)
    if options["half_life"] is not None:
        by_class = options["forgetting"] == "class"
        ages = _ages(np.asarray(y).ravel(), weights, options["half_life"], by_class)
        weights *= 2.0 ** (-ages / options["half_life"])
    rows, labels = rows[weights > 0], np.asarray(y).ravel()[weights > 0]
    weights = weights[weights > 0]
    if np.isnan(rows).any():
        raise ValueError("compare needs complete rows, even with missing='marginalize'")
    # Centring changes no posterior, and avoids losing digits to a large offset.
    centred = rows - np.median(rows, axis=0)
    kept = np.delete(np.arange(rows.shape[1]), model.dropped_features_)
    threshold = options["threshold"] or 0

    sample = _Sample(centred, labels, weights, naive="naive" in model._kind.name)
    if "within" in options:
        w, J, midpoint = _fisher(sample, kept, options)
        deviation = abs(np.diff(sample.m @ w)[0]) / np.sqrt(J)
        errors = (model.decision_function(rows) - (centred @ w - midpoint)) / deviation
        chosen = (centred @ w - midpoint > threshold).astype(int)
    else:
        log_p = _own_log_posterior(model._kind.name, centred, sample, kept, options)
        count = log_p.shape[1]
        errors = model.predict_proba(rows) - np.exp(log_p)
        chosen = log_p.argmax(axis=1)
        if options["costs"] is not None:
            chosen = (np.exp(log_p) @ np.reshape(options["costs"], (count, -1))).argmin(axis=1)
        elif count == 2:
            chosen = (log_p[:, 1] - log_p[:, 0] > threshold).astype(int)
    mismatches = np.count_nonzero(model.predict(rows) != model.classes_[chosen])
    return Comparison(float(np.abs(errors).max()), int(mismatches))

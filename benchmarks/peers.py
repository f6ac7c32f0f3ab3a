"""The implementations that we are timed against, each with its best settings."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


#: Which solver fits fastest depends on the shape, so all are timed.
SOLVERS = {"LDA": ["svd", "eigen", "lsqr"], "QDA": ["svd", "eigen"], "NaiveQDA": ["GaussianNB"]}


def scikit_learn(kind: str, solver: str | None = None) -> Any:
    from sklearn import discriminant_analysis as models
    from sklearn.naive_bayes import GaussianNB

    if kind == "NaiveQDA":
        return GaussianNB()
    linear = kind == "LDA"
    cls = models.LinearDiscriminantAnalysis if linear else models.QuadraticDiscriminantAnalysis
    return cls(solver=solver or SOLVERS[kind][-1])


def onnx_runtime(model: Any, X: Array) -> Callable[[], Array]:
    """Labels from skl2onnx's export, in float32, which is its quickest form."""
    import onnxruntime
    from skl2onnx import to_onnx

    rows = X.astype(np.float32)
    graph = to_onnx(model, rows[:1], options={"zipmap": False}, target_opset=17)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0)) if len(X) > 1 else 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    run, wanted = session.run, [session.get_outputs()[0].name]
    if len(X) == 1:
        feed = {"X": rows}
        return lambda: run(wanted, feed)[0]
    feeds = [
        {"X": block} for block in _blocks(rows)
    ]  # whole, its temporaries would leave the cache
    return lambda: np.concatenate([run(wanted, feed)[0].ravel() for feed in feeds])


def _blocks(X: Array) -> list[Array]:
    rows = max(2048, 2**17 // X.shape[1])
    return [X[first : first + rows] for first in range(0, len(X), rows)]


class NumPyModel:
    """The same model on BLAS, for labels 0 to K - 1, with no validation."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def fit(self, X: Array, y: Array) -> "NumPyModel":
        counts = np.bincount(y)
        members = np.split(y.astype(np.uint16).argsort(kind="stable"), counts.cumsum()[:-1])
        means, scatters = [], []
        for indices in members:
            rows = X.take(indices, axis=0)
            means.append(np.ones(len(rows)) @ rows / len(rows))
            rows -= means[-1]
            scatter = (
                np.einsum("ij,ij->j", rows, rows) if self.kind == "NaiveQDA" else rows.T @ rows
            )
            if self.kind == "LDA" and scatters:
                scatters[0] += scatter
            else:
                scatters.append(scatter)
        m, W, self.constants = np.array(means), np.array(scatters), np.log(counts)
        if self.kind == "LDA":
            self.linear = np.linalg.solve(W[0] / len(X), m.T)
            self.constants -= np.einsum("kj,jk->k", m, self.linear) / 2
        elif self.kind == "NaiveQDA":
            precisions = counts[:, None] / W
            self.linear, self.square = (m * precisions).T, -precisions.T / 2
            self.constants += (np.log(precisions) - m * m * precisions).sum(axis=1) / 2
        else:
            whiteners = np.linalg.inv(np.linalg.cholesky(W / counts[:, None, None]))
            self.linear = np.hstack(list(whiteners.transpose(0, 2, 1)))
            self.offsets = np.einsum("kij,kj->ki", whiteners, m).ravel()
            self.constants += np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
        return self

    def predict(self, X: Array) -> Array:
        return np.concatenate([self._scores(block).argmax(axis=1) for block in _blocks(X)])

    def _scores(self, X: Array) -> Array:
        scores: Array = X @ self.linear
        if self.kind == "QDA":
            scores -= self.offsets
            z = scores.reshape(len(X), -1, X.shape[1])
            scores = -0.5 * np.einsum("nkj,nkj->nk", z, z)
        elif self.kind == "NaiveQDA":
            scores += (X * X) @ self.square
        scores += self.constants
        return scores


def wide_lda(X: Array, y: Array) -> tuple[Array, Array]:
    """`LDA(shrinkage="auto")` on the rows' products: coefficients, and intercepts at the mean.

    It finds no temperature or offsets, which leave the coefficients' direction as it is.
    """
    (n, p), counts = X.shape, np.bincount(y)
    means = (y == np.arange(len(counts))[:, None]) / counts[:, None] @ X
    U = means[y]
    np.subtract(X, U, out=U)
    scales = np.sqrt(n / np.einsum("ij,ij->j", U, U))
    U *= scales
    products = U @ U.T / n
    off = np.vdot(products, products) - p
    a = min(1, ((1 - 2 / p) * (p + off) + p * p) / ((n - len(counts) + 1 - 2 / p) * off))
    gaps = (means - counts @ means / n) * scales
    inner = np.linalg.solve((1 - a) * products + a * np.eye(n), U @ gaps.T)
    solved = (gaps - (1 - a) / n * inner.T @ U) / a
    return solved * scales, np.log(counts) - np.einsum("kj,kj->k", solved, gaps) / 2

"""Leave-one-out cross-validation."""

from __future__ import annotations

from .. import _core
from .._estimators.gaussian import Gaussian
from .._inputs.apply import in_memory
from .._inputs.labels import as_labels, check_lengths
from .._inputs.table import Table
from .._support.errors import error, naming, warn
from .._support.types import Data, Floats


def leave_one_out(estimator: Gaussian, X: Data, y: Data) -> Floats:
    """Each row's posteriors under a model fitted on all the other rows, rows by sorted labels.

    Parameters
    ----------
    estimator : LDA, QDA, NaiveLDA or NaiveQDA
        Only its options are used. The priors stay those of the full data.
    X : array-like or data frame of shape (n_rows, n_features)
        A Dask collection is brought into memory.
    y : array-like of shape (n_rows,)

    Examples
    --------
    >>> leave_one_out(LDA(), [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]).argmax(axis=1)
    array([0, 0, 0, 1, 1, 1])
    """
    if not isinstance(estimator, Gaussian):
        raise error("no_posteriors", TypeError, type=type(estimator).__name__)
    settings = estimator._settings()
    if settings.robust:
        raise error("robust_left_out", name="robust=True")
    X, y, _ = in_memory(X, y, None)
    threads = settings.threads
    table, labels = Table(X), as_labels(y, "y", threads)
    check_lengths(table.count, "X", labels)
    options = settings.matched(labels.classes).options
    _core.check_limits(table.features, len(labels.classes), options.scatter, table.count)
    values, epsilons = table.convert()
    with naming(labels.classes, table.names) as names:
        posteriors, warnings = _core.leave_one_out(
            values, labels.lookup, len(labels.classes), epsilons, options, threads
        )
    warn(*names.warnings(warnings))
    return posteriors

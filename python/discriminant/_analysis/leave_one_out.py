"""Leave-one-out cross-validation."""

from __future__ import annotations

import numpy as np

from .. import _core
from .._estimators.gaussian import Gaussian
from .._inputs.labels import as_labels, check_lengths
from .._inputs.numbers import as_weights, nothing_to_fit
from .._inputs.sources import in_memory
from .._inputs.table import Table
from .._support.errors import error, naming, warn
from .._support.types import Data, Floats


def leave_one_out(estimator: Gaussian, X: Data, y: Data, sample_weight: Data = None) -> Floats:
    """Each row's posteriors under a model fitted on all the other rows, rows by sorted labels.

    Parameters
    ----------
    estimator : LDA, QDA, NaiveLDA or NaiveQDA
        Only its options are used. The priors stay those of the full data. With `robust=True`
        or missing values, each row costs a whole fit.
    X : array-like or data frame of shape (n_rows, n_features)
        A Dask collection is brought into memory.
    y : array-like of shape (n_rows,)
    sample_weight : array-like of shape (n_rows,), optional
        Frequencies. A row is left out with its whole weight. A label without any has no column.

    Examples
    --------
    >>> leave_one_out(LDA(), [[0], [1], [2], [7], [8], [9]], [0, 0, 0, 1, 1, 1]).argmax(axis=1)
    array([0, 0, 0, 1, 1, 1])
    """
    if not isinstance(estimator, Gaussian):
        raise error(
            "unsupported",
            "leave_one_out needs the posteriors of an LDA, QDA, NaiveLDA or NaiveQDA "
            "instance, not {type}",
            TypeError,
            type=type(estimator).__name__,
        )
    settings = estimator._settings()
    X, y, sample_weight = in_memory(X, y, sample_weight)
    threads = settings.threads
    table, labels = Table(X), as_labels(y, "y", threads)
    check_lengths(table.count, "X", labels)
    weights, classes = as_weights(sample_weight, table.count), labels.classes
    if weights is not None:
        weighted = _core.count_rows(labels.lookup.read(), len(classes), weights) > 0
        if not weighted.any():
            raise nothing_to_fit(table.count)
        classes = classes[weighted]
        # A row whose class has no weight is not read, so it can have any class index.
        labels.renumber(np.maximum(weighted.cumsum() - 1, 0))
    if settings.labelled:  # rejection changes no posterior, so a rate may have any distance
        settings = settings._replace(distance=1.0).matched(classes)
    options = settings.options
    _core.check_limits(table.features, len(classes), options.scatter, table.count)
    values, epsilons = table.convert()
    with naming(classes, table.names) as names:
        batch = values, labels.lookup, len(classes), weights, epsilons
        posteriors, warnings = _core.leave_one_out(batch, options, threads)
    warn(*names.warnings(warnings))
    return posteriors

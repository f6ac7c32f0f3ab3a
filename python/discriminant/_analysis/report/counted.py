"""Statistics for tests, which count rows by their weights."""

import numpy as np

from ... import _core
from ..._inputs.dask_blocks import is_lazy
from ..._inputs.numbers import as_array, as_floats
from ..._metrics.doubts import count_doubt
from ..._model.named_statistics import NamedStatistics, gather
from ..._support.errors import error
from ..._support.types import Data


def gathered(X: Data, y: Data, weights: Data, scatter: _core.Scatter) -> NamedStatistics:
    statistics, elapsed = gather((X, y, weights), scatter, None, 0)
    if len(statistics.schema.classes) == 0:
        raise error("no_weight") if elapsed.rows else error("no_rows", name="X")
    return statistics


def weight_doubts(statistics: NamedStatistics, weights: Data, figures: str) -> list[Exception]:
    """By the weights if they are at hand, and otherwise by the classes' totals."""
    counts = np.array(statistics.core.weights)
    if weights is not None and not is_lazy(weights):
        counts = as_floats(np.atleast_1d(as_array(weights, "sample_weight")), "sample_weight")
    doubt = count_doubt(counts, "the tests", figures)
    return [doubt] if doubt else []

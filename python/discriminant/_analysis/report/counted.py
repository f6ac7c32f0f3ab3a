"""Statistics for tests, which take complete rows and count them by their weights."""

import numpy as np

from ... import _core
from ..._inputs.dask_blocks import is_lazy
from ..._inputs.labels import as_labels
from ..._inputs.numbers import as_weights
from ..._metrics.doubts import are_counts
from ..._model.named_statistics import NamedStatistics, gather
from ..._support.errors import error
from ..._support.types import Data


def gathered(
    X: Data, y: Data, weights: Data, scatter: _core.Scatter
) -> tuple[NamedStatistics, bool]:
    """Also whether the weights may be counts of rows, as far as they are at hand."""
    try:
        statistics, elapsed = gather((X, y, weights), scatter, None, 0)
    except ValueError as raised:  # the models' remedy for a missing cell does not serve here
        fields = vars(raised)
        if fields.get("cause") != "not_finite" or fields["column"] is None or is_lazy(X):
            raise
        raise error("incomplete_cell", row=fields["row"], column=fields["column"]) from None
    if len(statistics.schema.classes) == 0:
        raise error("no_weight") if elapsed.rows else error("no_rows", name="X")
    own = None if is_lazy(X) else as_weights(weights, elapsed.rows)
    return statistics, own is None or are_counts(own, as_labels(y).lookup.read())


def weight_doubts(statistics: NamedStatistics, counted: bool, figures: str) -> list[Exception]:
    if counted and are_counts(np.array(statistics.core.weights)):
        return []
    return [error("not_counts", UserWarning, figures=figures)]

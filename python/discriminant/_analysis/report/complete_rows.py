"""Statistics for the classical tests, which take only complete rows."""

from ... import _core
from ..._inputs.dask_blocks import is_lazy
from ..._inputs.sources import row_source
from ..._model.named_statistics import NO_OPTIONS, Gathered, gather
from ..._support.errors import error
from ..._support.types import Data


def gather_complete(X: Data, y: Data, weights: Data, scatter: _core.Scatter) -> Gathered:
    try:
        gathered = gather(row_source(X, y, weights), NO_OPTIONS, 0, scatter)
    except ValueError as raised:
        # The core's message advises `missing='marginalize'`, which the tests do not have.
        fields = vars(raised)
        if fields.get("cause") != "not_finite" or fields["column"] is None or is_lazy(X):
            raise
        raise incomplete_cell(fields["row"], fields["column"]) from None
    gathered.check_not_empty()
    return gathered


def incomplete_cell(row: int, column: object) -> Exception:
    return error(
        "not_finite",
        "X contains NaN or infinity in {row:row}, {column:column}; remove the row, or fill in "
        "the value",
        row=row,
        column=column,
    )

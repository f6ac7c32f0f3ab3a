"""A column whose cells are vectors, as embeddings are usually stored, as a matrix."""

import numpy as np

from .._support.optional import is_instance
from .._support.types import Array, Data
from .numbers import as_stored, is_missing


def as_matrix(X: Data) -> Array:
    """`as_stored`, except that a column of vectors becomes rows by features.

    A missing vector becomes a row of NaN.
    """
    if is_instance(getattr(X, "dtype", None), "pandas", "ArrowDtype") and X.ndim == 1:
        X = X.array.__arrow_array__()
    if (matrix := _arrow_matrix(X)) is not None:
        return matrix
    array = as_stored(X, "X")
    if array.ndim != 1 or array.dtype != object:
        return array
    if (first := next(filter(_is_vector, array[:100]), None)) is None:
        return array
    rows = [[np.nan] * len(first) if is_missing(cell) else cell for cell in array]
    return as_stored(rows, "X")


def tensor_order(kind: Data) -> Array | None:
    """Where an Arrow type stores each value of a tensor, if that is not in row-major order."""
    permutation = getattr(kind, "permutation", None)
    if not permutation or permutation == sorted(permutation):
        return None
    return np.arange(np.prod(kind.shape)).reshape(kind.shape).transpose(permutation).ravel()


def _is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _arrow_matrix(column: Data) -> Array | None:
    """The values of Arrow's fixed-size lists or tensors, in place if they are in one chunk."""
    kind = getattr(column, "type", None)
    if not is_instance(getattr(kind, "storage_type", kind), "pyarrow", "FixedSizeListType"):
        return None
    if hasattr(column, "chunks"):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    lists: Data = getattr(column, "storage", column)
    matrix = as_stored(lists.flatten(), "X").reshape(-1, lists.type.list_size)
    if lists.null_count:
        present, matrix = matrix, np.full((len(lists), matrix.shape[1]), np.nan)
        matrix[np.asarray(lists.is_valid())] = present
    order = tensor_order(kind)
    return matrix if order is None else matrix[:, order]

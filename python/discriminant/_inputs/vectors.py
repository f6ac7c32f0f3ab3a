"""A column whose cells are vectors, as embeddings are usually stored, as a matrix."""

from .._support.optional import is_instance
from .._support.types import Array, Data
from .numbers import as_array


def as_matrix(X: Data) -> Array:
    """`as_array`, except that a column of vectors becomes rows by features."""
    if (matrix := _arrow_matrix(X)) is not None:
        return matrix
    array = as_array(X, "X")
    if array.ndim == 1 and array.dtype == object and any(map(_is_vector, array[:100])):
        return as_array(list(array), "X")
    return array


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
    if lists.null_count:
        return None
    return as_array(lists.flatten(), "X").reshape(len(lists), lists.type.list_size)

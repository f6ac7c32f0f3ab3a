"""From whatever holds the user's numbers to a float array that the core can read."""

from collections import deque
from collections.abc import Sequence, Sized
from decimal import Decimal
from numbers import Number, Real
from typing import Any

import numpy as np

from .. import _core
from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data, Names

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
#: With bfloat16, which NumPy lacks, these are the types of feature that the core reads as they are.
READ_IN_PLACE = (*_FLOATS, *map(np.dtype, ["f2", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]))


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    """The type of the package ml_dtypes, or the record that holds such values from DLPack."""
    return dtype.name == "bfloat16" or dtype.names == ("bfloat16",)


def is_read_in_place(values: Data) -> bool:
    """Whether the core can read this as it is."""
    return type(values) is np.ndarray and (
        values.dtype in READ_IN_PLACE or is_bfloat16(values.dtype)
    )


def has_mask(values: object) -> bool:
    """Whether this is a masked array.

    It avoids importing `numpy.ma`, which takes longer than most fits.
    """
    return type(values) is not np.ndarray and is_instance(values, "numpy.ma", "MaskedArray")


def is_missing(value: Any) -> bool:
    """True for None, NaN, NaT and pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, Number | np.datetime64) and bool(value != value)


def as_array(values: Data, name: str) -> Array:
    """`as_stored`, in a type that NumPy can compute with."""
    array = as_stored(values, name)
    return as_floats(array, name) if array.dtype.kind == "V" and is_bfloat16(array.dtype) else array


def as_stored(values: Data, name: str) -> Array:
    """`np.asarray`, except that a mask is kept and the cells of a sequence never become text."""
    if has_mask(values):
        return values if np.ma.is_masked(values) else np.asarray(values)
    if hasattr(type(values), "toarray"):
        raise error(
            "type",
            "{name} is sparse, and a covariance needs dense data; pass {name}.toarray()",
            TypeError,
            name=name,
        )
    try:
        array = _converted(_without_dictionaries(values))
    except ValueError:
        if isinstance(values, Sequence):
            _refuse_ragged(values, name)
        raise
    if array.dtype.kind in "US" and isinstance(values, Sequence):
        array = np.asarray(values, dtype=object)
    rows = values if array.ndim > 1 and isinstance(values, list | tuple | deque) else ()
    if set(map(type, rows)) <= {list, tuple, np.ndarray}:
        return array
    if any(_without_dictionaries(row) is not row for row in rows):
        return as_stored(list(map(_without_dictionaries, rows)), name)
    if any(map(has_mask, rows)):
        return as_stored(np.ma.MaskedArray(array, list(map(np.ma.getmaskarray, rows))), name)
    return array


def _converted(values: Data) -> Array:
    if not hasattr(type(values), "__dlpack__"):
        try:
            return np.asarray(values)
        except TypeError:  # as for rows that are tensors of bfloat16
            if not isinstance(values, list | tuple):
                raise
            return np.array(list(map(_converted, values)))
    try:
        return np.asarray(values) if hasattr(type(values), "__array__") else np.from_dlpack(values)
    except (TypeError, BufferError, RuntimeError):
        # PyTorch may keep a negation pending, which DLPack would lose.
        resolved = values.resolve_neg() if hasattr(values, "resolve_neg") else values
        if (array := _core.bfloat16_array(resolved.__dlpack__())) is None:
            raise
        return array


def _without_dictionaries(values: Data) -> Data:
    """Decode Arrow's dictionary columns.

    Converted to NumPy directly, their nulls would silently become one of the dictionary's values.
    """
    if is_instance(values, "pyarrow", "ListScalar") and values.is_valid:
        return _without_dictionaries(values.values)
    if is_instance(getattr(values, "type", None), "pyarrow", "DictionaryType"):
        return values.cast(values.type.value_type)
    if is_instance(getattr(values, "schema", None), "pyarrow", "Schema"):
        return values.from_arrays(
            [*map(_without_dictionaries, values.columns)], values.schema.names
        )
    return values


def _refuse_ragged(rows: Sequence[object], name: str) -> None:
    lengths = [len(row) if isinstance(row, Sized) else 1 for row in rows]
    for i, length in enumerate(lengths):
        if length != lengths[0]:
            raise error(
                "shape",
                "{row:row} of {name} has {length} value(s), but row 0 has {first}; give every "
                "row the same length",
                row=i,
                name=name,
                length=length,
                first=lengths[0],
            ) from None


def as_features(array: Array) -> Array:
    """The array itself if the core can read it as X, and otherwise a copy in floats."""
    return array if is_read_in_place(array) else as_floats(array, "X")


def epsilon_of(dtype: np.dtype[Any]) -> float:
    """The core's `epsilon_of` for a floating-point type, or 0 for any other type."""
    if dtype.itemsize == 2 and (dtype.kind == "f" or is_bfloat16(dtype)):
        return 2.0**-12 if dtype.char == "e" else 2.0**-9
    return float(np.finfo(dtype).eps) if dtype.kind == "f" else 0.0


def as_floats(array: Array, name: str, column: Names = ()) -> Array:
    """The array itself if it is float32 or float64, else a copy. Missing values become NaN.

    If the array is one column of a frame, `column` holds that column's name.
    """
    if type(array) is not np.ndarray and has_mask(array):
        hidden = np.ma.getmaskarray(array)
        return np.where(hidden, np.nan, as_floats(np.asarray(array), name, column))
    if array.dtype in _FLOATS:
        return array
    if is_bfloat16(array.dtype):  # the upper half of a float32
        return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    kind = array.dtype.kind
    if kind == "c":
        raise error(
            "type",
            "Complex data not supported in {name}; give real and imaginary parts as columns",
            name=name,
        )
    if kind in "biuf" or (kind == "V" and np.can_cast(array.dtype, np.float32)):
        narrow = kind == "f" and array.itemsize <= 4
        with np.errstate(over="ignore"):
            return array.astype(np.float32 if narrow else np.float64)
    if kind == "O" and all(map(_is_number_type, set(map(type, array.flat)))):
        try:
            return array.astype(np.float64)
        except OverflowError:
            pass  # the search below names the cell
    converted = np.empty(array.shape)
    for index in np.ndindex(array.shape):
        converted[index] = _as_float(array[index], name, index + column)
    return converted


def _is_number_type(cls: type) -> bool:
    return issubclass(cls, Real | Decimal | np.bool_) and not issubclass(cls, np.timedelta64)


def _as_float(cell: Any, name: str, place: tuple[Any, ...]) -> float:
    if is_missing(cell):
        return np.nan
    cause, category, advice = (
        "type",
        ValueError,
        ", which is not a real number; convert it or leave it out",
    )
    if _is_number_type(type(cell)):
        try:
            return float(cell)
        except OverflowError:
            cause, advice = "magnitude", ", which is too large for float64; rescale it"
    elif isinstance(cell, str | bytes):
        advice = ", which is text; convert it to numbers or leave it out"
    elif isinstance(cell, dict | list | tuple | set | np.ndarray):
        category = TypeError  # type: ignore[assignment]
        advice = "; the argument must be free of strings and hold a number per cell"
    where = dict(zip(("row", "column"), place, strict=False))
    text = "{name} has {cell!r} in {row:row}" + ", {column:column}" * ("column" in where)
    raise error(cause, text + advice, category, name=name, cell=cell, **where)


def nothing_to_fit(rows: int) -> Exception:
    """The error for data of this many rows, of which none has a positive weight."""
    if rows:
        return error("weight", "every sample_weight is zero; give some rows a positive weight")
    return error("shape", "{name} has no rows; at least one is needed", name="X")


def as_weights(weights: Data, rows: int) -> Array | None:
    """One weight per row. The core checks their values."""
    if weights is None:
        return None
    array = as_array(weights, "sample_weight")
    if array.shape not in ((), (rows,)):
        raise error(
            "shape",
            "sample_weight has shape {shape} for {rows} rows; give one weight per row",
            shape=array.shape,
            rows=rows,
        )
    floats = as_floats(np.atleast_1d(array), "sample_weight")
    return np.broadcast_to(floats, rows)

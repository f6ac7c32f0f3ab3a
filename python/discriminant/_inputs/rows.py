"""A single row. The cells of a dict or a Series are matched to the columns by name."""

from collections.abc import Mapping

import numpy as np

from .._support.errors import error
from .._support.types import Array, Data, Names
from .frames import NamedRow, check_names, column_names
from .matching import axis_labels, permutation
from .numbers import as_array, as_floats, as_stored


def in_column_order(x: Data, features: int, names: Names | None) -> Data:
    if isinstance(x, tuple) and permutation(getattr(x, "_fields", ()), names or ()):
        x = x._asdict()  # type: ignore[attr-defined]
    axes = axis_labels(x) if column_names(x) is None else None
    is_dict = isinstance(x, Mapping)
    if not axes or (names is None and not is_dict):
        return x
    cells = as_array(list(x.values()) if is_dict else x, "x")
    if tuple(axes[0]) == names:
        return cells
    if (order := permutation(axes[0], names or range(features))) is not None:
        return cells[order]
    check_names(tuple(axes[0]), names)
    if is_dict:
        raise error(
            "shape",
            "x is a dict with the keys {keys!l}, but the columns are {columns!l}; give a list "
            "of values, or fit on named columns",
            keys=axes[0],
            columns=names or range(features),
        )
    return cells


def row_as_table(x: Data) -> Data:
    """One row of any width as a table, which keeps its column names."""
    if len(axis_labels(x)) == 1:
        return NamedRow(x)
    table = x if column_names(x) is not None else as_stored(x, "x")
    if len(table.shape) == 1:
        return table[None]
    if len(table.shape) != 2 or table.shape[0] != 1:
        raise error(
            "shape",
            "x has shape {shape}; give one row, or use partial_fit for several",
            shape=table.shape,
        )
    return table


def one_row(x: Data, features: int, names: Names | None, owner: str) -> Array:
    """Convert one row to a contiguous float array, in the order of the fit's columns."""
    if type(x) not in (np.ndarray, list, tuple):
        check_names(column_names(x), names)
        x = in_column_order(x, features, names)
    array = as_array(x, "x")
    if array.shape not in ((features,), (1, features)):
        raise error(
            "shape",
            "x has shape {shape}, but {owner} is expecting one row of {features} features; "
            "use the batch methods for several rows",
            shape=array.shape,
            owner=owner,
            features=features,
        )
    floats = as_floats(array.reshape(1, features), "x")
    return np.require(floats[0], requirements=["C", "A", "E"])

"""Data frames from pandas, polars and pyarrow, none of which is imported here."""

import sys
from collections.abc import Iterator

import numpy as np

from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data, Names
from .numbers import READ_IN_PLACE, as_floats, as_stored, epsilon_of


class NamedRow:
    """A dict or a Series, as a frame of one row."""

    def __init__(self, row: Data) -> None:
        self.names, self.shape = tuple(row.keys()), (1, len(row))
        self.columns = [[cell] for _, cell in row.items()]


def column_names(X: Data) -> Names | None:
    """None if X is not a frame."""
    if is_instance(X, "pandas", "DataFrame"):
        return tuple(X.columns.tolist())
    if is_instance(X, "polars", "DataFrame"):
        return tuple(X.columns)
    if is_instance(X, "pyarrow", "Table") or is_instance(X, "pyarrow", "RecordBatch"):
        return tuple(X.schema.names)
    if type(X) is NamedRow:
        return X.names
    if is_instance(X, "polars", "LazyFrame"):
        raise error("type", "X is a lazy frame; pass X.collect()", TypeError)
    return None


def framed(rows: Data) -> Data:
    """A list of Series that have the same labels, as a frame. Anything else stays as it is."""
    if type(rows) not in (list, tuple) or not rows:
        return rows
    if not all(is_instance(row, "pandas", "Series") for row in rows):
        return rows
    first = rows[0].index
    if not all(row.index.equals(first) or set(row.index) == set(first) for row in rows):
        return rows
    return sys.modules["pandas"].DataFrame(list(rows))


def are_text(names: Names | None) -> bool:
    return names is not None and all(isinstance(name, str) for name in names)


def frame_values(X: Data, names: Names) -> tuple[Array, list[float]]:
    """A frame's values as the core reads them, and the machine epsilon of each column's type.

    That list is empty if all the columns have the type of the array.
    """
    if is_instance(X, "pandas", "DataFrame"):
        types = set(X.dtypes.tolist())
        if len(types) == 1 and any(t is known for t in types for known in READ_IN_PLACE):
            return X.to_numpy(), []
    values = np.empty((X.shape[0], len(names)), order="F")
    epsilons = []
    for j, column in enumerate(_columns(X)):
        if column.ndim != 1 or (column.dtype == object and any(map(np.ndim, column[:1]))):
            raise error(
                "type",
                "{name:column} of X is nested; pass that column alone if its vectors are the rows, "
                "or give each value its own column",
                name=names[j],
            )
        values[:, j] = as_floats(column, "X", names[j : j + 1])
        epsilons.append(epsilon_of(column.dtype))
    return values, epsilons


def _columns(X: Data) -> Iterator[Array]:
    if not is_instance(X, "pandas", "DataFrame"):
        columns = X.get_columns() if hasattr(X, "get_columns") else X.columns
        yield from (as_stored(column, "X") for column in columns)
        return
    for name, column in X.items():
        if type(column.dtype).__name__ == "SparseDtype":
            raise error(
                "type",
                "{name:column} of X is sparse; convert it with .sparse.to_dense()",
                TypeError,
                name=name,
            )
        # A nullable pandas type has this.
        stored = getattr(column.dtype, "numpy_dtype", None)
        if stored is not None and stored.kind in "biuf":
            yield column.to_numpy(stored if stored.kind == "f" else np.float64, na_value=np.nan)
        else:
            yield column.to_numpy()


def check_names(given: Names | None, fitted: Names | None) -> None:
    """Refuse column names that differ from those of the fit.

    Columns that are merely numbered from 0 are matched by position.
    """
    if given is None or fitted is None or given == fitted:
        return
    if repr(given) == repr(fitted):
        # The names are the same, but one is NaN, which is unequal to itself.
        return
    unseen, missing = set(given) - set(fitted), set(fitted) - set(given)
    if (unseen or missing) and any(names == tuple(range(len(names))) for names in (given, fitted)):
        return
    changes = (
        ""
        if unseen or missing
        else "Feature names must be in the same order as they were in fit.\n"
    )
    for title, names in (
        ("unseen at fit time", unseen),
        ("seen at fit time, yet now missing", missing),
    ):
        if names:
            listed = sorted(map(str, names))[:5] + ["..."] * (len(names) > 5)
            changes += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed)
    raise error(
        "shape",
        "The feature names should match those that were passed during fit.\n{changes}Select "
        "the columns of the fit, as in X[model.feature_names_in_].",
        changes=changes,
    )

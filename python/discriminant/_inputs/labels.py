"""Class labels: integers, booleans or strings, in any container."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._support.errors import as_in_sklearn, error, warn
from .._support.optional import is_instance
from .._support.types import Array, Data, Label
from .numbers import as_array, has_mask, is_missing

_INT64 = np.dtype(np.int64)


class Labels(NamedTuple):
    """A column of labels. `lookup` gives the core each row's position in `classes`."""

    classes: Array  # distinct and sorted
    lookup: _core.LabelIndex

    def renumber(self, numbers: Array) -> _core.LabelIndex:
        """Make the lookup give `numbers[k]` for the rows of `classes[k]`."""
        self.lookup.renumber(numbers.tolist())
        return self.lookup


def as_labels(y: Data, name: str = "y", threads: int = 0) -> Labels:
    """Encode labels, refusing missing, continuous and mixed ones."""
    keys, values = _keyed(y, name)
    if values is None and keys.dtype is _INT64:
        labels = Labels(*_core.indexed_integers(keys, threads))
    else:
        labels = _sorted(keys, values, name, threads, isinstance(y, Sequence))
    if len(labels.classes) > _core.max_classes:
        raise error(
            "limit",
            "{name} has more distinct labels than the limit of {limit} classes; check that "
            "the labels are classes, or merge some",
            name=name,
            limit=_core.max_classes,
        )
    return labels


class Keys(NamedTuple):
    """A column of groups or fold numbers, coded by its distinct values.

    Unlike labels, these may be fractions, and there is no limit on how many there are.
    """

    values: Array  # distinct and sorted
    codes: Array  # each row's position in them


def as_keys(column: Data, name: str, rows: int, threads: int = 0) -> Keys:
    shape = np.shape(column) if hasattr(column, "shape") else as_array(column, name).shape
    if shape not in ((rows,), (rows, 1)):
        raise error(
            "shape",
            "{name} has shape {shape} for {rows} rows; give one value per row",
            name=name,
            shape=shape,
            rows=rows,
        )
    keys, values = _keyed(as_array(column, name)[:, 0] if len(shape) == 2 else column, name)
    index = _core.LabelIndex(keys, threads)
    first_rows: Any = index.first_rows
    if len(first_rows) <= _core.max_classes:
        codes = index.read()
    else:
        _, first_rows, codes = np.unique(keys, return_index=True, return_inverse=True)
    distinct = keys[first_rows] if values is None else values[keys[first_rows]]
    for key, row in zip(distinct, first_rows, strict=True) if distinct.dtype == object else ():
        if is_missing(key):
            raise _missing(name, row)
    if not _are_ordered_values(distinct):
        distinct = _present(distinct, first_rows, name)
    ordered, positions = np.unique(distinct, return_inverse=True)
    return Keys(ordered, positions.astype(np.int32)[codes])


def _are_ordered_values(keys: Array) -> bool:
    """Whether the values are dates, periods, intervals or similar sortable objects, which are
    allowed as groups but not as labels.
    """
    types = set(map(type, keys)) if keys.dtype == object else ()
    if len(types) != 1 or family(keys[0]):
        return False
    try:
        return all(first < second for first, second in pairwise(sorted(keys)))
    except TypeError:
        return False


def _sorted(keys: Array, values: Array | None, name: str, threads: int, listed: bool) -> Labels:
    index = _core.LabelIndex(keys, threads)
    first_rows = index.first_rows
    distinct = keys[first_rows] if values is None else values[keys[first_rows]]
    distinct = _checked(distinct, first_rows, name)
    if distinct.dtype == object and listed:
        distinct = np.array(distinct.tolist())
    order = distinct.argsort()
    classes = distinct[order]
    if distinct.dtype.kind in "iuUS":
        positions = order.argsort()
    else:  # equal labels may differ in their bytes, as 0.0 and -0.0 do
        classes, positions = np.unique(distinct, return_inverse=True)
    index.assign(positions.tolist())
    return Labels(classes, index)


def _keyed(y: Data, name: str) -> tuple[Array, Array | None]:
    """Return an array whose items the core can compare by their bytes.

    If that is an array of codes, also return the labels that the codes stand for.
    """
    if type(y) is np.ndarray:
        if y.ndim == 1 and y.dtype.kind in "biuUS":
            return y, None
        y = as_array(y, name)
    else:
        if y is None:
            raise error(
                "label",
                "this requires {name} to be passed, but the target {name} is None",
                name=name,
            )
        if is_instance(y, "pandas", "Series") and not isinstance(y.dtype, np.dtype):
            codes, uniques = y.factorize()
            if len(codes) and codes.min() < 0:
                raise _missing(name, int(codes.argmin()))
            return codes, np.asarray(uniques)
        y = as_array(y, name)
    if y.ndim == 2 and y.shape[1] == 1:
        warn(
            error(
                "shape",
                "A column-vector y was passed when a 1d array was expected; pass {name}.ravel()",
                as_in_sklearn("DataConversionWarning", UserWarning),
                name=name,
            )
        )
        y = y[:, 0]
    if y.ndim != 1:
        raise error(
            "shape",
            "{name} should be a 1d array with one label per row, but has shape {shape}; for "
            "one-hot labels, pass their argmax",
            name=name,
            shape=y.shape,
        )
    if has_mask(y):
        raise _missing(name, int(y.mask.argmax()))
    if y.dtype.kind == "c":
        raise error(
            "label", "Complex data not supported in {name}; use integers or strings", name=name
        )
    if y.dtype.kind == "V":
        raise error(
            "label",
            "Unknown label type {dtype} in {name}; use integers or strings",
            dtype=y.dtype,
            name=name,
        )
    if y.dtype.kind in "biuUSmM" or y.dtype.char in "efd":
        return y, None
    return _keyed_objects(y, name)


def _keyed_objects(y: Array, name: str) -> tuple[Array, Array]:
    try:
        codes = {label: code for code, label in enumerate(dict.fromkeys(y))}
        keys = np.fromiter(map(codes.__getitem__, y), np.min_scalar_type(len(codes)), len(y))
    except (TypeError, KeyError):  # a cell that cannot be hashed, or is not equal to itself
        _checked_objects(y.astype(object), range(len(y)), name)
        raise
    return keys, np.fromiter(codes, object, len(codes))


def _missing(name: str, row: int) -> Exception:
    return error(
        "label",
        "{name} has a missing label (NaN or None) in {row:row}; remove the row",
        name=name,
        row=row,
    )


def _present(distinct: Array, rows: Sequence[int], name: str) -> Array:
    if distinct.dtype == object:
        distinct = _checked_objects(distinct, rows, name)
    if distinct.dtype.kind in "fmM" and np.isnan(distinct).any():
        raise _missing(name, rows[int(np.isnan(distinct).argmax())])
    return distinct


def _checked(distinct: Array, rows: Sequence[int], name: str) -> Array:
    distinct = _present(distinct, rows, name)
    if distinct.dtype.kind == "f":
        continuous = np.isinf(distinct) | (distinct != np.floor(distinct))
        if continuous.any():
            first = int(continuous.argmax())
            raise error(
                "label",
                "Unknown label type: continuous. {name} has {label:class} in {row:row}; use "
                "integers, booleans or strings as classes, and no infinity",
                name=name,
                label=distinct[first],
                row=rows[first],
            )
    return distinct if distinct.dtype.isnative else distinct.astype(distinct.dtype.newbyteorder())


def family(label: Any) -> str | None:
    """'text', 'bytes', 'times' or 'numbers', or None for what cannot be a label.

    The classes of one model must all be of one family.
    """
    if isinstance(label, str):
        return "text"
    if isinstance(label, bytes):
        return "bytes"
    if isinstance(label, np.datetime64 | np.timedelta64):
        return "times"
    return "numbers" if isinstance(label, Real | np.bool_) else None


def _checked_objects(labels: Array, rows: Sequence[int], name: str) -> Array:
    """Check labels of dtype object.

    Strings are returned as they are, and numbers in the NumPy type that holds them exactly.
    """
    for label, row in zip(labels, rows, strict=True):
        if is_missing(label):
            raise _missing(name, row)
        if family(label) is None:
            raise error(
                "label",
                "Unknown label type: {name} has {label!r} in {row:row}; use integers, "
                "booleans or strings",
                name=name,
                label=label,
                row=row,
            )
        if family(label) != family(labels[0]):
            raise error(
                "label",
                "{name} mixes {first!r} in row {start} with {label:class} in {row:row}; give "
                "all labels one type",
                name=name,
                first=labels[0],
                start=rows[0],
                label=label,
                row=row,
            )
    if len(labels) == 0 or isinstance(labels[0], str | bytes):
        return labels
    natural = np.array(labels.tolist())
    return natural if natural.tolist() == labels.tolist() else labels


def check_comparable(classes: Array, others: Array, name: str, other_name: str) -> None:
    if len(classes) and len(others) and family(classes[0]) != family(others[0]):
        raise error(
            "label",
            "{name} has labels such as {label:class}, but {other} has {theirs!r}; give all "
            "labels one type",
            name=name,
            label=classes[0],
            other=other_name,
            theirs=others[0],
        )


def union_of(classes: Array, others: Array, name: str, other_name: str) -> Array:
    """The sorted labels of both."""
    check_comparable(classes, others, name, other_name)
    kinds = {classes.dtype.kind, others.dtype.kind}
    if kinds == {"i", "u"} and np.result_type(classes, others).kind == "f":
        classes = classes.astype(object)  # float64 would merge large integers
    return np.union1d(classes, others)


def positions_in(known: Array, classes: Array) -> Array:
    """The position of each of `classes` in `known`, or -1. If a label occurs twice, the last
    counts.
    """
    lookup = {label: k for k, label in enumerate(known.tolist())}
    return np.array([lookup.get(label, -1) for label in classes.tolist()], dtype=np.intp)


def check_known(labels: Array, classes: Array) -> None:
    for label in labels[positions_in(classes, labels) < 0]:
        raise error(
            "label",
            "y has {label:class}, but the classes are {classes!l}; leave those rows out",
            label=label,
            classes=classes,
        )


def check_lengths(
    rows: int, name: str, labels: Labels, labels_name: str = "y", least: int = 1
) -> None:
    if labels.lookup.rows != rows:
        raise error(
            "shape",
            "{name} has {rows} rows, but {labels} has {count} labels; the lengths must match",
            name=name,
            rows=rows,
            labels=labels_name,
            count=labels.lookup.rows,
        )
    if rows < least:
        raise error("shape", "{name} has no rows; at least one is needed", name=name)


def positive_position(classes: Array, pos_label: Label) -> int:
    """Where the positive class stands in `classes`; -1 if the only class is the negative one."""
    if pos_label is None:
        seen = set(classes.tolist())
        if not (seen <= {0, 1} or seen <= {-1, 1}):
            raise error(
                "label",
                "the labels are {classes!l}; name the positive one with pos_label",
                classes=classes,
            )
        pos_label = 1
    if family(pos_label) is not None:
        position = int(positions_in(classes, np.array([pos_label]))[0])
        if position >= 0 or (len(classes) == 1 and family(pos_label) == family(classes[0])):
            return position
    raise error(
        "label",
        "pos_label={label:class} is not among the labels {classes!l}",
        label=pos_label,
        classes=classes,
    )

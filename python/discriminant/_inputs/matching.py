"""Arguments that carry labels of their own, such as a Series, a frame or a dict."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data, Label
from .frames import column_names, framed
from .numbers import as_array

_UNLABELLED = frozenset({np.ndarray, type(None)})


def index_of(values: Data) -> Any:
    """The row labels of a pandas object, or None."""
    labelled = is_instance(values, "pandas", "Series") or is_instance(values, "pandas", "DataFrame")
    return values.index if labelled else None


def row_names(*arguments: Data) -> Any:
    """The pandas index that best identifies these rows, or None.

    Any other is preferred to a default index of 0, 1, 2 and so on.
    """
    indexes = [index for index in map(index_of, arguments) if index is not None]
    return min(indexes, key=_counts_from_zero, default=None)


def _counts_from_zero(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def axis_labels(values: Data) -> list[list[Label]]:
    """The labels along each axis of a dict, Series or frame, or an empty list for other values.

    The rows of a frame without an index are numbered from 0.
    """
    if isinstance(values, Mapping):
        return [list(values)]
    if index_of(values := framed(values)) is not None:
        return [(a.get_level_values(0) if a.nlevels == 1 else a).tolist() for a in values.axes]
    names = column_names(values)
    return [] if names is None else [list(range(len(values))), list(names)]


def permutation(labels: Sequence[Label], wanted: Sequence[Label]) -> list[int] | None:
    """The position in `labels` of each wanted label, or None unless the two hold the same labels.

    If they do not match as they are, they are compared as text.
    """
    for spelled, sought in ((labels, wanted), (map(str, labels), map(str, wanted))):
        places = {label: place for place, label in enumerate(spelled)}
        order = [places.get(label, -1) for label in sought]
        if sorted(order) == list(range(len(labels))):
            return order
    if all(isinstance(label, np.datetime64 | np.timedelta64) for label in wanted):
        order = [next((i for i, own in enumerate(labels) if own == time), -1) for time in wanted]
        if sorted(order) == list(range(len(labels))):
            return order
    return None


def _are_titles(labels: list[Label], endings: Sequence[Label]) -> bool:
    """Whether the labels are one word before each ending, as in "p0", "p1" or "true ill"."""
    stem = str(labels[0]).removesuffix(str(endings[0])) if labels and endings else ""
    is_word = any(map(str.isalpha, stem))
    return is_word and labels == [f"{stem}{ending}" for ending in endings]


def _order(labels: list[Label], wanted: list[Label], name: str, ordered: bool) -> list[int] | None:
    """The order that takes `labels` to `wanted`, or None to take the values by position.

    That is allowed only for `ordered` values, and not for a dict.
    """
    order = permutation(labels, wanted)
    if order is not None or (
        ordered and list(map(str, labels)) == list(map(str, range(len(labels))))
    ):
        return order
    if ordered and set(labels).isdisjoint(wanted):
        if _are_titles(labels, range(len(labels))) or _are_titles(labels, wanted):
            return None
        raise error(
            "label",
            "{name} has the labels {labels!l}, which are not {wanted!l}; rename them, or pass an "
            "array in that order",
            name=name,
            labels=labels,
            wanted=wanted,
        )
    spare, lacking = Counter(labels) - Counter(wanted), Counter(wanted) - Counter(labels)
    fault = (
        "the labels {labels!l}, without {label:class}" if lacking else "the label {label:class} too"
    )
    text = "{name} has " + fault + "; give it exactly {wanted!l}"
    raise error(
        "label", text, name=name, label=next(iter(lacking or spare)), labels=labels, wanted=wanted
    )


def by_label(values: Data, name: str, *wanted: list[Label] | None) -> Data:
    """Reorder a dict, Series or frame so that each axis follows its list in `wanted`.

    An axis whose list is None stays as it is. If both axes want the same list, as a cost matrix
    does, and only one has labels, the other is put in the same order.
    """
    axes = axis_labels(values := framed(values))
    if len(axes) != len(wanted):
        return values
    ordered = not isinstance(values, Mapping)
    array = as_array(values if ordered else list(values.values()), name)
    orders = [
        own and _order(labels, own, name, ordered) for labels, own in zip(axes, wanted, strict=True)
    ]
    if wanted[0] is wanted[-1] and len(axes[0]) == len(axes[-1]):
        orders = [order or orders[0] or orders[-1] for order in orders]
    for axis, order in enumerate(orders):
        if order and order != sorted(order):
            array = array.take(order, axis)
    return array


def check_row_order(names: Sequence[str], *arguments: Data) -> None:
    """Rows pair by position, so refuse pandas indexes that would pair them otherwise."""
    if _UNLABELLED.issuperset(map(type, arguments)):
        return
    indexes = {name: index_of(values) for name, values in zip(names, arguments, strict=True)}
    labelled = [name for name, index in indexes.items() if index is not None]
    for first, second in itertools.combinations(labelled, 2):
        if (row := _first_misplaced(indexes[first], indexes[second])) is not None:
            raise error(
                "index",
                "the indexes of {first} and {second} disagree, as at {row:row}; if the rows are in "
                "the same order, as after a scaler, pass {second}.to_numpy(); align them with .loc "
                "only if both indexes still name the rows",
                first=first,
                second=second,
                row=row,
            )


def _first_misplaced(index: Any, other: Any) -> int | None:
    """The first position of a label that the other index has elsewhere, if there is one.

    An index of 0, 1, 2, ... beside another set of labels says nothing: a scaler leaves it so.
    """
    if len(index) != len(other) or index.equals(other):
        return None
    for default, own in ((index, other), (other, index)):
        if _counts_from_zero(default) and not (
            own.dtype.kind in "iuf" and own.max() == default[-1] and default.isin(own).all()
        ):
            return None
    index, other = index.to_flat_index(), other.to_flat_index()
    if index.dtype != other.dtype and not {index.dtype.kind, other.dtype.kind} <= set("iuf"):
        index, other = (
            index.astype(str),
            other.astype(str),
        )  # ids or dates, read as text on one side
    # The two share one set of codes, which compare whatever the labels' types are.
    ours, theirs = np.split(index.astype(object).append(other.astype(object)).factorize()[0], 2)
    misplaced = (ours != theirs) & (np.isin(ours, theirs) | np.isin(theirs, ours))
    return int(misplaced.argmax()) if misplaced.any() else None


def are_other_rows(first: Any, second: Any, outcomes: Array) -> bool:
    """Whether two pandas indexes show that two curves are of different rows, although their
    `outcomes` agree position by position.
    """
    if first is None or second is None:
        return False
    first, second = np.asarray(first), np.asarray(second)
    numbers = first.dtype.kind in "iu" and second.dtype.kind in "iu"
    if (
        np.array_equal(first, second)
        if numbers
        else list(map(str, first)) == list(map(str, second))
    ):
        return False
    for reset, other in ((first, second), (second, first)):
        if _counts_from_zero(reset):
            # An index of 0, 1, 2, ... may be the result of `reset_index`, and then says nothing. It
            # counts as real row labels only if the rows that it shares with the other index have
            # the same outcomes under those labels.
            if not numbers:
                return False
            shared = (other >= 0) & (other < len(reset))
            return bool(shared.any() and (outcomes[other[shared]] == outcomes[shared]).all())
    return True

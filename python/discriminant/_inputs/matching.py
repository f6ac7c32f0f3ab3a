"""Arguments that carry labels of their own, such as a Series, a frame or a dict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._support.errors import error, warn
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
        # No warning is needed if each name ends in its position or class, as "p0" or "true ill"
        # does.
        pairs = enumerate(zip(labels, wanted, strict=False))
        if not all(str(own).endswith((str(k), str(label))) for k, (own, label) in pairs):
            warn(
                error(
                    "label",
                    "{name} has the labels {labels!l}, which are not {wanted!l}, so its values "
                    "are taken in that order; rename its index or columns, or pass an array",
                    UserWarning,
                    name=name,
                    labels=labels,
                    wanted=wanted,
                )
            )
        return None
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
    """Rows pair by position, so warn if two arguments hold one index in different orders."""
    if _UNLABELLED.issuperset(map(type, arguments)):
        return None
    indexes: list[tuple[str, Any]] = []
    for name, values in zip(names, arguments, strict=True):
        if (index := index_of(values)) is None:
            continue
        for earlier, other in indexes:
            if _is_reordering(index, other):
                return warn(
                    error(
                        "index",
                        "{first} and {second} hold the same index in different orders, but rows "
                        "pair by position; align them with .loc, or pass arrays if the positions "
                        "are right",
                        UserWarning,
                        first=earlier,
                        second=name,
                    )
                )
        indexes.append((name, index))


def _is_reordering(index: Any, other: Any) -> bool:
    if len(index) != len(other) or index.equals(other):
        return False
    if any(own.dtype.kind in "iu" for own in (index, other)):
        # Integer indexes can be compared without hashing their labels.
        if not all(own.dtype.kind in "iuf" for own in (index, other)):
            return False
        return (
            np.array_equal(np.sort(index), np.sort(other)) if index.max() == other.max() else False
        )
    return bool(index.isin(other).all() and other.isin(index).all())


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

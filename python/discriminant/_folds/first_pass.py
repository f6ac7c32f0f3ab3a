"""The first pass of a validation, which counts what the assignment of folds depends on."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._inputs.labels import Keys, as_keys, as_labels, check_lengths, positions_in, union_of
from .._inputs.numbers import as_weights
from .._inputs.sources import Part
from .._inputs.table import ConvertedTable, Table
from .._model.schema import Schema
from .._support.types import Array


class Encoded(NamedTuple):
    """One part's labels, groups and fold numbers, each coded by that part's own distinct values."""

    table: Table
    labels: Keys
    weights: Array | None
    groups: Keys | None
    fold_numbers: Keys | None

    @property
    def keys(self) -> Keys | None:
        """The column that decides the folds, if there is one."""
        return self.fold_numbers or self.groups


def encode(part: Part, threads: int) -> Encoded:
    rows, labels = part.table.count, as_labels(part.y, "y", threads)
    check_lengths(rows, "X", labels, least=0)
    weights = as_weights(part.weights, rows)
    groups, numbers = (
        None if column is None else as_keys(column, name, rows, threads)
        for name, column in (("groups", part.groups), ("cv", part.fold_numbers))
    )
    weights = None if weights is None else weights.astype(np.float64)
    return Encoded(part.table, Keys(labels.classes, labels.lookup.read()), weights, groups, numbers)


class Tally(NamedTuple):
    """Distinct values, and how many rows with weight have each."""

    values: Array
    rows: Array

    @classmethod
    def of(cls, column: Keys, weights: Array | None) -> "Tally":
        rows = _core.count_rows(column.codes, len(column.values), weights)
        return cls(column.values, rows.astype(np.int64))

    @classmethod
    def total(cls, tallies: list["Tally"], name: str) -> "Tally":
        if len(tallies) == 1:
            return tallies[0]
        values = reduce(
            lambda a, b: union_of(b, a, name, "the earlier data"), (own.values for own in tallies)
        )
        places = positions_in(values, np.concatenate([own.values for own in tallies]))
        rows = np.bincount(places, np.concatenate([own.rows for own in tallies]))
        return cls(values, rows.astype(np.int64))

    def sorted_by(self, names: Array) -> tuple["Tally", Array]:
        if names is self.values:
            return self, names
        order = names.argsort()
        return Tally(self.values[order], self.rows[order]), names[order]


class Counts(NamedTuple):
    """What the first pass finds of one part."""

    columns: Schema
    classes: Tally
    keys: Tally | None
    length: int
    weight: float
    #: If no column decides the folds, the labels in their order of appearance.
    label_order: Array | None
    #: If groups are to be spread over folds, the group, the label and the rows of each pair.
    group_shares: tuple[Array, Array, Array] | None


class FirstPass:
    """Counts the rows of each part. It is pickled and sent to Dask's workers."""

    def __init__(self, spreads_groups: bool, checks_order: bool) -> None:
        """`checks_order` looks for a sorted column, unless a column decides the folds."""
        self._spreads_groups, self._checks_order = spreads_groups, checks_order
        self._sort_check: _core.SortCheck | None = None
        self._label_numbers: dict[Any, int] = {}

    @property
    def sorted_column(self) -> int | None:
        return None if self._sort_check is None else self._sort_check.sorted_column

    def count_part(self, part: Part, threads: int) -> list[Counts]:
        return [self.count(encode(part, threads))[0]]

    def count(self, part: Encoded) -> tuple[Counts, Encoded]:
        """Also returns the part, with its table converted if that had to be done."""
        table, labels, weights, groups, _ = part
        classes, order, shares = Tally.of(labels, weights), None, None
        if weights is not None:
            classes = Tally(classes.values[classes.rows > 0], classes.rows[classes.rows > 0])
        keys = Tally.of(part.keys, weights) if part.keys else None
        if keys is None:
            order = labels.values[
                _core.order_of_appearance(labels.codes, len(labels.values), weights)
            ]
            part = self._check_order(part) if self._checks_order and table.count else part
        elif groups and self._spreads_groups:
            sizes = groups.codes, len(groups.values), labels.codes, len(labels.values)
            group, label, rows = _core.count_group_rows(*sizes, weights).reshape(-1, 3).T
            shares = groups.values[group], labels.values[label], rows
        weight = table.count if weights is None else float(weights.sum())
        columns = Schema(np.empty(0), table.features, table.names)
        return Counts(columns, classes, keys, table.count, weight, order, shares), part

    def _check_order(self, part: Encoded) -> Encoded:
        is_first = self._sort_check is None
        check = self._sort_check = self._sort_check or _core.SortCheck(part.table.features)
        if not check.is_open:
            return part
        # Each part codes the labels in its own way, so they are numbered across the parts here.
        known, table = self._label_numbers, ConvertedTable(part.table)
        numbers = [known.setdefault(label, len(known)) for label in part.labels.values.tolist()]
        codes = part.labels.codes if is_first else np.array(numbers, np.int32)[part.labels.codes]
        check.update(table.convert()[0], codes, len(known), part.weights)
        return part._replace(table=table)


def label_order(counts: list[Counts], labels: Array) -> list[int]:
    """Positions in `labels`, in the order of their first rows."""
    found = (
        positions_in(labels, own.label_order).tolist()
        for own in counts
        if own.label_order is not None
    )
    return list(dict.fromkeys(k for own in found for k in own))


def group_shares(counts: list[Counts], groups: Array, labels: Array) -> list[int]:
    """The shares of all the parts, as `_core.folds_of_groups` takes them."""
    shares = [own.group_shares for own in counts if own.group_shares]
    columns = [
        [positions_in(groups, group), positions_in(labels, label), rows.astype(np.intp)]
        for group, label, rows in shares
    ]
    flat: list[int] = np.concatenate(columns, axis=1).T.ravel().tolist() if columns else []
    return flat

"""The core's statistics, with the user's names for their classes and columns."""

from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from .._inputs.apply import reduce_rows
from .._inputs.labels import as_labels, check_lengths, positions_in
from .._inputs.numbers import as_weights
from .._inputs.table import Table
from .._support.errors import error, naming, reworded
from .._support.types import Array, Data, Label
from .cleaning import Cleaner
from .schema import Schema


class NamedStatistics(NamedTuple):
    """Never changed once it is shared, so models and threads may hold the same one."""

    core: _core.Statistics  # it needs a class, so it has an empty one while the schema has none
    schema: Schema
    rows: int = 0  # with positive weight, as far as that is known

    def over(self, classes: Array, reuse: bool = False) -> _core.Statistics:
        """For these classes, which include its own. A copy, unless `reuse` allows otherwise."""
        if reuse and len(classes) == len(self.schema.classes):
            return self.core
        return self.core.select(self.schema.sources(classes))

    def declaring(self, declared: Data) -> "NamedStatistics":
        """With these classes, whether or not they have rows."""
        listed = sorted(declared) if isinstance(declared, set | frozenset) else declared
        classes, own = as_labels(listed, "classes").classes, self.schema.classes
        for label in own[positions_in(classes, own) < 0]:
            raise error("undeclared", label=label, classes=classes)
        if len(classes) == len(own):
            return self
        return NamedStatistics(self.over(classes), self.schema._replace(classes=classes), self.rows)

    def plus(
        self, later: "NamedStatistics", owner: str, reuse: bool = False, threads: int = 1
    ) -> "NamedStatistics":
        """The rows of both. `reuse` allows `later` to be overwritten."""
        schema = self.schema.joined(later.schema, owner)
        if later.core.scatter != self.core.scatter:
            raise error("scatters", first=self.core.scatter.name, second=later.core.scatter.name)
        with schema.naming():
            total = later.over(schema.classes, reuse)
            total.merge(self.over(schema.classes, reuse=True), threads)
        return NamedStatistics(total, schema, self.rows + later.rows)


class Elapsed(NamedTuple):
    """The rows, with weight or without, by which earlier ones have aged."""

    rows: int
    #: By label, if each class ages by its own.
    by_class: dict[Label, int] | None = None

    def of_classes(self, classes: Array) -> list[int]:
        """For the core, which has a class even while there are no labels."""
        if self.by_class is None:
            return []
        return [self.by_class.get(label, 0) for label in classes.tolist()] or [0]


def gather(
    labelled: tuple[Data, Data, Data],
    scatter: _core.Scatter,
    forgetting: _core.Options | None,
    threads: int,
    cleaner: Cleaner | None = None,
) -> tuple[NamedStatistics, Elapsed]:
    """From X, y and the weights: the statistics of the classes that have weight, and the rows."""
    work = partial(_gather_table, scatter, forgetting, cleaner)
    return reduce_rows(work, _total, labelled, threads, in_order=forgetting is not None)


def gather_unlabelled(X: Data, threads: int) -> NamedStatistics:
    """The rows as one class."""
    return reduce_rows(_gather_as_one, _total, (X,), threads, in_order=False)[0]


def _gather_as_one(table: Table, threads: int) -> tuple[NamedStatistics, Elapsed]:
    labels = np.zeros(table.count, dtype=np.uint8)
    return _gather_table(_core.Scatter.diagonal, None, None, table, labels, None, threads)


def _gather_table(
    scatter: _core.Scatter,
    forgetting: _core.Options | None,
    cleaner: Cleaner | None,
    table: Table,
    y: Data,
    sample_weight: Data,
    threads: int,
) -> tuple[NamedStatistics, Elapsed]:
    labels = as_labels(y, "y", threads)
    check_lengths(table.count, "X", labels, least=0)
    weights, classes = as_weights(sample_weight, table.count), labels.classes
    rows = table.count if weights is None else int(np.count_nonzero(weights > 0))
    _core.check_limits(table.features, len(classes) or 1, scatter, rows)
    if table.count == 0:
        core = _core.Statistics(table.features, 1, scatter)
    else:
        values, epsilons = table.convert()
        batch = values, labels.lookup, len(classes), weights, epsilons
        try:
            if cleaner is None:
                core = _core.gather(*batch, scatter, forgetting, threads)
            else:
                core = cleaner.gather(batch, naming(classes, table.names), threads)
        except ValueError as raised:
            raise reworded(raised, naming(classes, table.names)) from None
    by_class = None
    if forgetting is not None and forgetting.fields["class_forgetting"]:
        by_class = dict(
            zip(classes.tolist(), np.bincount(labels.lookup.read()).tolist(), strict=True)
        )
    if weights is not None and len(kept := np.flatnonzero(core.weights)) < len(classes):
        core, classes = core.select(kept.tolist() or [-1]), classes[kept]
    schema = Schema(classes, table.features, table.names)
    return NamedStatistics(core, schema, rows), Elapsed(table.count, by_class)


def _total(*parts: tuple[NamedStatistics, Elapsed]) -> tuple[NamedStatistics, Elapsed]:
    total = parts[0][0]
    for statistics, _ in parts[1:]:
        total = total.plus(statistics, "the first partition")
    return total, Elapsed(sum(elapsed.rows for _, elapsed in parts))

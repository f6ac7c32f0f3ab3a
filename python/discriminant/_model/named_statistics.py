"""The core's statistics, with the user's names for their classes and columns."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from .._inputs.labels import as_labels, check_lengths, positions_in
from .._inputs.numbers import as_weights, nothing_to_fit
from .._inputs.sources import Part, RowSource
from .._support.errors import error, naming, reworded
from .._support.types import Array, Data, Label, frozen
from .schema import Schema

#: For statistics that belong to no model.
NO_OPTIONS = _core.Options(_core.Kind.lda, {})


class Elapsed(NamedTuple):
    """The number of rows in a chunk, including those of weight 0. Under `half_life`, earlier rows
    age by that much.
    """

    rows: int = 0
    #: By label, if each class ages by its own rows.
    by_class: Counter[Label] | None = None

    def plus(self, later: "Elapsed") -> "Elapsed":
        by_class = None if later.by_class is None else later.by_class + Counter(self.by_class)
        return Elapsed(self.rows + later.rows, by_class)

    def of_classes(self, classes: Array) -> list[int]:
        """The counts in the order of these classes.

        The core always has at least one class, even before there are labels.
        """
        return [] if self.by_class is None else [self.by_class[k] for k in classes.tolist()] or [0]


_NO_TIME = Elapsed()


class NamedStatistics(NamedTuple):
    """The core's statistics with the user's labels and column names.

    They are never changed once shared, so several models and threads may hold the same ones.
    """

    #: The core needs at least one class, so it has an empty one while the schema has none.
    core: _core.Statistics
    schema: Schema
    #: The number of rows with positive weight, or 0 for statistics from a file.
    rows: int = 0

    def over(self, classes: Array, reuse: bool = False) -> _core.Statistics:
        """The core's statistics, laid out for a sorted superset of these classes.

        The result is a copy, unless `reuse` is set and the classes are the same.
        """
        if reuse and len(classes) == len(self.schema.classes):
            return self.core
        return self.core.select(self.schema.sources(classes))

    def declaring(self, declared: Data) -> "NamedStatistics":
        """Add the declared classes that have no rows yet.

        A class that is not declared is refused.
        """
        listed = sorted(declared) if isinstance(declared, set | frozenset) else declared
        classes, own = as_labels(listed, "classes").classes, self.schema.classes
        for label in own[positions_in(classes, own) < 0]:
            raise error(
                "label",
                "y has {label:class}, which is not in classes ({classes!l}); add it there, or "
                "leave classes out",
                label=label,
                classes=classes,
            )
        if len(classes) == len(own):
            return self
        return NamedStatistics(self.over(classes), self.schema._replace(classes=classes), self.rows)

    def plus(
        self,
        later: "NamedStatistics",
        owner: str,
        reuse: bool = False,
        threads: int = 1,
        options: _core.Options = NO_OPTIONS,
        elapsed: Elapsed = _NO_TIME,
    ) -> "NamedStatistics":
        """Merge with the statistics of later rows.

        Under `half_life` in the options, these rows first age by `elapsed`. `reuse` allows `later`
        to be overwritten.
        """
        schema = self.schema.joined(later.schema, owner)
        if later.core.scatter != self.core.scatter:
            raise error(
                "shape",
                "statistics with scatter={first!r} and {second!r} cannot be merged; gather "
                "both with the same",
                first=self.core.scatter.name,
                second=later.core.scatter.name,
            )
        with schema.naming():
            total, earlier = (
                later.over(schema.classes, reuse),
                self.over(schema.classes, reuse=True),
            )
            by_class = elapsed.of_classes(schema.classes)
            _core.merge_earlier(total, earlier, elapsed.rows, by_class, options, threads)
        return NamedStatistics(total, schema, self.rows + later.rows)

    def renamed(self, names: Array) -> "NamedStatistics":
        """With a new label for each class, and sorted by those."""
        order = names.argsort()
        schema = self.schema._replace(classes=names[order])
        return NamedStatistics(self.core.select(order.tolist()), schema, self.rows)


class Outliers(NamedTuple):
    """The rows that a robust fit left out, among all that it was given."""

    rows: int
    positions: list[int]

    def mask(self) -> Array:
        mask = np.zeros(self.rows, dtype=bool)
        mask[self.positions] = True
        return frozen(mask)


class Gathered(NamedTuple):
    #: They include only the classes that have weight.
    statistics: NamedStatistics
    elapsed: Elapsed = _NO_TIME
    warnings: tuple[Exception, ...] = ()
    outliers: Outliers | None = None
    #: If the source codes its labels, the value that `y` has for each class.
    found_labels: Array | None = None

    def check_not_empty(self) -> None:
        if len(self.statistics.schema.classes) == 0:
            raise nothing_to_fit(self.elapsed.rows)


def gather(
    source: RowSource,
    options: _core.Options,
    threads: int,
    scatter: _core.Scatter | None = None,
    means_only: bool = False,
) -> Gathered:
    """The first step of a fit: the statistics of a source's rows.

    With a `scatter`, the rows are one chunk of a stream, so there is no EM or robust fit.
    `means_only` is the core's `gather_means`.
    """
    if scatter is not None or not source.whole:
        options.check_parts()
        scatter = options.scatter if scatter is None else scatter
        scatter = _core.Scatter.diagonal if means_only else scatter
    if not source.ordered and options.half_life is not None:
        raise error(
            "option",
            "{name:option} needs the rows in order, which Dask does not keep; give the "
            "partitions to partial_fit one by one",
            name="half_life",
        )
    work = partial(_gather_part, options, scatter, means_only)
    total = source.reduce(work, partial(_total, options), threads)
    found = total.statistics.schema.classes
    names = source.class_names(found)
    if names is found:
        return total
    statistics = total.statistics.renamed(names)
    return total._replace(statistics=statistics, found_labels=found[names.argsort()])


def whitened_part(
    model: _core.Model,
    statistics: _core.Statistics,
    classes: Array,
    outliers: list[int],
    options: _core.Options,
    part: Part,
    threads: int,
) -> Array | float:
    """One part's share of the second pass. `classes` has the value of `y` for each class."""
    table, labels = part.table, as_labels(part.y, "y", threads)
    if table.count == 0:
        return 0.0
    # A label that is no class has only rows of weight 0.
    lookup = labels.renumber(np.maximum(positions_in(classes, labels.classes), 0))
    values, epsilons = table.convert()
    batch = values, lookup, len(classes), as_weights(part.weights, table.count), epsilons
    return _core.whitened_covariances(model, statistics, batch, outliers, options, threads)


def _gather_part(
    options: _core.Options,
    scatter: _core.Scatter | None,
    means_only: bool,
    part: Part,
    threads: int,
) -> Gathered:
    table, labels = part.table, as_labels(part.y, "y", threads)
    check_lengths(table.count, "X", labels, least=0)
    weights, classes = as_weights(part.weights, table.count), labels.classes
    rows = table.count if weights is None else int(np.count_nonzero(weights > 0))
    kept_scatter = options.scatter if scatter is None else scatter
    kept_scatter = _core.Scatter.diagonal if means_only else kept_scatter
    _core.check_limits(table.features, len(classes) or 1, kept_scatter, rows)
    warnings: tuple[Exception, ...] = ()
    outliers = by_class = None
    if table.count == 0:
        core = _core.Statistics(table.features, 1, kept_scatter)
    else:
        values, epsilons = table.convert()
        batch = values, labels.lookup, len(classes), weights, epsilons
        names = classes if part.label_texts is None else part.label_texts[classes]
        try:
            if scatter is not None:
                core = _core.gather_part(batch, scatter, options, threads)
            else:
                core, found, left_out = _core.gather(batch, options, means_only, threads)
                warnings = tuple(naming(names, table.names).warnings(found)) if found else ()
                outliers = None if left_out is None else Outliers(table.count, left_out)
        except ValueError as raised:
            raise reworded(raised, naming(names, table.names)) from None
    if scatter is not None and options.half_life is not None and options.fields["class_forgetting"]:
        counts = np.bincount(labels.lookup.read()).tolist()
        by_class = Counter(dict(zip(classes.tolist(), counts, strict=True)))
    if weights is not None and len(kept := np.flatnonzero(core.weights)) < len(classes):
        core, classes = core.select(kept.tolist() or [-1]), classes[kept]
    statistics = NamedStatistics(core, Schema(classes, table.features, table.names), rows)
    return Gathered(statistics, Elapsed(table.count, by_class), warnings, outliers)


def _total(options: _core.Options, *parts: Gathered) -> Gathered:
    total, elapsed = parts[0][:2]
    for later in parts[1:]:
        total = total.plus(
            later.statistics, "the first partition", options=options, elapsed=later.elapsed
        )
        elapsed = elapsed.plus(later.elapsed)
    return Gathered(total, elapsed)

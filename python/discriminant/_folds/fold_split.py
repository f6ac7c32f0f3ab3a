"""The rows of any source with their classes and folds, as the core validates them."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import _core
from .._inputs.dask_blocks import is_lazy
from .._inputs.labels import Keys, positions_in
from .._inputs.numbers import nothing_to_fit
from .._inputs.sources import Part, RowSource, chained, row_source
from .._inputs.table import Table
from .._model.rejection import REJECTED, outcomes_of, rejected_as
from .._model.schema import Schema
from .._model.settings import Settings
from .._support.errors import error, naming
from .._support.types import Array, Data, Label
from .cv_argument import (
    Shuffled,
    check_fold_numbers,
    fold_count,
    folds_of_splitter,
    is_column,
    is_splitter,
)
from .first_pass import Counts, Encoded, FirstPass, Tally, encode, group_shares, label_order

T = TypeVar("T")


class Totals(NamedTuple):
    """What the first pass learns about the data as a whole."""

    schema: Schema
    folds: int
    #: If each group is a fold, their names.
    fold_names: Array | None
    weight: float
    #: The number of rows with positive weight.
    rows: int
    #: The column by which the table is sorted, if its rows were therefore dealt to folds in turn.
    sorted_column: int | None = None

    def sorted_by(self) -> Label:
        """The name of that column, or without names its position."""
        names, column = self.schema.names, self.sorted_column
        return column if column is None or names is None else names[column]

    def naming(self) -> naming:
        return naming(self.schema.classes, self.schema.names, self.fold_names)

    def rejected_as(self, options: _core.Options) -> int:
        """The class index that a rejected row counts as.

        It is one past the last class if the label of rejected rows is not itself a class, and
        `REJECTED` if no row can be rejected.
        """
        classes = self.schema.classes
        return (
            rejected_as(outcomes_of(options, classes), len(classes))
            if options.rejects
            else REJECTED
        )


class SplitPart(NamedTuple):
    """One part's rows. `truth` and `folds` index the classes and the folds of the whole data."""

    totals: Totals
    table: Table
    truth: Array
    folds: Array
    weights: Array | None
    groups: Keys | None

    def in_core(
        self, counts_as: int = REJECTED, fold_totals: tuple[_core.Statistics, ...] = ()
    ) -> _core.FoldSplit:
        classes, folds = len(self.totals.schema.classes), self.totals.folds
        values, epsilons = self.table.convert()
        return _core.FoldSplit(
            values,
            epsilons,
            self.truth,
            classes,
            self.folds,
            folds,
            self.weights,
            counts_as,
            fold_totals,
        )


class _Assignment(NamedTuple):
    """The plan from the first pass, which gives the rows of any part their class and fold indices.

    It is pickled and sent to Dask's workers.
    """

    totals: Totals
    #: The value that `y` has for each class, and that class's number of rows.
    classes: Tally
    #: The groups or fold numbers, and the fold of each. Without them the folds are stratified.
    keys: Array | None
    key_folds: Array | None
    #: Each class's rows in the earlier parts of the current pass, which tell where its runs of
    #: stratified folds stand. Only sources whose parts come in order use this.
    earlier_rows: Array
    class_order: list[int]
    seed: int | None

    def restarted(self) -> "_Assignment":
        return self._replace(earlier_rows=np.zeros_like(self.classes.rows))

    def apply(self, work: Callable[[SplitPart, int], T], part: Part | Encoded, threads: int) -> T:
        table, labels, weights, groups, _ = own = (
            part if isinstance(part, Encoded) else encode(part, threads)
        )
        truth = _looked_up(self.classes.values, labels, weights)
        if self.keys is not None and self.key_folds is not None and own.keys:
            folds = self.key_folds[_looked_up(self.keys, own.keys, weights)]
        else:
            class_rows, earlier = self.classes.rows.tolist(), self.earlier_rows.tolist()
            in_turn = self.totals.sorted_column is not None
            dealing = class_rows, earlier, self.class_order, in_turn, self.seed
            folds = _core.stratified_folds(truth, self.totals.folds, weights, *dealing)
            if not isinstance(part, Encoded):
                self.earlier_rows[:] += Tally.of(Keys(self.classes.values, truth), weights).rows
        if groups and own.fold_numbers:
            with naming(None, groups=groups.values):
                _core.check_groups(groups.codes, len(groups.values), folds, weights)
        with self.totals.naming():
            return work(SplitPart(self.totals, table, truth, folds, weights, groups), threads)


def _looked_up(known: Array, column: Keys, weights: Array | None) -> Array:
    """Each row's position in `known`. A row without weight may have another value, and gets 0."""
    if known is column.values:
        return column.codes
    places: Array = positions_in(known, column.values).astype(np.int32)[column.codes]
    if (places < 0 if weights is None else (places < 0) & (weights > 0)).any():
        raise _changed_rows()
    return np.maximum(places, 0)


def _only(*results: Any) -> Any:
    """The merge for a source of one part."""
    (result,) = results
    return result


def _changed_rows() -> Exception:
    return error(
        "shape",
        "the rows differ from those of the first pass; do not change the data during a validation, "
        "or persist them",
    )


class FoldSplit:
    """The rows of a source, split into folds.

    The constructor takes a first pass over the rows, which finds the classes and plans the folds.
    """

    def __init__(
        self,
        X: Data,
        y: Data,
        weights: Data,
        cv: Any,
        groups: Data,
        settings: Settings,
        widest: int | None = None,
    ) -> None:
        """`widest` is the most columns that one model will get, if not all."""
        self._widest = widest
        settings.options.check_validation()
        cv, seed = (cv.folds, cv.seed) if isinstance(cv, Shuffled) else (cv, None)
        numbers, splitter = cv if is_column(cv) else None, is_splitter(cv)
        if is_lazy(X):
            settings.options.check_parts()
            if (numbers is None) == (groups is None) or splitter:
                raise error(
                    "folds",
                    "with Dask, the folds must come from one column: give groups (and for cv "
                    "a number or None), or give cv a fold number for each row",
                )
        self.source: RowSource = row_source(X, y, weights, groups, numbers)
        self.threads = settings.threads
        self._encoded: Encoded | None = None
        numbered = splitter or numbers is not None
        first = FirstPass(cv is not None and not numbered, cv is None and seed is None)
        if self.source.whole:

            def count_whole(part: Part, threads: int) -> tuple[Counts, Encoded]:
                encoded = encode(part, threads)
                if splitter and encoded.table.count:
                    found = folds_of_splitter(cv, X, y, groups, encoded.table.count)
                    encoded = encoded._replace(fold_numbers=found)
                return first.count(encoded)

            only, self._encoded = self.source.reduce(count_whole, _only, self.threads)
            counts = [only]
        else:
            counts = self.source.reduce(first.count_part, chained, self.threads)
        self._assignment = self._plan(counts, cv, numbered, settings, first.sorted_column, seed)
        self.totals = self._assignment.totals

    def _plan(
        self,
        counts: list[Counts],
        cv: Any,
        numbered: bool,
        settings: Settings,
        sorted_column: int | None,
        seed: int | None,
    ) -> _Assignment:
        columns = reduce(
            lambda a, b: a.joined(b, "the first partition"), (c.columns for c in counts)
        )
        weighted = [own.classes for own in counts if len(own.classes.values)]
        classes = Tally.total(weighted or [counts[0].classes], "y")
        classes, labels = classes.sorted_by(self.source.class_names(classes.values))
        if not weighted:
            raise nothing_to_fit(sum(own.length for own in counts))
        rows = int(classes.rows.sum())
        _core.Options(settings.options.kind, {}).check(len(labels))
        _core.check_limits(
            self._widest or columns.features, len(labels), settings.options.scatter, rows
        )

        keys = key_folds = fold_names = None
        if tallies := [own.keys for own in counts if own.keys and own.length]:
            keys = Tally.total(tallies, "cv" if numbered else "groups")
        if keys is None:
            folds = fold_count(cv) or min(_core.default_folds, rows)
            _core.check_fold_count(folds, rows)
        elif numbered:
            check_fold_numbers(keys.values)
            key_folds, folds = _core.renumbered_folds(keys.rows.tolist())
        else:
            keys, names = keys.sorted_by(self.source.group_names(keys.values))
            with naming(None, groups=names):
                shares = group_shares(counts, keys.values, classes.values)
                key_folds, folds = _core.folds_of_groups(
                    keys.rows.tolist(), fold_count(cv), shares, seed
                )
            fold_names = names[keys.rows > 0] if cv is None else None
        weight = sum(own.weight for own in counts)
        totals = Totals(
            columns._replace(classes=labels), folds, fold_names, weight, rows, sorted_column
        )
        order = label_order(counts, classes.values)
        return _Assignment(
            totals, classes, keys and keys.values, key_folds, classes.rows, order, seed
        )

    def reduce(self, work: Callable[[SplitPart, int], T], merge: Callable[..., T] = _only) -> T:
        """Take a pass: call `work` on each part, and merge the results.

        The core's errors get the user's names for classes, columns and groups.
        """
        apply = partial(self._assignment.restarted().apply, work)
        if (encoded := self._encoded) is None:
            return self.source.reduce(apply, merge, self.threads)
        return self.source.reduce(lambda _, threads: apply(encoded, threads), merge, self.threads)

    def map(self, work: Callable[[SplitPart, int], Array], sample: Array) -> Array:
        """Take a pass that gives a result for each row, with the type and columns of `sample`.

        For Dask the array is lazy.
        """
        return self.source.map(
            partial(self._assignment.restarted().apply, work), sample, self.threads
        )

    def matched(self, settings: Settings) -> Settings:
        """Match the settings' labelled options to these classes, and check them.

        An option that any fit would refuse is refused here, so that its error does not name a fold.
        """
        classes, features, _ = self.totals.schema
        settings = settings.matched(classes)
        with self.totals.naming():
            settings.options.check(len(classes))
        settings.max_axes(len(classes), features)
        return settings

    def fold_totals(self, scatter: _core.Scatter) -> tuple[_core.Statistics, ...]:
        """The statistics of each whole fold, for rows in several parts. It takes a pass."""
        (classes, features, _), folds, rows = (
            self.totals.schema,
            self.totals.folds,
            self.totals.rows,
        )
        _core.check_fold_statistics(features, len(classes), scatter, rows, folds)
        found = self.reduce(partial(_fold_statistics, scatter), _merged)
        if len(found) < folds:
            raise _changed_rows()
        return tuple(found[fold] for fold in range(folds))


def _fold_statistics(
    scatter: _core.Scatter, part: SplitPart, threads: int
) -> dict[int, _core.Statistics]:
    return part.in_core().statistics(scatter, threads)


def _merged(*parts: dict[int, _core.Statistics]) -> dict[int, _core.Statistics]:
    total = dict(parts[0])
    for other in parts[1:]:
        for fold, statistics in other.items():
            total[fold] = total[fold].plus(statistics) if fold in total else statistics
    return total

"""A core model with the user's names for its classes and columns."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._inputs.numbers import is_read_in_place
from .._inputs.sources import map_rows
from .._inputs.table import Table
from .._support.errors import UnavailableError, error, reworded
from .._support.forks import cached
from .._support.types import Array, Data, Floats, Label, frozen
from .named_statistics import Outliers
from .rejection import outcomes_of
from .schema import Schema

#: Takes a model, float rows, one more argument and a thread count.
Computation: TypeAlias = Callable[["NamedModel", Array, Any, int], Array]


class NamedModel:
    """A solved model of the core, with the user's labels and column names.

    It is immutable, apart from caches, so a call that holds one is not disturbed by a refit.
    """

    def __init__(
        self,
        core: _core.Model,
        schema: Schema,
        max_axes: int,
        owner: str,
        outliers: Outliers | None = None,
    ) -> None:
        self.outliers = outliers
        self.core, self.schema, self.max_axes, self.owner = core, schema, max_axes, owner
        self.classes, self._row_shape = schema.classes, (schema.features,)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without the caches. Only Dask pickles this class, to send it to its workers."""
        return NamedModel, (self.core, self.schema, self.max_axes, self.owner)

    def with_decision(self, options: _core.Options) -> "NamedModel":
        with self.schema.naming():
            core = self.core.with_decision(options)
        return NamedModel(core, self.schema, self.max_axes, self.owner, self.outliers)

    def allowing_for_repeats(self, statistics: _core.Statistics | None) -> "NamedModel":
        core = _core.allowing_for_repeats(self.core, statistics) if statistics else self.core
        return NamedModel(core, self.schema, self.max_axes, self.owner, self.outliers)

    def apply(self, compute: Computation, argument: Any, X: Data, threads: int) -> Array:
        """Run `compute`, which is `choose`, `score` or `transform`, on any input that has the
        columns of the fit.
        """
        if not is_read_in_place(X) or X.shape[1:] != self._row_shape:
            work = partial(self._apply_to_table, compute, argument)
            return map_rows(work, X, self.schema.features, threads)
        try:
            return compute(self, X, argument, threads)
        except ValueError as raised:
            raise reworded(raised, self.schema.naming()) from None

    def _apply_to_table(
        self, compute: Computation, argument: Any, table: Table, threads: int
    ) -> Array:
        self.schema.check_columns(table.features, table.names, self.owner)
        return self.apply(compute, argument, table.convert()[0], threads)

    @cached
    def outcomes(self) -> Array:
        """The classes, and then the label of a rejected row if there is one."""
        return outcomes_of(self.core.options, self.classes) if self.core.rejects else self.classes

    def predict_row(self, x: Data) -> Label:
        """The label of a contiguous float row, or None for any other input.

        The first call replaces this method by the core's own function, which is quicker to call.
        That is not done with `cached`, whose reference count threads would contend for without the
        GIL.
        """
        predict = self.core.row_predictor(tuple(self.outcomes))
        self.predict_row = predict  # type: ignore[method-assign,assignment]
        return predict(x)

    @cached
    def means(self) -> Floats:
        return _attribute("means_", lambda: self.core.means)

    @cached
    def outlier_mask(self) -> Array:
        if self.outliers is None:
            raise error(
                "unsupported", "outliers_ exists only after a fit with robust=True", AttributeError
            )
        return self.outliers.mask()

    @cached
    def covariance(self) -> Floats:
        return _attribute("covariance_", lambda: _core.covariance_of(self.core))

    @cached
    def linear_form(self) -> tuple[Floats, ...]:
        return tuple(map(frozen, self.core.linear_form()))

    @cached
    def projection(self) -> _core.Projection:
        return _core.Projection(self.core, self.max_axes)


def _attribute(name: str, read: Callable[[], Floats]) -> Floats:
    try:
        return frozen(read())
    except ValueError as raised:
        text = "{name} is not available: {error:message}"
        raise error("limit", text, UnavailableError, name=name, error=raised) from None


def choose(model: NamedModel, rows: Array, labels: Array, threads: int) -> Array:
    """Each row's entry of `labels`, which has one for each of the model's `outcomes`."""
    if not labels.dtype.hasobject:
        return model.core.predict(rows, labels, threads)
    chosen: Array = labels[choose(model, rows, np.arange(len(labels), dtype=np.uint16), threads)]
    return chosen


def score(model: NamedModel, rows: Array, output: _core.Output, threads: int) -> Floats:
    return model.core.score(rows, output, threads)


def transform(model: NamedModel, rows: Array, _: None, threads: int) -> Floats:
    return model.projection.transform(rows, threads)

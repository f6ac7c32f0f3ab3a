"""From one fitted model to another: its marginal, and its adaptation to new rows.

Both act on the statistics if there are any, and otherwise on the model.
"""

from typing import Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.frames import check_names, column_names
from .._inputs.labels import check_comparable, check_known
from .._inputs.numbers import as_floats, nothing_to_fit
from .._inputs.sources import Part, RowSource, row_source
from .._support.errors import error, refuse, warn
from .._support.types import Array, Data
from .columns import positions_of
from .named_model import NamedModel
from .named_statistics import gather
from .schema import Schema
from .settings import Settings
from .state import State


def marginal(state: State, settings: Settings, features: Data) -> State:
    schema, _, statistics, model = state.snapshot(solve=True)
    assert model is not None
    kept, names = positions_of(features, schema, "features"), schema.names
    narrow = Schema(schema.classes, len(kept), names and tuple(names[j] for j in kept))
    with schema.naming():
        if statistics is None:
            found: Any = _core.marginal(model.core, kept, settings.threads), []
        else:
            found = statistics.marginal(kept)
    return _derived(state, settings, model, narrow, found)


def _derived(
    state: State, settings: Settings, model: NamedModel, schema: Schema, found: Any
) -> State:
    """`found` is statistics, or a model and its warnings."""
    if isinstance(found, _core.Statistics):
        if settings.n_components is not None:
            settings = settings._replace(n_components=min(settings.n_components, schema.features))
        derived = State(schema, settings.matched(schema.classes), found, None)
        warnings = derived.solve()[1]
    else:
        fitted = NamedModel(found[0], schema, min(model.max_axes, schema.features), model.owner)
        derived = State(schema, state.settings, None, fitted)
        warnings = schema.naming().warnings(found[1])
    derived.from_fit = state.from_fit
    warn(*warnings)
    return derived


def _share(name: str, value: object) -> float | None:
    allowed = "None or a number from 0 to 1"
    share = None if value is None else arguments.number(name, value, allowed)
    if share is not None and not 0 <= share <= 1:
        raise refuse(name, share, allowed)
    return share


def adapted(
    state: State, settings: Settings, X: Data, y: Data, keep_means: Any, keep_covariance: Any
) -> State:
    means, covariance = _share("keep_means", keep_means), _share("keep_covariance", keep_covariance)
    schema, _, statistics, model = state.snapshot(solve=True)
    assert model is not None
    check_names(column_names(X), schema.names)
    if y is None and covariance not in (None, 1):
        raise error(
            "option",
            "covariances cannot be estimated without labels; give y, or leave {name:option} out",
            name="keep_covariance",
        )
    if y is None:
        rows = _all_rows(row_source(X), model, settings.threads)
        with schema.naming():
            found = _core.recentre(statistics, model.core, rows, means, settings.threads)
        return _derived(state, settings, model, schema, found)

    source = row_source(X, y)
    try:
        found = _with_labels(statistics, model, settings, source, means, covariance)
    except ValueError:
        if covariance is not None:
            raise
        # The rows may be too few or too incomplete for a covariance. Any other error comes again.
        found = _with_labels(statistics, model, settings, source, means, 1)
    return _derived(state, settings, model, schema, found)


def _all_rows(source: RowSource, model: NamedModel, threads: int) -> Array:
    def converted(part: Part, _: int) -> Array:
        model.schema.check_columns(part.table.features, part.table.names, model.owner)
        values = part.table.convert()[0]
        return values if source.whole else as_floats(values, "X")

    return source.reduce(converted, lambda *parts: np.concatenate(parts), threads)


def _with_labels(
    statistics: _core.Statistics | None,
    model: NamedModel,
    settings: Settings,
    source: RowSource,
    means: float | None,
    covariance: float | None,
) -> Any:
    schema, options, threads = model.schema, settings.options, settings.threads
    scatter = statistics.scatter if statistics else options.scatter
    gathered = gather(source, _for_new_rows(options, scatter), threads, means_only=covariance == 1)
    rows = gathered.statistics
    schema.check_columns(rows.schema.features, rows.schema.names, model.owner)
    if rows.rows == 0:
        raise nothing_to_fit(0)
    check_comparable(rows.schema.classes, schema.classes, "y", "the model")
    check_known(rows.schema.classes, schema.classes)
    with schema.naming():
        fresh = rows.over(schema.classes, reuse=True)
        found = _core.adapt(statistics, model.core, fresh, options, means, covariance, threads)
    warn(*gathered.warnings)
    return found


def _for_new_rows(options: _core.Options, scatter: _core.Scatter) -> _core.Options:
    """The options for gathering the new rows. They are not aged, and get full scatters if the
    statistics have those, as after `fit_statistics` even a naive model's may.
    """
    Kind, kind = _core.Kind, options.kind
    if scatter != _core.Scatter.diagonal:
        kind = Kind.lda if kind in (Kind.lda, Kind.naive_lda) else Kind.qda
    fields = options.fields
    return _core.Options(
        kind, {name: fields[name] for name in ("marginalize", "robust", "pooling")}
    )

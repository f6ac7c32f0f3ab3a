"""From one fitted model to another: its marginal, and its adaptation to new rows."""

from functools import cache
from typing import Any

from .. import _core
from .._inputs import arguments
from .._inputs.frames import check_names, column_names
from .._inputs.labels import check_comparable, check_known
from .._inputs.numbers import nothing_to_fit
from .._inputs.sources import row_source
from .._support.errors import error, refuse, warn
from .._support.types import Data
from .columns import positions_of
from .named_model import NamedModel
from .named_statistics import NamedStatistics, gather, gather_unlabelled
from .schema import Schema
from .settings import Settings


def marginal(model: NamedModel, features: Data, threads: int) -> NamedModel:
    classes, _, names = schema = model.schema
    kept = positions_of(features, schema, "features")
    with schema.naming():
        core = _core.marginal(model.core, kept, threads)
    narrow = Schema(classes, len(kept), names and tuple(names[j] for j in kept))
    return NamedModel(core, narrow, min(model.max_axes, len(kept)), model.owner)


def adapted(
    model: NamedModel, settings: Settings, X: Data, y: Data, keep_means: Any, keep_covariance: Any
) -> NamedModel:
    allowed = "a number from 0 to 1"
    means = arguments.number("keep_means", keep_means, allowed)
    covariance = arguments.number("keep_covariance", keep_covariance, allowed)
    for name, share in (("keep_means", means), ("keep_covariance", covariance)):
        if not 0 <= share <= 1:
            raise refuse(name, share, allowed)
    schema, options, threads = model.schema, settings.options, settings.threads
    check_names(column_names(X), schema.names)
    if y is None and covariance < 1:
        raise error(
            "option",
            "covariances cannot be estimated without labels; give y, or set {name:option} to 1",
            name="keep_covariance",
        )
    if y is None:
        # Outliers are kept and NaN is refused: without labels, a whole class could look like
        # outliers, or be the one that lacks a column.
        rows = _checked(gather_unlabelled(row_source(X), threads), model)
        with schema.naming():
            core = _core.recentre(model.core, rows.core, means, threads)
        return NamedModel(core, schema, model.max_axes, model.owner)

    needed = _for_new_rows(options, means_only=covariance == 1)
    gathered = gather(row_source(X, y), needed, threads)
    rows = _checked(gathered.statistics, model)
    labels = rows.schema.classes
    check_comparable(labels, schema.classes, "y", "the model")
    check_known(labels, schema.classes)
    with schema.naming() as names:
        fresh = rows.over(schema.classes, reuse=True)
        core, warnings = _core.adapt(model.core, fresh, options, means, covariance, threads)
    warn(*gathered.warnings, *names.warnings(warnings))
    return NamedModel(core, schema, model.max_axes, model.owner)


def _for_new_rows(options: _core.Options, means_only: bool) -> _core.Options:
    """The options for gathering the new rows, which are not aged.

    If only their means are needed, the diagonal statistics of a naive model are enough.
    """
    if means_only:
        linear = options.kind in (_core.Kind.lda, _core.Kind.naive_lda)
        return _naive_options(linear, options.marginalizes, options.robust)
    return _core.Options(options.kind, options.fields | {"half_life": None})


@cache
def _naive_options(linear: bool, marginalize: bool, robust: bool) -> _core.Options:
    kind = _core.Kind.naive_lda if linear else _core.Kind.naive_qda
    return _core.Options(kind, {"marginalize": marginalize, "robust": robust})


def _checked(rows: NamedStatistics, model: NamedModel) -> NamedStatistics:
    model.schema.check_columns(rows.schema.features, rows.schema.names, model.owner)
    if rows.rows == 0:
        raise nothing_to_fit(0)
    return rows

"""From one fitted model to another: its marginal, and its adaptation to new rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.frames import check_names, column_names
from .._inputs.labels import check_comparable, check_known
from .._inputs.matching import axis_labels, by_label, permutation
from .._inputs.numbers import nothing_to_fit
from .._inputs.sources import row_source
from .._support.errors import error, refuse, warn
from .._support.types import Data
from .named_model import NamedModel
from .named_statistics import NamedStatistics, gather, gather_unlabelled
from .schema import Schema
from .settings import Settings


def marginal(model: NamedModel, features: Data, threads: int) -> NamedModel:
    classes, _, names = schema = model.schema
    kept = _positions(features, schema)
    with schema.naming():
        core = _core.marginal(model.core, kept, threads)
    narrow = Schema(classes, len(kept), names and tuple(names[j] for j in kept))
    return NamedModel(core, narrow, min(model.max_axes, len(kept)), model.owner)


def _positions(features: Data, schema: Schema) -> list[int]:
    """Resolve a list of names or positions, or a mask, to column positions.

    If the columns have integers for names, integers are read as names first.
    """
    if (
        isinstance(features, str | bytes | Set | Mapping)
        or not isinstance(features, Iterable)
        or getattr(features, "ndim", 1) != 1
    ):
        raise refuse("features", features, "a list of positions or names")
    listed: list[Any] = features.to_pylist() if hasattr(features, "to_pylist") else list(features)
    if listed and all(isinstance(each, bool | np.bool_) for each in listed):
        if len(listed) != schema.features:
            raise error(
                "shape",
                "features is a mask of {given} values, but the model has {features} features",
                given=len(listed),
                features=schema.features,
            )
        return [j for j, keep in enumerate(_mask_in_column_order(features, listed, schema)) if keep]
    counts = Counter(schema.names or ())
    places = {name: j for j, name in enumerate(schema.names or ()) if counts[name] == 1}
    named = [
        places.get(each) if isinstance(each, str | Integral | tuple) else None for each in listed
    ]
    if None not in named:
        return [j for j in named if j is not None]
    return [_position(each, j, schema) for each, j in zip(listed, named, strict=True)]


def _mask_in_column_order(mask: Data, listed: list[Any], schema: Schema) -> Data:
    """Match a mask that has labels to the columns.

    If the model has no column names, the labels are used only if they are the column positions.
    """
    axes, columns = axis_labels(mask), list(schema.names or range(schema.features))
    if not axes or axes[0] == columns or not (schema.names or permutation(axes[0], columns)):
        return listed
    return by_label(mask, "features", columns)


def _position(feature: Any, by_name: int | None, schema: Schema) -> int:
    if isinstance(feature, Integral) and not isinstance(feature, bool):
        if -schema.features <= int(feature) < schema.features:
            return int(feature) % schema.features
    elif by_name is not None:
        return by_name
    if schema.names is None or isinstance(feature, Integral):
        raise error(
            "shape",
            "features has {feature!r}, but the model's columns are the positions from 0 to {last}",
            feature=feature,
            last=schema.features - 1,
        )
    raise error(
        "shape",
        "features has {feature!r}, which is not the name of one column; the columns are {names!l}",
        feature=feature,
        names=schema.names,
    )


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

"""From one fitted model to another: its marginal, and its adaptation to new rows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.frames import check_names, column_names
from .._inputs.labels import check_comparable, positions_in
from .._inputs.matching import axis_labels, by_label, permutation
from .._support.errors import error, refuse, warn
from .._support.types import Data
from .cleaning import cleaner_for
from .named_model import NamedModel
from .named_statistics import NamedStatistics, gather, gather_unlabelled
from .options import Settings
from .schema import Schema


def marginal(model: NamedModel, features: Data, threads: int) -> NamedModel:
    classes, _, names = schema = model.schema
    kept = _positions(features, schema)
    with schema.naming():
        core = _core.marginal(model.core, kept, threads)
    narrow = Schema(classes, len(kept), names and tuple(names[j] for j in kept))
    return NamedModel(core, narrow, min(model.most_axes, len(kept)), model.owner)


def _positions(features: Data, schema: Schema) -> list[int]:
    """Where the columns have integers for names, those come before positions."""
    if (
        isinstance(features, str | bytes | Set | Mapping)
        or not isinstance(features, Iterable)
        or getattr(features, "ndim", 1) != 1
    ):
        raise refuse("features", features, "a list of positions or names")
    listed: list[Any] = features.to_pylist() if hasattr(features, "to_pylist") else list(features)
    if listed and all(isinstance(each, bool | np.bool_) for each in listed):
        if len(listed) != schema.features:
            raise error("mask_length", given=len(listed), features=schema.features)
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
    """A model without column names can match only labels that are its positions."""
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
        raise error("unknown_position", feature=feature, last=schema.features - 1)
    raise error("unknown_feature", feature=feature, names=schema.names)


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
    if y is None:
        # Nothing is cleaned: a class could pass for outliers, or be the one that lacks a column.
        rows = _checked(gather_unlabelled(X, threads), model)
        with schema.naming():
            core = _core.recentre(model.core, rows.core, means, threads)
        if covariance < 1:
            warn(error("unlabelled_covariance", UserWarning, name="keep_covariance"))
        return NamedModel(core, schema, model.most_axes, model.owner)

    needed = _by_columns(options) if covariance == 1 else options
    cleaner = cleaner_for(X, needed, settings.robust)
    rows = _checked(gather((X, y, None), needed.scatter, None, threads, cleaner)[0], model)
    labels = rows.schema.classes
    check_comparable(labels, schema.classes, "y", "the model")
    for label in labels[positions_in(schema.classes, labels) < 0]:
        raise error("unknown_label", label=label, classes=schema.classes)
    with schema.naming() as names:
        fresh = rows.over(schema.classes, reuse=True)
        core, warnings = _core.adapt(model.core, fresh, options, means, covariance, threads)
    warn(*(cleaner.warnings if cleaner else ()), *names.warnings(warnings))
    return NamedModel(core, schema, model.most_axes, model.owner)


def _by_columns(options: _core.Options) -> _core.Options:
    """Those of the naive model, which is enough for means."""
    linear = options.kind in (_core.Kind.lda, _core.Kind.naive_lda)
    kind = _core.Kind.naive_lda if linear else _core.Kind.naive_qda
    return _core.Options(kind, {"marginalize": options.marginalizes})


def _checked(rows: NamedStatistics, model: NamedModel) -> NamedStatistics:
    model.schema.check_columns(rows.schema.features, rows.schema.names, model.owner)
    if rows.rows == 0:
        raise error("no_rows", name="X")
    return rows

"""Between a state and the core's model file, which pickles hold too."""

import json
import os
from typing import Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.frames import are_text
from .._support.errors import error, warn
from .._support.types import Names
from . import label_text
from .cleaning import Outliers
from .named_model import NamedModel
from .options import Settings
from .rejection import check_file_label
from .schema import Schema
from .state import State


def file_of(
    schema: Schema,
    settings: Settings,
    statistics: _core.Statistics | None,
    fitted: NamedModel | None,
) -> _core.ModelFile:
    labels, label_type = label_text.to_texts(schema.classes)
    names: Names = schema.names or ()
    metadata: dict[str, Any] = {
        "label_type": label_type,
        "n_components": settings.n_components,
        "n_threads": settings.threads or None,
        "axes": fitted and fitted.most_axes,
    }
    if settings.robust:
        metadata["robust"] = True
    if fitted and fitted.outliers:
        metadata["outliers"] = fitted.outliers._asdict()
    if not are_text(names):  # such names only have an order, and are of no use to C
        metadata["column_numbers"] = names if all(type(name) is int for name in names) else None
        names = ()
    model, texts = fitted.core if fitted else None, list(map(label_text.encoded, names))
    return _core.ModelFile(model, statistics, settings.options, labels, texts, json.dumps(metadata))


def _schema_in(file: _core.ModelFile, metadata: dict[str, Any]) -> Schema:
    model, statistics = file.model, file.statistics
    sized = model or statistics
    assert sized is not None
    if file.labels:
        classes = label_text.from_texts(file.labels, metadata.get("label_type", "str"))
    elif statistics is not None:
        classes = np.arange(0 if statistics.weights.tolist() == [0] else len(statistics.weights))
    else:
        classes = np.arange(len(sized.means))
    if len(set(classes.tolist())) < len(classes):
        raise error("repeated_labels")
    numbers: Names = tuple(map(int, metadata.get("column_numbers") or ()))
    names = tuple(map(label_text.decoded, file.feature_names)) or numbers or None
    if names is not None and len(names) != sized.features:
        raise error("miscounted")
    return Schema(classes, sized.features, names)


def state_in(file: _core.ModelFile, owner: str) -> State:
    try:
        metadata = json.loads(file.metadata or "{}")
        schema = _schema_in(file, metadata)
        check_file_label(file.options, schema.classes)
        counts = ("n_components", "n_threads", "axes")
        components, threads, axes = (arguments.count(name, metadata.get(name)) for name in counts)
        robust = arguments.flag("robust", metadata.get("robust", False))
        outliers = Outliers.checked(metadata["outliers"]) if "outliers" in metadata else None
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as raised:
        raise error("damaged", detail=raised) from None
    order = schema.classes.argsort()
    if (order != np.arange(len(order))).any():  # C and C++ may write labels in any order
        return state_in(file.with_class_order(order.tolist()), owner)
    options, model = file.options, file.model
    settings = Settings(
        options, options.fields["half_life"], components, threads or 0, owner, robust=robust
    )
    fitted = NamedModel(model, schema, axes or schema.features, owner, outliers) if model else None
    return State(schema, settings, file.statistics, fitted)


def save(state: State, settings: Settings, path: str | os.PathLike[str], resumable: bool) -> None:
    try:
        schema, _, statistics, fitted = state.snapshot(solve=True)
    except ValueError as raised:
        if not resumable:
            raise
        warn(error("only_statistics", UserWarning, error=raised))
        schema, _, statistics, fitted = state.snapshot()
    settings = settings.matched(schema.classes, growing=True)
    file_of(schema, settings, statistics if resumable else None, fitted).save(_checked(path))


def read(path: str | os.PathLike[str]) -> _core.ModelFile:
    text = _checked(path)
    try:
        return _core.load(text)
    except ValueError as raised:
        raise error("in_file", path=text, error=raised) from None


def _checked(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise error("path", TypeError, path=repr(path))
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise error("path", path=repr(text))
    return text

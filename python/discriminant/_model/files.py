"""Converts an estimator's state to and from the core's model file, which pickles hold too."""

import json
import os
from collections.abc import Set
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.frames import are_text
from .._support.errors import error, warn
from .._support.types import Floats, Names
from . import label_text
from .named_model import NamedModel
from .named_statistics import Outliers
from .rejection import check_file_label
from .schema import Schema
from .settings import Settings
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
        "axes": fitted and fitted.max_axes,
    }
    if not are_text(names):
        # Only names that are text are stored as feature names. Integers go into the metadata.
        metadata["column_numbers"] = names if all(type(name) is int for name in names) else None
        names = ()
    model, texts = fitted.core if fitted else None, list(map(label_text.encoded, names))
    outliers = fitted.outliers if fitted else None
    file = _core.ModelFile(
        model, statistics, settings.options, labels, texts, json.dumps(metadata), outliers
    )
    file.reveal_rows = True  # a pickle is a working copy; `save` asks for consent
    return file


def _schema_in(file: _core.ModelFile, metadata: dict[str, Any]) -> Schema:
    model, statistics = file.model, file.statistics
    sized = model or statistics
    assert sized is not None
    if file.labels:
        classes = label_text.from_texts(file.labels, metadata.get("label_type", "str"))
    elif statistics is not None:
        classes = np.arange(0 if statistics.weights.tolist() == [0] else len(statistics.weights))
    else:
        classes = np.arange(model.classes if model else 0)
    if len(set(classes.tolist())) < len(classes):
        raise error("file", "its labels repeat")
    numbers: Names = tuple(map(int, metadata.get("column_numbers") or ()))
    names = tuple(map(label_text.decoded, file.feature_names)) or numbers or None
    if names is not None and len(names) != sized.features:
        raise error("file", "its columns are miscounted")
    return Schema(classes, sized.features, names)


def _robust_parts(
    file: _core.ModelFile, metadata: dict[str, Any]
) -> tuple[_core.Options, Outliers | None]:
    """Release 0.2.0 kept the option `robust` and the outliers in the metadata."""
    options, outliers = file.options, file.outliers and Outliers(*file.outliers)
    if arguments.flag("robust", metadata.get("robust", False)):
        options = _core.Options(options.kind, options.fields | {"robust": True})
    if "outliers" in metadata:
        outliers = Outliers(
            metadata["outliers"].get("rows"), list(metadata["outliers"].get("positions"))
        )
        numbers = [*outliers.positions, outliers.rows]
        in_range = all(type(i) is int and 0 <= i <= 2**45 for i in numbers)
        if not in_range or numbers != sorted(set(numbers)):
            raise error("file", "its outliers are not among its rows")
    return options, outliers


def with_earlier_defaults(attributes: dict[str, Any], options: Set[str]) -> dict[str, Any]:
    """The attributes of an estimator with these options, from a pickle of release 0.2.0 or earlier.

    Like a file of that time, it keeps its temperature and the shrinkage target that it used.
    """
    shrinkage = attributes.get("shrinkage")
    used_target = bool(shrinkage) and not isinstance(shrinkage, str)
    target = attributes.get("shrinkage_target", "identity") if used_target else "diagonal"
    kept = {"temperature": attributes.get("temperature", 1.0), "shrinkage_target": target}
    return attributes | {name: value for name, value in kept.items() if name in options}


def recovered_shrinkages(
    model: _core.Model, statistics: _core.Statistics | None, settings: Settings
) -> Floats:
    """The amounts of shrinkage, which a file of release 0.1.0 does not store.

    Solving its statistics again without the regularisation for few rows gives them, provided that
    the result is the stored model.
    """
    fields = settings.options.fields
    fields |= {"shrinkage": fields["shrinkage"] or 0, "regularize": not fields["auto_shrinkage"]}
    if statistics is not None:
        with suppress(ValueError):
            learner = _core.Learner(statistics, _core.Options(settings.options.kind, fields))
            again, _ = learner.solve(0, settings.threads)
            means = np.nan_to_num(model.means)
            saved, solved = (m.score(means, _core.Output.distance, 1) for m in (model, again))
            if np.allclose(saved, solved):
                return again.shrinkages
    raise error(
        "unsupported",
        "the file of this {owner} records neither its shrinkage nor statistics and options that "
        "give it; call fit",
        AttributeError,
        owner=settings.owner,
    )


def state_in(file: _core.ModelFile, owner: str) -> State:
    try:
        metadata = json.loads(file.metadata or "{}")
        schema = _schema_in(file, metadata)
        check_file_label(file.options, schema.classes)
        counts = ("n_components", "n_threads", "axes")
        components, threads, axes = (arguments.count(name, metadata.get(name)) for name in counts)
        options, outliers = _robust_parts(file, metadata)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as raised:
        raise error("file", "the model file is damaged: {detail}", detail=raised) from None
    order = schema.classes.argsort()
    if (order != np.arange(len(order))).any():  # C and C++ may write labels in any order
        return state_in(file.with_class_order(order.tolist()), owner)
    settings, model = Settings(options, components, threads or 0, owner), file.model
    fitted = NamedModel(model, schema, axes or schema.features, owner, outliers) if model else None
    return State(schema, settings, file.statistics, fitted)


def save(
    state: State, settings: Settings, path: str | os.PathLike[str], resumable: bool, reveal: bool
) -> None:
    try:
        schema, _, statistics, fitted = state.snapshot(solve=True)
    except ValueError as raised:
        if not resumable:
            raise
        warn(
            error(
                "file",
                "saving only statistics, from which learning can resume, but no model: "
                "{error:message}",
                UserWarning,
                error=raised,
            )
        )
        schema, _, statistics, fitted = state.snapshot()
    settings = settings.matched(schema.classes, growing=True)
    lost = []
    fitted = fitted and fitted.allowing_for_repeats(statistics)
    if fitted and not reveal:
        # The statistics of a stream exist nowhere else, so the core refuses rather than drop them.
        if resumable and state.from_fit and statistics and _core.reveals_rows(statistics):
            resumable = False
            lost.append("learn more")
        if fitted.core.reveals_rows:
            lost.append("give means or distances, adapt or marginalize")
    file = file_of(schema, settings, statistics if resumable else None, fitted)
    file.reveal_rows = reveal
    file.save(_checked(path))
    if lost:
        warn(
            error(
                "file",
                "the rows are so few for the features that a whole file would give them back, so "
                "this one predicts but cannot {lost}; {name:option} saves everything",
                UserWarning,
                lost=", ".join(lost),
                name="reveal_rows=True",
            )
        )


def read(path: str | os.PathLike[str]) -> _core.ModelFile:
    text = _checked(path)
    try:
        return _core.load(text)
    except ValueError as raised:
        raise error("file", "{path}: {error:message}", path=text, error=raised) from None


def _checked(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise error(
            "file", "{path} is not a path; give one such as 'model.dsc'", TypeError, path=repr(path)
        )
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise error("file", "{path} is not a path; give one such as 'model.dsc'", path=repr(text))
    return text

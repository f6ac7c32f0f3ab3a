"""A choice of columns, given as positions, names or a mask."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any

import numpy as np

from .._inputs.matching import axis_labels, by_label, permutation
from .._support.errors import error, refuse
from .._support.types import Data
from .schema import Schema


def positions_of(features: Data, schema: Schema, name: str) -> list[int]:
    """Resolve a list of names or positions, or a mask, to column positions.

    If the columns have integers for names, integers are read as names first.
    """
    if (
        isinstance(features, str | bytes | Set | Mapping)
        or not isinstance(features, Iterable)
        or getattr(features, "ndim", 1) != 1
    ):
        raise refuse(name, features, "a list of positions or names")
    listed: list[Any] = features.to_pylist() if hasattr(features, "to_pylist") else list(features)
    if listed and all(isinstance(each, bool | np.bool_) for each in listed):
        if len(listed) != schema.features:
            raise error(
                "shape",
                "{name} is a mask of {given} values, but there are {features} features",
                name=name,
                given=len(listed),
                features=schema.features,
            )
        return [
            j
            for j, keep in enumerate(_mask_in_column_order(features, listed, schema, name))
            if keep
        ]
    if schema.names is None and all(type(j) is int and 0 <= j < schema.features for j in listed):
        return listed
    counts = Counter(schema.names or ())
    places = {own: j for j, own in enumerate(schema.names or ()) if counts[own] == 1}
    named = [
        places.get(each) if isinstance(each, str | Integral | tuple) else None for each in listed
    ]
    if None not in named:
        return [j for j in named if j is not None]
    return [_position(each, j, schema, name) for each, j in zip(listed, named, strict=True)]


def _mask_in_column_order(mask: Data, listed: list[Any], schema: Schema, name: str) -> Data:
    """Match a mask that has labels to the columns.

    If the columns have no names, the labels are used only if they are the column positions.
    """
    axes, columns = axis_labels(mask), list(schema.names or range(schema.features))
    if not axes or axes[0] == columns or not (schema.names or permutation(axes[0], columns)):
        return listed
    return by_label(mask, name, columns)


def _position(feature: Any, by_name: int | None, schema: Schema, name: str) -> int:
    if isinstance(feature, Integral) and not isinstance(feature, bool):
        if -schema.features <= int(feature) < schema.features:
            return int(feature) % schema.features
    elif by_name is not None:
        return by_name
    if schema.names is None or isinstance(feature, Integral):
        raise error(
            "shape",
            "{name} has {feature!r}, but the columns are the positions from 0 to {last}",
            name=name,
            feature=feature,
            last=schema.features - 1,
        )
    raise error(
        "shape",
        "{name} has {feature!r}, which is not the name of one column; the columns are {names!l}",
        name=name,
        feature=feature,
        names=schema.names,
    )

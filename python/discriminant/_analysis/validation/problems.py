"""The problems of a scan: which columns each has, and what messages call it."""

from collections.abc import Mapping, Set
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..._inputs.frames import are_text, check_names, column_names
from ..._inputs.numbers import as_stored
from ..._model.columns import positions_of
from ..._model.schema import Schema
from ..._support.errors import Mention, error, refuse
from ..._support.types import Array, Data


class Problems(NamedTuple):
    """Problem p has the table's `columns[starts[p] : starts[p + 1]]`."""

    columns: Array
    starts: Array
    #: The length of each axis that the problems lie along. None for one that they lack.
    neighbourhoods: int | None = None
    times: int | None = None

    @classmethod
    def whole(cls, features: int) -> "Problems":
        return cls(np.arange(features), np.array([0, features]))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(n for n in (self.neighbourhoods, self.times) if n is not None)

    def named(self, mention: Mention) -> Mention:
        """Words a mention of the core's in terms of neighbourhoods, features and times."""
        if mention.subject == "column" and self.times is not None:
            feature = mention.value // self.times
            return Mention("column", feature, f"feature {feature}")
        if mention.subject != "problem":
            return mention
        neighbourhood, time = divmod(mention.value, self.times or 1)
        words = [f"neighbourhood {neighbourhood}"] * (self.neighbourhoods is not None)
        words += [f"time {time}"] * (self.times is not None)
        return mention._replace(text=" at ".join(words))


def problems_of(X: Data, neighbourhoods: Data) -> tuple[Data, Problems]:
    """X as a table, and its problems."""
    names = column_names(X)
    table = X if names is not None else as_stored(X, "X")
    shape = table.shape
    if len(shape) == 3 and 0 in shape[1:]:
        raise error("shape", "X has shape {shape}, but needs features and times", shape=shape)
    if len(shape) != 3 and (len(shape) != 2 or neighbourhoods is None):
        raise error(
            "shape",
            "X has shape {shape}, but must be rows by features by times, or a table with "
            "neighbourhoods; for one problem, use cross_validate or permutation_test",
            shape=shape,
        )
    features, times = shape[1], shape[2] if len(shape) == 3 else None
    if neighbourhoods is None:
        problems = Problems.whole(features)
    else:
        problems = _neighbourhoods(neighbourhoods, Schema(np.empty(0), features, names))
    if times is None:
        return table, problems
    at_times = np.arange(times)[:, None]
    features_of = np.split(problems.columns, problems.starts[1:-1])
    parts = [(own * times + at_times).ravel() for own in features_of]
    starts = np.r_[0, np.diff(problems.starts).repeat(times).cumsum()]
    problems = Problems(np.concatenate(parts), starts, problems.neighbourhoods, times)
    return table.reshape(shape[0], features * times), problems


def _neighbourhoods(given: Data, schema: Schema) -> Problems:
    if (names := column_names(given)) is not None:
        check_names(names, schema.names)
        given = np.asarray(given)
    if isinstance(given, str | Mapping) or not hasattr(given, "__iter__"):
        raise refuse("neighbourhoods", given, "lists of columns, or an adjacency matrix")
    if _is_adjacency(given, schema.features):
        count, width = given.shape
        if width != schema.features:
            raise error(
                "shape",
                "neighbourhoods is a matrix with {width} columns, but X has {features} features",
                width=width,
                features=schema.features,
            )
        owners, columns = given.nonzero()
        columns = columns[owners.argsort(kind="stable")]
        lengths = np.bincount(owners, minlength=count)
    else:
        listed = [sorted(own) if isinstance(own, Set) else own for own in given]
        count, columns = len(listed), _plain_positions(listed, schema)
        if columns is None:
            listed = [
                positions_of(own, schema, f"neighbourhood {i}") for i, own in enumerate(listed)
            ]
            columns = np.array([j for own in listed for j in own], dtype=np.intp)
        lengths = np.fromiter(map(len, listed), np.intp, count)
    if count == 0:
        raise error("shape", "neighbourhoods is empty; give at least one")
    return Problems(columns, np.r_[0, lengths.cumsum()], count)


def _is_adjacency(given: Data, features: int) -> bool:
    """A sparse matrix, or a dense one whose rows cannot be lists of distinct positions."""
    if hasattr(given, "toarray"):
        return True
    if not isinstance(given, np.ndarray) or given.ndim != 2 or given.dtype.kind not in "biuf":
        return False
    if given.dtype.kind in "bf" or given.shape[1] != features:
        return given.dtype.kind in "bf" or (given.shape[1] > 2 and given.max(initial=0) <= 1)
    # As positions, rows of this width would each list every column.
    return bool(given.max(initial=0) <= 1 or (np.sort(given) != np.arange(features)).any())


def _plain_positions(listed: list[Data], schema: Schema) -> Array | None:
    """All the columns at once, in the usual case of valid positions. Otherwise None."""
    if schema.names is None or are_text(schema.names):
        with suppress(TypeError, ValueError):
            parts = list(map(np.asarray, listed))
            if all(part.dtype.kind in "iu" and part.ndim == 1 for part in parts):
                columns = np.concatenate(parts, dtype=np.intp, casting="unsafe")
                if columns.min() >= 0 and columns.max() < schema.features:
                    return columns
    return None

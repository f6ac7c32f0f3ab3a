"""What `cv` and `groups` mean: a fold for each row, from 0."""

from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._inputs.labels import Keys, as_keys
from ..._inputs.numbers import as_array
from ..._support.errors import error, refuse
from ..._support.types import Array, Data

_DEFAULT_FOLDS = 5
_ALLOWED = "a number of folds from 2, one fold number per row, or a splitter"


class Cut(NamedTuple):
    folds: Array  # of rows, or of groups
    size: int
    #: What the user calls the folds, if not by their numbers.
    names: Array | None = None

    def of_rows(self, groups: Array) -> "Cut":
        """From the folds of groups, given each row's group."""
        return self._replace(folds=self.folds[groups])


def is_column(cv: Any) -> bool:
    """Whether `cv` gives each row's fold."""
    return not _is_splitter(cv) and np.ndim(cv if hasattr(cv, "shape") else as_array(cv, "cv")) > 0


def _is_splitter(cv: Any) -> bool:
    """A scikit-learn splitter, or the pairs of training and test rows that one gives."""
    if isinstance(cv, str | bytes):
        return False
    if isinstance(cv, Sequence):
        return (
            len(cv) > 0
            and isinstance(cv[0], Sequence)
            and len(cv[0]) == 2
            and np.ndim(cv[0][0]) > 0
        )
    return isinstance(cv, Iterator) or hasattr(cv, "split")


def cut_rows(
    cv: Any, X: Data, y: Data, labels: Array, weights: Array | None, groups: Data, keys: Keys | None
) -> Cut:
    """`labels` are positions in the classes, and `keys` encodes the groups.

    The rows that have weight get the folds that they would get alone, unless a splitter decides.
    """
    if _is_splitter(cv):
        if isinstance(cv, type):
            raise refuse("cv", cv, _ALLOWED)
        split = _cut_as_split(cv.split(X, y, groups) if hasattr(cv, "split") else cv, len(labels))
        cut = _fold_for_each(count_weighted(split.folds, weights)).of_rows(split.folds)
    elif is_column(cv):
        numbers = as_keys(cv, "cv", len(labels))
        cut = cut_by_number(numbers.values, count_weighted(numbers.codes, weights))
        cut = cut.of_rows(numbers.codes)
    elif keys is not None:
        return cut_groups(keys.values, count_weighted(keys.codes, weights), cv).of_rows(keys.codes)
    else:
        class_rows = count_weighted(labels, weights)
        size = fold_count(cv, int(class_rows.sum()), "rows")
        return Cut(_core.RunCutter(class_rows.tolist(), size).cut(labels, weights), size)
    if keys is not None:
        _check_whole(keys, cut.folds, weights)
    return cut


def count_weighted(codes: Array, weights: Array | None) -> Array:
    """How many rows of positive weight have each code."""
    return np.bincount(codes, None if weights is None else weights > 0).astype(np.int64)


def fold_count(cv: Any, most: int, units: str) -> int:
    count = _DEFAULT_FOLDS if cv is None else cv
    if not isinstance(count, Integral) or int(count) < 2:
        raise refuse("cv", cv, _ALLOWED)
    if int(count) > most:
        raise error("many_folds", name="cv", count=count, most=most, units=units)
    return int(count)


def cut_groups(groups: Array, rows: Array, cv: Any) -> Cut:
    """The folds of sorted groups that have these numbers of rows with weight."""
    if np.count_nonzero(rows) < 2:
        raise error("one_group", group=groups[rows.argmax()])
    if cv is None:
        return _fold_for_each(rows)._replace(names=groups[rows > 0])
    size = fold_count(cv, int(np.count_nonzero(rows)), "groups")
    return Cut(np.array(_core.balanced_folds(rows.tolist(), size), dtype=np.int32), size)


def cut_by_number(numbers: Array, rows: Array) -> Cut:
    """The folds of sorted, distinct fold numbers that have these numbers of rows with weight."""
    odd = numbers if numbers.dtype.kind not in "biuf" else numbers[~np.isfinite(numbers)]
    for number in odd if len(odd) else numbers[(numbers < 0) | (numbers % 1 != 0)]:
        raise error("fold_number", number=number)
    return _fold_for_each(rows)


def _fold_for_each(rows: Array) -> Cut:
    """A fold for each group that has rows with weight. Any other group joins a neighbour's."""
    if np.count_nonzero(rows) < 2:
        raise error("one_fold")
    folds = np.maximum(np.cumsum(rows > 0, dtype=np.int32) - 1, 0)
    return Cut(folds, int(folds[-1]) + 1)


def _cut_as_split(splits: Iterable[Any], rows: int) -> Cut:
    folds, size = np.full(rows, -1, dtype=np.int32), 0
    for size, split in enumerate(splits, 1):
        try:
            train, test = (np.arange(rows)[np.asarray(part)].ravel() for part in split)
        except (IndexError, TypeError, ValueError):
            raise error("split_form", number=size - 1, rows=rows) from None
        if len(test) == 0:
            raise _no_partition("split_empty", number=size - 1)
        for row in test[folds[test] >= 0]:
            raise _no_partition("split_again", row=row)
        folds[test] = size - 1
        for row in np.flatnonzero(np.bincount(np.r_[train, test], minlength=rows) != 1):
            raise _no_partition("split_training", number=size - 1, row=row)
    if size == 0:
        raise error("no_splits")
    for row in np.flatnonzero(folds < 0):
        raise _no_partition("split_never", row=row)
    return Cut(folds, size)


def _no_partition(wording: str, **values: Any) -> Exception:
    return error("no_partition", fault=error(wording, **values))


def _check_whole(groups: Keys, folds: Array, weights: Array | None) -> None:
    counted = np.ones(len(folds), dtype=bool) if weights is None else weights > 0
    last = np.zeros(len(groups.values), dtype=np.int32)
    last[groups.codes[counted]] = folds[counted]
    for row in np.flatnonzero((last[groups.codes] != folds) & counted):
        code = groups.codes[row]
        raise error(
            "split_group", group=groups.values[code], row=row, fold=folds[row], other=last[code]
        )

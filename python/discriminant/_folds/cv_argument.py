"""The forms that the argument `cv` takes: a number of folds, a column, or a splitter."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from .._inputs.labels import Keys
from .._inputs.numbers import as_array
from .._support.errors import error, refuse
from .._support.types import Array, Data

_ALLOWED = "a number of folds from 2, one fold number per row, or a splitter"


@dataclass(frozen=True)
class Shuffled:
    """The command line's `cv` under --shuffle: a number of folds or None, cut in random order."""

    folds: int | None
    seed: int


def is_splitter(cv: Any) -> bool:
    """A scikit-learn splitter, or the pairs of training and test rows that one gives."""
    if isinstance(cv, str | bytes) or hasattr(cv, "shape"):
        return False
    if isinstance(cv, Sequence):
        return (
            len(cv) > 0
            and isinstance(cv[0], Sequence)
            and len(cv[0]) == 2
            and np.ndim(cv[0][0]) > 0
        )
    return isinstance(cv, Iterator) or hasattr(cv, "split")


def is_column(cv: Any) -> bool:
    """Whether `cv` gives each row's fold."""
    if cv is None or type(cv) is int or is_splitter(cv):
        return False
    return np.ndim(cv if hasattr(cv, "shape") else as_array(cv, "cv")) > 0


def fold_count(cv: Any) -> int | None:
    if cv is not None and (not isinstance(cv, Integral) or int(cv) < 2):
        raise refuse("cv", cv, _ALLOWED)
    return None if cv is None else min(int(cv), 2**63)


def check_fold_numbers(numbers: Array) -> None:
    odd = numbers if numbers.dtype.kind not in "biuf" else numbers[~np.isfinite(numbers)]
    for number in odd if len(odd) else numbers[(numbers < 0) | (numbers % 1 != 0)]:
        raise error(
            "folds",
            "cv has the fold number {number!r}; give whole numbers from 0, or pass the column "
            "as groups",
            number=number,
        )


def folds_of_splitter(cv: Any, X: Data, y: Data, groups: Data, rows: int) -> Keys:
    """The number of the split that tests each row."""
    if isinstance(cv, type):
        raise refuse("cv", cv, _ALLOWED)
    if not hasattr(X, "__len__"):  # it offers only DLPack
        X = np.empty((rows, 0))
    splits: Iterable[Any] = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    folds, count = np.full(rows, -1, dtype=np.int32), 0
    for count, split in enumerate(splits, 1):
        try:
            train, test = (np.arange(rows)[np.asarray(part)].ravel() for part in split)
        except (IndexError, TypeError, ValueError):
            raise error(
                "folds",
                "split {number} of cv is not a pair of training and test rows, by position "
                "among the {rows} rows",
                number=count - 1,
                rows=rows,
            ) from None
        if len(test) == 0:
            raise _no_partition("tests no row in split {number}", number=count - 1)
        for row in test[folds[test] >= 0]:
            raise _no_partition("tests {row:row} more than once", row=row)
        folds[test] = count - 1
        for row in np.flatnonzero(np.bincount(np.r_[train, test], minlength=rows) != 1):
            raise _no_partition(
                "does not use {row:row} exactly once in split {number}", number=count - 1, row=row
            )
    if count == 0:
        raise error(
            "folds",
            "cv gives no splits; if it is a generator that was used up, pass the splitter "
            "itself or a list",
        )
    for row in np.flatnonzero(folds < 0):
        raise _no_partition("never tests {row:row}", row=row)
    return Keys(np.arange(count), folds)


def _no_partition(fault: str, **values: Any) -> Exception:
    return error(
        "folds",
        "cv {fault:message}, but it must test every row once and train on all the others; for "
        "this splitter, use scikit-learn's cross_val_score",
        fault=error("folds", fault, **values),
    )

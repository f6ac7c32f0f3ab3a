"""Scores and true labels as people have them, made ready for the core."""

from typing import NamedTuple

import numpy as np

from .. import _core
from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data, Label
from .frames import column_names, framed
from .labels import Labels, as_labels, check_lengths, positive_position
from .matching import by_label
from .numbers import as_array, as_floats, as_weights, is_missing
from .sources import in_memory


class Outcomes(NamedTuple):
    lookup: _core.LabelIndex  # 1 for a positive row, else 0
    scores: Array
    weights: Array | None
    reversed: bool = False  # low scores are the positive ones
    groups: Array | None = None  # each row's group, from 0
    cross_validated: bool = False


def binary_outcomes(
    labels: Labels, scores: Array, pos_label: Label, sample_weight: Data
) -> tuple[Outcomes, int]:
    """Check labels, scores and weights for a ROC curve.

    Returns them as the core takes them, and the position of the positive class.
    """
    if scores.shape[1:] == (1,):
        scores = scores[:, 0]
    if scores.ndim != 1:
        raise error(
            "shape",
            "scores has shape {shape}; give one score per row, such as the positive class's "
            "column, or give roc_auc multi_class='ovr' or 'ovo'",
            shape=scores.shape,
        )
    check_lengths(len(scores), "scores", labels, "y_true")
    if len(labels.classes) != 2:
        raise error(
            "label",
            "a ROC curve needs two classes, but the labels are {classes!l}",
            classes=labels.classes,
        )
    positive = positive_position(labels.classes, pos_label)
    lookup = labels.renumber(np.array([1 - positive, positive]))
    return Outcomes(lookup, scores, as_weights(sample_weight, len(scores))), positive


def labels_and_scores(
    y: Data, scores: Data, weights: Data, levels: Data, per_class: bool = False
) -> tuple[Labels, Array, Data]:
    """The labels, float scores and weights, all in memory and in the same row order."""
    scores = framed(scores)
    if levels is None:
        levels = _own_levels(scores)
    scores, y, weights = in_memory(scores, y, weights, names=("scores", "y_true", "sample_weight"))
    labels = as_labels(y, "y_true")
    if per_class and getattr(scores, "shape", ())[1:] > (1,):
        scores = by_label(scores, "scores", None, labels.classes.tolist())
    return labels, _as_scores(scores, levels), weights


def _as_scores(scores: Data, levels: Data) -> Array:
    """An ordinal rating becomes its position among the levels, from 0."""
    array = as_array(scores, "scores")
    if array.ndim == 0:
        raise error("shape", "scores must hold one score per row, not {scores!r}", scores=scores)
    if levels is not None:
        return _ranks(array, levels)
    if array.size and array.dtype.kind in "OUST" and isinstance(array.flat[0], str | bytes):
        raise error(
            "type",
            "scores has text, such as {score!r}; give the order of the ratings with "
            "levels=[lowest, ..., highest]",
            score=array.flat[0],
        )
    floats = as_floats(array, "scores")
    if _may_round(array, floats) and len(np.unique(floats)) < len(set(array.ravel().tolist())):
        if array.dtype.kind in "iu":
            raise error(
                "magnitude",
                "scores has integers past 2**53 that float64 cannot tell apart; subtract the least",
            )
        raise error(
            "magnitude",
            "scores has values that float64 cannot tell apart; pass their ranks, or convert "
            "them if they are ties",
        )
    return floats


def _may_round(array: Array, floats: Array) -> bool:
    if array.dtype.kind in "iu":
        return bool(array.size and np.abs(floats).max() >= 2**53)
    exact = array.dtype.char in "?efd"
    return not exact and not np.isnan(floats).any() and bool((floats != array).any())


def _own_levels(scores: Data) -> Data:
    if len(names := column_names(scores) or ()) == 1:
        scores = scores[names[0]]
    if getattr(getattr(scores, "type", None), "ordered", False):  # an Arrow dictionary
        return (scores.combine_chunks() if hasattr(scores, "chunks") else scores).dictionary
    dtype = getattr(scores, "dtype", None)
    is_ordered = is_instance(dtype, "polars", "Enum") or getattr(dtype, "ordered", False)
    return getattr(dtype, "categories", None) if is_ordered else None


def _ranks(ratings: Array, levels: Data) -> Array:
    ordered = as_array(levels, "levels")
    ranks = {level: rank for rank, level in enumerate(ordered.ravel().tolist())}
    if ordered.ndim != 1 or len(ranks) != len(ordered):
        raise error("option", "levels must list each rating once, from the lowest to the highest")
    if ratings.shape[1:] == (1,):
        ratings = ratings[:, 0]
    if ratings.ndim != 1:
        raise error(
            "shape", "scores has shape {shape}; give one rating per row", shape=ratings.shape
        )
    cells = ratings.tolist()
    found = np.array([ranks.get(rating, np.nan) for rating in cells], dtype=np.float64)
    for row in np.flatnonzero(np.isnan(found)):
        if not is_missing(cells[row]):
            raise error(
                "label",
                "the rating {rating!r} in {row:row} is not among the levels {levels!l}",
                rating=cells[row],
                row=row,
                levels=ordered,
            )
    return found

"""Held-out distances, and the limit on them that `Reject(rate=...)` stands for."""

from functools import partial

import numpy as np

from .. import _core
from .._inputs.sources import chained
from .._model.rejection import rate_of
from .._model.settings import Settings
from .._support.types import Floats
from .fold_split import FoldSplit, SplitPart


def part_distances(
    options: _core.Options, fold_totals: tuple[_core.Statistics, ...], part: SplitPart, threads: int
) -> tuple[Floats, Floats, Floats]:
    """The arrays of the core's `HeldOutDistances`."""
    return part.in_core(fold_totals=fold_totals).distances(options, threads)


def _listed(*arguments: object) -> list[tuple[Floats, Floats]]:
    return [part_distances(*arguments)[:2]]  # type: ignore[arg-type]


def with_distance(split: FoldSplit, settings: Settings) -> Settings:
    """If the settings reject at a rate, add the distance that does so in these folds."""
    if (rate := rate_of(settings.labelled)) is None:
        return settings
    options = split.matched(settings._replace(distance=1.0)).options
    if split.source.whole:
        found = split.reduce(
            lambda part, threads: part.in_core().distance_for_rate(options, threads)
        )
    else:
        parts = split.reduce(partial(_listed, options, split.fold_totals(options.scatter)), chained)
        distances, weights = map(np.concatenate, zip(*parts, strict=True))
        found = _core.distance_at_rate(distances, weights, rate)
    return settings._replace(distance=found)

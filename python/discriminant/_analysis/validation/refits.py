"""An estimator's options on folded rows, wherever those lie."""

from typing import Any, TypeAlias

from ..._estimators.base import Discriminant
from ..._inputs.dask_blocks import is_lazy
from ..._model.options import Settings
from ..._support.errors import error
from ..._support.types import Data
from .dask_parts import in_partitions
from .in_memory import InMemory
from .in_parts import InParts
from .scored import Census, Scores

Folded: TypeAlias = InMemory | InParts


def settings_of(estimator: Any, caller: str, instead: str) -> Settings:
    """`instead` is scikit-learn's function for other estimators."""
    if not isinstance(estimator, Discriminant):
        given = f"the class {estimator.__name__}" if isinstance(estimator, type) else None
        given = given or type(estimator).__name__
        raise error("not_ours", TypeError, caller=caller, type=given, instead=instead)
    settings = estimator._settings()
    if settings.half_life is not None:
        raise error("unordered_folds", name="half_life")
    return settings


def folded(X: Data, y: Data, weights: Data, cv: Any, groups: Data, settings: Settings) -> Folded:
    return (in_partitions if is_lazy(X) else InMemory.of)(X, y, weights, cv, groups, settings)


def matched(settings: Settings, census: Census) -> Settings:
    """Refuses what a fit would, before any fold is blamed."""
    classes, features, _ = census.schema
    settings = settings.matched(classes)
    with census.schema.naming():
        settings.options.check(len(classes))
    settings.most_axes(len(classes), features)
    return settings


def scores_of(rows: Folded, settings: Settings) -> Scores:
    options = matched(settings, rows.census).options
    ((_, scores),) = rows.scores(options.scatter, [options])
    return scores


def warnings_of(scores: Scores, census: Census, settings: Settings) -> list[Exception]:
    return [
        *scores.findings.of_fits(census),
        *scores.findings.of_classes(census, "lone_fold"),
        *settings.weight_warnings(census.weight, census.rows),
    ]

"""Some rows' scores under the models of the other folds, and what they add up to."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from ... import _core
from ..._model.schema import Schema
from ..._support.errors import error, naming
from ..._support.text import shown
from ..._support.types import Array, Floats

T = TypeVar("T")
#: Candidates by position, each with a temperature.
Trials: TypeAlias = Sequence[tuple[int, float]]

#: Candidates are scored together while their results take no more than this.
_MOST_SCORE_BYTES = 2**26
_MOST_CANDIDATES = 20


class Census(NamedTuple):
    """What is known of all the rows."""

    schema: Schema
    folds: int
    fold_names: Array | None
    weight: float
    rows: int  # that have weight

    def naming(self) -> naming:
        return naming(self.schema.classes, self.schema.names, self.fold_names)


class Findings(NamedTuple):
    #: The core's warnings, each after its fold.
    warnings: list[tuple[int, Any]]
    #: The classes that lie wholly in one fold, and that fold.
    lone_folds: dict[int, int]

    def plus(self, other: "Findings") -> "Findings":
        return Findings(self.warnings + other.warnings, self.lone_folds | other.lone_folds)

    def of_fits(self, census: Census) -> list[Exception]:
        """One warning of each cause."""
        first = {own[0]: own for _, own in sorted(self.warnings, key=lambda w: -w[0])}
        return census.naming().warnings(first.values())

    def of_classes(self, census: Census, wording: str) -> list[Exception]:
        if not self.lone_folds:
            return []
        k, fold = min(self.lone_folds.items())
        more = f" (as do {len(self.lone_folds) - 1} more)" if len(self.lone_folds) > 1 else ""
        place = (
            f"fold {fold}"
            if census.fold_names is None
            else f"group {shown(census.fold_names[fold])}"
        )
        return [error(wording, UserWarning, label=census.schema.classes[k], fold=place, more=more)]


class Part(NamedTuple):
    """Rows in memory: all of them, or a partition or chunk."""

    values: Array
    epsilons: list[float]
    truth: Array  # positions in the classes
    weights: Array | None
    folds: Array

    def in_core(self, census: Census) -> _core.FoldedRows:
        return _core.FoldedRows(*self, len(census.schema.classes), census.folds)

    def batches(self, count: int, census: Census) -> Iterator[slice]:
        """Cuts a list of candidates."""
        each = max(len(self.truth), 1) * (8 * len(census.schema.classes) + 4)
        step = min(max(_MOST_SCORE_BYTES // each, 1), _MOST_CANDIDATES)
        return (slice(first, first + step) for first in range(0, count, step))

    def scored(
        self,
        census: Census,
        scatter: _core.Scatter,
        candidates: Sequence[_core.Options],
        whole_folds: Sequence[_core.Statistics],
        threads: int,
        robust: bool = False,
    ) -> "Scored":
        with census.naming():
            chosen, decisions, warnings, lone_folds = self.in_core(census).held_out(
                scatter, candidates, whole_folds, robust, threads
            )
        findings = Findings(warnings, lone_folds)
        return Scored(
            chosen,
            decisions,
            self.truth,
            self.weights,
            self.folds,
            findings,
            census.weight,
            threads,
        )


class Scores(Protocol):
    """Of all the rows under some candidates. `reduce` and `column` are for a single one."""

    @property
    def findings(self) -> Findings:
        """Complete once there has been a result."""

    def losses(self, trials: Trials) -> list[_core.Losses]: ...

    def reduce(self, work: Callable[["Scored"], T], merge: Callable[..., T]) -> T: ...

    def column(self, work: Callable[["Scored"], Array], sample: Array) -> Array:
        """A result like `sample` for each row, which stays lazy if the rows are."""


class Scored(NamedTuple):
    """The `Scores` of one part."""

    chosen: Array  # candidates by rows, and negative for a rejected row
    decisions: Floats  # candidates by rows by columns
    truth: Array
    weights: Array | None
    folds: Array
    findings: Findings
    total_weight: float  # of all parts
    threads: int

    def counted(self, rejected_as: int | None) -> Array:
        """The first candidate's choices, with this for a rejected row if there can be one."""
        chosen: Array = self.chosen[0]
        return chosen if rejected_as is None else np.where(chosen < 0, rejected_as, chosen)

    def losses(self, trials: Trials) -> list[_core.Losses]:
        return _core.losses(
            self.chosen,
            self.decisions,
            self.truth,
            self.weights,
            self.total_weight,
            trials,
            self.threads,
        )

    def reduce(self, work: Callable[["Scored"], T], merge: Callable[..., T]) -> T:
        return work(self)

    def column(self, work: Callable[["Scored"], Array], sample: Array) -> Array:
        return work(self)


def calibrated(
    scores: Scores, count: int, search: bool = True, own: float = 1.0
) -> list[tuple[float, _core.Losses]]:
    """Each candidate's best temperature in place of its `own`, or 1, and its losses there."""
    searches = {i: _core.TemperatureSearch() for i in range(count)}
    best = {}
    while searches:
        trials = [(i, each.temperature / own) for i, each in searches.items()]
        for (i, _), losses in zip(trials, scores.losses(trials), strict=True):
            if not (search and searches[i].step(losses)):
                best[i] = searches.pop(i).temperature, losses
    return [best[i] for i in range(count)]

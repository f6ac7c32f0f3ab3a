"""Rows that come part by part, in several passes. Only statistics and sums leave a part."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from ... import _core
from ..._support.errors import error
from ..._support.types import Array
from .scored import Census, Findings, Part, Scored, Scores, Trials

T = TypeVar("T")
_ByFold: TypeAlias = dict[int, _core.Statistics]
#: Takes work on a part and a sample of its result, and gives a lazy array.
_Lazily: TypeAlias = Callable[[Callable[[Part, int], Array], Array], Array]


class Parts(Protocol):
    """Each call is a pass. The work takes a part and a thread count."""

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T]) -> T: ...


class InParts(NamedTuple):
    census: Census
    parts: Parts
    #: Where results by row are wanted.
    lazily: _Lazily | None = None

    def scores(
        self, scatter: _core.Scatter, candidates: Sequence[_core.Options]
    ) -> Iterator[tuple[int, Scores]]:
        """As `InMemory.scores`. Nothing is kept of a row, so each result takes a pass."""
        census, (classes, features, _) = self.census, self.census.schema
        _core.check_limits(features, len(classes), scatter, census.rows)
        if not _core.fold_statistics_fit(
            features, len(classes), scatter, census.rows, census.folds
        ):
            raise error("fold_limit", count=census.folds, name="cv")
        found = self.parts.reduce(partial(_gathered, census, scatter), _merged)
        if len(found) < census.folds:
            raise error("changed_rows")
        whole_folds = [found[fold] for fold in range(census.folds)]
        yield len(candidates), _Rescored(self, _Refits(census, scatter, candidates, whole_folds))


def _gathered(census: Census, scatter: _core.Scatter, part: Part, threads: int) -> _ByFold:
    with census.schema.naming():
        return part.in_core(census).statistics(scatter, threads)


def _merged(first: _ByFold, *others: _ByFold) -> _ByFold:
    total = dict(first)
    for other in others:
        for fold, statistics in other.items():
            total[fold] = total[fold].plus(statistics) if fold in total else statistics
    return total


class _Refits(NamedTuple):
    """What travels to each part."""

    census: Census
    scatter: _core.Scatter
    candidates: Sequence[_core.Options]
    whole_folds: Sequence[_core.Statistics]

    def _scored(self, positions: Sequence[int], part: Part, threads: int) -> Scored:
        own = [self.candidates[i] for i in positions]
        return part.scored(self.census, self.scatter, own, self.whole_folds, threads)

    def column(self, work: Callable[[Scored], T], part: Part, threads: int) -> T:
        return work(self._scored([0], part, threads))

    def result(self, work: Callable[[Scored], T], part: Part, threads: int) -> tuple[T, Findings]:
        scored = self._scored([0], part, threads)
        return work(scored), scored.findings

    def losses(
        self, trials: Trials, part: Part, threads: int
    ) -> tuple[list[_core.Losses], Findings]:
        found = []
        for batch in part.batches(len(trials), self.census):
            positions, temperatures = zip(*trials[batch], strict=True)
            scored = self._scored(positions, part, threads)
            found += scored.losses(list(enumerate(temperatures)))
        return found, scored.findings


class _Rescored:
    def __init__(self, rows: InParts, refits: _Refits) -> None:
        self._parts, self._lazily, self._refits = rows.parts, rows.lazily, refits
        self.findings = Findings([], {})

    def losses(self, trials: Trials) -> list[_core.Losses]:
        return self._pass(partial(self._refits.losses, trials), _added)

    def reduce(self, work: Callable[[Scored], T], merge: Callable[..., T]) -> T:
        return self._pass(partial(self._refits.result, work), merge)

    def column(self, work: Callable[[Scored], Array], sample: Array) -> Array:
        assert self._lazily is not None
        return self._lazily(partial(self._refits.column, work), sample)

    def _pass(self, work: Callable[[Part, int], tuple[T, Findings]], merge: Callable[..., T]) -> T:
        total, self.findings = self._parts.reduce(work, partial(_both_merged, merge))
        return total


def _both_merged(merge: Callable[..., T], *parts: tuple[T, Findings]) -> tuple[T, Findings]:
    results, findings = zip(*parts, strict=True)
    return merge(*results), reduce(Findings.plus, findings)


def _added(*parts: list[_core.Losses]) -> list[_core.Losses]:
    return [reduce(operator.add, own) for own in zip(*parts, strict=True)]

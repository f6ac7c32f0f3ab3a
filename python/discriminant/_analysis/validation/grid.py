"""The search over pooling and shrinkage."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._estimators.models import LDA, QDA
from ..._inputs import arguments
from ..._support.errors import SingularCovarianceWarning, error, refuse
from ..._support.types import Data, Floats
from .refits import Folded, matched
from .scored import Findings, calibrated

_POOLINGS = (0, 0.25, 0.5, 0.75, 0.9, 1)
_SHRINKAGES = (1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
_CRITERIA = ("log_loss", "brier", "error")
_MOST_CELLS = 10_000
#: Scores this close, relatively, differ only by rounding and the search for the temperature.
_TIE = 1e-10


class Choice(NamedTuple):
    #: Not fitted yet.
    estimator: LDA | QDA
    params: dict[str, float]
    results: dict[str, Floats]
    warnings: list[Exception]


class Grid:
    """Checks its arguments, which are those of `DiscriminantCV`."""

    def __init__(
        self, poolings: Data, shrinkages: Data, criterion: str, calibrate: bool, **shared: Any
    ) -> None:
        rows, columns = (
            _axis("poolings", poolings, _POOLINGS),
            _axis("shrinkages", shrinkages, _SHRINKAGES),
        )
        if len(rows) * len(columns) > _MOST_CELLS:
            raise error("grid_limit", count=len(rows) * len(columns), limit=_MOST_CELLS)
        self.cells = [(pooling, shrinkage) for pooling in rows for shrinkage in columns]
        self._criterion = arguments.choice("criterion", criterion, *_CRITERIA)
        self._calibrate, self._shared = arguments.flag("calibrate", calibrate), shared
        #: Those of the cell that needs the most of the statistics.
        self.settings = self._estimator(*min(self.cells))._settings()

    def _estimator(self, pooling: float, shrinkage: float, temperature: float = 1.0) -> LDA | QDA:
        options: dict[str, Any] = self._shared | {
            "shrinkage_target": "diagonal",
            "temperature": temperature,
        }
        if pooling == 1:
            return LDA(shrinkage=shrinkage, **options)
        return QDA(pooling=pooling, shrinkage=shrinkage, **options)

    def search(self, rows: Folded, progress: Callable[[int], object] = int) -> Choice:
        """`progress` is told how many more cells are done."""
        shared = matched(self.settings, rows.census).options
        candidates = [
            _core.Options(
                _core.Kind.lda if pooling == 1 else _core.Kind.qda,
                shared.fields | {"pooling": pooling % 1, "shrinkage": shrinkage},
            )
            for pooling, shrinkage in self.cells
        ]
        classes, features, _ = rows.census.schema
        for options in candidates:
            options.check_fit_limits(features, len(classes), rows.census.rows)
        judged, repaired = [], False
        for count, scores in rows.scores(shared.scatter, candidates):
            judged += calibrated(scores, count, self._calibrate)
            findings = scores.findings
            repaired = repaired or bool(_repairs(findings, rows))
            del scores  # before the next are made
            progress(count)
        if judged[0][1].share == 0:
            raise error("no_judge")

        poolings, shrinkages = np.array(self.cells).T.copy()
        results = {"pooling": poolings, "shrinkage": shrinkages}
        results["temperature"] = np.array([temperature for temperature, _ in judged])
        for name in _CRITERIA:
            results[name] = np.array([getattr(own, name) / own.share for _, own in judged])
        losses = results[self._criterion]
        best = max(np.flatnonzero(losses <= losses.min() * (1 + _TIE)), key=self.cells.__getitem__)
        pooling, shrinkage = self.cells[best]
        warnings = findings.of_classes(rows.census, "lone_fold_in_grid")
        if repaired:  # in some cell, but perhaps not in this one
            ((_, scores),) = rows.scores(shared.scatter, [candidates[best]])
            scores.losses([(0, 1.0)])
            for repair in _repairs(scores.findings, rows):
                warnings.append(error("repaired_choice", type(repair), warning=repair))
        return Choice(
            self._estimator(pooling, shrinkage, judged[best][0]),
            {"pooling": pooling, "shrinkage": shrinkage},
            results,
            warnings,
        )


def _repairs(findings: Findings, rows: Folded) -> list[Exception]:
    return [
        own for own in findings.of_fits(rows.census) if isinstance(own, SingularCovarianceWarning)
    ]


def _axis(name: str, values: Data, default: tuple[float, ...]) -> list[float]:
    allowed = "None or a list of numbers from 0 to 1"
    try:
        array = arguments.numbers(name, default if values is None else values, 1, allowed)
    except (TypeError, ValueError):
        raise refuse(name, values, allowed) from None
    if len(array) == 0 or not ((array >= 0) & (array <= 1)).all():
        raise refuse(name, values, allowed)
    return list(dict.fromkeys(array.tolist()))

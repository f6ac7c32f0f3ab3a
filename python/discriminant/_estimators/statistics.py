"""Statistics as a public, mergeable value."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from .. import _core
from .._inputs.arguments import choice, thread_count
from .._inputs.sources import row_source
from .._model import files
from .._model.named_statistics import NO_OPTIONS, NamedStatistics, gather
from .._model.settings import Settings
from .._support.forks import new_lock
from .._support.types import Array, Data, Floats, frozen


class ClassStatistics:
    """Each class's weight, mean and scatter: all that `fit_statistics` needs of the rows.

    Parameters
    ----------
    scatter : {'per_class', 'pooled', 'diagonal'}, default 'per_class'
        'per_class' serves every model. 'pooled' serves LDA, NaiveLDA and Fisher's discriminant
        with within='pooled', and 'diagonal' the two naive models; both are smaller.

    Notes
    -----
    With few rows and more than 256 features, the first two keep the centred rows, which can be
    recovered from them. Share such statistics only where you could share the data.

    Examples
    --------
    >>> monday = ClassStatistics().update([[0], [2], [7]], ["a", "a", "b"])
    >>> (monday + ClassStatistics().update([[9]], ["b"])).means.tolist()
    [[1.0], [8.0]]
    """

    def __init__(self, scatter: Literal["per_class", "pooled", "diagonal"] = "per_class") -> None:
        self._scatter = choice("scatter", scatter, "per_class", "pooled", "diagonal")
        self._named: NamedStatistics | None = None
        self._lock = new_lock()

    @classmethod
    def _of(cls, named: NamedStatistics) -> ClassStatistics:
        statistics = cls()
        statistics._scatter, statistics._named = named.core.scatter.name, named
        return statistics

    def update(
        self, X: Data, y: Data, sample_weight: Data = None, *, n_threads: int | None = None
    ) -> ClassStatistics:
        """Add rows, given as to an estimator's `fit`. If this raises, nothing has changed."""
        scatter, threads = getattr(_core.Scatter, self._scatter), thread_count(n_threads)
        chunk = gather(row_source(X, y, sample_weight), NO_OPTIONS, threads, scatter).statistics
        with self._lock:
            if earlier := self._named:
                chunk = earlier.plus(chunk, "ClassStatistics", reuse=True, threads=threads)
            self._named = chunk
        return self

    def __add__(self, other: ClassStatistics) -> ClassStatistics:
        """The statistics of the rows of both, which may have different classes."""
        if not isinstance(other, ClassStatistics):
            return NotImplemented
        first, second = self._named, other._named
        total = first.plus(second, "ClassStatistics") if first and second else first or second
        return ClassStatistics(self.scatter) if total is None else ClassStatistics._of(total)

    def __radd__(self, other: int) -> ClassStatistics:
        """Lets `sum` start from 0."""
        return self + ClassStatistics() if type(other) is int and other == 0 else NotImplemented

    @property
    def scatter(self) -> Any:
        """Which second moments are kept."""
        return self._scatter

    @property
    def classes(self) -> Array:
        """The sorted labels."""
        return frozen(self._named.schema.classes if self._named else np.empty(0))

    @property
    def counts(self) -> Floats:
        """Each class's total weight."""
        return frozen(self._named.core.weights[: len(self.classes)] if self._named else np.empty(0))

    @property
    def means(self) -> Floats:
        """Classes by features."""
        named = self._named
        return frozen(named.core.means) if named and len(self.classes) else np.empty((0, 0))

    def __repr__(self) -> str:
        features = self._named.schema.features if self._named else 0
        return (
            f"<ClassStatistics: {self._scatter} scatter, {len(self.classes)} classes, "
            f"{features} features, weight {self.counts.sum():.15g}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        named, any_settings = self._named, Settings(NO_OPTIONS)
        content = named and files.file_of(named.schema, any_settings, named.core, None).to_bytes()
        return {"scatter": self._scatter, "file": content, "rows": named and named.rows}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        ClassStatistics.__init__(self, pickled["scatter"])
        if pickled["file"]:
            schema, _, core, _ = files.state_in(_core.from_bytes(pickled["file"]), "").snapshot()
            self._named = NamedStatistics(core, schema, pickled.get("rows", 0)) if core else None

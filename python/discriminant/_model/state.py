"""What an estimator has learned: the core's learner, and the model last solved from it."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._inputs.labels import check_comparable, check_known
from .._inputs.rows import one_row
from .._inputs.sources import RowSource, summed
from .._support.errors import error, naming, not_fitted, reworded, warn
from .._support.forks import new_lock
from .._support.types import Array, Data, Floats, Label
from .named_model import NamedModel
from .named_statistics import Elapsed, NamedStatistics, Outliers, whitened_part
from .rejection import outcomes_of
from .schema import Schema
from .settings import Settings


class State:
    """What an estimator has learned. `fit` makes a new state, and streaming changes it under its
    lock.

    `fitted` is the solved model, or None if rows have been added since the last solve. It is
    immutable, so it can be used without the lock.
    """

    #: While `learn_one` is in use, the estimator's options that the learner was made with.
    row_params: dict[str, Any] | None = None
    #: Whether the statistics come from one call of `fit`, so that its caller can gather them again.
    from_fit = False
    #: The causes of the last solve's warnings.
    _causes: frozenset[str] = frozenset()

    def __init__(
        self,
        schema: Schema,
        settings: Settings,
        statistics: _core.Statistics | None,
        fitted: NamedModel | None,
        rows: int = 0,
    ) -> None:
        self.schema, self.settings, self.fitted, self.rows = schema, settings, fitted, rows
        self._learner = _core.Learner(statistics, settings.options) if statistics else None
        self._lock = new_lock()

    def solved(self) -> NamedModel:
        with self._lock:
            fitted, warnings = self._solved()
        warn(*warnings)
        return fitted

    def predictor(self) -> NamedModel:
        """The solved model, or while just one class has rows, one that always predicts it."""
        with self._lock:
            single = self._learner and self._learner.single_class_model()
            if single and not self.fitted:
                return NamedModel(single, self.schema, 0, self.settings.owner)
        return self.solved()

    def _solved(self) -> tuple[NamedModel, list[Exception]]:
        classes, owner = self.schema.classes, self.settings.owner
        if len(classes) == 1:
            raise not_fitted(
                owner,
                "it has seen only the class {label:class}, and needs two classes",
                label=classes[0],
            )
        if len(classes) == 0:
            raise not_fitted(owner, "it has seen no rows, and needs two classes")
        return (self.fitted, []) if self.fitted else self.solve()

    def solve(self, outliers: Outliers | None = None) -> tuple[NamedModel, list[Exception]]:
        """Solve the model from the statistics.

        Returns it, and the warnings for the caller to give.
        """
        schema, settings = self.schema, self.settings
        try:
            core, found = self._resumable().solve(self.rows, settings.threads)
        except ValueError as raised:
            raise reworded(raised, schema.naming()) from None
        max_axes = settings.max_axes(len(schema.classes), schema.features)
        fitted = self.fitted = NamedModel(core, schema, max_axes, settings.owner, outliers)
        warnings: list[Any] = schema.naming().warnings(found) if found else []
        if warnings or self._causes:
            # Row by row, a warning is given when its cause appears and not at every step.
            known = () if self.row_params is None else self._causes
            self._causes = frozenset(warning.cause for warning in warnings)
            warnings = [warning for warning in warnings if warning.cause not in known]
        return fitted, warnings

    def refine(
        self, source: RowSource, labels: Array | None, warnings: list[Exception]
    ) -> list[Exception]:
        """After `solve` has given these warnings, take a second pass if the model needs one.

        `labels` are as in `Gathered.found_labels`. Returns the warnings that remain.
        """
        learner, first, (options, _, threads, *_) = self._resumable(), self.fitted, self.settings
        if first is None or not learner.needs_second_pass():
            return warnings
        labels = self.schema.classes if labels is None else labels
        outliers = first.outliers.positions if first.outliers else []
        work = partial(whitened_part, first.core, learner.statistics(), labels, outliers, options)
        with self.schema.naming() as names:
            core, found = learner.refine(source.reduce(work, summed, threads), threads)
        self.fitted = NamedModel(core, self.schema, first.max_axes, first.owner, first.outliers)
        self._causes -= {"ill_conditioned"}
        return names.warnings(found)

    def snapshot(
        self, solve: bool = False
    ) -> tuple[Schema, Settings, _core.Statistics | None, NamedModel | None]:
        """The schema, settings, statistics and model, read together under the lock so that they
        agree.
        """
        with self._lock:
            fitted, warnings = self._solved() if solve else (self.fitted, [])
            statistics = self._learner.statistics() if self._learner else None
            arguments = self.schema, self.settings, statistics, fitted
        warn(*warnings)
        return arguments

    def for_export(self) -> NamedModel:
        """The solved model, which knows whether repeated rows make it give them back."""
        _, _, statistics, fitted = self.snapshot(solve=True)
        assert fitted is not None
        return fitted.allowing_for_repeats(statistics)

    def renamed(self, names: Data) -> "State":
        """A copy whose columns have these names, or with None no names."""
        schema, settings, statistics, fitted = self.snapshot()
        schema = schema.renamed(names)
        if fitted:
            fitted = NamedModel(fitted.core, schema, fitted.max_axes, fitted.owner, fitted.outliers)
        copy = State(schema, settings, statistics, fitted, self.rows)
        copy.from_fit = self.from_fit
        return copy

    def check_new_labels(self, labels: Array, declared: Data, settings: Settings) -> None:
        """Refuse to make a class of the label that the model gives to rejected rows."""
        classes = self.schema.classes
        if len(classes) < 2 or not settings.options.rejects:
            return
        label = outcomes_of(settings.options, classes).tolist()[-1]
        known = [*classes.tolist(), *(() if declared is None else declared)]
        if label in labels.tolist() and label not in known:
            raise error(
                "label",
                "{label:class} is the label of rejected rows, and not a class; leave such rows "
                "out, or if it is a class too, declare it with partial_fit(X, y, classes=...)",
                label=label,
            )

    def _resumable(self) -> _core.Learner:
        if self._learner is None:
            raise error(
                "unsupported",
                "this {owner} was built or saved without statistics, so it cannot learn more; "
                "call fit, or load a file that has them, which with few rows needs reveal_rows",
                owner=self.settings.owner,
            )
        return self._learner

    def scatter(self, options: _core.Options) -> _core.Scatter:
        """The kind of scatter that further rows must be gathered with under these options."""
        with self._lock:
            own = self._resumable().statistics().scatter
        # Forgetting needs a scatter for each class, so a learner shares out a pooled one.
        splits = own == _core.Scatter.pooled and options.half_life is not None
        return _core.Scatter.per_class if splits else own

    def add(self, chunk: NamedStatistics, elapsed: Elapsed, settings: Settings) -> None:
        """Add a chunk's rows. The chunk's statistics are overwritten."""
        with self._lock:
            schema = self.schema.joined(chunk.schema, settings.owner)
            options, earlier = settings.options, self._resumable().statistics()
            if earlier.scatter != chunk.core.scatter:
                earlier = _core.Learner(earlier, options).statistics()
            with naming(None, schema.names):  # the priors may be for classes yet to come
                options.check_stream(len(schema.classes), chunk.core.scatter)
            total = NamedStatistics(earlier, self.schema).plus(
                chunk, settings.owner, True, settings.threads, options, elapsed
            )
            learner = _core.Learner(total.core, options)
            self.fitted = self.row_params = None
            self.rows += chunk.rows
            self.from_fit = False
            self._learner, self.schema, self.settings = learner, schema, settings

    def remove(self, rows: NamedStatistics, settings: Settings) -> None:
        """Take rows out, and with them any class that has no others, unless the options need it."""
        with self._lock:
            schema, earlier = self.schema, self._resumable().statistics()
            self.settings.options.check_forgetting()
            schema.check_columns(rows.schema.features, rows.schema.names, settings.owner)
            check_comparable(rows.schema.classes, schema.classes, "y", "the model")
            check_known(rows.schema.classes, schema.classes)
            with schema.naming():
                rest = earlier.without(rows.over(schema.classes, reuse=True), settings.threads)
            kept = np.flatnonzero((rest.weights > 0) | (earlier.weights == 0))
            if len(kept) < len(schema.classes) and _suits(settings, schema, kept):
                rest = rest.select(kept.tolist() or [-1])
                schema = schema._replace(classes=schema.classes[kept])
            settings = settings.matched(schema.classes, growing=True)
            with schema.naming():
                settings.options.check_stream(len(schema.classes), rest.scatter)
            learner = _core.Learner(rest, settings.options)
            self.fitted = self.row_params = None
            self.rows = max(self.rows - rows.rows, 0)
            self._learner, self.schema, self.settings = learner, schema, settings

    def start_row_by_row(self, settings: Settings, params: dict[str, Any]) -> None:
        """Prepare for `learn_row` under these settings, which come from the options `params`."""
        with self._lock:
            statistics, labels = self._resumable().statistics(), tuple(self.schema.classes)
            settings.options.check_stream(len(labels), statistics.scatter)
            self._indices = {label: k for k, label in enumerate(labels)}
            # The learner gives -2 for a rejected row and -1 for one that it declines. As indices,
            # those pick the label of rejected rows and None.
            self._answers = (*outcomes_of(settings.options, self.schema.classes), None)
            self._learner = _core.Learner(statistics, settings.options)
            self.settings, self.row_params, self.from_fit = settings, params, False

    def dense_row(self, x: Data) -> Array:
        return one_row(x, self.schema.features, self.schema.names, self.settings.owner)

    def has_class(self, label: Label) -> bool:
        return isinstance(label, Hashable) and label in self._indices

    # These three return False or None for what the learner cannot do at once, such as a new class
    # or a row that is not a dense float array. The caller then takes the batch path.

    def learn_row(self, x: Data, label: Label, weight: float) -> bool:
        with self._lock:
            learner = self._learner
            if self.row_params is None or learner is None:
                return False
            try:
                k = self._indices[label]
            except (KeyError, TypeError):
                return False
            # The model is marked out of date first, since Ctrl-C may arrive just after the row is
            # learned.
            fitted, self.fitted = self.fitted, None
            try:
                if learner.learn_one(x, k, weight):
                    return True
            except ValueError as raised:
                self.fitted = fitted
                raise reworded(raised, self.schema.naming()) from None
            self.fitted = fitted
            return False

    def predict_row(self, x: Data) -> Label:
        with self._lock:
            learner = None if self.fitted or self.row_params is None else self._learner
            return None if learner is None else self._answers[learner.predict_one(x)]

    def posterior_row(self, x: Data, out: Floats) -> bool:
        with self._lock:
            learner = (
                None if self.fitted or out.shape != self.schema.classes.shape else self._learner
            )
            return learner is not None and learner.posterior_one(x, out)


def _suits(settings: Settings, schema: Schema, kept: Array) -> bool:
    """Whether the priors, costs and `n_components` hold for only these classes."""
    try:
        options = settings.matched(schema.classes[kept]).options
        if len(kept) > 1:
            options.check(len(kept))
            settings.max_axes(len(kept), schema.features)
        else:
            options.check_stream(len(kept), options.scatter)
    except ValueError:
        return False
    return True

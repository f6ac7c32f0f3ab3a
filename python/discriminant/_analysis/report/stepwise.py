"""Stepwise selection of features, as a scikit-learn selector."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ... import _core
from ..._estimators.transformers import Transformer
from ..._inputs import arguments
from ..._inputs.frames import are_text
from ..._inputs.numbers import as_array, as_floats
from ..._inputs.sources import map_rows
from ..._inputs.table import Table
from ..._model.schema import Schema
from ..._support.errors import not_fitted, warn
from ..._support.tables import TitledTable, as_html, as_text
from ..._support.types import Array, Data
from .complete_rows import gather_complete, incomplete_cell
from .tables import MAX_ROWS, cut_note, feature_name, number, small

if TYPE_CHECKING:
    from typing_extensions import Self


class Step(NamedTuple):
    """One step: the feature at this position entered or left with the partial F `f`, and `wilks` is
    Wilks' lambda after the step.
    """

    feature: int
    entered: bool
    wilks: float
    f: float


class Stepwise(Transformer):
    """Selects the features that separate the classes best together, by Wilks' lambda.

    The feature with the lowest partial F leaves if it fails its limit. Otherwise the one with the
    highest enters, if it passes its own. A collinear feature never enters, and a perfect separator
    always does. If nothing qualifies, the best single feature is selected, with a warning.

    Put it inside the pipeline that is cross-validated. Its F values are the best of many, and so
    are not tests.

    Parameters
    ----------
    enter : float or None, default None
        The least F with which a feature enters. None asks for 3.84, and also for a p-value of at
        most 0.5 over the number of candidates, so that noise seldom enters on wide data.
    remove : float, default 2.71
        The least with which it stays. It cannot be above `enter`.
    max_features : int or None, default None
        The most that are selected.

    Attributes
    ----------
    steps_
        Each has `feature` (a position), `entered`, `wilks` (after the step) and `f`. Printing
        the selector shows them.
    n_features_in_
    feature_names_in_
        As for `LDA`.

    Examples
    --------
    >>> X = [[row % 5, row % 3 + 9 * (row % 2)] for row in range(40)]
    >>> Stepwise().fit(X, ["low", "high"] * 20).get_support().tolist()
    [False, True]
    """

    _metadata: ClassVar = {"fit": ("sample_weight",)}
    _fitted: tuple[Schema, tuple[Step, ...]] | None = None

    def __init__(
        self, *, enter: float | None = None, remove: float = 2.71, max_features: int | None = None
    ) -> None:
        self.enter, self.remove, self.max_features = enter, remove, max_features

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Select afresh. If this raises, the previous selection stays.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            As for `summary`.
        """
        limits = _core.StepLimits(
            None if self.enter is None else arguments.number("enter", self.enter),
            arguments.number("remove", self.remove),
            arguments.count("max_features", self.max_features),
        )
        # Fractional weights give each class's scatter a scale of its own.
        scatter = _core.Scatter.pooled if sample_weight is None else _core.Scatter.per_class
        core, schema, _ = gather_complete(X, y, sample_weight, scatter).statistics
        with schema.naming() as names:
            steps, found = _core.select_stepwise(core, limits)
        warn(*names.warnings(found))
        self._fitted = schema, tuple(map(Step._make, steps))
        return self

    def transform(self, X: Data) -> Any:
        """The selected columns, in their order in X: an array, or the frame of `set_output`."""
        schema = self._learned()[0]
        work = partial(_selected, schema, self.get_support(indices=True))
        return self._as_output(map_rows(work, X, schema.features, 0), X)

    def inverse_transform(self, X: Data) -> Array:
        """X, which has the selected columns, with zeros in the places of the others."""
        schema, chosen = self._learned()[0], self.get_support(indices=True)
        names = schema.names and tuple(schema.names[j] for j in chosen)
        narrow = Schema(schema.classes, len(chosen), names)
        return map_rows(partial(_spread, narrow, chosen, schema.features), X, len(chosen), 0)

    def get_support(self, indices: bool = False) -> Array:
        """Which features are selected: a mask or, with `indices`, their ascending positions."""
        schema, steps = self._learned()
        mask = np.zeros(schema.features, dtype=bool)
        for step in steps:
            mask[step.feature] = step.entered
        return np.flatnonzero(mask) if indices else mask

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the selected features. Any `input_features` must be the fit's."""
        schema, chosen = self._learned()[0], self.get_support(indices=True)
        schema.check_input_features(input_features)
        names = schema.names if are_text(schema.names) else input_features
        if names is None:
            return np.array([f"x{j}" for j in chosen], dtype=object)
        return np.array(names, dtype=object)[chosen]

    @property
    def steps_(self) -> list[Step]:
        """The entries and removals, in order."""
        return list(self._learned()[1])

    @property
    def n_features_in_(self) -> int:
        """The number of columns that X must have."""
        return self._learned()[0].features

    @property
    def feature_names_in_(self) -> Array:
        """Exists after a fit on a data frame whose column names are strings."""
        return self._learned()[0].text_names()

    @feature_names_in_.setter
    def feature_names_in_(self, names: Data) -> None:
        schema, steps = self._learned()
        self._fitted = schema.renamed(names), steps

    def _learned(self) -> tuple[Schema, tuple[Step, ...]]:
        if self._fitted is None:
            raise not_fitted(type(self).__name__)
        return self._fitted

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        return utils.Tags(
            estimator_type=None,
            target_tags=utils.TargetTags(required=True),
            transformer_tags=utils.TransformerTags(preserves_dtype=["float64", "float32"]),
        )

    def __str__(self) -> str:
        return as_text([self._table()]) if self._fitted else repr(self)

    def _repr_html_(self) -> str | None:
        return as_html([self._table()]) if self._fitted else None

    def _table(self) -> TitledTable:
        schema, steps = self._learned()
        rows = [
            [
                feature_name(schema, j),
                str(i),
                "entered" if entered else "removed",
                number(f),
                small(wilks),
            ]
            for i, (j, entered, wilks, f) in enumerate(steps[:MAX_ROWS], 1)
        ]
        return TitledTable(
            f"Stepwise selected {self.get_support().sum()} of {schema.features} features",
            [["feature", "step", "", "F", "Wilks' lambda"], *rows] if rows else [],
            cut_note(len(rows), len(steps), "steps"),
        )


def _selected(schema: Schema, chosen: Array, table: Table, _threads: int) -> Array:
    schema.check_columns(table.features, table.names, "Stepwise")
    values = as_array(table.convert()[0], "X")
    if not (finite := np.isfinite(values)).all():
        row, j = divmod(int(finite.argmin()), table.features)
        raise incomplete_cell(row, table.names[j] if table.names else j)
    return as_floats(values[:, chosen], "X")


def _spread(narrow: Schema, chosen: Array, features: int, table: Table, _threads: int) -> Array:
    narrow.check_columns(table.features, table.names, "Stepwise.inverse_transform")
    values = as_floats(table.convert()[0], "X")
    whole = np.zeros((len(values), features), values.dtype)
    whole[:, chosen] = values
    return whole

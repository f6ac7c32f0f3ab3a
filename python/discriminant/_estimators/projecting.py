"""The linear estimators that also reduce dimension, as scikit-learn's transformers do."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.arguments import choice, thread_count
from .._model.named_model import transform
from .._support.errors import error
from .._support.optional import is_instance
from .._support.types import Array, Data, Floats
from .base import Discriminant

if TYPE_CHECKING:
    from typing_extensions import Self


class Projecting(Discriminant):
    def transform(self, X: Data) -> Any:
        """X on the discriminant axes: an array, or the frame that `set_output` chose.

        Under `missing='marginalize'`, a row with missing cells gets its expected position.
        """
        values: Any = self._model().apply(transform, None, X, thread_count(self.n_threads))
        output = self._output
        if output is None and "sklearn" in sys.modules:
            output = sys.modules["sklearn"].get_config()["transform_output"]
        if output not in ("pandas", "polars") or not isinstance(values, np.ndarray):
            return values  # a lazy array stays lazy
        names = self._axis_names(values.shape[1])
        if output == "polars":
            import polars

            return polars.DataFrame(values, names.tolist(), orient="row")
        import pandas

        index = X.index if is_instance(X, "pandas", "DataFrame") else None
        return pandas.DataFrame(values, index, names, copy=False)

    def fit_transform(self, X: Data, y: Data = None, sample_weight: Data = None) -> Any:
        """`fit`, then `transform` the same rows."""
        return self.fit(X, y, sample_weight=sample_weight).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            self._output = choice("transform", transform, "default", "pandas", "polars")
        return self

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns of `transform`. Any `input_features` must be the fit's."""
        model, names = self._model(), getattr(self, "feature_names_in_", None)
        if input_features is not None:
            if names is not None and list(input_features) != names.tolist():
                raise error("input_names")
            if len(input_features) != model.schema.features:
                raise error(
                    "input_count", features=model.schema.features, given=len(input_features)
                )
        return self._axis_names(model.projection.axes)

    def _axis_names(self, axes: int) -> Array:
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(axes)], dtype=object)

    @property
    def coef_(self) -> Floats:
        """One row with two classes, and otherwise one per class."""
        return self._model().linear_form[0]

    @property
    def intercept_(self) -> Floats:
        """`decision_function` is `X @ coef_.T + intercept_`."""
        return self._model().linear_form[1]

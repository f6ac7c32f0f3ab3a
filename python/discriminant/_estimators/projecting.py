"""The linear estimators that also reduce dimension, as scikit-learn's transformers do."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._inputs.arguments import thread_count
from .._model.named_model import transform
from .._support.types import Array, Data, Floats
from .base import Discriminant
from .transformers import Transformer


class Projecting(Discriminant, Transformer):
    def transform(self, X: Data) -> Any:
        """X on the discriminant axes: an array, or the frame that `set_output` chose.

        Under `missing='marginalize'`, a row with missing values gets its expected position.
        """
        values = self._model().apply(transform, None, X, thread_count(self.n_threads))
        return self._as_output(values, X)

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """The names of the columns of `transform`. Any `input_features` must be the fit's."""
        model, stem = self._model(), type(self).__name__.lower()
        model.schema.check_input_features(input_features)
        return np.array([f"{stem}{i}" for i in range(model.projection.axes)], dtype=object)

    @property
    def coef_(self) -> Floats:
        """One row with two classes, and otherwise one per class."""
        return self._model().linear_form[0]

    @property
    def intercept_(self) -> Floats:
        """`decision_function` is `X @ coef_.T + intercept_`."""
        return self._model().linear_form[1]

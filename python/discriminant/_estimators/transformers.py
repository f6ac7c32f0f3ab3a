"""What scikit-learn expects of whatever has a `transform`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.arguments import choice
from .._inputs.matching import index_of
from .._support.types import Array, Data
from .conventions import Conventions

if TYPE_CHECKING:
    from typing_extensions import Self


class Transformer(Conventions):
    if TYPE_CHECKING:

        def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self: ...
        def transform(self, X: Data) -> Any: ...
        def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array: ...

    def fit_transform(self, X: Data, y: Data = None, sample_weight: Data = None) -> Any:
        """`fit`, then `transform` the same rows."""
        return self.fit(X, y, sample_weight=sample_weight).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            self._output = choice("transform", transform, "default", "pandas", "polars")
        return self

    def _as_output(self, values: Any, X: Data) -> Any:
        output = self._output
        if output is None and "sklearn" in sys.modules:
            output = sys.modules["sklearn"].get_config()["transform_output"]
        if output not in ("pandas", "polars") or not isinstance(values, np.ndarray):
            return values  # a lazy array stays lazy
        names = self.get_feature_names_out()
        if output == "polars":
            import polars

            return polars.DataFrame(values, names.tolist(), orient="row")
        import pandas

        index = index_of(X)
        return pandas.DataFrame(values, index, names, copy=False)

"""The feature matrix X. Its shape is read first, so that a refusal needs no conversion."""

import numpy as np

from .._support.errors import error
from .._support.types import Array, Data
from .frames import column_names, frame_values, framed
from .numbers import as_features, epsilon_of
from .vectors import as_matrix


class Table:
    """A two-dimensional input whose cells have not been converted yet."""

    __slots__ = ("_source", "count", "features", "names")

    def __init__(self, X: Data) -> None:
        plain = type(X) is np.ndarray and X.ndim != 1
        X = X if plain else framed(X)
        self.names = None if plain else column_names(X)
        self._source = X if plain or self.names is not None else as_matrix(X)
        shape: tuple[int, ...] = self._source.shape
        if not shape:
            allowed = "an array, a list of rows or a data frame"
            raise error(
                "type",
                "{name} must be {allowed}, not {type}",
                name="X",
                allowed=allowed,
                type=type(X).__name__,
            )
        if len(shape) != 2:
            flat = "X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row"
            deep = (
                "X.reshape(-1, X.shape[-1]) if the last axis has the features, as with the bands "
                "of an image, or X.reshape(len(X), -1) if each X[i] is one sample"
            )
            raise error(
                "shape",
                "X must be rows by features, but has shape {shape}. Reshape your data with "
                "{remedy}",
                shape=shape,
                remedy=flat if len(shape) == 1 else deep,
            )
        self.count, self.features = shape
        if self.features == 0:
            raise error(
                "shape",
                "X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.",
                shape=shape,
            )

    def convert(self) -> tuple[Array, list[float]]:
        """The values as the core reads them, and the machine epsilon of each column's own type.

        That list is empty if the array's own type gives it.
        """
        if self.names is not None:
            return frame_values(self._source, self.names)
        source, values = self._source, as_features(self._source)
        widened = values is not source and source.itemsize < 4
        return values, [epsilon_of(source.dtype)] * self.features if widened else []


class ConvertedTable(Table):
    """A table that is converted once, for several uses."""

    __slots__ = ("_converted",)

    def __init__(self, table: Table) -> None:
        self.names, self.count, self.features = table.names, table.count, table.features
        self._converted = table.convert()

    def convert(self) -> tuple[Array, list[float]]:
        return self._converted

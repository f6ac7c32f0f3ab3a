"""A model's scores and decision rule as plain arrays of one precision."""

from typing import Literal, NamedTuple

import numpy as np

from .. import _core
from .._inputs import arguments
from .._model.named_model import NamedModel
from .._support.errors import error
from .._support.types import Array


class Formula(NamedTuple):
    """Class k scores `constants[k] + coefficients[k] @ (x - centre)`, if there are coefficients.

    Otherwise it scores `constants[k] - L / 2`, with `L = |M (x - centres[k]) + offsets[k]|^2`.
    M is `matrices[k]`, or the only one: a diagonal, or a lower triangle stored row after row.

    `choice` is the core's, as are what it uses: `costs`, of predicting the row's class for the
    column's, and `threshold`. The chosen class is rejected if its posterior is below
    `min_posterior`, or if there are `limits` and its L is above its own.
    """

    choice: Literal["highest", "threshold", "cheapest"]
    has_density: bool
    diagonal: bool
    centre: Array
    coefficients: Array
    centres: Array
    matrices: Array
    offsets: Array
    constants: Array
    costs: Array
    threshold: Array
    min_posterior: Array
    limits: Array

    @property
    def is_linear(self) -> bool:
        return len(self.coefficients) > 0


def type_name(dtype: object, *allowed: str) -> str:
    named = next((name for name in allowed if dtype == np.dtype(name).type), dtype)
    return arguments.choice("dtype", named, *allowed)


def formula_of(model: NamedModel, dtype: object, reveal_rows: bool) -> Formula:
    precision = type_name(dtype, "float64", "float32")
    with model.schema.naming():
        choice, has_density, diagonal, *exact = _core.formula(
            model.core, precision == "float32", reveal_rows
        )
    exact[-1] = np.minimum(exact[-1], np.finfo(precision).max)
    with np.errstate(over="ignore", under="ignore"):
        arrays = [values.astype(precision) for values in exact]
    if any((np.isinf(a) & np.isfinite(b)).any() for a, b in zip(arrays, exact, strict=True)):
        raise error(
            "magnitude",
            "the model has numbers beyond the range of float32; rescale the columns, or "
            "export it with dtype='float64'",
        )
    return Formula(choice, has_density, diagonal, *arrays)

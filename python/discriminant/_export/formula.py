"""A model's scores and decision rule as plain arrays of one precision."""

from typing import Literal, NamedTuple

import numpy as np

from .._inputs import arguments
from .._model.named_model import NamedModel
from .._support.errors import error, warn
from .._support.types import Array


class Formula(NamedTuple):
    """Class k scores `constants[k]`, plus by `shape`:

    "linear": `matrices[k] @ (x - centres[0])`;
    "diagonal": `-|matrices[k] * (x - centres[k]) + offsets[k]|^2 / 2`;
    "triangular": the same with a lower triangle, stored row after row.

    A matrix that the classes share is stored once. `choice` is the core's, as are what it uses:
    `costs`, of predicting the row's class for the column's, and `threshold`.
    """

    shape: Literal["linear", "diagonal", "triangular"]
    choice: Literal["highest", "threshold", "cheapest"]
    has_density: bool
    centres: Array
    matrices: Array
    offsets: Array
    constants: Array
    costs: Array
    threshold: Array


def formula_of(model: NamedModel, dtype: object) -> Formula:
    if dtype in (np.float64, np.float32):
        dtype = np.dtype(dtype).name
    precision = arguments.choice("dtype", dtype, "float64", "float32")
    shape, choice, has_density, coarse, far, *exact = model.core.formula(precision == "float32")
    with np.errstate(over="ignore", under="ignore"):
        arrays = [values.astype(precision) for values in exact]
    if any((np.isinf(a) & np.isfinite(b)).any() for a, b in zip(arrays, exact, strict=True)):
        raise error("past_float32")
    names = model.schema.names
    if far is not None:
        remedy = "dtype='float64'" if precision == "float32" else "save and the C library"
        column = names[far] if names else far
        warn(error("far_column", UserWarning, column=column, dtype=precision, remedy=remedy))
    if coarse is not None:
        warn(error("coarse_float32", UserWarning, column=names[coarse] if names else coarse))
    return Formula(shape, choice, has_density, *arrays)

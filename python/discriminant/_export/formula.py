"""A model's scores and decision rule as plain arrays of one precision."""

from typing import Literal, NamedTuple

import numpy as np

from .. import _core
from .._inputs import arguments
from .._model.named_model import NamedModel
from .._support.errors import error, warn
from .._support.types import Array

#: Above this `min_posterior`, float32 rounding decides whether a row is rejected.
_MAX_FLOAT32_POSTERIOR = 1 - 5e-7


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


def warn_of_column(text: str, model: NamedModel, j: int | None, **values: str) -> None:
    if j is not None:
        names = model.schema.names
        warn(error("magnitude", text, UserWarning, column=names[j] if names else j, **values))


def warn_of_missing_values(model: NamedModel, effect: str) -> None:
    """Warn that an export cannot marginalize. `effect` says what it does with a missing value."""
    if model.core.options.fields["marginalize"]:
        name = 'missing="marginalize"'
        warn(
            error(
                "unsupported",
                "the export does not keep {name:option}: {effect}. Give it complete rows, export "
                "a marginal for the columns that they have, or use save and the C library",
                UserWarning,
                name=name,
                effect=effect,
            )
        )


def formula_of(model: NamedModel, dtype: object) -> Formula:
    precision = type_name(dtype, "float64", "float32")
    coarse, far, choice, has_density, diagonal, *exact = _core.formula(
        model.core, precision == "float32"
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
    remedy = "dtype='float64'" if precision == "float32" else "save and the C library"
    warn_of_column(
        "the classes lie so many deviations apart in {column:column} that the "
        "export, in {dtype}, may misjudge those that are close to each other; "
        "leave that column out, or use {remedy}",
        model,
        far,
        dtype=precision,
        remedy=remedy,
    )
    warn_of_column(
        "float32 can barely resolve the variation of {column:column} at its "
        "offset; subtract a constant before fitting, or export with dtype='float64'",
        model,
        coarse,
    )
    formula = Formula(choice, has_density, diagonal, *arrays)
    if precision == "float32" and formula.min_posterior > _MAX_FLOAT32_POSTERIOR:
        warn(
            error(
                "magnitude",
                "float32 cannot tell posteriors as near 1 as {name:option}, so the export will "
                "reject other rows; lower it, or export with dtype='float64'",
                UserWarning,
                name="min_posterior",
            )
        )
    return formula

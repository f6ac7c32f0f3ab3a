"""The parts of a C header that depend on the number type. In them, ${n} is the model's name."""

from typing import Any, NamedTuple

import numpy as np

from .._support.types import Array


class Code(NamedTuple):
    #: Lines of the opening comment.
    usage: str
    includes: str
    #: The constant arrays, by the part of their name after the model's. The functions read an entry
    #: through `${n}_READ`, which also takes that part of the name.
    tables: dict[str, Array]
    functions: str


def literal(value: Any) -> str:
    """The C literal for a finite NumPy scalar, in that scalar's type."""
    if value.dtype.kind != "f":
        return f"{value}{'u' if value.dtype.kind == 'u' else ''}"
    return np.format_float_scientific(value[()], trim="0") + ("f" if value.itemsize == 4 else "")

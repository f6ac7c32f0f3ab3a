"""What an arithmetic contributes to a C header. In its texts, ${n} is the model's name."""

from typing import Any, NamedTuple

import numpy as np

from .._support.types import Array


class Code(NamedTuple):
    #: Lines of the opening comment.
    usage: str
    includes: str
    #: By the ends of their names. The functions read an entry through `${n}_READ`.
    tables: dict[str, Array]
    functions: str


def literal(value: Any) -> str:
    """Of a finite NumPy scalar, in its own type."""
    if value.dtype.kind != "f":
        return f"{value}{'u' if value.dtype.kind == 'u' else ''}"
    return np.format_float_scientific(value[()], trim="0") + ("f" if value.itemsize == 4 else "")

"""Values as text, for messages and tables."""

from collections.abc import Sequence

import numpy as np

from .types import Array, Label


def shown(value: object) -> str:
    """A label, name or cell as the user would type it, cut to a readable length."""
    plain = isinstance(value, np.generic) and value.dtype.kind not in "mM"
    text = repr(value.item() if plain else value)  # type: ignore[attr-defined]
    return text if len(text) <= 80 else f"{text[:77]}..."


def shown_list(values: Sequence[object] | Array, most: int = 10) -> str:
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(shown(value) for value in values[:most]) + more


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Format rows as a text table, with the first column aligned left and the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def format_weight(weight: float) -> str:
    return str(int(weight)) if float(weight).is_integer() and weight < 1e15 else f"{weight:.6g}"


def one_line(label: Label) -> str:
    return str(label) if str(label).isprintable() else shown(label)


def format_interval(low: float, high: float, digits: int = 4) -> str:
    return f"{low:.{digits}f} to {high:.{digits}f}"


def format_p_value(p_value: float) -> str:
    """Format a p-value. One that has underflowed is shown as a bound, and not as 0."""
    return "<1e-300" if p_value < 1e-300 else f"{p_value:.{'1e' if p_value < 1e-3 else '3f'}}"

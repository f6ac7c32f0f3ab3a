"""Converts cells between Python's strings, Arrow and NumPy, and text to numbers.

`pa.array`, `pa.scalar` and `Array.to_numpy` import pandas if it is installed, which takes longer
than fitting a small file. The conversions here go through buffers instead.
"""

from argparse import Namespace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..internals import Array
from ..messages import UsageError

#: As R, pandas, databases and spreadsheets write a missing value. "Na" is left out: it is sodium.
MISSING = (
    r"NA|na|None|NaT|\\N|--+|(?i:#?n/a|n\.a\.?|<na>|-?nan|\(?(null|missing)\)?|\(blank\))"
    "|[?]+|[.\N{EN DASH}\N{EM DASH}]"
)
#: The texts that Arrow casts to a float, less the spellings of infinity.
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan)(\(\w*\))?)$"


class Notation(NamedTuple):
    """How numbers are written."""

    decimal: str = "."
    thousands: str | None = None

    @classmethod
    def of(cls, options: Namespace) -> "Notation":
        decimal = options.decimal or ("," if options.thousands == "." else ".")
        if decimal == options.thousands:
            raise UsageError(f"--decimal and --thousands are both {decimal!r}; give only one")
        return cls(decimal, options.thousands)


def to_numpy(values: pa.Array) -> Array:
    """Numbers or booleans without nulls."""
    if pa.types.is_boolean(values.type):
        return np.from_dlpack(values.cast(pa.uint8())).view(bool)
    return np.from_dlpack(values)


def filled(values: pa.Array, missing: float) -> Array:
    """Numbers, with `missing` in place of each null."""
    if not values.null_count:
        return to_numpy(values)
    present = to_numpy(values.drop_null())
    result = np.full(len(values), missing, dtype=present.dtype)
    result[to_numpy(values.is_valid())] = present
    return result


def take(values: pa.Array, positions: Array) -> pa.Array:
    buffer = pa.py_buffer(np.ascontiguousarray(positions, dtype=np.int64))
    return values.take(pa.Array.from_buffers(pa.int64(), positions.size, [None, buffer]))


def split_at_nul(text: str) -> pa.Array:
    """The parts of `text` between its NUL characters, as Arrow strings."""
    encoded = text.encode(errors="backslashreplace")
    offsets = np.array([0, len(encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(encoded)]
    return pc.split_pattern(pa.Array.from_buffers(pa.large_string(), 1, buffers), "\0").values


def parse_numbers(cells: pa.Array, notation: Notation) -> Array:
    """Each string's number: NaN for a missing value, and infinity for any other text."""
    cells, (decimal, thousands) = pc.utf8_trim_whitespace(cells), notation
    if thousands:
        # Groups of two are the Indian lakhs. A mark in any other place leaves the cell as text.
        mark = r"\pZ" if thousands == "space" else f"[{thousands}]"
        grouped = (
            rf"^[-+\x{{2212}}]?[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}}([{decimal}]\d*)?$"
        )
        bare = pc.replace_substring_regex(cells, mark, "")
        cells = pc.if_else(pc.match_substring_regex(cells, grouped), bare, cells)
    try:
        return filled(_with_decimal_point(cells, decimal).cast(pa.float64()), np.nan)
    except pa.ArrowInvalid:  # the cast refuses all cells if one is not a plain number
        return _parse_mixed_cells(cells, decimal)


def _parse_mixed_cells(cells: pa.Array, decimal: str) -> Array:
    texts = pc.replace_substring(_with_decimal_point(cells, decimal), "\N{MINUS SIGN}", "-")
    is_number = pc.match_substring_regex(texts, _NUMBER)
    is_other = pc.invert(is_number)
    is_missing = pc.match_substring_regex(cells.filter(is_other), f"^({MISSING}|-)?$")
    values = np.full(len(cells), np.nan)  # a null is in neither group, and stays NaN
    values[to_numpy(pc.indices_nonzero(is_number))] = to_numpy(
        texts.filter(is_number).cast(pa.float64())
    )
    values[to_numpy(pc.indices_nonzero(is_other))] = np.where(to_numpy(is_missing), np.nan, np.inf)
    return values


def _with_decimal_point(cells: pa.Array, decimal: str) -> pa.Array:
    if decimal == ".":
        return cells
    # Beside decimal commas, a point may separate thousands, so 1.234 must not pass as a number.
    return pc.replace_substring(pc.replace_substring(cells, ".", "_"), decimal, ".")

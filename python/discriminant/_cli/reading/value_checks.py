"""Refuses columns and numbers that can be read, but are seldom meant as measurements."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..internals import Array, shown, shown_list
from ..messages import CommandError, counted
from .conversion import take, to_numpy
from .table import Table

#: An identifier may repeat, as a subject's does. A row number may not, unless it restarts.
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id|(subj(ect)?|patient|participant|person|record)[\W_]?(id|n[or]|num(ber)?)?)"
    r"|.*[a-z]I[Dd]"
)
#: These are identifiers only if the file is sorted by them, as "lipid" would not be.
_SORTED_IDENTIFIER = re.compile(r"(?i).+id|sample|case|obs|n[or]\.?")
_ROW_NAME = re.compile(
    r"(?i:unnamed: \d+(\.\d+)*|index|idx|level_\d|row.?(names?|id|num(ber)?|n[or])?)|\.\.\.1|#"
)
#: With fewer rows, a measurement may well be consecutive, or ascending, by chance.
_MIN_CONSECUTIVE, _MIN_ASCENDING = 6, 30


def check_identifiers(table: Table, columns: Sequence[int], first_rows: Array, span: int) -> None:
    """Refuse features that look like row numbers or identifiers.

    In a file that is sorted by class, such a column would predict the class perfectly. `span` is
    the index of the last of the `first_rows` in the file.
    """
    if len(first_rows) < 2:
        return
    top = first_rows[:_MIN_ASCENDING]
    distinct: Any = ~(np.diff(np.sort(top, axis=0), axis=0) == 0).any(axis=0)
    counting: Any = (np.diff(top, axis=0) == 1).mean(axis=0) > 0.5
    found = []
    for j in np.flatnonzero(((top == top.round()) | np.isnan(top)).all(axis=0)).tolist():
        name = table.columns[columns[j]]
        is_identifier, is_row_name = _IDENTIFIER.fullmatch(name), _ROW_NAME.fullmatch(name)
        if not (distinct[j] or counting[j] or is_identifier or _SORTED_IDENTIFIER.fullmatch(name)):
            continue
        values = first_rows[~np.isnan(first_rows[:, j]), j]
        if len(values) < 2 or (values != values.round()).any():
            continue
        unique, steps = len(np.unique(values)), np.diff(values)
        is_sorted = (steps >= 0).all() or (steps <= 0).all()
        numbers_rows = unique == len(values) and (
            is_identifier
            or is_row_name
            or table.is_index(columns[j])
            or (len(values) >= _MIN_CONSECUTIVE and np.ptp(values) <= span)
            or (len(values) >= _MIN_ASCENDING and (is_sorted or np.ptp(values) <= 1.5 * span))
        )
        named = is_identifier or (is_sorted and _SORTED_IDENTIFIER.fullmatch(name))
        if numbers_rows or (named and unique > 2) or (is_row_name and counting[j]):
            found.append(name)
    if found:
        raise CommandError(
            f"{table.name}: {shown_list(found)} may be row numbers or ids, from which the model "
            f"would learn the order of the file; use --ignore {shlex.join(found[:100])}, or "
            "confirm the features with --features"
        )


_NINES = [10.0**n - last for n in range(2, 10) for last in (1, 2, 3)]
_REPEATS = [float(digit * n) for digit in "78" for n in range(2, 7)]
_FRACTIONS = [99.9, 99.99, 999.9, 999.99, 999.25, 9999.9, 9999.99, 99999.9]
_LIMITS = [2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31]
_SIGNED = np.array(_NINES + _REPEATS + _FRACTIONS + _LIMITS)
_CODES = np.concatenate([_SIGNED, -_SIGNED, [-1, -9, -100, -200, -1e3, -1e4, -1e5]]).astype(
    np.float32
)
#: Formats such as netCDF mark a missing value by a number at least this large.
_HUGE = 1e20
_MIN_ROWS = 20


def _is_code(values: Array) -> Array:
    sizes = np.abs(values)
    is_code: Array = np.isin(np.where(sizes < _HUGE, values, 0).astype(np.float32), _CODES)
    return is_code | (sizes >= _HUGE)


class CodeCheck:
    """Finds a customary code for a missing value, such as -999, far from a column's others."""

    def __init__(self, features: int) -> None:
        # Each has a row for the least values and one for minus the greatest.
        self._codes = np.full((2, features), np.inf)
        self._others = np.full((2, features), np.inf)
        self._counts = np.zeros((2, features), dtype=np.int64)
        self._rows = 0

    def update(self, values: Array, weights: Array | None) -> None:
        values = values if weights is None or weights.all() else values[weights > 0]
        if len(values) == 0:
            return
        self._rows += len(values)
        signs = np.array([[1], [-1]])
        ends = signs * [np.fmin.reduce(values), np.fmax.reduce(values)]
        is_code = _is_code(signs * ends)
        if (suspects := np.flatnonzero(is_code.any(axis=0))).size:
            part = values[:, suspects]
            codes = np.where(is_code, ends, np.inf)[:, suspects]
            counts = np.array([(part == code).sum(axis=0) for code in signs * codes])
            known, further = self._codes[:, suspects], codes < self._codes[:, suspects]
            self._counts[:, suspects] *= ~further
            self._counts[:, suspects] += counts * (codes <= known)
            self._codes[:, suspects] = np.minimum(codes, known)
            rest = np.where(_is_code(part), np.nan, part)
            ends[:, suspects] = signs * [np.fmin.reduce(rest), np.fmax.reduce(rest)]
        self._others = np.fmin(self._others, ends)

    def finish(self, names: Sequence[str]) -> None:
        with np.errstate(invalid="ignore", over="ignore"):
            spread, gaps = -self._others.sum(axis=0), self._others - self._codes
            is_negative = np.array([[True], [False]]) & (self._codes < 0)
            # One large value may be the tail of a skewed column, and so must be further out.
            single = (gaps > 10 * spread) & (is_negative | (np.abs(self._codes) >= 999))
            found = (single | ((self._counts > 1) & (gaps > 2 * spread))) & (spread > 0)
            found[0] |= (self._codes[0] <= -99) & (self._others[0] >= 0)
            # A few rows say little of a column's range, so only the commonest codes count there.
            common = np.isin(self._codes[0], [-999, -9999, -99999]) | (self._codes[0] <= -_HUGE)
            found &= self._rows >= _MIN_ROWS
            found[0] |= common & (gaps[0] > 10 * np.maximum(spread, 0)) & (self._others[0] > -99)
        if not found.any():
            return
        j, side = np.argwhere(found.T)[0]
        value = float(self._codes[side, j] * (1 - 2 * side))
        code = repr(value).removesuffix(".0")
        # A code such as 99 may well be a measurement in another column.
        flag = code if value <= -999 else shlex.quote(f"{names[j]}={code}")
        low, high = self._others[:, j] * [1, -1]
        apart = f", far from its other values of {low:g} to {high:g}" * bool(low <= high)
        raise CommandError(
            f"column {shown(names[j])} has {code} in {counted(self._counts[side, j], 'row')}"
            f"{apart}; if that marks a missing value, use --missing-value {flag}, and if it is a "
            "measurement, --missing-value none"
        )


class ThousandsCheck:
    """Finds a column such as 870, 1.137, 2.450, whose points may well separate thousands."""

    def __init__(self, columns: int) -> None:
        self._possible = np.ones(columns, dtype=bool)
        self._pointed: dict[int, str] = {}
        self._bare: dict[int, str] = {}

    def update(self, values: Array, cells: pa.Array) -> None:
        """`cells` are the texts of the `values`, row after row."""
        columns = np.flatnonzero(self._possible)
        if len(columns) == 0:
            return
        part = np.abs(np.where(np.isfinite(values[:, columns]), values[:, columns], 0))
        whole = part == part.round()
        # Below 1 or from 1000 on, such a column has no fractions.
        self._possible[columns] = (whole | ((part > 1) & (part < 1000))).all(axis=0)
        for i in np.flatnonzero(self._possible[columns]):
            j = int(columns[i])
            large = np.flatnonzero(whole[:, i] & (part[:, i] >= 10))
            if len(large) and j not in self._bare:
                text = cells[large[part[large, i].argmax()] * values.shape[1] + j].as_py().strip()
                self._bare |= {} if "." in text else {j: text}
            if not whole[:, i].all():
                texts = take(cells, np.flatnonzero(~whole[:, i]) * values.shape[1] + j)
                grouped = pc.match_substring_regex(texts, r"^\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*$")
                self._possible[j] = to_numpy(grouped).all()
                self._pointed.setdefault(j, texts[0].as_py().strip())

    def finish(self, file: str, names: Sequence[str]) -> None:
        for j in sorted(self._pointed.keys() & self._bare.keys()):
            if self._possible[j]:
                raise CommandError(
                    f"{file}, column {shown(names[j])} has {self._pointed[j]} beside "
                    f"{self._bare[j]}; if the point separates thousands, use --thousands . and if "
                    "it is the decimal mark, --decimal ."
                )

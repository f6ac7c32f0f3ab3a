"""Labels, which files give as text and models may hold as numbers or booleans."""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from ..internals import Array, Label

#: Integers that int64 holds and that print as they were written, unlike 01 or +1.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.0*)?")
_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]*)?")
_BOOLEANS = {"true": 1, "t": 1, "false": 0, "f": 0}


def text_of(label: Label) -> str:
    """The label as it would be written in a cell, or "" if it is missing."""
    if label is None or label != label:
        return ""
    if isinstance(label, bytes):
        return label.decode(errors="backslashreplace").strip()
    if isinstance(label, float) and label.is_integer():
        return str(int(label))
    return str(label).strip()


def numeric_values(texts: Sequence[str]) -> list[Decimal]:
    """The labels as numbers, or an empty list if any is not one."""
    numeric = all(map(_NUMBER.fullmatch, texts))
    return [Decimal(text.replace(",", ".")) for text in texts] if numeric else []


def classes_of(texts: Sequence[str]) -> Array:
    """Integers if all are written as such, so that 2 sorts before 10, and otherwise the texts.

    Whole numbers such as +1 and -1, or 2.0 and 10.0, become integers if they would sort wrongly.
    """
    if all(map(_INTEGER.fullmatch, texts)):
        return np.array([int(text) for text in texts], dtype=np.int64)
    if all(map(_WHOLE.fullmatch, texts)):
        values = numeric_values(sorted(texts))
        if values != sorted(values) and len(set(values)) == len(values):
            return np.array(list(map(int, numeric_values(texts))), dtype=np.int64)
    return np.array(texts)


class ClassFinder:
    """Finds the class that a text stands for."""

    def __init__(self, classes: Array, booleans: bool = False) -> None:
        """`booleans` says that 0 and 1 stand for booleans."""
        self._by_text = {text_of(label): k for k, label in enumerate(classes)}
        numeric = classes.dtype.kind in "biuf"
        self._by_value = {label: k for k, label in enumerate(classes.tolist())} if numeric else {}
        self._booleans = _BOOLEANS if booleans or classes.dtype.kind == "b" else {}

    def position(self, text: str) -> int | None:
        if text in self._by_text:
            return self._by_text[text]
        try:
            value = Decimal(self._booleans.get(text.casefold(), text))
        except InvalidOperation:
            return None
        return self._by_value.get(value) if value.is_finite() else None

"""Labels, which files give as text and models may hold as numbers or booleans."""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from ..internals import Array, Label, shown_list
from ..messages import warn
from .table import normalized

#: Integers that int64 holds and that print as they were written, unlike 01 or +1.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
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


def classes_of(texts: Sequence[str]) -> Array:
    """Integers if all are written as such, so that 2 sorts before 10, and otherwise the texts."""
    if all(map(_INTEGER.fullmatch, texts)):
        return np.array([int(text) for text in texts], dtype=np.int64)
    return np.array(texts)


def warn_of_lookalikes(texts: Sequence[str], kind: str = "classes", most: int = 10) -> None:
    groups: dict[str, list[str]] = {}
    for text in sorted(texts):
        plain = re.sub(r"^(-?\d+)[.,]0+$", r"\1", normalized(text)).rstrip(".")
        groups.setdefault(plain, []).append(text)
    for group in [group for group in groups.values() if len(group) > 1][:most]:
        warn(
            f"the labels {shown_list(group)} differ only in letter case, Unicode form or spelling, "
            f"but are separate {kind}; if they are one, write them alike"
        )


def warn_of_text_order(classes: Array) -> None:
    """Warns if labels that look like numbers sort differently as text.

    The order decides which class is positive, and which classes the priors and costs refer to.
    """
    if classes.dtype.kind == "U" and all(map(_NUMBER.fullmatch, classes)):
        values = [float(text.replace(",", ".")) for text in classes]
        if values != sorted(values):
            warn(
                f"the labels are text, in the order {shown_list(classes)}, which --priors, --costs "
                "and --threshold follow; for numeric order, write them as plain integers"
            )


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

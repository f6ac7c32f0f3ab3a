"""Labels as the UTF-8 texts of a model file, and back."""

import re
from collections.abc import Sequence
from numbers import Integral

import numpy as np

from .._support.errors import error
from .._support.types import Array

_NUMBER_TYPE = re.compile(r"u?int(8|16|32|64)|float(16|32|64|96|128)|(datetime|timedelta)64\[\w+\]")
#: NumPy names a long double by its size, which differs between systems.
_LOCAL_TYPES = {"int": "object", "float96": "longdouble", "float128": "longdouble"}
_MAX_PADDED_CHARACTERS = 2**26


def encoded(text: str) -> bytes:
    return str.encode(text, "utf-8", "surrogatepass")


def decoded(text: bytes) -> str:
    return text.decode("utf-8", "surrogatepass")


def to_texts(labels: Array) -> tuple[list[bytes], str]:
    """The texts, and the name of the type that they stand for."""
    kind = labels.dtype.kind
    held = "object " if kind == "O" else ""
    if all(isinstance(label, str) for label in labels):
        return [encoded(label) for label in labels], f"{held}str"
    if all(isinstance(label, bytes) for label in labels):
        return [bytes(label) for label in labels], f"{held}bytes"
    if kind != "O":
        values = labels.astype(np.int64) if kind == "m" else labels
        return [encoded(str(label)) for label in values], labels.dtype.name
    for label in labels:
        if not isinstance(label, Integral):
            raise error(
                "label",
                "the label {label:class} cannot be saved; use integers or strings",
                label=label,
            )
    return [b"%d" % label for label in labels], "object int"


def from_texts(texts: Sequence[bytes], type_name: str) -> Array:
    """Raises `ValueError` or `OverflowError` if the texts are not of that type."""
    padded = len(texts) * max(map(len, texts))
    as_objects = type_name.startswith("object ") or padded > _MAX_PADDED_CHARACTERS
    base = type_name.removeprefix("object ")
    values: Sequence[object]
    if base in ("str", "bytes"):
        values = texts if base == "bytes" else [decoded(text) for text in texts]
    elif base == "bool":
        values = [bool([b"False", b"True"].index(text)) for text in texts]
    elif type_name == "object int" or _NUMBER_TYPE.fullmatch(type_name):
        parse = decoded if base[0] in "fd" else int
        values = [parse(text) for text in texts]
        return np.array(values, _LOCAL_TYPES.get(base, base))
    else:
        raise error("file", "its labels have the unknown type {type!r}", type=type_name)
    return np.array(values, object if as_objects else None)

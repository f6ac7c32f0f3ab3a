"""Options and other small arguments, checked for type. The core checks their values."""

from numbers import Integral, Real

import numpy as np

from .._support.errors import refuse
from .._support.types import Array
from .numbers import as_array, as_floats


def number(name: str, value: object, allowed: str = "a number") -> float:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()
    if not isinstance(value, float | Real) or isinstance(value, bool):
        raise refuse(name, value, allowed)
    try:
        return float(value)
    except OverflowError:
        raise refuse(name, value, "within the range of float64") from None


def level(value: object) -> float:
    if not 0 < (share := number("level", value)) < 1:
        raise refuse("level", value, "between 0 and 1, such as 0.95")
    return share


def count(name: str, value: object) -> int | None:
    if value is None:
        return None
    if not isinstance(value, int | Integral) or isinstance(value, bool) or int(value) < 1:
        raise refuse(name, value, "None or a positive integer")
    return min(int(value), 2**31)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise refuse(name, value, "True or False")
    return bool(value)


def choice(name: str, value: object, *allowed: str) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise refuse(name, value, " or ".join(map(repr, allowed)))
    return value


def numbers(name: str, value: object, dimensions: int, allowed: str) -> Array:
    array = as_array(value, name)
    if array.ndim != dimensions:
        raise refuse(name, value, allowed)
    return as_floats(array, name).astype(np.float64, copy=False)


def thread_count(n_threads: object) -> int:
    """The core's count, where 0 means the default."""
    return 0 if n_threads is None else count("n_threads", n_threads) or 0

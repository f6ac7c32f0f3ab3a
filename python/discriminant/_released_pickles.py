"""Lets the pickles of earlier releases open. A pickle names each class and function by its module.

`tests/data/` has such pickles. A class whose state has changed converts it in `__setstate__`.
"""

import sys
from types import ModuleType
from typing import Any

#: The old name of each module that has moved, and its new one.
_MOVED = {
    "_base": "_estimators",
    "_config": "_support.versions",
    "_confusion": "_metrics.confusion",
    "_leave_one_out": "_analysis.leave_one_out",
    "_plots": "_analysis.projection_plot",
    "_roc": "_metrics.roc",
    "_sklearn": "_support.errors",
}
#: The private names that a `Validation` of release 0.2.0 refers to, and that no longer exist.
_REMOVED = {
    "_analysis.validation.dask_parts": ("_DaskParts", "_Encoding"),
    "_analysis.validation.in_parts": ("_Refits", "_Rescored"),
    "_analysis.validation.scored": ("Census", "Findings", "Scored"),
    "_inputs.apply": ("Partitions", "_in_partition", "_on_aligned"),
    "_model.options": ("Settings",),
}


class _Fields(tuple[Any, ...]):
    """Takes the fields of a removed named tuple, or the attributes of another removed class."""

    # A result for Dask collections refers to methods of these names, which are never called.
    apply = column = map = tuple

    def __new__(cls, *fields: Any) -> "_Fields":
        return super().__new__(cls, fields)


def register() -> None:
    for old, new in _MOVED.items():
        sys.modules[f"{__package__}.{old}"] = sys.modules[f"{__package__}.{new}"]
    for old, classes in _REMOVED.items():
        module = sys.modules[f"{__package__}.{old}"] = ModuleType(f"{__package__}.{old}")
        vars(module).update(dict.fromkeys(classes, _Fields))

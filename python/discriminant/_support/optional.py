"""Packages that may not be installed, and that are imported only when a call needs them."""

import importlib
import sys
from types import ModuleType
from typing import Any

from .errors import error


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether `value` is a `module.name`, without importing that module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        advice: Any = error(
            "unsupported",
            "this needs {module}, which comes with the {extra} extra; install it with pip "
            "install '.[{extra}]' in a clone of discriminant",
            ModuleNotFoundError,
            module=missing.name,
            extra=extra,
        )
        advice.name, advice.msg = missing.name, advice.args[0]
        raise advice from None

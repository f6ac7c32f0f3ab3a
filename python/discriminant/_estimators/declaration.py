"""From an estimator's annotated options to its constructor and the rest of its docstring."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import make_dataclass
from typing import TYPE_CHECKING, TypeVar

from .. import _core
from .._model.settings import Option
from .base import Discriminant

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**_):
        return lambda decorator: decorator


Class = TypeVar("Class", bound=type[Discriminant])

_TYPES = {
    "number": "float",
    "or_none": "float or None",
    "bit": "{0, 1}",
    "vector": "array-like of shape (n_classes,) or None",
    "matrix": "array-like of shape (n_classes, n_classes) or None",
    "count": "int or None",
    "flag": "bool",
    "reject": "Reject or None",
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def declared(kind: _core.Kind, options: dict[str, Option]) -> Callable[[Class], Class]:
    """A class decorator that builds `__init__` and the Parameters and Attributes of the docstring.

    The class itself does not become a dataclass: Dask identifies dataclasses by their fields, and
    would confuse two models with equal options that were fitted on different rows.
    """

    def complete(cls: Class) -> Class:
        fields = [(n, hint, getattr(cls, n)) for n, hint in inspect.get_annotations(cls).items()]
        stand_in = make_dataclass(cls.__name__, fields, kw_only=True, eq=False, repr=False)
        cls.__init__ = vars(stand_in)["__init__"]  # type: ignore[method-assign]
        cls._kind, cls._options = kind, options
        lines = ["Parameters", "----------"]
        for name, _, default in fields:
            option = options[name]
            form = _TYPES.get(option.form) or "{" + ", ".join(map(repr, option.allowed)) + "}"
            if option.switch[1]:
                form = form.replace(" or None", f", {option.switch[1]!r} or None")
            lines += [f"{name} : {form}, default {default!r}", _indented(option.doc)]
        lines += ["", "Attributes", "----------"]
        for name in dir(cls):
            if name.endswith("_") and not name.startswith("_"):
                lines += [name, _indented(getattr(cls, name).__doc__ or "")]
        summary, _, rest = inspect.cleandoc(cls.__doc__ or "").partition("\n\n")
        cls.__doc__ = "\n".join([summary, "", *lines, "", rest])
        return cls

    return complete


def _indented(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 88), "    ")

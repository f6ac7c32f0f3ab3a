"""How an option's value is checked, handed to the core, and read back from a file."""

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.labels import as_labels
from .._inputs.matching import axis_labels, by_label
from .._support.errors import refuse
from .._support.types import Array, Label
from . import rejection


class Option(NamedTuple):
    """All that the package knows of an option, apart from which estimators take it."""

    form: Literal[
        "number", "or_none", "bit", "vector", "matrix", "choice", "count", "flag", "reject"
    ]
    #: For an error, what the value must be. For a choice, the words.
    allowed: Any
    doc: str
    #: On the command line, the name of its value and its help.
    flag: tuple[str | None, str]
    #: The core's flag, and the word that sets it: one of a choice, or one in place of a value.
    switch: tuple[str, str] = ("", "")

    def to_core(self, name: str, value: Any) -> dict[str, Any]:
        """The fields of the core's `Options`. A count is not among them."""
        form, allowed = self.form, self.allowed
        if form == "choice":
            return {self.switch[0]: arguments.choice(name, value, *allowed) == self.switch[1]}
        if form == "flag":
            return {name: arguments.flag(name, value)}
        if form == "count" or (value is None and form not in ("number", "bit")):
            return {}
        if form == "reject":  # a `Reject` waits until it is `matched`
            raise refuse(name, value, allowed)
        if self.switch[0] and isinstance(value, str) and value == self.switch[1]:
            return {self.switch[0]: True}
        if form == "bit":
            if not isinstance(value, Integral) or isinstance(value, bool) or value not in (0, 1):
                raise refuse(name, value, allowed)
            return {name: int(value)}
        if form not in ("vector", "matrix"):
            return {name: arguments.number(name, value, allowed)}
        array = arguments.numbers(name, value, 1 if form == "vector" else 2, allowed)
        if array.shape[0] != array.shape[-1]:
            raise refuse(name, value, allowed)
        return {name: array.ravel().tolist()}

    def is_labelled(self, value: Any) -> bool:
        if self.form == "reject":
            return isinstance(value, rejection.Reject)
        return self.form in ("vector", "matrix") and bool(axis_labels(value))

    def from_core(self, name: str, fields: Mapping[str, Any], classes: Array) -> Any:
        if self.form == "reject":
            return rejection.from_fields(fields, classes)
        field, setting = self.switch
        if self.form == "choice":
            return next(word for word in self.allowed if (word == setting) == fields[field])
        value = fields[name]
        if field:
            return setting if fields[field] else value or None
        if self.form == "matrix" and value is not None:
            return np.reshape(value, (math.isqrt(len(value)), -1)).tolist()
        return value


def _plain(classes: Array) -> list[Label]:
    """Times stay NumPy's, which equal those of pandas in any unit."""
    return list(classes) if classes.dtype.kind in "mM" else classes.tolist()


def _with_later_classes(known: list[Label], listed: list[Label]) -> list[Label]:
    """The listed labels, sorted as classes will be, if they include the known ones."""
    if set(known) < set(listed):
        return _plain(as_labels(listed).classes)
    if known and set(map(str, known)) < set(listed):  # as keys are after JSON
        with suppress(ValueError):
            return sorted(map(type(known[0]), listed))
    return known


class Settings(NamedTuple):
    """An estimator's options as they stood at one call."""

    options: _core.Options
    n_components: int | None = None
    threads: int = 0
    owner: str = ""
    #: Options with labels of their own. They are not in `options` until they are `matched`.
    labelled: tuple[tuple[str, Option, Any], ...] = ()

    def matched(self, *classes: Array, growing: bool = False) -> "Settings":
        """For the classes in these arrays. If `growing`, labels may be of others to come."""
        if not self.labelled:
            return self
        fields, known = self.options.fields, {k for part in classes for k in _plain(part)}
        for name, option, value in self.labelled:
            if option.form == "reject":
                fields |= rejection.to_fields(value, max(classes, key=len))
                continue
            wanted = sorted(known)
            for own in axis_labels(value) if growing else ():
                wanted = _with_later_classes(wanted, own)
            axes = [wanted] * (1 if option.form == "vector" else 2)
            fields |= option.to_core(name, by_label(value, name, *axes))
        return self._replace(options=_core.Options(self.options.kind, fields), labelled=())

    def most_axes(self, classes: int, features: int) -> int:
        most = min(classes - 1, features)
        if self.n_components is not None and self.n_components > most:
            allowed = f"at most {most} for {classes} classes and {features} features"
            raise refuse("n_components", self.n_components, allowed)
        return self.n_components or most

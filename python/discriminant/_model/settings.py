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
    #: What a value must be, as an error puts it. For a choice, the tuple of allowed words.
    allowed: Any
    doc: str
    #: The metavar and the help text of the command-line flag.
    flag: tuple[str | None, str]
    #: A boolean field of the core, and the word that makes it true. An example is
    #: ('auto_shrinkage', 'auto').
    switch: tuple[str, str] = ("", "")

    def to_core(self, name: str, value: Any) -> dict[str, Any]:
        """Check a value, and convert it to fields of the core's `Options`.

        A count, such as `n_threads`, is not one of those.
        """
        form, allowed = self.form, self.allowed
        if form == "choice":
            return {self.switch[0]: arguments.choice(name, value, *allowed) == self.switch[1]}
        if form == "flag":
            return {name: arguments.flag(name, value)}
        if form == "count" or (value is None and form not in ("number", "bit")):
            return {}
        if form == "reject":
            # A real `Reject` never gets here, since `Settings.matched` converts it.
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
            return rejection.from_fields(fields, classes, as_given=True)
        field, setting = self.switch
        if self.form == "choice":
            return next(word for word in self.allowed if (word == setting) == fields[field])
        value = fields[name]
        if field:
            return setting if fields[field] else value
        if self.form == "matrix" and value is not None:
            return np.reshape(value, (math.isqrt(len(value)), -1)).tolist()
        return value


def _plain(classes: Array) -> list[Label]:
    """The labels as a list.

    Times stay NumPy scalars, which compare equal to pandas' in any unit.
    """
    return list(classes) if classes.dtype.kind in "mM" else classes.tolist()


def _with_later_classes(known: list[Label], listed: list[Label]) -> list[Label]:
    """If the `listed` labels of an option include the `known` classes and more, return them all in
    the order that the classes will have.

    Otherwise return the known ones.
    """
    if set(known) < set(listed):
        return _plain(as_labels(listed).classes)
    if known and set(map(str, known)) < set(listed):
        # The keys of a dict become text when it passes through JSON.
        with suppress(ValueError):
            return sorted(map(type(known[0]), listed))
    return known


class Settings(NamedTuple):
    """An estimator's options as they stood at one call."""

    options: _core.Options
    n_components: int | None = None
    threads: int = 0
    owner: str = ""
    #: Options that refer to classes by label, such as a dict of priors. They join `options` only in
    #: `matched`, once the classes are known.
    labelled: tuple[tuple[str, Option, Any], ...] = ()
    #: If a `Reject` among those has a rate, the distance that was found for it.
    distance: float | None = None

    def matched(self, *classes: Array, growing: bool = False) -> "Settings":
        """Convert the labelled options for the classes in these arrays.

        In a stream (`growing`), they may also name classes that are yet to come.
        """
        if not self.labelled:
            return self
        fields, known = self.options.fields, {k for part in classes for k in _plain(part)}
        for name, option, value in self.labelled:
            if option.form == "reject":
                fields |= rejection.to_fields(value, max(classes, key=len), self.distance)
                continue
            wanted = sorted(known)
            for own in axis_labels(value) if growing else ():
                wanted = _with_later_classes(wanted, own)
            axes = [wanted] * (1 if option.form == "vector" else 2)
            fields |= option.to_core(name, by_label(value, name, *axes))
        return self._replace(options=_core.Options(self.options.kind, fields), labelled=())

    def resuming(self, options: _core.Options) -> "Settings":
        """With the distance of these earlier options, if they had the same rate."""
        fields, rate = options.fields, rejection.rate_of(self.labelled)
        same = rate is not None and rate == fields["reject_rate"]
        return self._replace(distance=fields["max_distance"]) if same else self

    def max_axes(self, classes: int, features: int) -> int:
        most = min(classes - 1, features)
        if self.n_components is not None and self.n_components > most:
            allowed = f"at most {most} for {classes} classes and {features} features"
            raise refuse("n_components", self.n_components, allowed)
        return self.n_components or most

"""`Reject`, and its label among a model's classes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.labels import as_labels, family
from .._support.errors import error, refuse, warn
from .._support.types import Array, Label
from . import label_text

#: The core's class index for a rejected row.
REJECTED = -2
#: The attributes of a `Reject`, and the core's fields for them.
_LIMITS = {"min_posterior": "min_posterior", "max_distance": "max_distance", "rate": "reject_rate"}


@dataclass(frozen=True)
class Reject:
    """When a model answers "none of these". Give it as the option `reject`.

    The usual rule picks a class, and the row gets `label` instead if that class fails a limit.
    Scores and posteriors do not change.

    Parameters
    ----------
    label : int, bool or str
        Of the classes' type. It may be one of them, such as a resting state.
    min_posterior : float, optional
        From 0 to 1. It catches rows that lie between the classes.
    max_distance : float, optional
        A **squared** Mahalanobis distance, as `mahalanobis` gives. It catches rows that lie far
        from them all. A class's own rows are at about the number of features.
    rate : float, optional
        In place of `max_distance`: `fit` sets that to the distance which this share of held-out
        rows is beyond, in the default folds of `cross_validate`. The model's `reject_` has it, and
        it stays while the model goes on learning.

    Examples
    --------
    >>> model = LDA(reject=Reject("none", min_posterior=0.9, max_distance=16))
    >>> model = model.fit([[0], [2], [8], [10]], ["low", "low", "high", "high"])
    >>> model.predict([[1], [5], [30]]).tolist()
    ['low', 'none', 'none']
    """

    label: Label
    min_posterior: float | None = None
    max_distance: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        try:
            _as_class(self.label)
        except (ValueError, TypeError):
            raise refuse("label", self.label, "an integer, a boolean or a string") from None
        limits = _limits_of(self)
        if not limits:
            raise error(
                "option",
                "a Reject without a limit would reject nothing; give min_posterior, "
                "max_distance or rate",
            )
        if self.rate is not None and self.max_distance is not None:
            raise error("option", "rate chooses the max_distance; give only one of the two")
        _core.Options(_core.Kind.lda, {"max_distance": 1} | limits).check(2)


def _limits_of(reject: Reject) -> dict[str, Any]:
    given = {name: getattr(reject, name) for name in _LIMITS}
    return {_LIMITS[name]: arguments.number(name, x) for name, x in given.items() if x is not None}


def _as_class(label: Label) -> Array:
    return as_labels([label] if np.ndim(label) == 0 else None).classes


def _with_label(classes: Array, label: Label) -> Array:
    """The classes followed by the label of rejected rows.

    The array keeps the classes' dtype, unless that cannot hold the label.
    """
    own = _as_class(label)
    if len(classes) == 0:
        return own
    kind, fitting = classes.dtype.kind, False
    if kind in "biufmM" and family(label) == family(classes[0]):
        with suppress(OverflowError, TypeError), np.errstate(all="ignore"):
            narrowed = own.astype(classes.dtype)
            fitting = narrowed[0] == own[0] if kind in "mM" else narrowed.tolist() == own.tolist()
            own = narrowed if fitting else own
    if family(label) != family(classes[0]) or (kind in "mM" and not fitting):
        raise error(
            "label",
            "the label of {name:option} is {label:class}, but the classes are such as "
            "{theirs!r}; give it their type",
            name="reject",
            label=label,
            theirs=classes[0],
        )
    if {kind, own.dtype.kind} == {"i", "u"} and np.result_type(classes, own).kind == "f":
        classes = classes.astype(object)
    return np.concatenate([classes, own])


def rate_of(labelled: Iterable[tuple[str, Any, Any]]) -> float | None:
    """The rate of the `Reject` among `Settings.labelled`, if there is one."""
    return next((value.rate for name, _, value in labelled if name == "reject"), None)


def to_fields(reject: Reject, classes: Array, distance: float | None) -> dict[str, Any]:
    """The fields of the core's `Options` for a `Reject`.

    Its label is written as text, as the classes are in a model file. `distance` is the one that was
    found for its rate.
    """
    texts, _ = label_text.to_texts(_with_label(classes[:1], reject.label))
    found = {} if reject.rate is None else {"max_distance": distance}
    return _limits_of(reject) | found | {"reject_label": texts[-1]}


def from_fields(fields: Mapping[str, Any], classes: Array, as_given: bool = False) -> Reject | None:
    """The limits in force or, with `as_given`, a rate in place of the distance that it gave."""
    posterior, distance, rate = (fields[field] for field in _LIMITS.values())
    if posterior is None and distance is None:
        return None
    label = _label_in(fields["reject_label"], classes)
    if as_given and rate is not None:
        return Reject(label, posterior, rate=rate)
    return Reject(label, posterior, distance)


def _label_in(text: bytes | None, classes: Array) -> Label:
    """Read the label of rejected rows from its text.

    A file written from C may have none, or one that is not of the classes' type, and then a default
    is used.
    """
    if len(classes) == 0 or family(classes[0]) != "numbers":
        _, type_name = label_text.to_texts(classes[:1])
        label = label_text.from_texts([b"rejected" if text is None else text], type_name)[0]
        return label.item() if isinstance(label, np.str_ | np.bytes_) else label
    if text in (b"False", b"True"):
        return text == b"True"
    with suppress(ValueError):
        return int(text or b"")
    with suppress(ValueError):
        if (number := float(text or b"")).is_integer():
            return int(number)
    return REJECTED


def check_file_label(options: _core.Options, classes: Array) -> None:
    """Check a file's label for rejected rows.

    It raises `ValueError` if that cannot be read, and warns if -2 has to replace it.
    """
    text = options.fields["reject_label"] if options.rejects else None
    if (
        text is not None
        and outcomes_of(options, classes)[-1:].tolist() == [REJECTED]
        and text not in (b"-2", b"-2.0")
    ):
        warn(
            error(
                "label",
                "the file calls a rejected row {text!r}, but its classes are numbers, so the "
                "label here is -2; choose another with with_decision",
                UserWarning,
                text=text.decode(errors="replace"),
            )
        )


def outcomes_of(options: _core.Options, classes: Array) -> Array:
    """What `predict` can give: the classes, and then any label of a rejected row."""
    reject = from_fields(options.fields, classes) if options.rejects else None
    return classes if reject is None else _with_label(classes, reject.label)


def rejected_as(outcomes: Array, classes: int) -> int:
    """The position in `outcomes` that a rejected row counts as.

    If its label is also a class, that is the position of the class.
    """
    labels = outcomes.tolist()
    return labels.index(labels[-1]) if len(labels) > classes else classes

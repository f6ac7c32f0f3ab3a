"""Errors and warnings. Each has the fields `cause`, `row`, `column` and `label`.

They are of Python's own types, which callers catch. A message is kept as parts, so that a layer
that knows the user's names can put them in without reading the text.
"""

import string
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from .. import _core
from .text import shown, shown_list
from .types import Array


class SingularCovarianceError(ValueError):
    """No maximum-likelihood model exists, and `on_singular` is "raise".

    As with all our errors and warnings, `cause`, `row`, `column` and `label` name the culprit.
    """


class CollinearityWarning(UserWarning):
    """Constant or collinear columns were dropped for all classes."""


class SingularCovarianceWarning(UserWarning):
    """No maximum-likelihood model exists, so the covariance was regularised."""


class IllConditionedWarning(UserWarning):
    """Columns are so nearly collinear that posteriors may be off by more than 1e-6."""


class SmallSampleWarning(UserWarning):
    """A covariance has so few rows for its features that the model needs shrinkage."""


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's in a program that has not imported it."""


class UnavailableError(ValueError, AttributeError):
    """A fitted attribute is too large to build, or was left out of the model's file.

    As it is an `AttributeError`, tools that list an object's attributes skip it.
    """


class Mention(NamedTuple):
    """A "row", "column", "class", "option", "fold", "group" or "problem" in a message."""

    subject: str
    value: Any
    text: str
    #: True while `value` is the core's index, before `naming` replaces it.
    by_position: bool = False


Parts: TypeAlias = list[str | Mention]
Problem = TypeVar("Problem", bound=BaseException)

_CATEGORIES: dict[str, Any] = {
    "singular": SingularCovarianceError,
    "collinearity": CollinearityWarning,
    "singular_covariance": SingularCovarianceWarning,
    "ill_conditioned": IllConditionedWarning,
    "small_sample": SmallSampleWarning,
}


def _worded(problem: Problem, cause: str, parts: Parts) -> Problem:
    problem.args = ("".join(part if isinstance(part, str) else part.text for part in parts),)
    first = {part.subject: part.value for part in reversed(parts) if isinstance(part, Mention)}
    row, column, label = map(first.get, ("row", "column", "class"))
    vars(problem).update(cause=cause, row=row, column=column, label=label, _parts=parts)
    return problem


def _filled(text: str, values: dict[str, Any]) -> Iterator[str | Mention]:
    for literal, name, subject, form in string.Formatter().parse(text):
        yield literal
        value: Any = values[name] if name else ""
        if subject == "message":
            yield from getattr(value, "_parts", [str(value)])
        elif subject:
            noun = f"{subject} " if subject in ("row", "column") else ""
            yield Mention(subject, value, value if subject == "option" else noun + shown(value))
        else:
            yield {"r": shown, "l": shown_list, None: str}[form](value)  # type: ignore[operator]


def error(
    cause: str, text: str, category: type[Exception] = ValueError, /, **values: Any
) -> Exception:
    """An error or a warning. If one of the values is named `error`, its cause is used instead.

    `text` is a format string. In a field, `!r` shows a value as the user would type it, and `!l`
    lists several. After a colon, `row`, `column`, `class` or `option` records the value as what the
    message is about, and `message` embeds another error's message.
    """
    parts = list(_filled(text, values))
    return _worded(category(), getattr(values.get("error"), "cause", cause), parts)


def refuse(name: str, value: object, allowed: str) -> Exception:
    return error(
        "option",
        "{name:option} must be {allowed}, not {value!r}",
        name=name,
        value=value,
        allowed=allowed,
    )


def as_in_sklearn(name: str, stand_in: type[Exception]) -> Any:
    """scikit-learn's exception or warning class of this name if the program has imported that
    package, and otherwise the stand-in.
    """
    return getattr(sys.modules.get("sklearn.exceptions"), name, stand_in)


def not_fitted(owner: str, reason: str = "call fit before using it", **values: Any) -> Exception:
    category = as_in_sklearn("NotFittedError", NotFittedError)
    text = "This {owner} is not fitted yet; " + reason
    return error("not_fitted", text, category, owner=owner, **values)


def _from_core(
    cause: str, parts: Sequence[Any], default: type[Exception] = ValueError
) -> Exception:
    listed = [part if isinstance(part, str) else Mention._make((*part, True)) for part in parts]
    problem: Exception = _CATEGORIES.get(cause, default)()
    return _worded(problem, cause, listed)


def core_warnings(found: Iterable[tuple[str, Sequence[Any]]]) -> list[Exception]:
    return [_from_core(cause, parts, UserWarning) for cause, parts in found]


_core.make_errors_with(_from_core)


def reworded(problem: Problem, change: Callable[[Mention], Mention]) -> Problem:
    """Apply `change` to each mention in an error or warning.

    One that this library did not make has no mentions, and is returned as it is.
    """
    fields = vars(problem)
    if "_parts" not in fields:
        return problem
    parts = [part if isinstance(part, str) else change(part) for part in fields["_parts"]]
    return _worded(problem, fields["cause"], parts)


class naming:
    """Replaces the core's indices of classes, columns and groups by the user's names.

    Used in a `with` statement, it does so in any error that the block raises.
    """

    def __init__(
        self,
        classes: Array | None,
        columns: Sequence[object] | None = None,
        folds: Array | None = None,
        groups: Array | None = None,
    ) -> None:
        """`folds` has names only if each fold is a group."""
        self._names = {"class": classes, "column": columns, "fold": folds, "group": groups}

    def __call__(self, mention: Mention) -> Mention:
        names = self._names.get(mention.subject)
        if names is None or not mention.by_position:
            return mention
        name = names[mention.value]
        noun = "group" if mention.subject == "fold" else mention.subject
        return Mention(mention.subject, name, f"{noun} {shown(name)}")

    def __enter__(self) -> "naming":
        return self

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        if raised is not None:
            reworded(raised, self)

    def warnings(self, found: Iterable[tuple[str, Sequence[Any]]]) -> list[Exception]:
        """The core's warnings, with these names."""
        return [reworded(warning, self) for warning in core_warnings(found)]


def warn(*found: Any) -> None:
    """Give these warnings, attributed to the first caller outside this package.

    The caller must hold no lock, since a user's warning handler may need the same one.
    """
    if not found:
        return
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and str(frame.f_globals.get("__package__")).partition(".")[0] == "discriminant":
        frame, level = frame.f_back, level + 1
    for warning in found:
        warnings.warn(warning, stacklevel=level)

"""Errors and warnings, each as one line on standard error, and progress bars."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .internals import Mention, reworded
from .streams import STANDARD_ERROR

_PROGRESS_DELAY = 0.5  # seconds


class CommandError(Exception):
    """A fault in the user's input. The message names the cause and the remedy."""


class UsageError(CommandError):
    """A mistake in the command's arguments."""


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def described(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory; use fewer columns, classes or rows"
    if isinstance(error, CommandError):
        return str(error)
    return with_flags(error).partition("\n")[0] or type(error).__name__


def with_flags(problem: BaseException) -> str:
    """The text of one of the library's messages, with its options written as command-line flags."""
    text = str(reworded(problem, _as_flag))
    # In a message with another cause, 'sample_weight' could be the name of a column.
    of_weights = getattr(problem, "cause", None) == "weight"
    return text.replace("sample_weight", "--weight") if of_weights else text


def _as_flag(mention: Mention) -> Mention:
    """Rewrite an option such as `shrinkage="auto"` as `--shrinkage auto`.

    A single word without a value, such as `pooling`, reads well as it is.
    """
    if mention.subject == "option" and mention.text in ("cv", "rate"):
        return mention._replace(text="--folds" if mention.text == "cv" else "--reject-rate")
    if mention.subject != "option" or mention.text.isalpha():
        return mention
    model, _, option = mention.text.replace('"', "").rstrip(")").rpartition("(")
    name, _, value = option.partition("=")
    chosen = f"--model {model.lower()}" if model else ""
    return mention._replace(text=f"{chosen} {flag(name)} {value.removesuffix('True')}".strip())


def shows_progress() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def progress_bar(total: int | None, unit: str, title: str | None) -> Any:
    from tqdm import tqdm

    return tqdm(
        desc=title,
        total=total,
        unit=f" {unit}",
        unit_scale=unit == "rows",
        delay=_PROGRESS_DELAY,
        leave=False,
        miniters=0,
        disable=not shows_progress(),
    )


@contextmanager
def showing_steps(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar, as the function that the library's `progress` takes."""
    with progress_bar(None, "models", title) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield progress


def report(severity: str, message: str, patience: float = math.inf) -> None:
    """Write one line to standard error.

    If its reader has stalled, give up after `patience` seconds.
    """
    printable = "".join(c if c.isprintable() else repr(c)[1:-1] for c in message)
    line = f"discriminant: {severity}: {printable}\n"
    if sys.stderr:
        with suppress(OSError):
            # Standard error itself has failed, so this cannot be reported.
            STANDARD_ERROR.write(line.encode(sys.stderr.encoding, "backslashreplace"), patience)

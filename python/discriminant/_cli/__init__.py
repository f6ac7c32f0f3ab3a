"""The `discriminant` command. docs/command-line.md is its manual."""

import importlib
import io
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import cast

from .arguments import parser
from .internals import import_extra
from .messages import UsageError, described, report, with_flags
from .output import standard_output
from .streams import reserve_standard_streams

#: A shell reports a process that signal n ended with the status 128 + n.
_SIGNALLED = 128
_SIGPIPE = 13
#: Windows has no SIGHUP, and only Windows has SIGBREAK.
_STOPS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def main(words: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    reserve_standard_streams()
    with _stop_signals() as received:
        with suppress(KeyboardInterrupt):
            try:
                _run(words)
                return 0
            except BrokenPipeError:
                return _SIGNALLED + _SIGPIPE
            except Exception as error:
                if not received:  # an interruption can surface as another error
                    report("error", described(error))
                    return 2 if isinstance(error, UsageError) else 1
        with suppress(KeyboardInterrupt):
            report("error", "interrupted", patience=0.5)
        return _SIGNALLED + received[0]


def _run(words: Sequence[str] | None) -> None:
    """Text and warnings are held back until the end, so that a failure prints its error alone."""
    for module in ("pyarrow", "tqdm"):
        import_extra(module, "cli")
    try:
        with redirect_stdout(io.StringIO()) as printed:
            options = parser().parse_args(words)
    except SystemExit:  # after --help or --version
        return _print(printed.getvalue())
    command = importlib.import_module(f"{__name__}.commands.{options.command}")
    with warnings.catch_warnings(record=True) as raised, redirect_stdout(printed):
        warnings.simplefilter("always", UserWarning)
        command.run(options)
    if sys.stdout or options.command != "fit":
        # `fit` may run with standard output closed, since its result is a file.
        _print(printed.getvalue())
    for message in dict.fromkeys(with_flags(cast(Warning, each.message)) for each in raised):
        report("warning", message)


def _print(text: str) -> None:
    if text:
        standard_output().write(text.encode(sys.stdout.encoding, "backslashreplace"))


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Turn the signals that ask a process to stop into `KeyboardInterrupt`, so that the stack
    unwinds and unfinished files are removed.

    Yields the list of signals received.
    """
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    previous = {
        number: signal.signal(number, stop)
        for number in _STOPS
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

"""Results: files that appear whole or not at all, and JSON."""

import json
import math
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .internals import replace_file
from .messages import CommandError
from .streams import STANDARD_OUTPUT, Sink, blaming


def standard_output() -> Sink:
    if sys.__stdout__ is None:
        raise CommandError("standard output is closed; send it to a file or a pipe")
    return STANDARD_OUTPUT


@contextmanager
def writing(name: str, inputs: Sequence[str]) -> Iterator[Sink]:
    """A stream whose bytes replace the file when the block succeeds. "-" is standard output."""
    if name in ("-", "/dev/stdout"):
        yield standard_output()
        return
    if os.path.isdir(name) or not os.path.basename(name):
        raise CommandError(f"cannot write {name!r}, which names a folder; give a file name")
    exists = os.path.exists(name)
    if exists and not os.path.isfile(name):  # a device or a pipe, which must not be replaced
        with open(name, "wb") as device:
            yield Sink(device.fileno(), name)
        return
    if exists and any(_same(0 if path == "-" else path, name) for path in inputs):
        raise CommandError(f"{name} is also an input; write to another file")
    if exists and _same(STANDARD_OUTPUT.descriptor, name):  # the shell may have opened it to append
        yield standard_output()
        return
    if exists and not os.access(name, os.W_OK):
        raise CommandError(f"cannot write {name}, which is read-only; write to another file")
    target = Path(os.path.realpath(name))
    if target.is_symlink():
        raise CommandError(f"cannot write {name}, which is a loop of links; write to another file")
    unfinished = target.with_name(f".discriminant-{os.urandom(6).hex()}")
    try:
        stream = unfinished.open("xb")
    except OSError as error:
        raise CommandError(f"cannot write {name}: {error.strerror}; check its folder") from None
    try:
        with stream:
            if exists:
                shutil.copymode(target, unfinished)
            yield Sink(stream.fileno(), name)
            with blaming(name):
                stream.close()  # a network disk may report only now that it is full
                replace_file(unfinished, target)
    finally:
        unfinished.unlink(missing_ok=True)


def _same(file: str | int, existing: str) -> bool:
    return os.path.exists(file) and os.path.samefile(file, existing)


def print_json(report: dict[str, Any]) -> None:
    """JSON has no NaN or infinity, so those become null."""
    print(json.dumps(_plain(report), indent=2, allow_nan=False, default=str))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

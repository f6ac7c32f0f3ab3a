"""The option `progress`."""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from .errors import refuse

#: Takes the steps that are done, and their total.
Progress: TypeAlias = Callable[[int, int], object]


def progress_callback(progress: object, title: str) -> Progress | None:
    if callable(progress):
        return progress
    if not isinstance(progress, bool | np.bool_):
        raise refuse("progress", progress, "True, False or a function of (done, total)")
    return partial(_print_progress, title, time.monotonic()) if progress and sys.stderr else None


def _print_progress(title: str, start: float, done: int, total: int) -> None:
    line = f"\r{title}: {100 * done // total}% in {time.monotonic() - start:.0f} s"
    print(line, end="\n" if done == total else "", file=sys.stderr, flush=True)

"""From the names on the command line to tables."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from ..internals import default_threads, thread_count
from ..messages import CommandError
from ..streams import copy_to_end, scratch_folder
from .conversion import Notation
from .table import Table
from .text_file import TextFile
from .text_table import TextTable


@contextmanager
def opened(options: Namespace, threads: int | None) -> Iterator[list[Table]]:
    """Reads every header first, so that a fault in the last file is reported without a wait."""
    pa.set_cpu_count(min(thread_count(threads) or default_threads(), os.cpu_count() or 1))
    with scratch_folder() as scratch:
        yield [
            _table(name, scratch / str(number), options) for number, name in enumerate(options.data)
        ]


def _table(name: str, copy: Path, options: Namespace) -> Table:
    """A table is read more than once, and a pipe cannot be, so its contents go to `copy`."""
    path = copy
    if name == "-":
        name = "standard input"
        if sys.stdin is None or sys.stdin.isatty():
            state = "a terminal" if sys.stdin else "closed"
            raise CommandError(f"standard input is {state}; pipe the data in, or name a file")
        copy_to_end(sys.stdin.fileno(), copy)
    elif os.path.isdir(name):
        raise CommandError(f"{name} is a folder; name the files in it, as in {Path(name, '*.csv')}")
    else:
        with open(name, "rb") as source:
            if os.path.isfile(name):
                path = Path(os.path.realpath(name))  # /dev/stdin may lead to a file
            else:
                copy_to_end(source.fileno(), copy)
    with path.open("rb") as source:
        start = source.read(8)
    # A header of text may begin with PAR1 too, but printable characters follow it.
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        from .parquet_table import ParquetTable  # imported late, as text files do not need it

        return ParquetTable(name, path, Notation.of(options))
    return TextTable(TextFile(name, path, start.startswith(b"\x1f\x8b"), options), options)

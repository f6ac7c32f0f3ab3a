"""From the names on the command line to tables."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..messages import CommandError
from ..streams import copy_to_end, scratch_folder
from .formats import binary_format
from .parquet_table import ParquetTable
from .table import Table, connect
from .text_file import TextFile
from .text_table import TextTable


@contextmanager
def opened(options: Namespace, threads: int | None) -> Iterator[list[Table]]:
    """Every header is read at once, so that a fault in the last file costs no wait."""
    with scratch_folder() as scratch, connect(threads) as database:
        yield [
            _table(name, scratch / str(number), database, options)
            for number, name in enumerate(options.data)
        ]


def _table(name: str, scratch: Path, database: Any, options: Namespace) -> Table:
    path = scratch
    if name == "-":
        name = "standard input"
        if sys.stdin is None or sys.stdin.isatty():
            state = "a terminal" if sys.stdin else "closed"
            raise CommandError(f"standard input is {state}; pipe the data in, or name a file")
        copy_to_end(sys.stdin.fileno(), scratch)
    elif os.path.isdir(name):
        raise CommandError(f"{name} is a folder; name the files in it, as in {Path(name, '*.csv')}")
    else:
        with open(name, "rb") as source:
            if os.path.isfile(name):
                path = _stand_in(name, scratch)
            else:  # a pipe can be read only once
                copy_to_end(source.fileno(), scratch)
    with path.open("rb") as source:
        start = source.read(8)
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        return ParquetTable(name, path, database)
    compressed = start.startswith(b"\x1f\x8b")
    if other := binary_format(path, compressed):
        raise CommandError(f"{name} is {other}")
    return TextTable(TextFile(name, path, scratch, compressed, options), database, options)


def _stand_in(name: str, link: Path) -> Path:
    """DuckDB misreads a name with a backslash, or one that is not UTF-8, and so gets a link."""
    target = Path(os.path.realpath(name))
    if sys.platform == "win32":  # which has no such names, and where a link needs a privilege
        return target
    link.symlink_to(target)
    return link

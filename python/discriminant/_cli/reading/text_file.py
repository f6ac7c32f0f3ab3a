"""A text file as lines, whatever its encoding, line ends and compression."""

import codecs
import gzip
import zlib
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from ..messages import CommandError
from . import advice

#: The lines below --skip, not counting blank ones, in which the header is sought and checked.
_FIRST_LINES = 50


class TextFile:
    def __init__(self, name: str, path: Path, compressed: bool, options: Namespace) -> None:
        self.name, self._path, self._compressed = name, path, compressed
        self._encoding: str = codecs.lookup(options.encoding or "utf-8").name
        self._comment: str | None = options.comment
        self._tabs_are_spaces: bool = options.delimiter == " "
        self.first_lines: list[str] = []
        with self.lines() as lines:
            wanted = options.skip + _FIRST_LINES
            for line in lines:
                self.first_lines.append(line)
                wanted -= line != "\n"
                if not wanted:
                    break

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        """From the top of the file. A comment becomes a blank line, so rows keep their numbers."""
        opener = gzip.open if self._compressed else open
        try:
            try:
                with opener(self._path, "rt", encoding=self._encoding) as text:
                    first = text.readline().removeprefix("\N{BYTE ORDER MARK}")
                    if "\0" in first:  # binary data and UTF-16 can be valid UTF-8, but have NULs
                        raise UnicodeError
                    lines: Iterator[str] = chain([first], text)
                    if self._tabs_are_spaces:
                        lines = map(_tabs_to_spaces, lines)
                    if mark := self._comment:
                        lines = ("\n" if x.lstrip(" ").startswith(mark) else x for x in lines)
                    yield lines
            except UnicodeError:
                with opener(self._path, "rb") as source:
                    cause = advice.on_undecodable_file(self.name, source.read(512), self._encoding)
                raise CommandError(f"{self.name} is {cause}") from None
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise CommandError(
                f"{self.name} is a damaged or truncated gzip file; copy it again"
            ) from None

    def expected_lines(self, skip: int) -> int | None:
        """An estimate from the file's size and the length of its first lines below `skip`."""
        lines = self.first_lines[skip:]
        if self._compressed or not lines:
            return None
        size = len("".join(lines).encode(self._encoding, "replace"))
        return self._path.stat().st_size * len(lines) // size


def _tabs_to_spaces(line: str) -> str:
    """A tab between quotes is part of its cell, and stays."""
    if "\t" not in line:
        return line
    parts = line.split('"')  # those at odd positions are between quotes
    return '"'.join(part if i % 2 else part.replace("\t", " ") for i, part in enumerate(parts))

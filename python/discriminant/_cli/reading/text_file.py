"""A text file as lines, whatever its encoding and packing."""

import codecs
import gzip
import zlib
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np

from ..messages import CommandError

_FIRST_LINES = 50
#: Small enough to stay in the cache.
_CHUNK_BYTES = 2**18


class TextFile:
    def __init__(
        self, name: str, path: Path, scratch: Path, compressed: bool, options: Namespace
    ) -> None:
        """Copies go to `scratch`, with a suffix."""
        self.name, self.path, self.scratch, self.compressed = name, path, scratch, compressed
        self._encoding: str = codecs.lookup(options.encoding or "utf-8").name
        self._comment: str | None = options.comment
        self._tabs_are_spaces: bool = options.delimiter == " "
        self.first_lines: list[str] = []
        with self._text() as text:
            wanted, tabs = options.skip + _FIRST_LINES, False
            for line in text:
                if "\0" in line:
                    raise UnicodeError
                tabs |= "\t" in line
                self.first_lines.append(self._tidied(line.removeprefix("\N{BYTE ORDER MARK}")))
                wanted -= self.first_lines[-1] != "\n"
                if not wanted:
                    break
            self._tabs_are_spaces &= tabs
            mixed_line_ends = isinstance(text.newlines, tuple)
        self._edited = bool(self._comment or self._tabs_are_spaces)
        #: Whether DuckDB would find the same lines in the file itself.
        self.is_plain = self._encoding == "utf-8" and not (mixed_line_ends or self._edited)

    @contextmanager
    def _text(self) -> Iterator[TextIO]:
        opener = gzip.open if self.compressed else open
        encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
        try:
            with opener(self.path, "rt", encoding=encoding) as text:
                yield text
        except UnicodeError:
            raise CommandError(
                f"{self.name} is not {self._encoding.upper()} text; if it is a CSV file, name its "
                "encoding, as in --encoding cp1252, --encoding utf-16 or --encoding gbk"
            ) from None
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise CommandError(
                f"{self.name} is a damaged or truncated gzip file; copy it again"
            ) from None

    def _tidied(self, line: str) -> str:
        """A comment becomes an empty line, which keeps the rows' numbers."""
        if self._tabs_are_spaces and "\t" in line:
            parts = line.split('"')  # every other one is inside quotes
            line = '"'.join(p if i % 2 else p.replace("\t", " ") for i, p in enumerate(parts))
        return "\n" if self._comment and line.lstrip(" ").startswith(self._comment) else line

    @contextmanager
    def lines(self, skip: int) -> Iterator[Iterable[str]]:
        with self._text() as text:
            lines = islice(text, skip, None)
            yield map(self._tidied, lines) if self._edited else lines

    def copy(self, skip: int, path: Path) -> None:
        """In UTF-8, unpacked, and with one kind of line end."""
        with self.lines(skip) as lines, path.open("w", encoding="utf-8", newline="") as target:
            while block := "".join(islice(lines, 1024)):
                target.write(block)

    def may_hold_false_numbers(self, skip: int) -> bool:
        """Whether a plain file has the like of 2024_001 or +-1 below this many lines.

        It reads to the end of a gzip file, whose checksum DuckDB does not test.
        """
        with self._text() as text:
            text.buffer.read(len("".join(self.first_lines[:skip]).encode()))
            found = has_false_numbers(text.buffer)
            while self.compressed and text.buffer.read(_CHUNK_BYTES):
                pass
        return found

    def expected_lines(self, skip: int) -> int | None:
        lines = self.first_lines[skip:]
        if self.compressed or not lines:
            return None
        size = len("".join(lines).encode(self._encoding, "replace"))
        return self.path.stat().st_size * len(lines) // size


def has_false_numbers(source: BinaryIO) -> bool:
    """DuckDB's typed columns take 2024_001 and +-1 for numbers, and no option forbids it."""
    chunk = b""
    while more := source.read(_CHUNK_BYTES):
        chunk = chunk[-2:] + more
        codes = np.frombuffer(chunk, np.uint8)
        if b"+" in chunk and ((codes[:-1] == ord("+")) & (codes[1:] == ord("-"))).any():
            return True
        if b"_" in chunk:
            digits = codes - ord("0") < 10
            if (digits[:-2] & (codes[1:-1] == ord("_")) & digits[2:]).any():
                return True
    return False

"""The interface that text files and Parquet files share."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..internals import Array
from ..messages import CommandError

#: Few enough to stay in the cache between the checks and the fit.
_CELLS_PER_CHUNK = 3 * 2**16
#: Each chunk updates the whole scatter matrix, so smaller chunks would slow a wide table's fit.
_MIN_ROWS_PER_CHUNK = 2048
#: At this width, the numbers of one chunk take 2 GB.
_MAX_COLUMNS = 2**17


class Cell(NamedTuple):
    row: int  # as a spreadsheet numbers it
    text: str
    advice: str | None = None  # the remedy, if the row looks like a comment


class Chunk(NamedTuple):
    """Consecutive rows of the columns that were asked for, not yet checked."""

    #: Rows by columns. A missing value is NaN, and any other cell without a number is infinite.
    numbers: Array
    labels: pa.Array | None
    groups: pa.Array | None
    #: True for a row that has nothing in any cell, including those that were not asked for.
    empty: Array

    def sliced(self, rows: slice) -> "Chunk":
        numbers, labels, groups, empty = (None if part is None else part[rows] for part in self)
        return Chunk(np.asfortranarray(numbers), labels, groups, np.asarray(empty))


class Table(ABC):
    """A data file. A row's index counts the rows that `read` gives, from 0."""

    #: The file as the user named it.
    name: str
    #: The header, with "" for a column that has no name.
    columns: list[str]
    is_text = False

    @abstractmethod
    def read(self, numbers: Sequence[int], label: int | None, group: int | None) -> Iterator[Chunk]:
        """One pass over the columns at these positions."""

    @abstractmethod
    def texts(self, columns: Sequence[int]) -> Iterator[list[str]]:
        """One pass, with each row's cells in these columns as the file has them."""

    @abstractmethod
    def cell(self, index: int, column: int) -> Cell:
        """A cell as the file has it, for a message. This reads the rows above it again."""

    @abstractmethod
    def row_numbers(self, indices: Sequence[int]) -> list[int]:
        """The `Cell.row` of each index. The indices must ascend."""

    @abstractmethod
    def expected_rows(self) -> int | None:
        """An estimate, for the progress bar."""

    def columns_named(self, name: str) -> list[int]:
        """The columns with exactly this name, or else with the same `normalized` name."""
        return self._by_name.get(name) or self._by_normalized_name.get(normalized(name), [])

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        return _positions_by_name(self.columns)

    @cached_property
    def _by_normalized_name(self) -> dict[str, list[int]]:
        return _positions_by_name(map(normalized, self.columns))

    def parts_of(self, name: str) -> list[str]:
        """The columns that a name stands for, which are several for a column of vectors."""
        return [name]

    def precision(self, column: int) -> type[np.floating[Any]]:
        """The column's floating-point type in the file, which sets the fit's rank tolerance."""
        return np.float64

    def is_index(self, column: int) -> bool:
        """Whether the file's metadata say that the column identifies the rows."""
        return False

    def has_values(self, column: int) -> bool:
        """False if the column seems to be empty, so that leaving it out needs no warning."""
        return True

    def advice_on_header(self, wanted: str) -> str | None:
        """The remedy, if a column is missing because the header was misread."""
        return None


def rows_per_chunk(columns: int) -> int:
    return max(_CELLS_PER_CHUNK // columns, _MIN_ROWS_PER_CHUNK)


def normalized(text: str) -> str:
    """The same for texts that differ only in letter case, Unicode form or spacing."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())


def _positions_by_name(names: Iterable[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        positions.setdefault(name, []).append(j)
    return positions


def look_like_data(names: Sequence[str]) -> bool:
    """Whether at least half of the names are numbers.

    The sequences 0, 1, 2... and 1, 2, 3... do not count: pandas and --no-header name columns so.
    """
    numbers = [name for name in names if re.fullmatch(r"[-+]?[.,]?\d[-+\d.,eE]*", name)]
    counting = any(numbers == [str(j + first) for j in range(len(numbers))] for first in (0, 1))
    return 2 * len(numbers) >= len(names) and not counting


def check_width(name: str, columns: int) -> None:
    if columns > _MAX_COLUMNS:
        raise CommandError(
            f"{name} has {columns} columns, past the command line's limit of {_MAX_COLUMNS}; "
            "fit it from Python, and check that each row is one sample"
        )

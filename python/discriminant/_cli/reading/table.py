"""What the formats of data files share."""

import glob
import os
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from ..internals import default_threads, thread_count
from ..messages import CommandError

#: What DuckDB's refusal of a file can look like, once it has passed through Arrow.
READ_ERRORS = (duckdb.Error, pa.ArrowException, OSError)

#: As R, pandas, databases and spreadsheets write a missing value. Na is sodium.
MISSING = (
    r"NA|na|None|NaT|\\N|--+|(?i:#?n/a|n\.a\.?|<na>|-?nan|\(?(null|missing)\)?|\(blank\))"
    "|[?.\N{EN DASH}\N{EM DASH}]"
)
#: Few enough to stay in the cache between the checks and the fit.
_CELLS_PER_BATCH = 3 * 2**16
#: DuckDB's time to plan a query grows with the square of the columns, and is minutes here.
_MOST_COLUMNS = 2**17


class Cell(NamedTuple):
    row: int  # as the user's own tools number it
    text: str
    advice: str | None = None  # the remedy, if its row may be no row of data


class Table(ABC):
    """A data file. A row's index counts the rows that `read` gives, from 0."""

    #: The file as the user named it.
    name: str
    #: The header, with "" for a column that has no name.
    columns: list[str]

    @abstractmethod
    def read(
        self, numbers: Sequence[int], label: int | None, group: int | None
    ) -> Iterator[pa.RecordBatch]:
        """These columns as floats; then any "label" and "group".

        A missing number is null or NaN, and any other cell without a number infinite.
        A column "empty", if there is one, is not null for rows with nothing in any cell.
        """

    @abstractmethod
    def cell(self, index: int, column: int) -> Cell:
        """A cell as the file has it. Slow, and meant for messages."""

    @abstractmethod
    def row_numbers(self, indices: Sequence[int]) -> list[int]:
        """Those of `Cell`, for ascending indices."""

    @abstractmethod
    def expected_rows(self) -> int | None:
        """An estimate, for the progress bar."""

    def columns_named(self, name: str) -> list[int]:
        """Those with exactly this name, or else with one that is the same when `folded`."""
        return self._exact.get(name) or self._alike.get(folded(name), [])

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return _positions_by_name(self.columns)

    @cached_property
    def _alike(self) -> dict[str, list[int]]:
        return _positions_by_name(map(folded, self.columns))

    def unquoted(self, label: Any) -> Any:
        """A label from `read`, less what belongs to the file's format."""
        return label

    def precision(self, column: int) -> type[np.floating[Any]]:
        """How the file holds a column, by which the fit judges its rank."""
        return np.float64

    def is_index(self, column: int) -> bool:
        """Whether the file says that a column identifies the rows."""
        return False

    def has_values(self, column: int) -> bool:
        """Whether leaving an unnamed column out deserves a warning."""
        return True

    def advice_on_header(self, wanted: str) -> str | None:
        """The remedy, if a column is missing because the header was misread."""
        return None

    def advice_on_number(self, text: str) -> str | None:
        """The remedy, if this text stands for a number."""
        if text.casefold() in ("yes", "no", "y", "n", "true", "false", "t", "f", "on", "off"):
            return "code this column as 1 and 0, or fit with --ignore to leave it out"
        return None


def folded(text: str) -> str:
    """The same for texts that differ only in letter case, Unicode form or spacing."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())


def _positions_by_name(names: Iterable[str]) -> dict[str, list[int]]:
    positions: dict[str, list[int]] = {}
    for j, name in enumerate(names):
        positions.setdefault(name, []).append(j)
    return positions


def look_like_data(names: Sequence[str]) -> bool:
    """Whether half are numbers, other than those by which pandas and --no-header name columns."""
    numbers = [name for name in names if re.fullmatch(r"[-+]?[.,]?\d[-+\d.,eE]*", name)]
    counting = any(numbers == [str(j + first) for j in range(len(numbers))] for first in (0, 1))
    return 2 * len(numbers) >= len(names) and not counting


def check_width(name: str, columns: int) -> None:
    if columns > _MOST_COLUMNS:
        raise CommandError(
            f"{name} has {columns} columns, past the command line's limit of {_MOST_COLUMNS}; "
            "fit it from Python, and check that each row is one sample"
        )


def connect(threads: int | None) -> Any:
    """A database that downloads nothing, writes nothing and keeps none of what it has read."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
            "threads": min(thread_count(threads) or default_threads(), os.cpu_count() or 1),
        }
    )
    return quiet(database)


def quiet(connection: Any) -> Any:
    """DuckDB would draw its own progress bar on standard output."""
    connection.sql("SET enable_progress_bar = false")
    return connection


def literal(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return glob.escape(str(path))


def as_double(text: str) -> str:
    """SQL for a text's number, or null. A plain cast would take 2024_001 and +-1."""
    return f"if(contains({text}, '_') OR contains({text}, '+-'), NULL, try_cast({text} AS DOUBLE))"


def missing_or_bad(text: str) -> str:
    """SQL for a text that is no number: null if it marks a missing value, or else infinity."""
    marker = f"[\\s\\pZ]*({MISSING}|-)?[\\s\\pZ]*"
    return f"if(regexp_full_match({text}, '{marker}') IS FALSE, 'inf'::DOUBLE, NULL)"


def stream(relation: Any) -> Iterator[pa.RecordBatch]:
    with relation.to_arrow_reader(max(_CELLS_PER_BATCH // len(relation.columns), 2048)) as reader:
        yield from reader


def reason(error: BaseException) -> str:
    return str(error).partition("\n")[0]

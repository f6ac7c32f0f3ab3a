"""What the first lines of a text file tell: its separator, its header, and why it was misread."""

import csv
import re
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from statistics import median_low
from typing import Any

from ..messages import CommandError, warn
from .formats import text_format
from .table import READ_ERRORS, check_width, literal, look_like_data
from .text_file import TextFile

LONGEST_CELL = 2**23
#: Not a spreadsheet's error, such as #N/A.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+$)")


class Layout:
    """`csv` splits the first lines, because DuckDB refuses or garbles a name like "gain" (dB)."""

    def __init__(self, file: TextFile, database: Any, options: Namespace) -> None:
        self._file = file
        self._has_header = not options.no_header
        check_width(file.name, _usual_width(file.first_lines, options.delimiter))
        self.delimiter: str = options.delimiter or _detected_delimiter(file, database, options)
        csv.field_size_limit(LONGEST_CELL)
        reader = self.split(file.first_lines)
        self._rows: list[list[str]] = []
        ends = [0]
        for cells in reader:
            padded = self.delimiter == " " and cells[-1:] == [""]
            self._rows.append(cells[:-1] if padded else cells)
            ends.append(reader.line_num)
        filled = [
            i for i, row in enumerate(self._rows) if i >= options.skip and any(map(str.strip, row))
        ]
        if not filled:
            if 0 < len(self._rows) <= options.skip and ends[-1] - ends[-2] > 1:
                raise open_quote(file.name, len(self._rows))
            after = f" after --skip {options.skip}" if options.skip else ""
            raise CommandError(f"{file.name} has no rows{after}; give a file with data")
        first = filled[0]
        top = "".join(file.first_lines[ends[first] : ends[first + 1]])
        swallows_rows = any("\n" in cell and self.delimiter in cell for cell in self._rows[first])
        if swallows_rows and top.count('"') % 2 and self._has_header:
            raise open_quote(file.name, first + 1)

        #: Above the data, the header included. A row may span lines.
        self.rows_above = first + self._has_header
        self.lines_above = ends[self.rows_above]
        self._data = [self._rows[i] for i in filled[self._has_header :]]
        if len(self._rows[first]) == 1 and options.delimiter is None:
            self.delimiter = "\t"  # with one column, a comma is part of a number
        self.columns = self._names(self._rows[first])

    def split(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def _names(self, cells: list[str]) -> list[str]:
        names = [cell.strip() for cell in cells]
        if not self._has_header:
            width = max(j for row in self._data for j, cell in enumerate(row, 1) if cell.strip())
            return [str(j) for j in range(1, min(width, len(names)) + 1)]
        lengths = {len(row) for row in self._data}
        if names[0] == "#" and lengths == {len(names) - 1}:  # as from numpy.savetxt
            del names[0]
        elif len(names) > 1 and lengths == {len(names) + 1} and self._starts_with_row_names():
            warn(
                f"{self._file.name}: the header is one cell short, so column 1 was taken for row "
                "names, as R writes them; if it is not, add the missing name"
            )
            names.insert(0, "")
        while not names[-1] and not self.has_values(len(names) - 1):
            names.pop()
        return names

    def _starts_with_row_names(self) -> bool:
        cells = {row[0] for row in self._data if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
        return len(cells) == len(self._data) and self.has_values(len(self._data[0]) - 1)

    def has_values(self, column: int) -> bool:
        return any(cells[column].strip() for cells in self._data if column < len(cells))

    def is_plain(self) -> bool:
        """With odd quotes above the data, DuckDB skips rows of data along with them."""
        gap = re.escape(self.delimiter)
        top = "".join(self._file.first_lines[: self.lines_above])
        return '"' not in re.sub(rf'(?m)(^|(?<={gap}))"[^"\n]*"(?={gap}|$)', "", top)

    def advice(self, wanted: str) -> str | None:
        """The remedy, if a column is missing because the file was misread."""
        if other := text_format("".join(self._file.first_lines)):
            return f"it looks like {other}"
        as_cell = re.compile(rf"(^|[^\w .-])\s*{re.escape(wanted)}\s*($|[^\w .-])", re.IGNORECASE)
        if self._has_header and look_like_data(self.columns):
            return "if these are data, use --no-header, which numbers the columns from 1"
        if self._has_header or not wanted.isdecimal():
            for row, cells in enumerate(self._rows, 1):
                if row != self.rows_above and any(map(as_cell.search, cells)):
                    option = f"use --skip {row - 1}" if self._has_header else "drop --no-header"
                    return f"row {row} looks like the header, so {option}"
        if self._data and (remedy := advice_on_comment(self._data[0][0])):
            return remedy
        if len(self.columns) == 1 and all(len(" ".join(row).split()) > 1 for row in self._data):
            return "if spaces separate the columns, use --delimiter space; skip a title with --skip"
        if len(self.columns) == 1 or (self._has_header and any(map(as_cell.search, self.columns))):
            return "name the separator with --delimiter, or skip a title with --skip"
        return None if self._has_header else "with --no-header, give a column by its number"


def advice_on_comment(first_cell: str) -> str | None:
    if _COMMENT.match(first_cell):
        return "if lines that begin with '#' are comments, use --comment '#'"
    return None


def open_quote(name: str, row: int) -> CommandError:
    return CommandError(
        f"{name}, row {row}: a quote is not closed at the end of its cell; "
        'close it, and write a quote inside a quoted cell as ""'
    )


def _usual_width(lines: list[str], delimiter: str | None) -> int:
    """Roughly, and without the time that detecting the delimiter takes on very long lines."""
    widths = [
        len(line.split()) if delimiter == " " else 1 + max(map(line.count, delimiter or ",;|\t"))
        for line in lines
        if line.strip()
    ]
    return median_low(widths or [0])


def _detected_delimiter(file: TextFile, database: Any, options: Namespace) -> str:
    """Only the first lines count, so that one odd row cannot change how the rest is read."""
    sample = file.scratch.with_suffix(".sample")
    lines = [line for line in file.first_lines[options.skip :] if line.strip(" \t\n,;|")]
    sample.write_bytes("".join(lines).replace(options.decimal, ".").encode())
    for lenient in (False, True):  # a delimiter that suits every line beats one that suits most
        with suppress(*READ_ERRORS):
            [(delimiter, width)] = database.execute(
                "SELECT Delimiter, len(Columns) FROM sniff_csv(?, skip = 0, header = true,"
                " comment = '', all_varchar = true, ignore_errors = ?)",
                [literal(sample), lenient],
            ).fetchall()
            if width > 1:
                return str(delimiter)
    return ","

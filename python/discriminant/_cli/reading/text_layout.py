"""The separator and the header of a text file, from its first lines."""

import csv
import re
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ..messages import CommandError, warn
from .conversion import Notation
from .table import check_width
from .text_file import TextFile

#: Without a limit, a quote that is never closed would bring the rest of the file into memory.
_MAX_CELL_LENGTH = 2**23
#: In order of preference. The comma is last, because it also occurs within names and numbers.
_SEPARATORS = "\t;|,"
#: Text in quotes that open at the start of a cell, unlike the inch mark in 5".
_QUOTED = re.compile(rf'"(?<![^{_SEPARATORS} \n]")[^"]*(?:""[^"]*)*"')


class Layout:
    def __init__(self, file: TextFile, options: Namespace) -> None:
        self._name = file.name
        self.delimiter: str = options.delimiter or _separator(file.first_lines, options)
        #: From the top of the file, blank ones and those of --skip included.
        self.first_rows: list[list[str]] = []
        # The number of lines above each row. A quoted cell can make a row span several lines.
        starts = [0]
        # Not strict, since a title or a name may have text after a quote, as in "gain" (dB).
        reader = self.reader(file.first_lines, strict=False)
        try:
            for cells in reader:
                if self.delimiter == " " and cells[-1:] == [""]:  # the line ends in spaces
                    cells.pop()
                check_width(file.name, len(cells))
                self.first_rows.append(cells)
                starts.append(reader.line_num)
        except csv.Error as error:
            raise unreadable_row(file.name, len(starts), error) from None

        rows, has_header = self.first_rows, not options.no_header
        filled = [i for i in range(options.skip, len(rows)) if any(map(str.strip, rows[i]))]
        if not filled:
            if len(rows) <= options.skip and starts[-1] - starts[-2] > 1:
                raise _open_quote(file.name, len(rows))  # the last skipped row ran to the end
            after = f" after --skip {options.skip}" if options.skip else ""
            raise CommandError(f"{file.name} has no rows{after}; give a file with data")
        first = filled[0]
        quotes = "".join(file.first_lines[starts[first] : starts[first + 1]]).count('"')
        contains_rows = any("\n" in cell and self.delimiter in cell for cell in rows[first])
        if has_header and contains_rows and quotes % 2:
            raise _open_quote(file.name, first + 1)

        if (
            not has_header
            and len(rows[first]) > 3
            and rows[first] == list(map(str, range(len(rows[first]))))
        ):
            raise CommandError(
                f"{file.name} begins with 0, 1, 2 and so on, as pandas names columns; drop "
                f"--no-header, or add --skip {first + 1}"
            )

        #: The rows above the data, the header included, and the lines that they take.
        self.rows_above = first + has_header
        self.lines_above = starts[self.rows_above]
        #: Counted from 1.
        self.header_row = self.rows_above if has_header else None
        self._data = [rows[i] for i in filled[has_header:]]
        self.columns = self._names(rows[first]) if has_header else self._numbered_columns()

    def reader(self, lines: Iterable[str], strict: bool) -> Any:
        """`strict` refuses a quote that is left open, and text after a closing quote."""
        csv.field_size_limit(_MAX_CELL_LENGTH)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def has_values(self, column: int) -> bool:
        """Whether any of the first rows of data has something in this column."""
        return any(cells[column].strip() for cells in self._data if column < len(cells))

    def _numbered_columns(self) -> list[str]:
        """As many as the first row has cells, less those of trailing separators."""
        width = len(self._data[0])
        while not self.has_values(width - 1):
            width -= 1
        return [str(j + 1) for j in range(width)]

    def _names(self, header: list[str]) -> list[str]:
        names = [cell.strip() for cell in header]
        lengths = {len(row) for row in self._data}
        if names[0] == "#" and lengths == {len(names) - 1}:  # as from numpy.savetxt
            del names[0]
        elif len(names) > 1 and lengths == {len(names) + 1} and self._starts_with_row_names():
            warn(
                f"{self._name}: the header is one cell short, so column 1 was taken for row "
                "names, as R writes them; if it is not, add the missing name"
            )
            names.insert(0, "")
        while not names[-1] and not self.has_values(len(names) - 1):  # trailing separators
            names.pop()
        return names

    def _starts_with_row_names(self) -> bool:
        """Row names are distinct and are not fractions, and the extra cell must not be empty."""
        cells = {row[0] for row in self._data if not re.fullmatch(r"-?\d*[.,]\d+", row[0])}
        return len(cells) == len(self._data) and self.has_values(len(self._data[0]) - 1)


def _separator(first_lines: list[str], options: Namespace) -> str:
    """The separator that the header line has outside quotes.

    If it has several, as in `gain, dB;tree`, the one that most of the next lines have as often
    wins. If it has none, the table has one column, and a tab is returned so that commas stay text.
    """
    text = _QUOTED.sub("quoted", "".join(first_lines))
    if Notation.of(options).decimal == ",":
        text = re.sub(r",(?<=\d,)(?=\d)", ".", text)
    lines = [line for line in text.split("\n")[options.skip :] if line.strip(f"{_SEPARATORS} ")]
    if not lines:
        return ","
    header, *below = lines

    def matching_lines(separator: str) -> int:
        count = header.rstrip(f"{separator} ").count(separator) or 1
        return sum(line.count(separator) >= count for line in below)

    return max((s for s in _SEPARATORS if s in header), key=matching_lines, default="\t")


def unreadable_row(name: str, row: int, error: csv.Error) -> CommandError:
    """The errors of `csv` differ only in their text."""
    if "NUL" in str(error):
        return CommandError(
            f"{name}, row {row} has a NUL character, so the file may be damaged; copy it again, "
            "or remove that row"
        )
    if "field limit" in str(error):
        return CommandError(
            f"{name}, row {row}: a quote is not closed, or a cell has more than "
            f"{_MAX_CELL_LENGTH} characters; close the quote, or shorten the cell"
        )
    return _open_quote(name, row)


def _open_quote(name: str, row: int) -> CommandError:
    return CommandError(
        f"{name}, row {row}: a quote is not closed at the end of its cell; "
        'close it, and write a quote inside a quoted cell as ""'
    )

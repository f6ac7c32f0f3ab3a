"""The rows of CSV and other delimited text.

Python's `csv` splits the rows into cells, and Arrow converts the cells. Faster parsers were tried,
but each refuses ordinary files or misreads faulty ones; docs/command-line.md has the comparison.
"""

import csv
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..internals import Array, shown
from ..messages import CommandError, counted, warn
from . import advice
from .conversion import Notation, parse_numbers, split_at_nul, take, to_numpy
from .label_checks import is_confirmed
from .table import Cell, Chunk, Table, rows_per_chunk
from .text_file import TextFile
from .text_layout import Layout, unreadable_row
from .value_checks import ThousandsCheck

#: Text is converted in blocks of this size, so that long rows need no more memory than short ones.
_BLOCK_CHARACTERS = 2**18

_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[-+\d.,eE]*\s*")

#: A row's number in a spreadsheet, and its cells.
_Row = tuple[int, list[str]]


class TextTable(Table):
    is_text = True

    def __init__(self, file: TextFile, options: Namespace) -> None:
        self._file = file
        self._layout = Layout(file, options)
        self._options, self._notation = options, Notation.of(options)
        self.name, self.columns = file.name, self._layout.columns

    def read(self, numbers: Sequence[int], label: int | None, group: int | None) -> Iterator[Chunk]:
        # A comment or a total in a used first column is noticed as a bad number or an odd label.
        check_first_column = label is not None and 0 not in (*numbers, label)
        text_columns = [label, group, 0 if check_first_column else None]
        size = rows_per_chunk(len(numbers) + (label is not None) + (group is not None))
        in_doubt = self._layout.delimiter != "," and not (
            self._options.decimal or self._options.thousands
        )
        thousands, start = ThousandsCheck(len(numbers) if in_doubt else 0), 0
        with self._rows() as rows:
            joined = self._joined(rows, numbers)
            while converted := self._converted(
                islice(joined, size), numbers, text_columns, thousands
            ):
                values, (labels, groups, first_column), empty = converted
                chunk = Chunk(values, labels, groups, empty)
                if check_first_column:
                    self._check_first_column(first_column, chunk, start)
                start += len(values)
                yield chunk
        thousands.finish(self.name, [self.columns[j] for j in numbers])

    def texts(self, columns: Sequence[int]) -> Iterator[list[str]]:
        with self._rows() as rows:
            for _, cells in rows:
                yield [cells[j].strip() if j < len(cells) else "" for j in columns]

    @contextmanager
    def _rows(self) -> Iterator[Iterator[_Row]]:
        """The rows of data. Blank lines are skipped, except as the empty cells of a lone column."""
        layout, one_column = self._layout, len(self.columns) == 1

        def numbered(lines: Iterable[str]) -> Iterator[_Row]:
            row = layout.rows_above
            try:
                for cells in layout.reader(_prepared(lines, layout.delimiter), strict=True):
                    row += 1
                    if cells or one_column:
                        yield row, cells
            except csv.Error as error:
                raise unreadable_row(self.name, row + 1, error) from None

        with self._file.lines() as lines:
            yield numbered(islice(lines, layout.lines_above, None))

    def _joined(self, rows: Iterable[_Row], numbers: Sequence[int]) -> Iterator[str]:
        """Each row as one cell per column, joined by NULs, which no cell contains.

        One string per row reaches Arrow much faster than one per cell does.
        """
        width, short_rows, first_short_row = len(self.columns), 0, 0
        for row, cells in rows:
            if len(cells) > width:
                if "".join(cells[width:]).strip():
                    raise self._too_long(row, cells)
                del cells[width:]
            elif len(cells) < width:
                if "".join(cells).strip():
                    short_rows, first_short_row = short_rows + 1, first_short_row or row
                cells += [""] * (width - len(cells))
            text = "\0".join(cells)
            if "\n" in text:
                self._check_quotes(row, cells, numbers[0])
            yield text
        if short_rows:
            warn(
                f"{self.name} has {counted(short_rows, 'row')} shorter than the header, first row "
                f"{first_short_row}; the last cells were taken as empty"
            )

    def _converted(
        self,
        rows: Iterable[str],
        numbers: Sequence[int],
        text_columns: list[int | None],
        thousands: ThousandsCheck,
    ) -> tuple[Array, list[pa.Array | None], Array] | None:
        """The numbers, the text columns and which rows are empty, or None if there are no rows."""
        width, positions = len(self.columns), np.array(numbers)
        values, empty = [], []
        texts: dict[int, list[pa.Array]] = {j: [] for j in text_columns if j is not None}
        for block in _blocks(rows):
            cells = split_at_nul("\0".join(block))
            starts = np.arange(len(block)) * width
            written = take(cells, starts[:, None] + positions)
            values.append(parse_numbers(written, self._notation).reshape(len(block), -1))
            thousands.update(values[-1], written)
            for j, parts in texts.items():
                parts.append(take(cells, starts + j))
            # Only the rows whose first number is missing need a look at their other cells.
            is_empty = np.isnan(values[-1][:, 0])
            for i in np.flatnonzero(is_empty):
                is_empty[i] = not block[i].replace("\0", "").strip()
            empty.append(is_empty)
        if not values:
            return None
        columns = [None if j is None else pa.concat_arrays(texts[j]) for j in text_columns]
        return np.concatenate(values), columns, np.concatenate(empty)

    def _too_long(self, row: int, cells: list[str]) -> CommandError:
        width, delimiter = len(self.columns), self._layout.delimiter
        remedy = advice.on_comment(cells[0])
        if delimiter == "\t" and "" in cells:
            remedy = "if tabs only align the columns, use --delimiter space"
        remedy = remedy or (
            f"remove the extra {shown(next(filter(str.strip, cells[width:])))}, name its column, "
            f"or put quotes around a cell that holds {delimiter!r}"
        )
        return CommandError(
            f"{self.name}, row {row} has {len(cells)} cells, but the table has {width} columns; "
            f"{remedy}"
        )

    def _check_quotes(self, row: int, cells: list[str], numeric: int) -> None:
        """Two stray quotes, such as ditto marks, turn the rows between them into one cell.

        That shows if, without the quotes, nearly all lines have a row's cells and a number in the
        column `numeric`.
        """
        delimiter = self._layout.delimiter
        lines = [line for line in delimiter.join(cells).split("\n") if line.strip()]
        split = (line.split(None if delimiter == " " else delimiter) for line in lines)
        wide_enough = len(cells) - (delimiter == " ")  # an empty cell between spaces vanishes
        like_rows = sum(
            len(own) >= wide_enough
            and any(map(_NUMBER.fullmatch, own[max(numeric - 1, 0) : numeric + 1]))
            for own in split
        )
        if like_rows > max(0.8 * len(lines), 1):
            raise CommandError(
                f"{self.name}, row {row}: a quoted cell runs on over "
                f"{counted(len(lines) - 1, 'more row')}; remove the stray quotes here and further "
                'down, or write a cell that is one quote as """"'
            )

    def _check_first_column(self, cells: pa.Array, chunk: Chunk, start: int) -> None:
        """An unused first column may show that a row is a comment or a row of totals.

        If over a quarter of the rows are alike, they are taken as data.
        """
        found = to_numpy(pc.match_substring_regex(cells, r"(?i)^#|(total|^sum)[s: ]*$"))
        found = found & np.isfinite(chunk.numbers[:, 0])  # other rows are reported as incomplete
        found &= to_numpy(pc.binary_length(chunk.labels)) > 0
        if found.sum() > len(found) / 4:
            return
        assert chunk.labels is not None
        skipped = set(map(str.strip, self._options.missing_label))
        for i in np.flatnonzero(found).tolist():
            text = cells[i].as_py().strip()
            remedy = advice.on_comment(text)
            if is_confirmed(text, self._options) or chunk.labels[i].as_py().strip() in skipped:
                continue
            if remedy or not text.startswith("#"):
                raise CommandError(
                    f"{self.name}, row {self.cell(start + i, 0).row} begins with {shown(text)}; "
                    f"{remedy or 'if such rows hold totals, remove them'}, or confirm it as data "
                    f"with --keep-label {shown(text)}"
                )

    def cell(self, index: int, column: int) -> Cell:
        with self._rows() as rows:
            row, cells = next(islice(rows, index, None))
        cells += [""] * len(self.columns)
        return Cell(row, cells[column].strip(), advice.on_comment(cells[0]))

    def row_numbers(self, indices: Sequence[int]) -> list[int]:
        wanted = set(indices)
        with self._rows() as rows:
            needed = islice(rows, max(wanted, default=-1) + 1)
            return [row for index, (row, _) in enumerate(needed) if index in wanted]

    def expected_rows(self) -> int | None:
        return self._file.expected_lines(self._layout.lines_above)

    def has_values(self, column: int) -> bool:
        return self._layout.has_values(column)

    def advice_on_header(self, wanted: str) -> str | None:
        return advice.on_other_text_format(self.name) or advice.on_missing_column(
            wanted, self.columns, self._layout.first_rows, self._layout.header_row
        )


def _prepared(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Refuses NULs, and removes the padding of quoted cells, which `csv` would not accept."""
    separator = re.escape(delimiter)
    space = rf"[^\S\n{separator}]"
    # A quick test for white space after a quote, or before one. `csv` itself skips leading spaces.
    may_be_padded = re.compile(rf'"(?:{space}|(?<={space}")(?<! "))').search
    padded = re.compile(rf'(^|{separator}){space}*("[^"]*(?:""[^"]*)*"){space}*(?={separator}|$)')
    for line in lines:
        if "\0" in line:
            raise csv.Error("line contains NUL")  # as `csv` itself does before Python 3.11
        yield padded.sub(r"\1\2", line) if '"' in line and may_be_padded(line) else line


def _blocks(rows: Iterable[str]) -> Iterator[list[str]]:
    block, size = [], 0
    for row in rows:
        block.append(row)
        size += len(row)
        if size >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
    if block:
        yield block

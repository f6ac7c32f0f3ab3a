"""The rows of CSV and its relatives, which DuckDB splits into cells and converts.

DuckDB numbers neither rows nor empty lines, and its lenient modes can lose rows without a word. So
it is kept strict, and `csv` finds the row that a message is about and evens out refused rows.
"""

import csv
import re
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..internals import shown
from ..messages import CommandError, counted, warn
from .table import READ_ERRORS, Cell, Table, as_double, literal, missing_or_bad, reason, stream
from .text_file import TextFile, has_false_numbers
from .text_layout import LONGEST_CELL, Layout, advice_on_comment, open_quote

#: DuckDB's default needs a large file to reach its peak, and half this size piles up buffers.
_BUFFER_BYTES = LONGEST_CELL
_DIALECT = {"header": False, "quotechar": '"', "escapechar": '"', "comment": ""}
#: After more than one space, DuckDB takes a cell's quotes for part of its text.
_PADDED_QUOTES = r'^\s+"(.*)"\s*$'


class TextTable(Table):
    def __init__(self, file: TextFile, database: Any, options: Namespace) -> None:
        self._file = file
        self._layout = Layout(file, database, options)
        self._database = database
        self._decimal: str = options.decimal
        self._delimiter = self._layout.delimiter
        self.name, self.columns = file.name, self._layout.columns

    def _read_csv(self, path: Path, **options: Any) -> Any:
        options |= {"auto_detect": False, "hive_partitioning": False, "buffer_size": _BUFFER_BYTES}
        options |= {"delimiter": self._delimiter, "decimal": self._decimal}
        return self._database.read_csv(literal(path), **_DIALECT, **options)

    def _rows(self, lines: Iterable[str], strict: bool) -> Iterator[tuple[int, list[str]]]:
        """The rows that `read` gives, with their numbers in a spreadsheet."""
        row = self._layout.rows_above
        try:
            for cells in self._layout.split(lines, strict):
                row += 1
                if cells or len(self.columns) == 1:
                    yield row, cells
        except csv.Error:
            raise open_quote(self.name, row + 1) from None

    def read(
        self, numbers: Sequence[int], label: int | None, group: int | None
    ) -> Iterator[pa.RecordBatch]:
        start, swallowed, aside = 0, False, False
        for batch in self._read_somehow(numbers, label, group):
            swallowed = swallowed or self._warn_of_swallowed_rows(batch["wrapped"], start)
            aside = aside or self._warn_of_asides(batch["aside"], start)
            start += batch.num_rows
            yield batch

    def _read_somehow(
        self, numbers: Sequence[int], label: int | None, group: int | None
    ) -> Iterator[pa.RecordBatch]:
        """Each way of reading is slower and more tolerant, and resumes where the last gave up."""
        file, layout = self._file, self._layout
        path, copy = file.path, file.scratch.with_suffix(".copy")
        skip, packing = layout.rows_above, "gzip" if file.compressed else "none"
        if file.is_plain and layout.is_plain():
            codes = file.may_hold_false_numbers(layout.lines_above)
        else:
            path, skip, packing = copy, 0, "none"
            file.copy(layout.lines_above, copy)
            with copy.open("rb") as body:
                codes = has_false_numbers(body)
        texts = {f"c{j}": "VARCHAR" for j in range(len(self.columns))}
        typed = texts | {f"c{j}": "DOUBLE" for j in numbers}
        done = 0
        for types in [texts] if codes else [typed, texts]:
            with suppress(*READ_ERRORS):
                cells = self._read_csv(path, columns=types, skiprows=skip, compression=packing)
                for batch in _after(done, self._batches(cells, numbers, label, group)):
                    done += batch.num_rows
                    yield batch
                break
        else:
            self._even_out(done, copy)
            try:  # in parallel, DuckDB gives up on many cells that span lines
                cells = self._read_csv(copy, columns=texts, parallel=False)
                yield from self._batches(cells, numbers, label, group)
            except READ_ERRORS as error:
                raise CommandError(f"{self.name} cannot be read: {reason(error)}") from None
        copy.unlink(missing_ok=True)

    def _even_out(self, start: int, copy: Path) -> None:
        """Copy the rows from this index on, with the header's length and plain quotes."""
        width, short, first_short = len(self.columns), 0, 0
        gap = re.escape(self._delimiter)
        # `csv` refuses spaces after a closing quote: the last of an odd run, or of an empty cell.
        closed = re.compile(rf'((?<!")(?:"")*"|(?:^|{gap}) *"")[^\S\n{gap}]+(?={gap}|$)')
        with (
            self._file.lines(self._layout.lines_above) as text,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            lines = (closed.sub(r"\1", line) if '"' in line else line for line in text)
            writer = csv.writer(target, delimiter=self._delimiter, lineterminator="\n")
            for row, cells in islice(self._rows(lines, strict=True), start, None):
                if any(map(str.strip, cells[width:])):
                    raise self._too_long(row, cells)
                if len(cells) < width and any(map(str.strip, cells)):
                    short, first_short = short + 1, first_short or row
                writer.writerow(cells[:width] + [""] * (width - len(cells)))
        if short:
            warn(
                f"{self.name} has {counted(short, 'row')} shorter than the header, first row "
                f"{first_short}; the last cells were taken as empty"
            )

    def _too_long(self, row: int, cells: list[str]) -> CommandError:
        width = len(self.columns)
        remedy = advice_on_comment(cells[0])
        if self._delimiter == "\t" and "" in cells:
            remedy = "if tabs only align the columns, use --delimiter space"
        remedy = remedy or (
            f"remove the extra {shown(next(filter(str.strip, cells[width:])))}, name its column, "
            f"or put quotes around a cell that holds {self._delimiter!r}"
        )
        return CommandError(
            f"{self.name}, row {row} has {len(cells)} cells, but the table has {width} columns; "
            f"{remedy}"
        )

    def _batches(
        self, cells: Any, numbers: Sequence[int], label: int | None, group: int | None
    ) -> Iterator[pa.RecordBatch]:
        """A cell that holds no number is an error in a typed column."""
        texts = [f"c{j}" for j, kind in enumerate(cells.types) if kind.id == "varchar"]
        values, row = [f"c{j}" for j in numbers], f"concat({', '.join(cells.columns)})"
        if values[0] in texts:  # through a list, since planning is quadratic in the expressions
            converted = f"[{self._as_number('t')} FOR t IN [{', '.join(values)}]]"
            cells = cells.project(f"*, {converted} AS numbers")
            values = [f"numbers[{i + 1}]" for i in range(len(numbers))]
        text = texts[0] if len(texts) == 1 else f"concat({', '.join(texts) or 'NULL'})"
        wanted = [f"{value} AS n{i}" for i, value in enumerate(values)]
        wanted += [] if label is None else [f"c{label} AS label"]
        wanted += [] if group is None else [f'c{group} AS "group"']
        blank = rf"regexp_full_match({row}, '[\s\pZ]*')"
        # A row with a number needs no closer look.
        empty = f"CASE WHEN {values[0]} IS NOT NULL THEN NULL WHEN {blank} THEN true END"
        wrapped = f"if(contains({text}, chr(10)) OR contains({text}, chr(13)), {text}, NULL)"
        aside = "NULL"
        if 0 not in (*numbers, label):  # or it would be refused as a number, or doubted as a label
            usable = f"isfinite({values[0]}) AND c{label or 0} IS NOT NULL"
            odd = "c0 LIKE '#%' OR rtrim(c0, 'sS: ') ILIKE '%total'"
            aside = f"if(({odd}) AND {usable}, c0, NULL)"
        wanted += [f"{empty} AS empty", f"{wrapped} AS wrapped", f"{aside} AS aside"]
        return stream(cells.project(", ".join(wanted)))

    def _as_number(self, text: str) -> str:
        cell = text
        if self._decimal == ",":  # swapped, so that 1.234 is refused and not misread
            cell = f"translate({cell}, ',.', '.,')"
        unquoted = rf"regexp_replace({cell}, '{_PADDED_QUOTES}', '\1')"
        typeset = f"replace(trim({unquoted}), '\N{MINUS SIGN}', '-')"
        return f"coalesce({as_double(cell)}, {as_double(typeset)}, {missing_or_bad(text)})"

    def _warn_of_swallowed_rows(self, wrapped: pa.Array, start: int) -> bool:
        """Two stray quotes, such as ditto marks, make one cell of the rows between them."""
        if wrapped.null_count == len(wrapped):
            return False
        for index, text in enumerate(wrapped.to_pylist(), start):
            breaks = len(re.findall(r"\r\n?|\n", text or ""))
            if breaks and text.count(self._delimiter) >= breaks * (len(self.columns) - 1):
                warn(
                    f"{self.name}, row {self.cell(index, 0).row}: a quoted cell runs on over "
                    f"{counted(breaks, 'more line')} with a row's separators; if these are rows, "
                    "remove the stray quotes here and further down"
                )
                return True
        return False

    def _warn_of_asides(self, aside: pa.Array, start: int) -> bool:
        """A comment or a total that only an unused first column gives away."""
        if not 0 < len(aside) - aside.null_count <= len(aside) / 4:
            return False
        for index, text in enumerate(aside.to_pylist(), start):
            remedy = advice_on_comment(text or "")
            if remedy or (text and not text.startswith("#")):
                warn(
                    f"{self.name}, row {self.cell(index, 0).row} begins with {shown(text)}, but "
                    f"was taken for data; {remedy or 'if such rows hold totals, remove them'}"
                )
                return True
        return False

    def cell(self, index: int, column: int) -> Cell:
        with self._file.lines(self._layout.lines_above) as lines:
            row, cells = next(islice(self._rows(lines, strict=False), index, None))
        cells += [""] * len(self.columns)
        return Cell(row, cells[column].strip(), advice_on_comment(cells[0]))

    def row_numbers(self, indices: Sequence[int]) -> list[int]:
        wanted = set(indices)
        with self._file.lines(self._layout.lines_above) as lines:
            rows = islice(self._rows(lines, strict=False), max(wanted, default=-1) + 1)
            return [row for index, (row, _) in enumerate(rows) if index in wanted]

    def unquoted(self, label: Any) -> Any:
        padded = re.match(_PADDED_QUOTES, label or "")
        return padded[1].replace('""', '"') if padded else label

    def expected_rows(self) -> int | None:
        return self._file.expected_lines(self._layout.lines_above)

    def has_values(self, column: int) -> bool:
        return self._layout.has_values(column)

    def advice_on_header(self, wanted: str) -> str | None:
        return self._layout.advice(wanted)

    def advice_on_number(self, text: str) -> str | None:
        other = "," if self._decimal == "." else "."
        if re.fullmatch(rf"[-+]?\d*[{other}]\d+([eE][-+]?\d+)?", text):
            return f"if {other!r} is the decimal mark, use --decimal {other}"
        if re.fullmatch(r"[-+]?\d{1,3}([,.'\s]\d{2,3})+([.,]\d+)?", text):
            return "write it without thousands separators, and name its mark with --decimal"
        return super().advice_on_number(text)


def _after(rows: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if rows < batch.num_rows:
            yield batch.slice(rows)
        rows = max(rows - batch.num_rows, 0)

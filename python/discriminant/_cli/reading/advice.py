"""Guesses at why a text file could not be read. Each runs only after a failure, for its message."""

import codecs
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from .table import look_like_data

_CONVERT = "save the table as CSV or Parquet"
_BINARY_FORMATS = {
    (".xlsx", ".xlsm", ".xls", ".ods"): "a workbook; save the sheet as CSV",
    (".zip", ".7z", ".rar", ".tar", ".tgz"): "an archive; unpack it",
    (".bz2", ".xz", ".zst", ".lz4"): "compressed, but not with gzip; unpack it",
    (".npy", ".npz"): f"a binary NumPy file; {_CONVERT}",
    (".feather", ".arrow"): f"a binary Arrow or Feather file; {_CONVERT}",
    (".dsc",): "a model, not a table; give the model first and then the data",
}
_MAX_NAMED = 100
_TEXT_FORMATS = (".arff", ".json", ".jsonl", ".ndjson", ".xml", ".html", ".libsvm")
#: A spreadsheet's errors, such as #N/A and #DIV/0!, begin with # too, but are not comments.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+$)")


def _extension(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix


def on_undecodable_file(name: str, start: bytes, encoding: str) -> str:
    """What the file is, and the remedy. `start` holds its first bytes, after any gzip."""
    for extensions, description in _BINARY_FORMATS.items():
        if _extension(name) in extensions:
            return description
    # Text has no such control characters, except as halves of characters in UTF-16.
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if re.search(rb"[\x01-\x08\x0e-\x19]", start) and not is_utf16:
        return (
            "a binary file; if it is a workbook, save the sheet as CSV; if it is compressed, "
            f"unpack it; otherwise {_CONVERT}"
        )
    return (
        f"not {encoding.upper()} text; if it is a CSV file, name its encoding, as in "
        "--encoding cp1252, --encoding utf-16 or --encoding gbk"
    )


def on_other_text_format(name: str) -> str | None:
    if (extension := _extension(name)) in _TEXT_FORMATS:
        return f"its name suggests {extension[1:].upper()}; {_CONVERT}"
    return None


def on_missing_column(
    wanted: str, columns: Sequence[str], first_rows: Sequence[list[str]], header_row: int | None
) -> str | None:
    """`first_rows` start at the top of the file. `header_row` counts from 1, or is None."""
    may_be_data = header_row and look_like_data(columns)
    # A row that was split at the wrong separator has the name inside a cell, between punctuation.
    has_name = re.compile(rf"(^|[^\w .-])\s*{re.escape(wanted)}\s*($|[^\w .-])", re.I).search
    if header_row or not wanted.isdecimal():
        for row, cells in enumerate(first_rows, 1):
            if may_be_data and look_like_data(cells):
                continue
            if row != header_row and any(map(has_name, cells)):
                option = f"use --skip {row - 1}" if header_row else "drop --no-header"
                return f"row {row} looks like the header, so {option}"
    if may_be_data:
        return "if these are data, use --no-header, which numbers the columns from 1"
    data = [cells for cells in first_rows[header_row:] if any(map(str.strip, cells))]
    if data and (remedy := on_comment(data[0][0])):
        return remedy
    if len(columns) == 1 and all(len(" ".join(cells).split()) > 1 for cells in data):
        return "if spaces separate the columns, use --delimiter space; skip a title with --skip"
    if len(columns) == 1 or (header_row and any(map(has_name, columns))):
        return "name the separator with --delimiter, or skip a title with --skip"
    return None if header_row else "with --no-header, give a column by its number"


def on_comment(first_cell: str) -> str | None:
    if _COMMENT.match(first_cell):
        return "if lines that begin with '#' are comments, use --comment '#'"
    return None


def on_number(text: str, decimal: str) -> str | None:
    """The remedy, if this text is a number in another notation."""
    other, remedies = "," if decimal == "." else ".", []
    if grouped := re.fullmatch(
        r"[-+]?[1-9]\d{0,2}(?:([,.'\s])\d{2,3})*([,.'\s])\d{3}([.,]\d+)?", text
    ):
        mark = grouped[1] or grouped[2]
        word = "space" if mark.isspace() else shlex.quote(mark)
        comma = " --decimal ," * (mark != "." and (grouped[3] or "").startswith(","))
        remedies.append(f"if {mark!r} separates thousands, use --thousands {word}{comma}")
    if re.fullmatch(rf"[-+]?\d*[{other}]\d+([eE][-+]?\d+)?", text):
        remedies.append(f"if {other!r} is the decimal mark, use --decimal {other}")
    return "; ".join(remedies) or None


def on_columns_of_text(cells: dict[str, str]) -> str:
    """`cells` has an example from each column that holds mostly text, by the column's name."""
    words = ("yes", "no", "y", "n", "true", "false", "t", "f", "on", "off")
    names = list(cells)[:_MAX_NAMED]
    ignore = " ".join(["--ignore", *map(shlex.quote, names), *["..."] * (len(cells) > len(names))])
    if len(cells) > 1:
        return (
            f"{len(cells)} columns hold text; code them as numbers, or leave them out with {ignore}"
        )
    if cells[names[0]].casefold() in words:
        return f"code this column as 1 and 0, or leave it out with {ignore}"
    return f"if this column is not a feature, leave it out with {ignore}"

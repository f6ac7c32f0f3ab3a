"""Data checks: warnings about rows and columns that can be read, but are seldom meant as data."""

import re
from collections.abc import Sequence

import numpy as np

from ..internals import Array, shown, shown_list
from ..messages import warn
from .batches import Batch
from .conversion import MISSING

_MISSING = re.compile(rf"{MISSING}|-9999?|#[A-Z/0]+[!?]")
_TOTAL = r"(?i)(\b((sub)?totals?|totale|totaal|sum|summe|gesamt)\b|合计|总计|合計|итого)"
#: These words, and labels such as "Total loss", can be real classes. They get a warning only if
#: they have no more rows than there are classes, as with one summary row for each class.
_STATISTIC = r"^(all|overall|mean|average|avg|median|std|sd|min|max|count)\W*$"
_ROW_NAME = re.compile(
    r"(?i:unnamed: \d+(\.\d+)*|(.*[\W_])?id|index|idx|level_\d|row.?(names?|id|num(ber)?|n[or])?)"
    r"|.*[a-z]I[Dd]|\.\.\.1|#"
)
#: With fewer rows, a measurement may well be consecutive, or ascending, by chance.
_MIN_CONSECUTIVE, _MIN_ASCENDING = 6, 30


def _warn_of_marks(found: Sequence[str], unit: str, meaning: str) -> None:
    if found:
        warn(
            f"{shown_list(found)} became a {unit}; if it marks {meaning}, skip those rows with "
            f"--drop-incomplete --missing-label {shown(found[0])}"
        )


def warn_of_missing(texts: Sequence[str], unit: str) -> list[str]:
    """Warns of classes or groups that look like missing values, and returns them."""
    missing = [t for t in texts if _MISSING.fullmatch(t) or (t == "-" and "+" not in texts)]
    _warn_of_marks(missing, unit, "a missing label")
    return missing


def warn_of_labels(texts: Sequence[str], counts: Array) -> None:
    """Warns of labels that look like missing values, totals or comments.

    `counts` has each label's number of rows.
    """
    missing = warn_of_missing(texts, "class")
    few = counts.sum() / 4
    summaries = [
        text
        for text, count in zip(texts, counts, strict=True)
        if count <= few
        and re.search(rf"{_TOTAL}\W*$" if count > len(texts) else f"{_TOTAL}|{_STATISTIC}", text)
    ]
    _warn_of_marks(summaries, "class", "a row of totals")
    comments = [text for text in texts if text.startswith("#") and text not in missing]
    if 0 < len(comments) < len(texts) - len(missing):
        warn(f"{shown_list(comments)} became a class; if it begins a comment, use --comment '#'")
    if noted := [text for text in texts if " #" in text and text.split(" #")[0].strip() in texts]:
        warn(f"{shown_list(noted)} became a class; if it ends in a comment, give that its own line")


def warn_of_row_numbers(first: Batch) -> None:
    """Warns of features in the first batch that look like row numbers or identifiers.

    In a file that is sorted by class, such a column would predict the class perfectly.
    """
    if len(first.features) < 2:
        return
    table, columns = first.selection.table, first.selection.features
    top = first.features[:_MIN_ASCENDING]
    distinct = (np.diff(np.sort(top, axis=0), axis=0) > 0).all(axis=0)
    counting = (np.diff(top, axis=0) == 1).mean(axis=0) > 0.5
    for j in np.flatnonzero((distinct | counting) & (top == top.round()).all(axis=0)):
        values, name = first.features[:, j], table.columns[columns[j]]
        named = _ROW_NAME.fullmatch(name)
        may_repeat = named and counting[j]  # numbering restarts in each part of a joined table
        if (values != values.round()).any() or not (
            may_repeat or len(np.unique(values)) == len(values)
        ):
            continue
        if (
            named
            or table.is_index(columns[j])
            or (len(values) >= _MIN_CONSECUTIVE and np.ptp(values) <= first.indices[-1])
            or (len(values) >= _MIN_ASCENDING and (np.diff(values) > 0).all())
        ):
            warn(
                f"{table.name}: column {shown(name)} looks like row numbers, but became a feature; "
                f"leave it out with --ignore {shown(name)}, or confirm it with --features"
            )

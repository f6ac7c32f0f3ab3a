"""Refuses classes and groups that are probably slips, unless --keep-label confirms them."""

import difflib
import re
from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from ..internals import Array, shown, shown_list
from ..messages import CommandError, warn
from .conversion import MISSING
from .labels import numeric_values
from .table import normalized

_MISSING = re.compile(rf"{MISSING}|-9999?|#[A-Z/0]+[!?]")
_TOTAL = r"(?i)(\b((sub)?totals?|totale|totaal|sum|summe|gesamt)\b|合计|总计|合計|итого)"
#: These words, and labels such as "Total loss", can be real classes. They are refused only if they
#: have no more rows than there are classes, as with one summary row for each class.
_STATISTIC = r"^(all|overall|mean|average|avg|median|std|sd|min|max|count)\W*$"


def is_confirmed(text: str, options: Namespace) -> bool:
    return not {text, "*"}.isdisjoint(map(str.strip, options.keep_label))


def check_classes(texts: Sequence[str], counts: Array, options: Namespace) -> None:
    """`counts` has each label's number of rows."""
    _check_marks(texts, counts, options, ())
    _check_lookalikes(texts, "class", options)
    single = [
        t for t, n in zip(texts, counts, strict=True) if n == 1 and not is_confirmed(t, options)
    ]
    # If many classes have one row, that is the design and no slip.
    if not 0 < len(single) <= len(texts) / 2 or options.weight:
        return
    common = [text for text, count in zip(texts, counts, strict=True) if count >= 10]
    for text in single[:100]:
        inside = [other for other in common if len(other) > 2 and other in text]  # as in markup
        for other in inside or difflib.get_close_matches(text, common, n=1, cutoff=0.8):
            if re.sub(r"\d", "", text) != re.sub(r"\d", "", other):
                _refuse(
                    text, "class", f"has one row, and may be a slip for {shown(other)}; correct it"
                )
    warn(f"only one row has the label {shown_list(single)}; check for a typing error")


def check_unknown(
    classes: list[str], unknown: list[str], counts: Array, options: Namespace
) -> None:
    """The same for labels that a model lacks. `counts` has the rows of both lists in turn."""
    _check_marks(classes + unknown, counts, options, classes)
    known = {_plain(text): text for text in classes}
    for text in unknown:
        if _plain(text) in known:
            _check_lookalikes([known[_plain(text)], text], "class", options)


def check_groups(texts: Sequence[str], options: Namespace) -> None:
    for text in texts:
        if _is_missing(text, texts) and not is_confirmed(text, options):
            _refuse(text, "group", f"may mark a missing one; {_skip(text)}")
    _check_lookalikes(texts, "group", options)


def check_order(classes: Array, options: Namespace) -> None:
    """Refuse options that go by the order of labels such as 2.5 and 10.5, which sort as text."""
    given = {name: getattr(options, name, None) for name in ("priors", "costs", "threshold")}
    ordered = [name for name, value in given.items() if value not in (None, "uniform")]
    values = numeric_values(classes.tolist()) if ordered and classes.dtype.kind == "U" else []
    if values != sorted(values) and not any(is_confirmed(text, options) for text in classes):
        raise CommandError(
            f"the labels are text, in the order {shown_list(classes)}, which --{ordered[0]} would "
            f"follow; write them as integers, or confirm that order with --keep-label {classes[0]}"
        )


def _refuse(text: str, unit: str, doubt: str) -> None:
    raise CommandError(
        f"the label {shown(text)} {doubt}, or confirm it as a {unit} with "
        f"--keep-label {shown(text)}"
    )


def _skip(text: str) -> str:
    return f"skip its rows with --drop-incomplete --missing-label {shown(text)}"


def _is_missing(text: str, texts: Sequence[str]) -> bool:
    return bool(_MISSING.fullmatch(text)) or (text == "-" and "+" not in texts)


def _is_far_code(text: str, numbers: list[float]) -> bool:
    """Whether the label is such as 99 beside a few small numbers."""
    if not (2 < len(numbers) <= 20 and re.fullmatch(r"-?99+", text)):
        return False
    return abs(float(text)) > 4 * sorted(map(abs, numbers))[-2]


def _check_marks(
    texts: Sequence[str], counts: Array, options: Namespace, known: Sequence[str]
) -> None:
    """Refuse labels that look like missing values, totals or comments, unless they are `known`."""
    total, comments = np.sum(counts), sum(text.startswith("#") for text in texts)
    numbers = [float(value) for value in numeric_values(texts)]
    for k, (text, count) in enumerate(zip(texts, counts, strict=True)):
        if text in known or is_confirmed(text, options):
            continue
        # Beside words such as "Some", a frequent "None" is a level.
        is_level = text == "None" and count > total / 20 and not any(map(str.isdecimal, texts))
        if (_is_missing(text, texts) and not is_level) or _is_far_code(text, numbers):
            _refuse(text, "class", f"may mark a missing one; {_skip(text)}")
        summary = rf"{_TOTAL}\W*$" if count > len(texts) else f"{_TOTAL}|{_STATISTIC}"
        is_sum = count == 1 and len(numbers) > 2 and 2 * numbers[k] == np.dot(numbers, counts) > 20
        if is_sum or (count <= total / 4 and re.search(summary, text)):
            _refuse(text, "class", f"may mark a row of totals; {_skip(text)}")
        if text.startswith("#") and comments < len(texts):
            _refuse(text, "class", "may begin a comment; use --comment '#'")
        if " #" in text and text.split(" #")[0].strip() in texts:
            _refuse(text, "class", "may end in a comment; give that its own line")


def _plain(text: str) -> str:
    return re.sub(r"^\+?(-?\d+)([.,]0+)?$", r"\1", normalized(text)).rstrip(".")


def _check_lookalikes(texts: Sequence[str], unit: str, options: Namespace) -> None:
    spellings: dict[str, list[str]] = {}
    for text in sorted(texts):
        spellings.setdefault(_plain(text), []).append(text)
    alike = [group for group in spellings.values() if len(group) > 1]
    # Phonetic codes such as "hid" and "hId" differ in case by design.
    if sum(any(re.match(r"[a-z]+[A-Z]", text) for text in group) for group in alike) >= 3:
        return
    for group in alike:
        if not any(is_confirmed(text, options) for text in group):
            _refuse(
                group[0],
                f"separate {unit}",
                f"differs from {shown_list(group[1:])} only in letter case, Unicode form or "
                "spelling; write them alike",
            )

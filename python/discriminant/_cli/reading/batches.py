"""Tables as a stream of checked batches, with an account of every row that is left out."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..internals import Array, Estimator, Mention, max_classes, naming, reworded, shown, shown_list
from ..messages import CommandError, counted, progress_bar, shows_progress, warn
from .columns import Selection
from .labels import text_of


class Batch(NamedTuple):
    """The usable rows of one stretch of a table."""

    selection: Selection
    features: Array  # float64
    codes: Array  # positions in `Rows.labels`; empty without a label column
    groups: Array  # likewise in `Rows.groups`
    weights: Array | None
    indices: range | Array  # in the table
    complete: Array | None  # over all rows of the stretch, if --drop-incomplete left any out

    def place(self, position: int) -> str:
        table = self.selection.table
        return f"{table.name}, row {table.cell(int(self.indices[position]), 0).row}"

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Give the library's errors the file's rows and columns in place of the batch's."""
        with placing([self]), naming(None, self.selection.feature_names):
            yield


@contextmanager
def placing(chunk: Sequence[Batch]) -> Iterator[None]:
    """Give the library's errors the file's rows in place of those of several batches together."""
    starts = np.cumsum([0, *(len(batch.features) for batch in chunk)])

    def placed(mention: Mention) -> Mention:
        if mention.subject != "row":
            return mention
        number = int(starts.searchsorted(mention.value, "right")) - 1
        return mention._replace(text=chunk[number].place(mention.value - starts[number]))

    try:
        yield
    except ValueError as error:
        raise reworded(error, placed) from None


class Rows:
    """One pass over the selected columns of some tables."""

    def __init__(
        self,
        selections: Sequence[Selection],
        options: Namespace,
        batch_rows: int = sys.maxsize,
        title: str | None = None,
        model: Estimator | None = None,
    ) -> None:
        """A missing feature is fine if the fitted `model` or else the options marginalize."""
        missing = getattr(options if model is None else model, "missing", None)
        self._takes_holes = missing == "marginalize"
        self._has_model = options.command != "summary"
        self._batch_rows = batch_rows
        self._selections = selections
        self._drop_incomplete: bool = options.drop_incomplete
        self._missing_labels = {"", *map(str.strip, options.missing_label)}
        self._kept_codes: set[int] = set()
        self._codes: dict[str, int] = {}
        self._group_codes: dict[str, int] = {}
        self._title = title
        self._first_fault = ""
        self.used = 0
        self.dropped = 0
        self.empty = 0

    @property
    def labels(self) -> list[str]:
        """In order of appearance. Some may have been seen only in dropped rows."""
        return list(self._codes)

    @property
    def groups(self) -> list[str]:
        """Likewise."""
        return list(self._group_codes)

    @property
    def lost_labels(self) -> list[str]:
        """Those seen only in dropped rows, less that of a repeated header."""
        codes = self._codes if self.dropped else {}
        title = [s.table.columns[s.label] for s in self._selections if s.label is not None]
        return [t for t, code in codes.items() if code not in self._kept_codes and t not in title]

    def __iter__(self) -> Iterator[Batch]:
        with self._progress_bar() as bar:
            for selection in self._selections:
                table, features, label, weight, group = selection
                numbers = features if weight is None else [*features, weight]
                start, before = 0, self.used + self.dropped
                for stretch in table.read(numbers, label, group):
                    for offset in range(0, stretch.num_rows, self._batch_rows):
                        piece = stretch.slice(offset, min(self._batch_rows, stretch.num_rows))
                        yield self._checked(selection, piece, numbers, start + offset)
                    start += stretch.num_rows
                    if bar.total:
                        bar.total = max(bar.total, bar.n + stretch.num_rows)
                    bar.update(stretch.num_rows)
                rows = self.used + self.dropped - before
                self.empty += start - rows
                if start > rows:
                    warn(f"{table.name}: skipped {counted(start - rows, 'empty row')}")
                if rows == 0:
                    warn(f"{table.name} has no rows below its header")
        if self.dropped and not self.used:
            raise CommandError(f"no rows are complete; the first is {self._first_fault}")
        if not self.used:
            name = self._selections[0].table.name
            raise CommandError(f"{name} has no rows below its header; give a file with data")
        if self.dropped:
            warn(
                f"skipped {counted(self.dropped, 'incomplete row')} of "
                f"{self.used + self.dropped}; the first is {self._first_fault}"
            )

        if lost := self.lost_labels:
            warn(
                f"every row of class {shown_list(lost)} is incomplete, so the class was left out; "
                "fill in its cells, or fit with --ignore to leave out the column that it lacks"
            )

    def _progress_bar(self) -> Any:
        sizes = [each.table.expected_rows() for each in self._selections if shows_progress()]
        return progress_bar(
            None if None in sizes else sum(filter(None, sizes)), "rows", self._title
        )

    def _checked(
        self, selection: Selection, stretch: pa.RecordBatch, numbers: list[int], start: int
    ) -> Batch:
        count, width = stretch.num_rows, len(selection.features)
        columns = stretch.columns[: len(numbers)]
        values = np.empty((count, len(numbers)), order="F")
        for j, column in enumerate(columns):
            values[:, j] = _array(column, np.nan)
        fine = np.isfinite(values)
        if self._takes_holes:
            fine[:, :width] |= np.isnan(values[:, :width])
        usable, filled = np.asarray(fine.all(axis=1)), np.ones(count, dtype=bool)
        if "empty" in stretch.schema.names and stretch["empty"].null_count < count:
            usable &= (filled := np.asarray(stretch["empty"].is_null()))
        codes = groups = np.empty(0, dtype=np.int32)
        if selection.label is not None:
            codes = self._encoded(selection, stretch["label"], self._codes)
            self._check_class_count(selection, selection.label)
            usable &= codes >= 0
        if selection.group is not None:
            groups = self._encoded(selection, stretch["group"], self._group_codes)
            usable &= groups >= 0

        indices: range | Array = range(start, start + count)
        complete = None
        if not usable.all():
            faulty = np.flatnonzero(filled & ~usable)
            if len(faulty) and not self._first_fault:
                self._note_fault(selection, numbers, start, int(faulty[0]), values, fine, codes)
            self.dropped += len(faulty)
            values, codes, groups = (a[usable] if len(a) else a for a in (values, codes, groups))
            indices = start + np.flatnonzero(usable)
            complete = usable if self._drop_incomplete else None
        self.used += len(values)
        if self._drop_incomplete:
            self._kept_codes.update(np.flatnonzero(np.bincount(codes)).tolist())

        weights = None if selection.weight is None else values[:, width]
        batch = Batch(selection, values[:, :width], codes, groups, weights, indices, complete)
        if weights is not None and (weights < 0).any():
            first = int((weights < 0).argmax())
            raise CommandError(
                f"{batch.place(first)}, column {shown(selection.table.columns[numbers[-1]])}: "
                f"{weights[first]:g} is negative; weights must be 0 or more"
            )
        return batch

    def _encoded(self, selection: Selection, column: pa.Array, known: dict[str, int]) -> Array:
        """-1 for a missing label."""
        encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        texts = map(text_of, map(selection.table.unquoted, encoded.dictionary.to_pylist()))
        missing = self._missing_labels
        codes = [-1 if text in missing else known.setdefault(text, len(known)) for text in texts]
        indices = encoded.indices.cast(pa.int32()) if encoded.null_count else encoded.indices
        return np.array([*codes, -1], dtype=np.int32).take(_array(indices, -1))

    def _check_class_count(self, selection: Selection, column: int) -> None:
        if len(self._codes) > max_classes:
            raise CommandError(
                f"{selection.table.name}: column {shown(selection.table.columns[column])} has more "
                f"than {max_classes} different labels; give --label a column of classes"
            )

    def _note_fault(
        self,
        selection: Selection,
        numbers: list[int],
        start: int,
        position: int,
        values: Array,
        fine: Array,
        codes: Array,
    ) -> None:
        """Raises, unless incomplete rows are to be dropped."""
        table = selection.table
        bad = np.flatnonzero(~fine[position])
        named = selection.label if len(codes) and codes[position] < 0 else selection.group
        column = numbers[bad[0]] if len(bad) else named
        assert column is not None
        row, text, advice = table.cell(start + position, column)
        problem = f"{shown(text)} is not a finite number" if text else "the cell is empty"
        if text and not len(bad):
            problem = f"{shown(text)} is not a label"
        fault = f"{table.name}, row {row}, column {shown(table.columns[column])}: {problem}"
        if not advice and len(bad):
            advice = table.advice_on_number(text)
        if not advice and len(bad) and len(values) > 1 and not np.isfinite(values[:, bad[0]]).any():
            advice = "if this column is not a feature, fit with --ignore to leave it out"
        if not self._drop_incomplete:
            advice = advice or "correct it, or skip such rows with --drop-incomplete"
            is_hole = (
                len(bad) and column in selection.features and np.isnan(values[position, bad[0]])
            )
            if is_hole and self._has_model:
                advice += "; a model that is fitted with --missing marginalize uses the other cells"
            raise CommandError(f"{fault}; {advice}")
        self._first_fault = f"{fault}; {advice}" if advice else fault


def _array(column: pa.Array, missing: float) -> Array:
    """Through DLPack, because `to_numpy` spends a quarter of a second importing pandas."""
    values: Array = np.from_dlpack(column.fill_null(missing) if column.null_count else column)
    return values

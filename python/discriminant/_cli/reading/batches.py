"""Tables as a stream of checked batches, with an account of every row that is left out."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..internals import Array, Estimator, Mention, max_classes, naming, reworded, shown, shown_list
from ..messages import CommandError, counted, progress_bar, shows_progress, warn
from . import advice
from .columns import Selection, column_position
from .conversion import Notation, filled, take
from .labels import text_of
from .table import Chunk
from .value_checks import CodeCheck


class Batch(NamedTuple):
    """The usable rows of one chunk of a table."""

    selection: Selection
    features: Array  # float64
    codes: Array  # positions in `Rows.labels`; empty without a label column
    groups: Array  # likewise in `Rows.groups`
    weights: Array | None
    indices: range | Array  # of the rows in the table
    complete: Array | None  # which rows of the chunk were kept, if any were left out

    def location(self, position: int) -> str:
        table = self.selection.table
        return f"{table.name}, row {table.cell(int(self.indices[position]), 0).row}"

    @contextmanager
    def with_file_locations(self) -> Iterator[None]:
        """Make the library's errors name the file's rows and columns instead of the batch's."""
        with with_file_rows([self]), naming(None, self.selection.feature_names):
            yield


@contextmanager
def with_file_rows(batches: Sequence[Batch]) -> Iterator[None]:
    """Make the library's errors name the file's row, where it was given these batches joined."""
    starts = np.cumsum([0, *(len(batch.features) for batch in batches)])

    def placed(mention: Mention) -> Mention:
        if mention.subject != "row":
            return mention
        number = int(starts.searchsorted(mention.value, "right")) - 1
        return mention._replace(text=batches[number].location(mention.value - starts[number]))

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
        """Missing features are allowed if the fitted `model` marginalizes them.

        Without a model, they are allowed under --missing marginalize.
        """
        missing = getattr(options if model is None else model, "missing", None)
        self._allows_missing = missing == "marginalize"
        self._has_model = options.command != "summary"
        self._batch_rows = batch_rows
        self._selections = selections
        self._drop_incomplete: bool = options.drop_incomplete
        self._missing_labels = {"", *map(str.strip, options.missing_label)}
        self._missing_values = [each for each in options.missing_value if not np.isnan(each[1])]
        self._checks_values = len(self._missing_values) == len(options.missing_value)
        self._decimal = Notation.of(options).decimal
        self._kept_codes: set[int] = set()
        self._codes: dict[str, int] = {}
        self._group_codes: dict[str, int] = {}
        self._title = title
        self._first_fault = ""
        self.used = 0
        self.dropped = 0

    @property
    def labels(self) -> list[str]:
        """The labels read so far, by code. Some may have been seen only in dropped rows."""
        return list(self._codes)

    @property
    def groups(self) -> list[str]:
        """The groups read so far, by code."""
        return list(self._group_codes)

    @property
    def lost_labels(self) -> list[str]:
        """Labels seen only in dropped rows, except the column's name from a repeated header."""
        codes = self._codes if self.dropped else {}
        title = [s.table.columns[s.label] for s in self._selections if s.label is not None]
        return [t for t, code in codes.items() if code not in self._kept_codes and t not in title]

    def __iter__(self) -> Iterator[Batch]:
        extremes = CodeCheck(len(self._selections[0].features))
        with self._progress_bar() as bar:
            for selection in self._selections:
                table, features, label, weight, group = selection
                numbers = features if weight is None else [*features, weight]
                start, before = 0, self.used + self.dropped
                for chunk in table.read(numbers, label, group):
                    count = len(chunk.numbers)
                    for offset in range(0, count, self._batch_rows):
                        piece = chunk.sliced(slice(offset, min(offset + self._batch_rows, count)))
                        batch = self._checked(selection, piece, numbers, start + offset)
                        if self._checks_values:
                            extremes.update(batch.features, batch.weights)
                        yield batch
                    start += count
                    if bar.total:
                        bar.total = max(bar.total, bar.n + count)
                    bar.update(count)
                rows = self.used + self.dropped - before
                if start > rows:
                    warn(f"{table.name}: skipped {counted(start - rows, 'empty row')}")
                if rows == 0:
                    warn(f"{table.name} has no rows below its header")
        extremes.finish(self._selections[0].feature_names)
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

    def _checked(self, selection: Selection, chunk: Chunk, numbers: list[int], start: int) -> Batch:
        """`numbers` are the positions of the chunk's columns, and `start` is its first index."""
        values, count, width = chunk.numbers, len(chunk.numbers), len(selection.features)
        if self._missing_values:
            values = self._without_codes(selection, values)
        valid = np.isfinite(values)
        if self._allows_missing:
            valid[:, :width] |= np.isnan(values[:, :width])
        if selection.weight is not None and not valid.all():
            unread = ~valid & (values[:, width:] == 0)  # a row of weight 0 needs no features
            values, valid = np.where(unread, 0, values), valid | unread
        usable = valid.all(axis=1) & ~chunk.empty
        codes = groups = np.empty(0, dtype=np.int32)
        if selection.label is not None:
            codes = self._encoded(chunk.labels, self._codes)
            self._check_class_count(selection, selection.label)
            usable &= codes >= 0
        if selection.group is not None:
            groups = self._encoded(chunk.groups, self._group_codes)
            usable &= groups >= 0

        indices: range | Array = range(start, start + count)
        complete = None
        if not usable.all():
            faulty = np.flatnonzero(~chunk.empty & ~usable)
            if len(faulty) and not self._first_fault:
                self._note_fault(selection, numbers, start, int(faulty[0]), values, valid, codes)
            self.dropped += len(faulty)
            values, codes, groups = (a[usable] if len(a) else a for a in (values, codes, groups))
            indices = start + np.flatnonzero(usable)
            complete = usable
        self.used += len(values)
        if self._drop_incomplete:
            self._kept_codes.update(np.flatnonzero(np.bincount(codes)).tolist())

        weights = None if selection.weight is None else values[:, width]
        batch = Batch(selection, values[:, :width], codes, groups, weights, indices, complete)
        if weights is not None and (weights < 0).any():
            first = int((weights < 0).argmax())
            raise CommandError(
                f"{batch.location(first)}, column {shown(selection.table.columns[numbers[-1]])}: "
                f"{weights[first]:g} is negative; weights must be 0 or more"
            )
        return batch

    def _without_codes(self, selection: Selection, values: Array) -> Array:
        """NaN takes the place of each --missing-value among the features."""
        values, features = values.copy(), np.array(selection.features)
        for name, code in self._missing_values:
            # A narrow column holds the code only as rounded to its own precision.
            with np.errstate(over="ignore"):
                rounded = np.array([kind(code) for kind in selection.precisions], dtype=float)
            own = values[:, : len(features)]
            is_code = (own == rounded) & np.isfinite(rounded)
            own[
                is_code & (features == column_position(selection.table, name)) if name else is_code
            ] = np.nan
        return values

    def _encoded(self, column: pa.Array, known: dict[str, int]) -> Array:
        """Each label's code in `known`, to which new labels are added; -1 for a missing label."""
        encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        size = len(encoded.dictionary)
        indices = filled(encoded.indices.cast(pa.int64()), size)  # a null gets the extra last code
        # A Parquet file's dictionary can have labels that none of these rows has.
        present = np.flatnonzero(np.bincount(indices, minlength=size)[:size])
        texts = map(text_of, take(encoded.dictionary, present).to_pylist())
        missing = self._missing_labels
        codes = np.full(size + 1, -1, dtype=np.int32)
        codes[present] = [-1 if t in missing else known.setdefault(t, len(known)) for t in texts]
        return codes.take(indices)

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
        valid: Array,
        codes: Array,
    ) -> None:
        """Raises an error about this incomplete row, or under --drop-incomplete keeps its text."""
        table = selection.table
        bad = np.flatnonzero(~valid[position])
        named = selection.label if len(codes) and codes[position] < 0 else selection.group
        column = numbers[bad[0]] if len(bad) else named
        assert column is not None
        row, text, remedy = table.cell(start + position, column)
        problem = f"{shown(text)} is not a finite number" if text else "the cell is empty"
        if text and not len(bad):
            problem = f"{shown(text)} is not a label"
        elif self._missing_values and np.isnan(values[position, bad[:1]]).any() and text:
            problem = f"{shown(text)} marks a missing value"
        fault = f"{table.name}, row {row}, column {shown(table.columns[column])}: {problem}"
        if not remedy and len(bad):
            remedy = (
                advice.on_number(text, self._decimal)
                if np.isinf(values[position, bad[0]])
                else None
            )
            remedy = remedy or self._advice_on_text(selection, start, position, values, int(bad[0]))
        if not self._drop_incomplete:
            remedy = remedy or "correct it, or skip such rows with --drop-incomplete"
            is_feature = len(bad) and column in selection.features
            if is_feature and np.isnan(values[position, bad[0]]) and self._has_model:
                remedy += "; a model that is fitted with --missing marginalize uses the other cells"
            raise CommandError(f"{fault}; {remedy}")
        self._first_fault = f"{fault}; {remedy}" if remedy else fault

    def _advice_on_text(
        self, selection: Selection, start: int, position: int, values: Array, faulty: int
    ) -> str | None:
        """Names every feature with more text than numbers, and the faulty one if it is empty."""
        table, features = selection.table, values[:, : len(selection.features)]
        numbers = np.isfinite(features).sum(axis=0)
        is_text = np.isinf(features).sum(axis=0) > numbers
        is_text[faulty : faulty + 1] |= numbers[faulty : faulty + 1] == 0
        columns = [selection.features[j] for j in np.flatnonzero(is_text)]
        if not columns or len(values) < 2:
            return None
        texts = next(islice(table.texts(columns), start + position, None))
        cells = {
            table.columns[j]: text
            for j, text in zip(columns, texts, strict=True)
            if not advice.on_number(text, self._decimal)
        }
        if not cells:
            return None
        remedy = advice.on_columns_of_text(cells)
        if is_text[faulty : faulty + 1].any():
            return remedy
        others = shown_list(list(cells))
        return f"correct it, or use --drop-incomplete; and as to {others}: {remedy}"

"""The command line's files as a source of rows, for the library's own fits and validations."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from .internals import Array, Part, RowSource, Table, epsilon_of, shown, shown_list
from .messages import CommandError
from .reading import columns, label_checks, labels, value_checks
from .reading.batches import Batch, Rows, with_file_rows
from .reading.columns import Selection

T = TypeVar("T")


def _rows_per_part(features: int) -> int:
    """How many rows make one part: 32 MB of them.

    Each part has to solve the model of each fold again, so wide tables get eight rows for each
    feature, up to 1 GB.
    """
    return max(2**22 // features, min(8 * features, 2**27 // features))


class _BatchTable(Table):
    """Consecutive batches, which are joined only when their values are needed."""

    __slots__ = ("_batches",)

    def __init__(self, batches: list[Batch], names: tuple[str, ...]) -> None:
        self._batches, self.names, self.features = batches, names, len(names)
        self.count = sum(len(batch.features) for batch in batches)

    def convert(self) -> tuple[Array, list[float]]:
        selections = {id(batch.selection): batch.selection for batch in self._batches}.values()
        kinds = [selection.precisions for selection in selections]
        exact = all(set(own) == {np.float64} for own in kinds)
        epsilons = (
            []
            if exact
            else np.max([[epsilon_of(np.dtype(k)) for k in own] for own in kinds], 0).tolist()
        )
        return _joined([batch.features for batch in self._batches]), epsilons


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class FileSource(RowSource):
    """Labels and groups reach the library as codes, since their type is known only at the end.

    The first pass also checks them, and counts each label's rows.
    """

    def __init__(
        self,
        selections: Sequence[Selection],
        options: Namespace,
        whole: bool = False,
        repeated: bool = False,
    ) -> None:
        """With `whole`, all the rows are held in memory as one part.

        `repeated` says that there will be several passes; the rows are then kept if they fit in one
        part.
        """
        self._selections, self._options, self._repeated = selections, options, repeated
        self._names = tuple(selections[0].feature_names)
        self._part_rows = _rows_per_part(len(self._names)) if repeated else 0
        self._passes, self.whole = 0, whole
        #: The reader of the first pass. Its numbering of the labels and groups is used throughout.
        self.rows = Rows(selections, options, title="pass 1" if repeated else None)
        #: All the rows, once a whole source has read them.
        self.batches: list[Batch] = []
        #: The rows of each class in the files, in the order of the sorted classes.
        self.class_rows = self._label_rows = np.zeros(0, dtype=np.int64)

    def reduce(self, work: Callable[[Part, int], T], merge: Callable[..., T], threads: int) -> T:
        totals: list[T] = []
        for number, batches in enumerate([self.batches] if self.batches else self._read()):
            with with_file_rows(batches):
                totals = [*totals, work(self._part(batches), threads)]
                totals = [merge(*totals)] if number else totals
        if number == 0 and (self.whole or self._repeated):
            self.whole, self.batches = True, batches
        return totals[0]

    def _read(self) -> Iterator[list[Batch]]:
        """Takes a pass, and gives the batches of each part."""
        self._passes += 1
        if self._passes == 1:
            rows, batches = self.rows, self._counted(self.rows)
        else:
            rows = Rows(self._selections, self._options, title=f"pass {self._passes}")
            batches = self._renumbered(rows)
        part: list[Batch] = []
        size = 0
        for batch in batches:
            if size > self._part_rows and len(batch.features) and not self.whole:
                yield part
                part, size = [], 0
            part.append(batch)
            size += len(batch.features)
        yield part
        if rows.used != self.rows.used:
            raise _changed()

    def _counted(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if len(batch.features) and not (self._options.features or self._label_rows.any()):
                table, features, *_ = batch.selection
                value_checks.check_identifiers(table, features, batch.features, batch.indices[-1])
            counts = np.bincount(batch.codes, minlength=len(self._label_rows))
            counts[: len(self._label_rows)] += self._label_rows
            self._label_rows = counts
            yield batch

    def _renumbered(self, rows: Rows) -> Iterator[Batch]:
        """Yield the batches of a later pass with the label and group codes of the first, since each
        reader numbers the texts in the order in which it meets them.
        """
        first_labels, first_groups = (
            {text: code for code, text in enumerate(texts)}
            for texts in (self.rows.labels, self.rows.groups)
        )
        for batch in rows:
            yield batch._replace(
                codes=_looked_up(first_labels, rows.labels, batch.codes),
                groups=_looked_up(first_groups, rows.groups, batch.groups),
            )

    def _part(self, batches: list[Batch]) -> Part:
        weights = [batch.weights for batch in batches if batch.weights is not None]
        return Part(
            _BatchTable(batches, self._names),
            _joined([batch.codes for batch in batches]),
            _joined(weights) if weights else None,
            None if self._options.group is None else _joined([batch.groups for batch in batches]),
            label_texts=np.array(self.rows.labels, dtype=object),
        )

    def class_names(self, found: Array) -> Array:
        if len(found) == 0:
            raise CommandError("every weight is 0; give some rows a positive weight")
        all_texts = self.rows.labels
        texts = [all_texts[code] for code in found]
        if len(texts) == 1:
            lost = self.rows.lost_labels
            cause = f", as every row of {shown_list(lost)} is incomplete" if lost else ""
            raise CommandError(
                f"column {shown(self._options.label)} gives only the class "
                f"{shown(texts[0])}{cause}; a model needs two"
            )
        first = self._selections[0]
        if first.label is not None and first.table.columns[first.label] in all_texts:
            columns.check_header(first, self._options)
        label_checks.check_classes(texts, self._label_rows[found], self._options)
        classes = labels.classes_of(texts)
        order = classes.argsort()
        label_checks.check_order(classes[order], self._options)
        self.class_rows = self._label_rows[found[order]]
        return classes

    def group_names(self, found: Array) -> Array:
        all_texts = self.rows.groups
        texts = [all_texts[code] for code in found]
        label_checks.check_groups(texts, self._options)
        return labels.classes_of(texts)


def _looked_up(first_codes: dict[str, int], texts: list[str], codes: Array) -> Array:
    found: Array = np.array([first_codes.get(text, -1) for text in texts], np.int32)[codes]
    if (found < 0).any():
        raise _changed()
    return found


def _changed() -> CommandError:
    return CommandError(
        "the data changed between two passes; do not change the files while they are read"
    )

"""Parquet files, whose columns have types."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..internals import Array, shown, tensor_order
from ..messages import CommandError
from .conversion import Notation, filled, parse_numbers, to_numpy
from .labels import text_of
from .table import Cell, Chunk, Table, check_width, rows_per_chunk

#: Without a buffer for each column, Arrow reads a whole row group at once, however large it is.
_BUFFER_BYTES = 2**16
#: What pandas and Dask call row numbers that have no name.
_UNNAMED = ("__index_level_", "__null_dask_index__")


class ParquetTable(Table):
    def __init__(self, name: str, path: Path, notation: Notation) -> None:
        self.name, self._path, self._notation = name, path, notation
        with self._opened() as file:
            self._schema = file.schema_arrow
            self._row_count: int = file.metadata.num_rows
            lengths = [_vector_length(file, field) for field in self._schema]
        check_width(name, sum(length or 1 for length in lengths))
        #: Each column's field, and its stored position if the field holds vectors.
        self._places: list[tuple[pa.Field, int | None]] = [
            (field, position)
            for field, length in zip(self._schema, lengths, strict=True)
            for position in _positions(field, length)
        ]
        self._lengths = dict(zip(self._schema.names, lengths, strict=True))
        self._stored_names: list[str] = [field.name for field, _ in self._places]
        self.columns = [
            "" if name.startswith(_UNNAMED) else part.strip()
            for name in self._schema.names
            for part in self.parts_of(name)
        ]
        narrow: dict[pa.DataType, type[np.floating[Any]]] = {
            pa.float16(): np.float16,
            pa.float32(): np.float32,
        }
        self._precisions = [
            narrow.get(self._cell_type(j), np.float64) for j in range(len(self.columns))
        ]

    def _cell_type(self, column: int) -> pa.DataType:
        field, position = self._places[column]
        kind = getattr(field.type, "storage_type", field.type)
        return kind if position is None else kind.value_type

    def _cells(self, batch: pa.RecordBatch, column: int) -> pa.Array:
        field, position = self._places[column]
        cells = batch[field.name]
        return cells if position is None else pc.list_element(_lists(cells), position)

    def _vectors(self, batch: pa.RecordBatch, name: str, start: int) -> Array:
        """A field of vectors as a matrix, with NaN for a missing one. `start` rows lie above."""
        lists, length = _lists(batch[name]), self._lengths[name]
        present, lengths = to_numpy(lists.is_valid()), filled(pc.list_value_length(lists), length)
        for i in np.flatnonzero(lengths != length)[:1]:
            raise CommandError(
                f"{self.name}, row {start + i + 1}, column {shown(name)} has {lengths[i]} values, "
                f"but the first row has {length}; give every row the same length"
            )
        values = np.full((len(lists), length), np.nan)
        values[present] = _numbers(lists.flatten(), self._notation).reshape(-1, length)
        return values

    def parts_of(self, name: str) -> list[str]:
        length = self._lengths.get(name)
        return [f"{name.strip()}[{i}]" for i in range(length)] if length else [name]

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[pq.ParquetFile]:
        try:
            # As bytes, because Arrow cannot encode a name that is not UTF-8.
            with pa.OSFile(os.fsencode(self._path.absolute())) as source:
                yield pq.ParquetFile(source, buffer_size=_BUFFER_BYTES, pre_buffer=False, **options)
        except MemoryError:  # Arrow's is also an ArrowException, but is no fault of the file
            raise
        except (pa.ArrowException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise CommandError(
                f"{self.name} is not a sound Parquet file ({cause}); copy it again"
            ) from None

    def read(self, numbers: Sequence[int], label: int | None, group: int | None) -> Iterator[Chunk]:
        used = [j for j in (*numbers, label, group) if j is not None]
        for j in used:
            if pa.types.is_nested(self._cell_type(j)):
                raise CommandError(
                    f"{self.name}: column {shown(self.columns[j])} is nested; give each value its "
                    "own column, or leave it out with --ignore"
                )
        names = list(dict.fromkeys(self._stored_names[j] for j in used))
        texts = [self._stored_names[j] for j in used[len(numbers) :] if self._places[j][1] is None]
        # For each field of vectors, the places in the chunk and in the vector that are wanted.
        wanted: dict[str, tuple[list[int], list[int]]] = {}
        plain, start = [], 0
        for i, (field, position) in enumerate(self._places[j] for j in numbers):
            if position is None:
                plain.append((i, field.name))
            else:
                places, positions = wanted.setdefault(field.name, ([], []))
                places.append(i)
                positions.append(position)
        # Labels are read as codes with a dictionary, which saves making a string for each row.
        with (
            self._opened(read_dictionary=texts) as file,
            ThreadPoolExecutor(1) as reader,
        ):
            # One core fits and one reads ahead. Any more are used to decode columns in parallel.
            cores = pa.cpu_count()
            size = rows_per_chunk(len(used))
            batches = file.iter_batches(size, columns=names, use_threads=cores > 2)
            for batch in _read_ahead(batches, reader) if cores > 1 else batches:
                values = np.empty((batch.num_rows, len(numbers)), order="F")
                for i, name in plain:
                    values[:, i] = _numbers(batch[name], self._notation)
                for name, (places, positions) in wanted.items():
                    values[:, places] = self._vectors(batch, name, start)[:, positions]
                labels, groups = (
                    None if j is None else _labels(self._cells(batch, j)) for j in (label, group)
                )
                start += batch.num_rows
                yield Chunk(values, labels, groups, np.zeros(batch.num_rows, dtype=bool))

    def texts(self, columns: Sequence[int]) -> Iterator[list[str]]:
        names = list(dict.fromkeys(self._stored_names[j] for j in columns))
        with self._opened() as file:
            for batch in file.iter_batches(rows_per_chunk(len(columns)), columns=names):
                for row in zip(*(self._cells(batch, j).to_pylist() for j in columns), strict=True):
                    yield list(map(text_of, row))

    def cell(self, index: int, column: int) -> Cell:
        name, start = self._stored_names[column], 0
        with self._opened() as file:
            for batch in file.iter_batches(columns=[name], use_threads=False):
                if index < start + batch.num_rows:
                    value = self._cells(batch.slice(index - start, 1), column)[0].as_py()
                    text = str(value) if isinstance(value, float) else text_of(value)  # keeps nan
                    return Cell(index + 1, text)
                start += batch.num_rows
        raise IndexError(index)

    def row_numbers(self, indices: Sequence[int]) -> list[int]:
        return [index + 1 for index in indices]

    def expected_rows(self) -> int:
        return self._row_count

    def precision(self, column: int) -> type[np.floating[Any]]:
        return self._precisions[column]

    def is_index(self, column: int) -> bool:
        return self.columns[column] in (self._schema.pandas_metadata or {}).get("index_columns", [])


def _lists(column: pa.Array) -> pa.Array:
    """A tensor is stored as a list."""
    return getattr(column, "storage", column)


def _positions(field: pa.Field, length: int) -> Sequence[int | None]:
    order = tensor_order(field.type)
    positions: list[int] = list(range(length)) if order is None else order.tolist()
    return positions or [None]


def _vector_length(file: pq.ParquetFile, field: pa.Field) -> int:
    """The length of a field's lists of numbers, by the first that it has; 0 for other fields."""
    kind = getattr(field.type, "storage_type", field.type)
    if not isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) or not (
        pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)
    ):
        return 0
    if isinstance(kind, pa.FixedSizeListType):
        return int(kind.list_size)
    batches = file.iter_batches(64, columns=[field.name], use_threads=False)
    return next((len(row) for batch in batches for row in batch[0] if row.is_valid), 0)


def _read_ahead(batches: Iterator[pa.RecordBatch], reader: Executor) -> Iterator[pa.RecordBatch]:
    """The same batches, each read by `reader` while the caller works on the previous one."""
    pending = reader.submit(next, batches, None)
    while (batch := pending.result()) is not None:
        pending = reader.submit(next, batches, None)
        yield batch


def _numbers(column: pa.Array, notation: Notation) -> Array:
    """As in `Chunk.numbers`. A duration counts in its stored unit, and a date is not a number."""
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return filled(
            column.cast(pa.float64(), safe=False) if column.null_count else column, np.nan
        )
    if pa.types.is_boolean(kind):
        return filled(column.cast(pa.float64()), np.nan)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return parse_numbers(column.cast(pa.large_string()), notation)
    if pa.types.is_decimal(kind):
        # Decimals go through text, because Arrow's direct cast can miss the nearest float.
        return parse_numbers(column.cast(pa.large_string()), Notation())
    return np.where(to_numpy(column.is_null()), np.nan, np.inf)


def _labels(column: pa.Array) -> pa.Array:
    """Arrow makes no dictionary of UUIDs or half floats. A duration stays its stored integer."""
    if pa.types.is_duration(column.type):
        return column.cast(pa.int64())
    if isinstance(column, pa.ExtensionArray):
        return pa.array([text_of(label) for label in column.to_pylist()], pa.large_string())
    return column.cast(pa.float64()) if pa.types.is_float16(column.type) else column

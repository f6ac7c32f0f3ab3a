"""Parquet files, whose columns have types."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..internals import Array, shown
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
        check_width(name, len(self._schema))
        self._stored_names: list[str] = self._schema.names
        self.columns = ["" if n.startswith(_UNNAMED) else n.strip() for n in self._stored_names]
        narrow: dict[pa.DataType, type[np.floating[Any]]] = {
            pa.float16(): np.float16,
            pa.float32(): np.float32,
        }
        self._precisions = [narrow.get(kind, np.float64) for kind in self._schema.types]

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
            kind = self._schema.field(j).type
            if pa.types.is_nested(getattr(kind, "storage_type", kind)):
                raise CommandError(
                    f"{self.name}: column {shown(self.columns[j])} is nested; give each value its "
                    "own column, or leave it out with --ignore"
                )
        names = [self._stored_names[j] for j in used]
        # Labels are read as codes with a dictionary, which saves making a string for each row.
        with (
            self._opened(read_dictionary=names[len(numbers) :]) as file,
            ThreadPoolExecutor(1) as reader,
        ):
            # One core fits and one reads ahead. Any more are used to decode columns in parallel.
            cores = pa.cpu_count()
            size = rows_per_chunk(len(used))
            batches = file.iter_batches(size, columns=names, use_threads=cores > 2)
            for batch in _read_ahead(batches, reader) if cores > 1 else batches:
                values = np.empty((batch.num_rows, len(numbers)), order="F")
                for i in range(len(numbers)):
                    values[:, i] = _numbers(batch[names[i]], self._notation)
                labels, groups = (
                    None if j is None else _labels(batch[self._stored_names[j]])
                    for j in (label, group)
                )
                yield Chunk(values, labels, groups, np.zeros(batch.num_rows, dtype=bool))

    def texts(self, columns: Sequence[int]) -> Iterator[list[str]]:
        names = [self._stored_names[j] for j in columns]
        with self._opened() as file:
            for batch in file.iter_batches(rows_per_chunk(len(names)), columns=names):
                for row in zip(*(batch[name].to_pylist() for name in names), strict=True):
                    yield list(map(text_of, row))

    def cell(self, index: int, column: int) -> Cell:
        name, start = self._stored_names[column], 0
        with self._opened() as file:
            for batch in file.iter_batches(columns=[name], use_threads=False):
                if index < start + batch.num_rows:
                    value = batch[name][index - start].as_py()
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

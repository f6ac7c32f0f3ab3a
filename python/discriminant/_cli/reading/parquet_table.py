"""Parquet files, whose columns have types."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..internals import shown
from ..messages import CommandError
from .table import (
    READ_ERRORS,
    Cell,
    Table,
    as_double,
    check_width,
    literal,
    missing_or_bad,
    quiet,
    reason,
    stream,
)

_FIRST_ROWS = 2048
_NESTED = ("list", "array", "struct", "map", "union")
#: What pandas and Dask call row numbers that have no name.
_UNNAMED = ("__index_level_", "__null_dask_index__")


class ParquetTable(Table):
    """Queries name a column by its position, as #1, #2 and so on."""

    def __init__(self, name: str, path: Path, database: Any) -> None:
        self.name = name
        self._path = path
        self._database = database
        try:
            # The relation's own names are made unique, which would hide a repeated one.
            fields = database.execute(
                "SELECT name, logical_type, num_children FROM parquet_schema(?)", [literal(path)]
            ).fetchall()
            check_width(name, fields[0][2] or 0)
            self._relation = database.read_parquet(literal(path), hive_partitioning=False)
        except READ_ERRORS as error:
            raise self._unreadable(error) from None
        self._types = [column.id for column in self._relation.types]
        names, kinds = zip(*_top_level(fields), strict=True)
        self._halves = ["Float16" in (kind or "") for kind in kinds]
        self.columns = ["" if name.startswith(_UNNAMED) else name.strip() for name in names]

    def precision(self, column: int) -> type[np.floating[Any]]:
        if self._halves[column]:
            return np.float16
        return np.float32 if self._types[column] == "float" else np.float64

    def is_index(self, column: int) -> bool:
        with quiet(self._database.cursor()) as second:  # the first is in the middle of `read`
            notes = second.execute(
                "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'",
                [literal(self._path)],
            ).fetchall()
        name = self.columns[column]
        return any(name in json.loads(note).get("index_columns", []) for (note,) in notes)

    def _unreadable(self, error: BaseException) -> CommandError:
        cause = reason(error).replace(str(self._path), self.name)
        return CommandError(f"{self.name} is not a sound Parquet file ({cause}); copy it again")

    def read(
        self, numbers: Sequence[int], label: int | None, group: int | None
    ) -> Iterator[pa.RecordBatch]:
        for j in [*numbers, label, group]:
            if j is not None and self._types[j] in _NESTED:
                raise CommandError(
                    f"{self.name}: column {shown(self.columns[j])} is nested; give each value its "
                    "own column, or leave it out with --ignore"
                )
        wanted = [f"{self._as_number(j)} AS n{j}" for j in numbers]
        if group is not None:
            wanted.append(f'#{group + 1} AS "group"')
        if label is not None:
            wanted.append(f"#{label + 1} AS label")
        try:
            relation = self._relation.project(", ".join(wanted))
            coded = label is not None and self._types[label] == "varchar"
            yield from self._coded(relation) if coded else stream(relation)
        except READ_ERRORS as error:
            raise self._unreadable(error) from None

    def _as_number(self, column: int) -> str:
        cell, kind = f"#{column + 1}", self._types[column]
        if kind == "varchar":
            return f"coalesce({as_double(cell)}, {missing_or_bad(cell)})"
        if kind in ("float", "double"):
            return cell
        return f"coalesce(try_cast({cell} AS DOUBLE), if({cell} IS NULL, NULL, 'inf'::DOUBLE))"

    def _coded(self, relation: Any) -> Iterator[pa.RecordBatch]:
        """With the first rows' labels as an enumeration, which saves spelling out every row's."""
        relation.limit(_FIRST_ROWS).query(
            "first_rows",
            "CREATE OR REPLACE TYPE common AS ENUM "
            "(SELECT DISTINCT label FROM first_rows WHERE label IS NOT NULL UNION SELECT '')",
        )
        coded = relation.project("* REPLACE (try_cast(label AS common) AS label), label AS rare")
        for batch in stream(coded.project("* REPLACE (if(label IS NULL, rare, NULL) AS rare)")):
            *numbers, labels, rare = batch.columns
            if labels.null_count:
                import pyarrow.compute as pc

                labels = pc.coalesce(labels.cast(rare.type), rare)
            yield pa.RecordBatch.from_arrays([*numbers, labels], batch.schema.names[:-1])

    def cell(self, index: int, column: int) -> Cell:
        with quiet(self._database.cursor()) as second:  # the first is in the middle of `read`
            relation = second.read_parquet(literal(self._path), hive_partitioning=False)
            [(text,)] = relation.project(f"#{column + 1}::VARCHAR").limit(1, index).fetchall()
        return Cell(index + 1, (text or "").strip())

    def row_numbers(self, indices: Sequence[int]) -> list[int]:
        return [index + 1 for index in indices]

    def expected_rows(self) -> int:
        rows: int = self._relation.shape[0]
        return rows


def _top_level(
    fields: list[tuple[str, str | None, int | None]],
) -> Iterator[tuple[str, str | None]]:
    """Each column's name and logical type, from a schema tree that is listed depth first."""
    descendants = 0
    for name, kind, children in fields[1:]:
        if descendants:
            descendants -= 1
        else:
            yield name, kind
        descendants += children or 0

"""`discriminant predict`."""

import gzip
import re
from argparse import Namespace
from collections.abc import Generator
from contextlib import ExitStack, closing
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discriminant import FisherDiscriminant, load

from ..internals import Estimator, outcomes, predicted_positions
from ..messages import CommandError, UsageError
from ..output import writing
from ..reading import columns, sources
from ..reading.batches import Batch, Rows
from ..reading.columns import Selection
from ..reading.labels import text_of

#: Text that a spreadsheet would run as a formula. A signed number and a lone sign are harmless.
_FORMULA = re.compile(r"[=@]|[-+](?!(\d*\.?\d*|[\d.]+[eE][-+]?\d+)$)")
#: Limits memory: each cell takes about a hundred bytes while it is turned into text.
_CELLS_PER_WRITE = 2**18


def run(options: Namespace) -> None:
    model = load(options.model_file)
    if options.proba and isinstance(model, FisherDiscriminant):
        raise CommandError(
            f"{options.model_file} is Fisher's discriminant, which has no probabilities; leave "
            "--proba out, or fit with --model lda"
        )
    name = options.output.lower()
    if name.endswith((".parquet", ".xlsx", ".xls", ".json")):
        raise UsageError(f"predict writes CSV, not {options.output}; use .csv, .tsv or .csv.gz")
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    texts = [text_of(label) for label in model.classes_]
    titles = ["prediction", *(f"p_{text}" for text in texts if options.proba)]
    cells = pa.array([_cell(text) for text in map(text_of, outcomes(model))])

    with ExitStack() as stack:
        output: Any = stack.enter_context(
            writing(options.output, [options.model_file, *options.data])
        )
        if name.endswith(".gz"):
            output = stack.enter_context(gzip.GzipFile("", "wb", 1, output))
        tables = stack.enter_context(sources.opened(options, model.n_threads))
        names = columns.kept_names(tables[0], options, titles)
        if not options.features:
            options.ignore = [*options.ignore, *names]
        selections = columns.for_model(tables, model, options)
        kept = stack.enter_context(closing(_kept_cells(selections, names, delimiter)))
        titles = [*names, *titles]
        rows = Rows(selections, options, max(_CELLS_PER_WRITE // len(titles), 1), model=model)
        # Lines wait for the next batch with a prediction. So a fault that shows only at the end of
        # a small file prints nothing, and the empty rows at the end of a file get no lines.
        waiting: list[Any] = [(delimiter.join(map(_cell, titles)) + "\n").encode()]
        empty: list[Any] = []
        for batch in rows:
            lines = _lines(model, batch, cells, options.proba, delimiter)
            if names:
                ids = pa.array(islice(kept, len(lines)), pa.string())
                lines = pc.binary_join_element_wise(ids, lines, delimiter)
            end = len(lines)
            if batch.complete is not None and not options.drop_incomplete:
                end = np.flatnonzero(batch.complete).max(initial=-1) + 1
            if len(batch.features) and rows.used > len(batch.features):
                while waiting:
                    output.write(waiting.pop(0))
            if end:
                waiting, empty = [*waiting, *empty, _as_text(lines[:end])], []
            if end < len(lines):
                empty.append(_as_text(lines[end:]))
        for text in waiting:
            output.write(text)


def _kept_cells(
    selections: list[Selection], names: list[str], delimiter: str
) -> Generator[str, None, None]:
    """Each row's cells for --keep, from a pass of their own."""
    for selection in selections:
        table = selection.table
        for texts in table.texts([columns.column_position(table, name) for name in names]):
            yield delimiter.join(map(_cell, texts))


def _cell(text: str) -> str:
    if _FORMULA.match(text):
        text = f"'{text}"
    # A semicolon or tab is quoted too, since spreadsheets in other locales split at those.
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\r\n]', text) else text


def _lines(
    model: Estimator, batch: Batch, cells: pa.Array, proba: bool, delimiter: str
) -> pa.Array:
    """An incomplete or empty row gets empty cells, so that lines stay in step with the input."""
    classes = len(model.classes_)
    with batch.with_file_locations():
        fields = [cells.take(predicted_positions(model, batch.features))]
        if proba:
            assert not isinstance(model, FisherDiscriminant)
            posteriors = model.predict_proba(batch.features)
            starts = np.arange(0, posteriors.size + 1, classes, dtype=np.int32)
            by_row = pa.ListArray.from_arrays(starts, pc.cast(posteriors.ravel(), pa.string()))
            fields.append(pc.binary_join(by_row, delimiter))
    lines = pc.binary_join_element_wise(*fields, delimiter)
    if batch.complete is not None:
        places = pa.array(np.cumsum(batch.complete) - 1, mask=~batch.complete)
        lines = lines.take(places).fill_null(delimiter * classes if proba else '""')
    return lines


def _as_text(lines: pa.Array) -> pa.Buffer:
    ended = pc.binary_join_element_wise(lines, "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "")[0].as_buffer()

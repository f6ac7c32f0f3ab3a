"""`discriminant predict`."""

import gzip
import re
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discriminant import FisherDiscriminant, load

from ..internals import Estimator, outcomes, predicted_positions
from ..messages import CommandError, UsageError, warn
from ..output import writing
from ..reading import columns, sources
from ..reading.batches import Batch, Rows
from ..reading.labels import text_of

#: Text that a spreadsheet would run as a formula. A signed number and a lone sign are harmless.
_FORMULA = re.compile(r"[=@]|[-+](?!\d*\.?\d*$)")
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
    header = (delimiter.join(map(_cell, titles)) + "\n").encode()
    cells = pa.array([_cell(text) for text in map(text_of, outcomes(model))])

    with ExitStack() as stack:
        output: Any = stack.enter_context(
            writing(options.output, [options.model_file, *options.data])
        )
        if name.endswith(".gz"):
            output = stack.enter_context(gzip.GzipFile("", "wb", 1, output))
        tables = stack.enter_context(sources.opened(options, model.n_threads))
        selections = columns.for_model(tables, model, options)
        rows = Rows(selections, options, max(_CELLS_PER_WRITE // len(titles), 1), model=model)
        for batch in rows:
            lines = _lines(model, batch, cells, options.proba, delimiter)
            if len(lines):  # the header waits, so that an early error prints nothing
                output.write(header)
                output.write(lines)
                header = b""
    if rows.empty and not options.drop_incomplete:
        warn("empty rows get no line of output; --drop-incomplete keeps the lines in step")


def _cell(text: str) -> str:
    if _FORMULA.match(text):
        text = f"'{text}"
    # A semicolon or tab is quoted too, since spreadsheets in other locales split at those.
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\r\n]', text) else text


def _lines(
    model: Estimator, batch: Batch, cells: pa.Array, proba: bool, delimiter: str
) -> pa.Buffer:
    """An incomplete row gets empty cells, so that the lines stay in step with the input."""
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
    ended = pc.binary_join_element_wise(lines, "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), "")[0].as_buffer()

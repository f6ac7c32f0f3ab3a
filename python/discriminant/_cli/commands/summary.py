"""`discriminant summary`. It reads in batches, and holds only statistics."""

from argparse import Namespace
from typing import Any

from discriminant import Summary, summary

from .. import internals
from ..file_source import FileSource
from ..output import print_json
from ..reading import columns, sources


def run(options: Namespace) -> None:
    with sources.opened(options, None) as tables:
        selections = columns.for_fit(tables, options)
        source = FileSource(selections, options)
        report = summary(source)
    rows, names = source.rows, selections[0].feature_names
    if options.json:
        print_json(
            {"rows": rows.used, "skipped_rows": rows.dropped, "features": names}
            | _fields(report, names)
        )
    else:
        print(report)


def _fields(report: Summary, names: list[str]) -> dict[str, Any]:
    figures = internals.figures_of(report)
    arrays = (
        "eigenvalues",
        "canonical_correlations",
        "standardized_coefficients",
        "structure",
        "centroids",
    )
    test = report.box_m
    box = test._asdict() | {"chi_squared": figures.box[1]} if test and figures.box else None
    return {
        "dropped": [names[j] for j in figures.dropped],
        "classes": figures.schema.classes,
        "counts": figures.counts,
        **{name: getattr(report, name) for name in arrays},
        "wilks": report.wilks._asdict() | {"chi_squared": [row[1] for row in figures.wilks]},
        "univariate": report.univariate._asdict(),
        "box_m": box,
        "box_m_note": " ".join(map(str, figures.box_notes)) or None,
        "notes": figures.notes,
    }

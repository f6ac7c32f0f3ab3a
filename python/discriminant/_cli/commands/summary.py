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


def _test(test: Any, large_sample: Any) -> dict[str, Any]:
    chi_squared, _, p_value = large_sample
    return {**test._asdict(), "chi_squared": chi_squared, "chi_squared_p_value": p_value}


def _fields(report: Summary, names: list[str]) -> dict[str, Any]:
    figures = internals.figures_of(report)
    arrays = (
        "eigenvalues",
        "canonical_correlations",
        "standardized_coefficients",
        "structure",
        "centroids",
    )
    f, df, _ = zip(*figures.rao, strict=True)
    return {
        "dropped": [names[j] for j in figures.dropped],
        "classes": figures.schema.classes,
        "counts": figures.counts,
        **{name: getattr(report, name) for name in arrays},
        "wilks": _test(report.wilks, report.wilks_chi_squared) | {"f": f, "denominator_df": df},
        "univariate": report.univariate._asdict(),
        "box_m": report.box_m and _test(report.box_m, report.box_m_chi_squared),
        "box_m_note": " ".join(map(str, figures.box_notes)) or None,
        "notes": figures.notes,
    }

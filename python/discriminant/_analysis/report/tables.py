"""How the figures of a summary are laid out."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._model.schema import Schema
from ..._support.tables import TitledTable
from ..._support.text import format_p_value, format_weight, one_line
from ..._support.types import Array, Floats

MAX_ROWS, MAX_AXES = 60, 6

#: A statistic, its chi-squared, the degrees of freedom, and the p-value.
ChiSquared: TypeAlias = tuple[float, float, float, float]


class Figures(NamedTuple):
    """The numbers of a summary, as the core gives them. Each matrix has a row for each axis."""

    schema: Schema
    counts: Floats
    notes: list[str]
    box_notes: list[Exception]
    eigenvalues: Floats
    correlations: Floats
    wilks: list[ChiSquared]
    f: Floats
    f_p_values: Floats
    coefficients: Floats
    structure: Floats
    centroids: Floats
    box: ChiSquared | None
    dropped: list[int]
    # The defaults let a pickle of release 0.2.0 open, and `Summary` replaces them.
    #: For each of `wilks`: Rao's F, the degrees of freedom of its denominator, and the p-value.
    rao: Sequence[tuple[float, float, float]] = ()
    box_p_value: float = math.nan
    within_df: float = math.nan

    @property
    def f_df(self) -> tuple[float, float]:
        return len(self.counts) - 1, self.within_df


def feature_name(schema: Schema, j: int) -> str:
    return f"column {j}" if schema.names is None else one_line(schema.names[j])


def number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{round(value, 3) + 0.0:.3f}" if abs(value) < 1e7 else f"{value:.3e}"


def small(value: float) -> str:
    return f"{value:.{'2e' if 0 < value < 1e-3 else '4f'}}"


def tables_of(figures: Figures) -> Iterator[TitledTable]:
    schema, counts = figures.schema, figures.counts
    yield TitledTable(
        f"Discriminant analysis of {format_weight(counts.sum())} rows, {schema.features} "
        f"feature{'s' * (schema.features > 1)} and {len(counts)} classes",
        notes=[*_dropped_note(figures), *(note[0].upper() + note[1:] for note in figures.notes)],
    )
    yield from _axis_tables(figures)
    yield from _feature_tables(figures)
    shown = range(min(len(counts), MAX_ROWS))
    rows = [[one_line(schema.classes[k]), format_weight(counts[k])] for k in shown]
    yield _by_axis(
        "Centroids",
        ["class", "rows"],
        rows,
        figures.centroids[:, shown],
        cut_note(len(shown), len(counts), "classes"),
    )
    box = []
    if figures.box:
        m, _, df, _ = figures.box
        test = [number(m), format_weight(df), format_p_value(figures.box_p_value)]
        box = [["", "M", "df", "p"], ["all classes", *test]]
    yield TitledTable(
        "Box's test of equal covariances" + ": none" * (not box),
        box,
        list(map(str, figures.box_notes)),
    )


def _wilks_test(figures: Figures, axis: int) -> list[str]:
    (wilks, _, df, _), (f, denominator_df, p_value) = figures.wilks[axis], figures.rao[axis]
    denominator = "-" if math.isnan(denominator_df) else format_weight(round(denominator_df, 1))
    return [small(wilks), number(f), format_weight(df), denominator, format_p_value(p_value)]


def cut_note(shown: int, whole: int, which: str) -> list[str]:
    return [f"Shown: {shown} of {whole} {which}."] * (shown < whole)


def _dropped_note(figures: Figures) -> Iterator[str]:
    if dropped := figures.dropped:
        names = ", ".join(feature_name(figures.schema, j) for j in dropped[:MAX_ROWS])
        more = f" and {len(dropped) - MAX_ROWS} more" * (len(dropped) > MAX_ROWS)
        yield f"Dropped as constant or collinear, from the axes and their tests: {names}{more}."


def _axis_tables(figures: Figures) -> Iterator[TitledTable]:
    values, count = figures.eigenvalues, len(figures.eigenvalues)
    shown, total = range(min(count, MAX_ROWS)), values.sum() or math.nan
    notes = cut_note(len(shown), count, "axes")
    shares = [
        [f"{share:.1%}" if share >= 0 else "-" for share in own / total]
        for own in (values, values.cumsum())
    ]
    rows = [
        [str(a + 1), number(values[a]), shares[0][a], shares[1][a], number(figures.correlations[a])]
        for a in shown
    ]
    header = ["axis", "eigenvalue", "share", "cumulative", "canonical correlation"]
    yield TitledTable("Eigenvalues", [header, *rows], notes)
    rows = [
        [f"{a + 1} to {count}" if a + 1 < count else str(count), *_wilks_test(figures, a)]
        for a in shown
    ]
    header = ["axes", "lambda", "F", "df1", "df2", "p"]
    yield TitledTable("Wilks' lambda", [header, *rows], notes)


def _strongest(
    schema: Schema, sizes: Floats, measure: str
) -> tuple[Array, list[list[str]], list[str]]:
    """Choose the features with the largest `sizes`, if there are too many to print.

    Returns their positions, the first cell of each one's row, and a note if any were left out.
    """
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MAX_ROWS])
    notes = cut_note(len(shown), len(sizes), f"features, those with the largest {measure}")
    return shown, [[feature_name(schema, j)] for j in shown], notes


def _feature_tables(figures: Figures) -> Iterator[TitledTable]:
    shown, names, notes = _strongest(figures.schema, figures.f, "F")
    rows = [
        [*name, number(f), "-" if math.isnan(p) else format_p_value(p)]
        for name, f, p in zip(names, figures.f[shown], figures.f_p_values[shown], strict=True)
    ]
    title = f"Univariate F, on {' and '.join(map(format_weight, figures.f_df))} df"
    yield TitledTable(title, [["feature", "F", "p"], *rows], notes)
    for title, values in (
        ("Standardised coefficients", figures.coefficients),
        ("Structure matrix", figures.structure),
    ):
        sizes = np.abs(values[:MAX_AXES]).max(axis=0)
        shown, names, notes = _strongest(figures.schema, sizes, "entries")
        yield _by_axis(title, ["feature"], names, values[:, shown], notes)


def _by_axis(
    title: str, header: list[str], starts: Sequence[list[str]], values: Array, notes: list[str]
) -> TitledTable:
    shown = values[:MAX_AXES]
    rows = [[*start, *map(number, own)] for start, own in zip(starts, shown.T, strict=True)]
    header = [*header, *(f"axis {a + 1}" for a in range(len(shown)))]
    return TitledTable(title, [header, *rows], notes + cut_note(len(shown), len(values), "axes"))

"""Pictures of a `Scan`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._metrics.plots import axes_or_new, literal
from ..._support.types import Array, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {"balanced_accuracy": "Balanced accuracy", "accuracy": "Accuracy", "roc_auc": "AUC"}


class Scores(NamedTuple):
    values: Floats
    scoring: str
    #: What each axis of the values runs over, such as "time".
    axes: tuple[str, ...]
    #: None for the plain accuracy, whose chance level depends on the classes' sizes and priors.
    chance: float | None
    is_significant: Array | np.bool_
    level: float

    def draw(self, ax: Axes | None, times: Floats, label: str | None) -> Axes:
        ax = axes_or_new(ax)
        places = [
            times if axis.endswith("time") else np.arange(length)
            for axis, length in zip(self.axes, self.values.shape, strict=True)
        ]
        if len(places) == 1:
            self._draw_curve(ax, places[0], label)
        else:
            self._draw_map(ax, *places)
        handles, labels = ax.get_legend_handles_labels()
        if entries := dict(zip(labels, handles, strict=True)):  # each once, for several scans
            place: Any = "best" if len(places) == 1 else "upper left"
            ax.legend(entries.values(), entries.keys(), fontsize="small", loc=place)
        return ax

    def _significance(self) -> str:
        return f"corrected p ≤ {self.level:g}"

    def _draw_curve(self, ax: Axes, places: Array, label: str | None) -> None:
        style = "-" if self.axes == ("time",) else "."
        (line,) = ax.plot(places, self.values, style, label=label and literal(label))
        if places.dtype.kind == "i":
            ax.locator_params("x", integer=True, min_n_ticks=1)
        if self.chance is not None:
            ax.axhline(self.chance, color="0.6", linestyle=":", label="chance")
        if (marked := np.asarray(self.is_significant)).any():
            points = places[marked], self.values[marked]
            ax.plot(*points, "o", color=line.get_color(), mec="black", label=self._significance())
        ax.set(xlabel=self.axes[0].capitalize(), ylabel=_TITLES[self.scoring])

    def _draw_map(self, ax: Axes, rows: Array, columns: Array) -> None:
        _draw_cells(ax, rows, columns, self.values, self.chance, _TITLES[self.scoring])
        if (marked := np.asarray(self.is_significant)).any():
            ax.plot(*_outline(marked, rows, columns), "k", linewidth=1, label=self._significance())
        ax.set(xlabel=self.axes[1].capitalize(), ylabel=self.axes[0].capitalize())


def draw_patterns(patterns: Floats, ax: Axes | None, times: Floats) -> Axes:
    ax = axes_or_new(ax)
    _draw_cells(ax, np.arange(len(patterns)), times, patterns, 0, "Pattern")
    ax.set(xlabel="Time", ylabel="Feature")
    return ax


def _edges(centres: Array) -> Floats:
    """The borders of cells around these centres."""
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    edges: Floats = np.r_[
        centres[0] - halves[0], centres + np.r_[halves, halves[-1]][: len(centres)]
    ]
    return edges


def _draw_cells(
    ax: Axes, rows: Array, columns: Array, values: Floats, centre: float | None, title: str
) -> None:
    """A heat map, whose colours diverge from `centre` if there is one."""
    cells = ax.pcolormesh(_edges(columns), _edges(rows), values, rasterized=True)
    if centre is not None:
        reach = np.abs(values - centre).max() or 1
        cells.set(cmap="RdBu_r", clim=(centre - reach, centre + reach))
    if rows.dtype.kind == "i":
        ax.locator_params("y", integer=True, min_n_ticks=1)
    ax.figure.colorbar(cells, ax=ax, label=title)


def _outline(marked: Array, rows: Array, columns: Array) -> tuple[Floats, Floats]:
    """The x and y of the borders between marked and other cells, with NaN between the segments."""
    x, y, padded = _edges(columns), _edges(rows), np.pad(marked, 1)
    i, j = np.diff(padded[1:-1], axis=1).nonzero()
    m, n = np.diff(padded[:, 1:-1], axis=0).nonzero()
    gaps = np.full(len(i) + len(m), np.nan)
    return (
        np.c_[np.r_[x[j], x[n]], np.r_[x[j], x[n + 1]], gaps].ravel(),
        np.c_[np.r_[y[i], y[m]], np.r_[y[i + 1], y[m]], gaps].ravel(),
    )

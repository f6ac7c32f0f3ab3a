"""Pictures, drawn with matplotlib, which is imported only when needed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.optional import import_extra
from .._support.text import format_weight, one_line
from .._support.types import Array, Label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Past this many classes, their names and counts would overlap.
MAX_NAMED = 20


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    new: Axes = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    return new


def literal(label: Label) -> str:
    """Escape a label for matplotlib, which reads $...$ as mathematics and hides a legend entry that
    starts with an underscore.
    """
    text = one_line(label).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def plot_roc(
    curve: Any, interval: str | None, ax: Axes | None, x: str, label: str | None, point: Any
) -> Axes:
    """Draw a `ROC`, and mark `point`, which is an `OperatingPoint` or None."""
    ax = axes_or_new(ax)
    start, end = (0, 1) if x == "fpr" else (1, 0)
    name = "" if label is None else f"{literal(label)}: "
    caption = f"{name}AUC {curve.auc:.3f}" + (f" (95%: {interval})" if interval else "")
    if point is not None:
        digits = 4 if abs(point.threshold) < 100 else 12
        caption += f"\nmarked: threshold {point.threshold:.{digits}g}"
    (line,) = ax.plot(getattr(curve, x), curve.tpr, label=caption)
    if point is not None:
        place = getattr(point.confusion, x), point.confusion.tpr
        ax.plot(*place, "o", color=line.get_color(), mec="white", markersize=8, zorder=3)
    if not any(drawn.get_gid() == "chance" for drawn in ax.lines):
        ax.plot([start, end], [0, 1], ":", color="0.6", gid="chance", zorder=1)
    margin = 0.02 * (end - start)
    ax.set(
        xlim=(start - margin, end + margin),
        ylim=(-0.02, 1.02),
        xlabel="False positive rate" if x == "fpr" else "Specificity",
        ylabel="True positive rate" if x == "fpr" else "Sensitivity",
        aspect="equal",
    )
    ax.legend(loc="lower right", fontsize="small")
    return ax


def plot_confusion(labels: Array, matrix: Array, ax: Axes | None) -> Axes:
    ax = axes_or_new(ax)
    image = ax.imshow(matrix, cmap="Blues", vmin=0)
    ax.set(xlabel="Predicted class", ylabel="True class")
    step = -(-len(matrix) // MAX_NAMED)
    names = [literal(label) for label in labels[::step]]
    tilted = len(names) * max(map(len, names)) > 40
    ticks = range(0, len(matrix), step)
    ax.set_xticks(ticks, names, rotation=45 if tilted else 0, ha="right" if tilted else "center")
    ax.set_yticks(ticks, names)
    if step > 1:
        ax.figure.colorbar(image, ax=ax)
        return ax
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if count > matrix.max() / 2 else "black"
        text = format_weight(count if count == int(count) else float(f"{count:.3g}"))
        size = "medium" if len(matrix) <= 6 else "x-small"
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    return ax


def plot_grid(
    results: dict[str, Array], criterion: str, best: dict[str, Any], ax: Axes | None
) -> Axes:
    """Draw the `cv_results_` of a `DiscriminantCV` as a heat map, and mark its `best_params_`."""
    ax = axes_or_new(ax)
    poolings, rows = np.unique(results["pooling"], return_inverse=True)
    shrinkages, columns = np.unique(results["shrinkage"], return_inverse=True)
    losses = np.empty((len(poolings), len(shrinkages)))
    losses[rows, columns] = results[criterion]
    # A few very bad cells would leave the good ones all one colour. Skipped ones stay blank.
    found = losses[~np.isnan(losses)] if not np.isnan(losses).all() else np.zeros(1)
    top = min(found.max(), found.min() + 4 * (np.median(found) - found.min())) or None
    top = top if top != found.min() else None
    image = ax.imshow(losses, cmap="viridis_r", vmax=top, origin="lower", aspect="auto")
    extend: Any = "max" if top and top < found.max() else "neither"
    ax.figure.colorbar(image, ax=ax, label=f"Held-out {criterion.replace('_', ' ')}", extend=extend)
    for axis, values in ((ax.xaxis, shrinkages), (ax.yaxis, poolings)):
        step = -(-len(values) // 10)
        axis.set_ticks(range(0, len(values), step), [f"{value:.3g}" for value in values[::step]])
    ax.tick_params(axis="x", labelsize="small")
    if best["shrinkage"] is None:
        ax.set_title("The default LDA was kept")
    else:
        place = shrinkages.searchsorted(best["shrinkage"]), poolings.searchsorted(best["pooling"])
        ax.plot(*place, "*", color="red", mec="white", markersize=16, label="chosen")
    ax.set(xlabel="Shrinkage (1 is naive)", ylabel="Pooling (0 is QDA, 1 is LDA)")
    return ax

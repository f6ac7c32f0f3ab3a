"""Plots labelled rows on a model's discriminant axes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._inputs.labels import as_labels, check_lengths
from .._inputs.sources import in_memory
from .._metrics.plots import MAX_NAMED, axes_or_new, literal
from .._support.errors import error
from .._support.optional import import_extra
from .._support.types import Data, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_projection(model: Any, X: Data, y: Data, *, ax: Axes | None = None) -> Axes:
    """Draw labelled rows on a model's axes.

    One axis gives each class's histogram, with the threshold if there are two classes. More give a
    scatter plot of the first two.

    Parameters
    ----------
    model : LDA or FisherDiscriminant
        Already fitted.
    X : array-like or data frame of shape (n_rows, n_features)
    y : array-like of shape (n_rows,)
    ax : matplotlib.axes.Axes, optional
        By default those of a new figure.
    """
    if not hasattr(model, "transform"):
        raise error(
            "unsupported",
            "{type} has no projection; use LDA or FisherDiscriminant",
            TypeError,
            type=type(model).__name__,
        )
    projected, y, _ = in_memory(X, y, None, lambda rows, *_: np.asarray(model.transform(rows)))
    labels = as_labels(y)
    check_lengths(len(projected), "X", labels)
    if projected.shape[1] == 0:
        raise error("unsupported", "the model has no axis to draw, because it dropped every column")
    ax, positions = axes_or_new(ax), labels.lookup.read()
    groups = [(literal(label), projected[positions == k]) for k, label in enumerate(labels.classes)]
    if len(groups) > 10:  # the default colours would repeat
        ax.set_prop_cycle(color=import_extra("matplotlib", "plot").colormaps["tab20"].colors)
    if projected.shape[1] > 1:
        for name, rows in groups:
            ax.scatter(rows[:, 0], rows[:, 1], s=14, alpha=0.7, linewidths=0, label=name)
        first, second = model.explained_variance_ratio_[:2]
        ax.set(
            xlabel=f"Axis 1 ({first:.1%} of the between-class variance)",
            ylabel=f"Axis 2 ({second:.1%})",
        )
    else:
        edges = np.histogram_bin_edges(
            projected, int(np.clip(np.sqrt(len(projected)) * 1.5, 10, 80))
        )
        for name, rows in groups:
            ax.hist(rows[:, 0], edges.tolist(), alpha=0.6, label=name)
        cut = _cut(model)
        if np.isfinite(cut):
            ax.axvline(cut, color="black", linestyle="--", label="threshold")
        ax.set(xlabel="Position along the discriminant", ylabel="Rows")
    if len(groups) <= MAX_NAMED:
        ax.legend(fontsize="small")
    return ax


def _cut(model: Any) -> float:
    """Where a two-class model's prediction changes along its one axis, or NaN."""
    if len(model.classes_) != 2:
        return np.nan
    cut = model._model().core.cut
    with np.errstate(divide="ignore", invalid="ignore"):
        # The score and the position are both linear in x. So the position at which the score equals
        # the cut follows by interpolating between two points.
        fitted = model._model()
        points = fitted.means if fitted.core.has_distributions else model.coef_ * [[0], [1]]
        z: Floats = np.asarray(model.transform(points))[:, 0]
        score = model.decision_function(points)
        return float(z[0] + (cut - score[0]) * (z[1] - z[0]) / (score[1] - score[0]))

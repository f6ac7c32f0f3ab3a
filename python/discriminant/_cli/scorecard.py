"""The confusion matrix, the rates and the AUC of scored rows, as text, JSON and a plot."""

import io
import math
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from discriminant import ROC, Confusion

from .internals import (
    BINARY,
    OVERALL,
    PROPORTIONS,
    Array,
    Label,
    aligned,
    confusion_of,
    curve_of,
    format_interval,
    import_extra,
    one_line,
    rejected_as,
    shown,
    shown_list,
)
from .messages import CommandError, UsageError, warn
from .output import print_json, writing
from .reading.batches import Rows
from .reading.labels import ClassFinder

_COUNTS = ("tp", "fn", "fp", "tn")
_AREA_INTERVALS: dict[str, Any] = {
    "auc_interval": "score",
    "auc_interval_wald": "wald",
    "auc_interval_logit": "logit",
}
_PLOT_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_WEIGHT_WARNING = (
    "--weight seems to balance the classes, but whole weights count as repeated rows in the "
    "intervals; if they are not frequencies, scale them to sum to 1"
)

#: Draws the ROC curves. It takes them by class index, and the classes.
Plot: TypeAlias = Callable[[dict[int, ROC], Array], None]


class Predictions(NamedTuple):
    labels: Array  # the model's classes, and then the labels that it lacks
    truth: Array  # positions in `labels`
    predicted: Array
    rejected: Array | None  # if the model can reject a row
    #: The decision function if there are two classes. Otherwise the log posteriors, of all classes
    #: or of the positive one.
    scores: Array
    weights: Array | None
    groups: Array | None = None
    cross_validated: bool = False


def by_label(
    outcomes: Array, classes: int, chosen: Array
) -> tuple[list[Label], Array, Array | None]:
    """Resolve the rejected rows, whose label may be that of a class.

    `chosen` holds class indices, and any other number marks a rejected row. Returns the distinct
    labels, each row's position in those, and a mask of the rejected rows if there can be any.
    """
    if len(outcomes) == classes:
        return outcomes.tolist(), chosen, None
    rejected, position = (chosen < 0) | (chosen >= classes), rejected_as(outcomes, classes)
    return (
        outcomes[: max(classes, position + 1)].tolist(),
        np.where(rejected, position, chosen),
        rejected,
    )


@contextmanager
def plotting(name: str | None, inputs: Sequence[str]) -> Iterator[Plot]:
    """What --plot asks for. A file that cannot be written is refused before any reading."""
    if name is None:
        yield lambda *_: None
        return
    plot_format = _plot_format(name)
    figure = import_extra("matplotlib.figure", "plot").Figure(layout="constrained")
    with writing(name, inputs) as image:

        def plot(curves: dict[int, ROC], classes: Array) -> None:
            _draw(curves, classes, figure.subplots())
            figure.savefig(drawn := io.BytesIO(), format=plot_format, dpi=150)
            image.write(drawn.getvalue())

        yield plot


def present(
    predictions: Predictions,
    classes: Array,
    rows: Rows,
    plot: Plot,
    options: Namespace,
    **more: Any,
) -> None:
    """Print the scorecard, and draw the plot. With `--json`, the entries of `more` are added."""
    positive = positive_class(classes, options.pos_label)
    matrix, curves = _confusion(predictions, positive), _curves(predictions, len(classes), positive)
    plot(curves, classes)
    areas = _areas(curves, classes)
    mean = float(np.mean([area["auc"] for area in areas])) if areas else math.nan
    label = None if positive is None else predictions.labels[positive]
    if predictions.rejected is not None:
        more["rejected"] = float(np.average(predictions.rejected, weights=predictions.weights))
    if not options.json:
        print(
            matrix,
            *([f"\nrejected  {more['rejected']:.4f}"] if "rejected" in more else []),
            sep="\n",
        )
        print("", _area_table(areas, mean), sep="\n")
        return
    report = {
        "rows": rows.used,
        "skipped_rows": rows.dropped,
        "labels": matrix.labels,
        "confusion": matrix.matrix,
        **{rate: getattr(matrix, rate) for rate in OVERALL},
        "auc": mean,
        **{key: areas[0][key] if len(areas) == 1 else None for key in _AREA_INTERVALS},
    }
    if positive is None:
        report["auc_by_class"] = areas
    else:
        report |= {"pos_label": label, **{rate: getattr(matrix, rate) for rate in _COUNTS + BINARY}}
    with warnings.catch_warnings(record=True) as caught:
        report["intervals"] = {
            rate: matrix.interval(rate) for rate in PROPORTIONS if rate in report
        }
    if caught:
        warn(_WEIGHT_WARNING)
    print_json(report | more)


def positive_class(classes: Array, text: str | None) -> int | None:
    if text is None:
        return 1 if len(classes) == 2 else None
    position = ClassFinder(classes).position(text.strip())
    if position is None:
        raise UsageError(
            f"--pos-label {shown(text)} is not a class; choose from {shown_list(classes)}"
        )
    return position


def _plot_format(name: str) -> str:
    suffix = Path(name).suffix.lower().removeprefix(".")
    if suffix not in _PLOT_FORMATS:
        raise UsageError(f"--plot {name} must end in one of .{', .'.join(_PLOT_FORMATS)}")
    return suffix


def _confusion(predictions: Predictions, positive: int | None) -> Confusion:
    """The confusion matrix, with a row for each of the model's classes even if it has no rows."""
    labels, truth, predicted, _, _, weights, groups, cross_validated = predictions
    label = None if positive is None else labels[positive]
    return confusion_of(labels, label, (truth, predicted), weights, groups, cross_validated)


def _curves(predictions: Predictions, classes: int, positive: int | None) -> dict[int, ROC]:
    """The positive class against the rest, or each class in turn if there is none."""
    known: Any = slice(None) if len(predictions.labels) == classes else predictions.truth < classes
    truth, scores = predictions.truth[known], predictions.scores[known]
    weights, groups = (
        None if own is None else own[known] for own in (predictions.weights, predictions.groups)
    )
    present = np.bincount(truth, weights, minlength=classes) > 0
    curves = {}
    for k in range(classes) if positive is None else [positive]:
        if present[k] and present.sum() > 1:
            towards = scores[:, k] if positive is None else scores
            towards = -towards if classes == 2 and k == 0 else towards
            curves[k] = curve_of(truth == k, towards, weights, groups, predictions.cross_validated)
    if not curves or (positive is None and len(curves) < classes):
        absent = shown_list(predictions.labels[:classes][~present])
        warn(f"the data have no rows of class {absent}, which therefore has no AUC")
    return curves


def _draw(curves: dict[int, ROC], classes: Array, axes: Any) -> None:
    if not curves:
        raise CommandError("a ROC curve needs rows of two classes; add some, or leave --plot out")
    for k, curve in curves.items():
        # Only for the second of two classes is the threshold one that `fit --threshold` takes.
        marked = len(classes) == 2 and k == 1
        curve.plot(axes, label=classes[k], point="youden" if marked else None)


def _areas(curves: dict[int, ROC], classes: Array) -> list[dict[str, Any]]:
    """Each curve's area and intervals. The library's warning is reworded for the command line."""
    with warnings.catch_warnings(record=True) as caught:
        areas = [
            {"label": classes[k], "auc": curve.auc}
            | {key: curve.auc_interval(method=way) for key, way in _AREA_INTERVALS.items()}
            for k, curve in curves.items()
        ]
    if caught:
        warn(_WEIGHT_WARNING)
    return areas


def _area_table(areas: list[dict[str, Any]], mean: float) -> str:
    if not areas:
        return "AUC  undefined"
    lines = [["against the rest", "AUC", "95% interval"]]
    for area in areas:
        low, high = area["auc_interval"]
        span = "undefined" if math.isnan(low) else format_interval(low, high)
        lines.append([one_line(area["label"]), f"{area['auc']:.4f}", span])
    if len(areas) == 1:
        return aligned(list(zip(*lines, strict=True))[1:])
    return aligned([*lines, ["(mean)", f"{mean:.4f}", ""]])

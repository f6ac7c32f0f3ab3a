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

from discriminant import ROC, Confusion, confusion, roc

from .internals import (
    BINARY,
    OVERALL,
    PROPORTIONS,
    Array,
    Label,
    aligned,
    import_extra,
    one_line,
    rejected_as,
    relabelled,
    shown,
    shown_list,
    span,
)
from .messages import CommandError, UsageError, warn
from .output import print_json, writing
from .reading.batches import Rows
from .reading.labels import ClassFinder

_COUNTS = ("tp", "fn", "fp", "tn")
_AREA_INTERVALS = {"auc_interval": "DeLong", "auc_interval_logit": "logit"}
_PLOT_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_WEIGHT_DOUBT = (
    "each interval counts rows by --weight, which does not seem to hold counts; "
    "leave --weight out, or disregard the intervals"
)

#: Takes the curves by class, and the classes.
Plot: TypeAlias = Callable[[dict[int, ROC], Array], None]


class Scored(NamedTuple):
    labels: Array  # the model's classes, and then the labels that it lacks
    truth: Array  # positions in `labels`
    predicted: Array
    rejected: Array | None  # if the model can reject a row
    scores: Array  # of two classes the decision function, or else the log posteriors wanted
    weights: Array | None


def by_label(
    outcomes: Array, classes: int, chosen: Array
) -> tuple[list[Label], Array, Array | None]:
    """The distinct outcomes, and the `predicted` and `rejected` of rows by those.

    In `chosen`, any position but a class's is a rejected row.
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
    scored: Scored, classes: Array, rows: Rows, plot: Plot, options: Namespace, **more: Any
) -> None:
    """`more` joins the JSON."""
    positive = positive_class(classes, options.pos_label)
    matrix, curves = _confusion(scored, positive), _curves(scored, len(classes), positive)
    plot(curves, classes)
    areas, flat = _areas(curves, classes)
    mean = float(np.mean([area["auc"] for area in areas])) if areas else math.nan
    label = None if positive is None else scored.labels[positive]
    if scored.rejected is not None:
        more["rejected"] = float(np.average(scored.rejected, weights=scored.weights))
    if not options.json:
        print(
            matrix,
            *([f"\nrejected  {more['rejected']:.4f}"] if "rejected" in more else []),
            sep="\n",
        )
        print("", _area_table(areas, mean, flat), sep="\n")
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
    with warnings.catch_warnings(record=True) as doubts:
        report["intervals"] = {
            rate: matrix.interval(rate) for rate in PROPORTIONS if rate in report
        }
    if doubts:
        warn(_WEIGHT_DOUBT)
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


def _confusion(scored: Scored, positive: int | None) -> Confusion:
    """With every class of the model, whether or not it occurs."""
    every = np.arange(len(scored.labels))
    counts = confusion(scored.truth, scored.predicted, sample_weight=scored.weights, labels=every)
    return relabelled(counts, scored.labels, None if positive is None else scored.labels[positive])


def _curves(scored: Scored, classes: int, positive: int | None) -> dict[int, ROC]:
    """The positive class against the rest, or each class in turn if there is none."""
    known: Any = slice(None) if len(scored.labels) == classes else scored.truth < classes
    truth, scores = scored.truth[known], scored.scores[known]
    weights = None if scored.weights is None else scored.weights[known]
    present = np.bincount(truth, weights, minlength=classes) > 0
    curves = {}
    for k in range(classes) if positive is None else [positive]:
        if present[k] and present.sum() > 1:
            towards = scores[:, k] if positive is None else scores
            towards = -towards if classes == 2 and k == 0 else towards
            curves[k] = roc(truth == k, towards, sample_weight=weights)
    if not curves or (positive is None and len(curves) < classes):
        absent = shown_list(scored.labels[:classes][~present])
        warn(f"the data have no rows of class {absent}, which therefore has no AUC")
    return curves


def _draw(curves: dict[int, ROC], classes: Array, axes: Any) -> None:
    if not curves:
        raise CommandError("a ROC curve needs rows of two classes; add some, or leave --plot out")
    for k, curve in curves.items():
        # Only then is the marked threshold one that `fit --threshold` takes.
        marked = len(classes) == 2 and k == 1
        curve.plot(axes, label=classes[k], point="youden" if marked else None)


def _areas(curves: dict[int, ROC], classes: Array) -> tuple[list[dict[str, Any]], list[Label]]:
    """Also the classes whose interval has no width. The library's doubts are put in our words."""
    areas, flat = [], []
    for k, curve in curves.items():
        with warnings.catch_warnings(record=True) as doubts:
            intervals = curve.auc_interval(), curve.auc_interval(method="logit")
        areas.append(
            {"label": classes[k], "auc": curve.auc}
            | dict(zip(_AREA_INTERVALS, intervals, strict=True))
        )
        for doubt in doubts:
            cause = getattr(doubt.message, "cause", None)
            if cause == "certainty":
                flat.append(classes[k])
            else:
                warn(_WEIGHT_DOUBT if cause == "weight" else str(doubt.message))
    if flat:
        warn(
            f"the AUC of class {shown_list(flat)} has no interval by DeLong, as the scores "
            "separate it from the rest or are all tied; that does not make the AUC certain, so "
            "report the logit interval, or add rows"
        )
    return areas, flat


def _area_table(areas: list[dict[str, Any]], mean: float, flat: list[Label]) -> str:
    if not areas:
        return "AUC  undefined"
    lines = [
        ["against the rest", "AUC", *(f"95% interval ({way})" for way in _AREA_INTERVALS.values())]
    ]
    for area in areas:
        spans = [
            "undefined" if math.isnan(area[key][0]) else span(*area[key]) for key in _AREA_INTERVALS
        ]
        if area["label"] in flat:
            spans[0] = "undefined"
        lines.append([one_line(area["label"]), f"{area['auc']:.4f}", *spans])
    if len(areas) == 1:
        return aligned(list(zip(*lines, strict=True))[1:])
    return aligned([*lines, ["(mean)", f"{mean:.4f}", "", ""]])

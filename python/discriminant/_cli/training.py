"""What the commands that fit share: the estimator, and the classes."""

from argparse import Namespace
from typing import Any

import numpy as np

from discriminant import Reject

from . import internals
from .arguments import MODELS
from .internals import OPTIONS, Array, Estimator, shown, shown_list
from .messages import CommandError, UsageError, flag, warn
from .reading import columns, labels, suspects
from .reading.batches import Rows
from .reading.columns import Selection


def given_options(options: Namespace) -> dict[str, Any]:
    """All but --reject, whose label has the type of classes that are not known yet."""
    given = {name: value for name in OPTIONS if (value := getattr(options, name)) is not None}
    return {name: value for name, value in given.items() if name != "reject"}


def needs_all_rows(options: Namespace) -> bool:
    """Whether the fit is robust or may meet missing cells, and so holds the rows in memory."""
    return bool(options.robust) or options.missing == "marginalize"


def with_reject(model: Estimator, options: Namespace, classes: Array) -> Estimator:
    if options.reject is None:
        return model
    label = labels.classes_of([options.reject.strip()])[0].item()
    if classes.dtype.kind == "U":
        label = str(label)
    elif isinstance(label, str):
        raise UsageError(
            f"--reject {shown(label)} is text, but the classes are integers; give one such as -1"
        )
    return model.set_params(reject=Reject(label, options.min_posterior, options.max_distance))


def _check_reject(options: Namespace) -> None:
    limits = options.min_posterior, options.max_distance
    if (options.reject is None) != (limits == (None, None)):
        raise UsageError(
            "--reject LABEL and a limit, --min-posterior or --max-distance, go together; give both"
        )
    if options.reject is not None:
        if not options.reject.strip():
            raise UsageError("--reject needs a label, as an empty cell marks an incomplete row")
        Reject(options.reject, *limits)


def estimator(options: Namespace) -> Estimator:
    known = {name: cls().get_params() for name, cls in MODELS.items()}
    kind, given = options.model or "lda", given_options(options)
    _check_reject(options)
    for option in [*given, *["reject"] * (options.reject is not None)]:
        if option not in known[kind]:
            takers = ", ".join(name for name, params in known.items() if option in params)
            raise UsageError(f"{flag(option)} does not apply to --model {kind}, only to {takers}")
    model = MODELS[kind](**given)
    internals.check_options(model)  # before any reading
    return model


def tallied(counts: Array, codes: Array, weights: Array | None = None) -> Array:
    """`counts` with a batch's codes added, which may be new."""
    more = np.bincount(codes, weights, minlength=len(counts))
    more[: len(counts)] += counts
    return more


def sorted_classes(codes: Array, rows: Rows, column: str) -> tuple[Array, Array]:
    """The classes of the codes that have weight, and where each stands among those.

    The labels' type, and with it their order, is known only after the last row.
    """
    if len(codes) == 0:
        raise CommandError("every weight is 0; give some rows a positive weight")
    texts = rows.labels
    seen = [texts[code] for code in codes]
    if len(seen) < 2:
        lost = rows.lost_labels
        cause = f", as every row of {shown_list(lost)} is incomplete" if lost else ""
        raise CommandError(
            f"column {shown(column)} gives only the class {shown(seen[0])}{cause}; "
            "a model needs two"
        )
    labels.warn_of_lookalikes(seen)
    classes = labels.classes_of(seen)
    order = classes.argsort()
    labels.warn_of_text_order(classes[order])
    return classes[order], order


def warn_of_classes(
    classes: Array, counts: Array, rows: Rows, first: Selection, options: Namespace
) -> None:
    """`counts` has each class's number of rows."""
    suspects.warn_of_labels(list(map(str, classes)), counts)
    header = None if first.label is None else first.table.columns[first.label]
    if header in rows.labels and not options.no_header:
        columns.warn_of_missing_header(first)
    if len(lone := classes[counts == 1]) and not options.weight:
        warn(f"only one row has the label {shown_list(lone)}; check for a typing error")

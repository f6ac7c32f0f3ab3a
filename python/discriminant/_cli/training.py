"""What the commands that fit share: the estimator that the flags describe."""

from argparse import Namespace
from typing import Any

from discriminant import Reject

from . import internals
from .arguments import MODELS
from .internals import OPTIONS, Array, Estimator, Shuffled, shown
from .messages import UsageError, flag
from .reading import labels


def given_options(options: Namespace) -> dict[str, Any]:
    """The model options that were given as flags, except --reject.

    Its label must have the type of the classes, which are not known until the data have been read.
    """
    given = {name: value for name in OPTIONS if (value := getattr(options, name)) is not None}
    return {name: value for name, value in given.items() if name != "reject"}


def needs_all_rows(options: Namespace) -> bool:
    """Whether the fit is robust or may meet missing values, and so holds the rows in memory."""
    return bool(options.robust) or options.missing == "marginalize"


def folds(options: Namespace) -> int | Shuffled | None:
    """The argument `cv` that --folds and --shuffle describe."""
    count: int | None = options.folds
    if options.shuffle is None:
        return count
    if options.group is not None and count is None:
        raise UsageError("each group is a fold, so --shuffle changes nothing; add --folds N")
    return Shuffled(count, options.shuffle)


def reject_for(options: Namespace, classes: Array) -> Reject:
    """What --reject asks for, with a label of the classes' type."""
    label = labels.classes_of([options.reject.strip()])[0].item()
    if classes.dtype.kind == "U":
        label = str(label)
    elif isinstance(label, str):
        raise UsageError(
            f"--reject {shown(label)} is text, but the classes are integers; give one such as -1"
        )
    return Reject(label, options.min_posterior, options.max_distance, options.reject_rate)


def _check_reject(options: Namespace) -> None:
    limits = options.min_posterior, options.max_distance, options.reject_rate
    if (options.reject is None) != (limits == (None, None, None)):
        raise UsageError(
            "--reject LABEL and a limit, --min-posterior, --max-distance or --reject-rate, go "
            "together; give both"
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

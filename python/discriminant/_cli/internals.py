"""All that the command line uses of the package's private parts. No other module imports them."""

import numpy as np

from .._analysis.report.summary import Summary
from .._analysis.report.tables import Figures
from .._analysis.validation.cross_validation import Validation
from .._core import default_threads, max_classes, posteriors_of, replace_file
from .._estimators.models import OPTIONS, Estimator
from .._folds.cv_argument import Shuffled
from .._folds.distances import with_distance
from .._folds.fold_split import FoldSplit
from .._folds.out_of_fold import OutOfFold, results_of
from .._inputs.arguments import thread_count
from .._inputs.labels import as_labels
from .._inputs.numbers import epsilon_of
from .._inputs.scores import binary_outcomes
from .._inputs.sources import Part, RowSource
from .._inputs.table import Table
from .._inputs.vectors import tensor_order
from .._metrics.confusion import BINARY, OVERALL, PROPORTIONS, Confusion, Tally
from .._metrics.roc import ROC
from .._model.named_model import choose
from .._model.rejection import outcomes_of, rejected_as
from .._support.errors import Mention, naming, reworded, warn
from .._support.optional import import_extra
from .._support.progress import Progress
from .._support.text import aligned, format_interval, format_weight, one_line, shown, shown_list
from .._support.types import Array, Label


def check_options(model: Estimator) -> None:
    model._settings()


def split_of(model: Estimator, source: RowSource, folds: int | Shuffled | None) -> FoldSplit:
    """The first step of `cross_validate`, which finds the classes."""
    return FoldSplit(source, None, None, folds, None, model._settings())


def validated(
    model: Estimator, split: FoldSplit, progress: Progress
) -> tuple[Validation, OutOfFold, Array]:
    """The rest of `cross_validate`.

    Returns its result, every row's predictions and decisions, and the labels that the model can
    predict.
    """
    settings = split.matched(with_distance(split, model._settings()))
    results, warnings = results_of(split, settings.options, progress)
    warn(*warnings)
    results = results.collected()
    labels = outcomes_of(settings.options, split.totals.schema.classes)
    return Validation(results, split.totals, settings, None), results, labels


def outcomes(model: Estimator) -> Array:
    """The classes, and then the label of a rejected row if there is one."""
    return model._model().outcomes


def predicted_positions(model: Estimator, features: Array) -> Array:
    """`predict`, as positions in the `outcomes`."""
    positions = np.arange(len(outcomes(model)), dtype=np.int32)
    return model._model().apply(choose, positions, features, thread_count(model.n_threads))


def confusion_of(
    labels: Array,
    pos_label: Label,
    positions: tuple[Array, Array],
    weights: Array | None,
    groups: Array | None,
    cross_validated: bool,
) -> Confusion:
    """`confusion`, from each row's true and predicted position in the labels."""
    truth, predicted = (own.renumber(own.classes) for own in map(as_labels, positions))
    tally = Tally.of(labels, pos_label, truth, predicted, weights, groups)
    return tally.labelled(labels, pos_label, cross_validated)


def curve_of(
    is_positive: Array,
    scores: Array,
    weights: Array | None,
    groups: Array | None,
    cross_validated: bool,
) -> ROC:
    """`roc`, for rows that may be those of a validation."""
    labels = as_labels(is_positive)
    outcomes, positive = binary_outcomes(labels, scores, None, weights)
    outcomes = outcomes._replace(groups=groups, cross_validated=cross_validated)
    return ROC(outcomes, labels.classes, positive)


def figures_of(report: Summary) -> Figures:
    return report._figures

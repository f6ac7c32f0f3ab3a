"""The command line's one door to the package's private parts. Elsewhere it is an ordinary user."""

import numpy as np

from .._analysis.report.summary import Summary, summary_of
from .._analysis.report.tables import Figures
from .._analysis.validation.cross_validation import Validation, collected
from .._analysis.validation.folds import cut_groups, fold_count
from .._analysis.validation.grid import Grid
from .._analysis.validation.in_memory import InMemory
from .._analysis.validation.in_parts import InParts
from .._analysis.validation.refits import Folded, matched, scores_of, settings_of, warnings_of
from .._analysis.validation.scored import Census, Part, Scored
from .._core import RunCutter, default_threads, max_classes, posteriors_of, replace_file
from .._estimators.models import OPTIONS, Estimator
from .._estimators.statistics import ClassStatistics
from .._inputs.arguments import thread_count
from .._metrics.confusion import BINARY, OVERALL, PROPORTIONS, Confusion
from .._metrics.doubts import are_counts
from .._model.named_model import choose
from .._model.named_statistics import NamedStatistics
from .._model.options import Settings
from .._model.rejection import outcomes_of, rejected_as
from .._model.schema import Schema
from .._support.errors import Mention, naming, reworded, warn
from .._support.optional import import_extra
from .._support.text import aligned, amount, one_line, shown, shown_list, span
from .._support.types import Array, Label


def check_options(model: Estimator) -> None:
    model._settings()


def validated_settings(model: Estimator) -> Settings:
    return settings_of(model, "validate", "cross_val_score")


def validated(rows: Folded, settings: Settings) -> tuple[Scored, Validation]:
    """`cross_validate`, with every row's scores brought into memory."""
    scores = scores_of(rows, settings)
    held = collected(scores)
    warn(*warnings_of(scores, rows.census, settings))
    return held, Validation(held, rows.census, matched(settings, rows.census), None)


def outcomes(model: Estimator) -> Array:
    """The classes, and then the label of a rejected row if there is one."""
    return model._model().outcomes


def outcomes_under(settings: Settings, classes: Array) -> Array:
    return outcomes_of(settings.matched(classes).options, classes)


def predicted_positions(model: Estimator, features: Array) -> Array:
    """`predict`, as positions in the `outcomes`."""
    positions = np.arange(len(outcomes(model)), dtype=np.int32)
    return model._model().apply(choose, positions, features, thread_count(model.n_threads))


def renamed(
    statistics: ClassStatistics, classes: Array, order: Array, columns: list[str]
) -> NamedStatistics:
    """Class k becomes the one that stood at `order[k]`, and gets the label `classes[k]`."""
    assert statistics._named is not None
    core, _, rows = statistics._named
    return NamedStatistics(
        core.select(order.tolist()), Schema(classes, len(columns), tuple(columns)), rows
    )


def relabelled(counts: Confusion, labels: Array, pos_label: Label) -> Confusion:
    result = Confusion(labels, counts.matrix, pos_label)
    result._counts_rows = counts._counts_rows
    return result


def figures_of(report: Summary) -> Figures:
    return report._figures


def solve(model: Estimator, statistics: NamedStatistics) -> None:
    model._solve(statistics, model._settings())

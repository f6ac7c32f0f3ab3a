"""`cross_validate` and its result."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ... import _core
from ..._estimators.base import Discriminant
from ..._folds.distances import part_distances, with_distance
from ..._folds.fold_split import FoldSplit, Totals
from ..._folds.out_of_fold import OutOfFold, Recomputed, Results, results_of
from ..._inputs.labels import as_labels, positive_position
from ..._inputs.matching import row_names
from ..._inputs.sources import summed
from ..._metrics.confusion import MAX_PRINTED, Confusion, Tally
from ..._metrics.roc import ROC
from ..._model.evaluation import decision_curve, positive_of
from ..._model.rejection import outcomes_of
from ..._model.settings import Settings
from ..._support.errors import error, warn
from ..._support.forks import cached
from ..._support.text import aligned, format_weight, one_line
from ..._support.types import Array, Data, Floats, Label, frozen


class Validation:
    """Each row's result under a model fitted on the other folds. `cross_validate` makes one.

    Means are weighted by `sample_weight`. For Dask collections, `predictions`, `posteriors`,
    `distances` and `folds` are lazy arrays. The accuracies are computed at once, and each other
    figure takes further passes over the data when it is first read.
    """

    def __init__(
        self,
        results: Results,
        totals: Totals,
        settings: Settings,
        index: Any,
        split: FoldSplit | None = None,
    ) -> None:
        self._split = split
        self._results, self._totals, self._settings, self._index = results, totals, settings, index
        self._outcomes = outcomes_of(settings.options, totals.schema.classes)
        self._rejected_as = totals.rejected_as(settings.options)
        self._wrong, self._weights = results.reduce(partial(_by_fold, totals.folds), summed)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle gets the distances, in place of the rows in memory that they come from."""
        if self._split is not None and isinstance(self._results, OutOfFold):
            with suppress(AttributeError, ValueError):
                _ = self.distances
        return vars(self) | {"_split": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_scores" in state:
            earlier = Validation(*_from_release_0_2(state), state["_index"])
            # That release sought no temperature below 1.
            stored = isinstance(earlier._results, OutOfFold) and earlier._has_density()
            state = vars(earlier) | (
                {"_temperature": max(earlier._temperature, 1.0)} if stored else {}
            )
        vars(self).update({"_split": None} | state)

    @property
    def classes(self) -> Array:
        """The sorted labels that have positive weight."""
        return frozen(self._totals.schema.classes)

    @property
    def folds(self) -> Array:
        """Each row's fold, from 0. With a fold for each group, they follow the sorted groups."""
        return self._results.map(_folds, np.empty(0, dtype=np.int32))

    @property
    def sorted_by(self) -> Label:
        """The name or position of the column by which every class is sorted, or None.

        It is sought only for the default folds, to which the rows are then dealt in turn.
        """
        return self._totals.sorted_by()

    @property
    def predictions(self) -> Array:
        """Each row's label from `predict`."""
        return self._predictions

    @property
    def posteriors(self) -> Floats:
        """Rows by `classes`. Fisher's discriminant has none, and so no losses or temperature."""
        self._require_density("posteriors")
        return self._posteriors

    @property
    def distances(self) -> Floats:
        """Each row's squared Mahalanobis distance to its chosen class, before any rejection.

        A quantile of them is a `max_distance` for new rows. The result refers to X until they
        are first read, and computes them then.
        """
        self._require_density("distances")
        return self._distances

    @property
    def accuracy(self) -> float:
        """The share of rows that are predicted rightly. A rejected row counts by its label."""
        total = self._weights.sum()
        return float((total - self._wrong.sum()) / total)

    @property
    def fold_accuracy(self) -> Floats:
        """The same within each fold."""
        with np.errstate(invalid="ignore"):
            # A pickle of release 0.2.0 may have a fold without weight.
            shares: Floats = (self._weights - self._wrong) / self._weights
        return shares

    @property
    def log_loss(self) -> float:
        """The mean of minus the log posterior of the true class, unclipped."""
        self._require_density("log_loss")
        return self._losses.log_loss

    @property
    def brier(self) -> float:
        """The mean of the posteriors' squared errors, summed over the classes."""
        self._require_density("brier")
        return self._losses.brier

    @property
    def temperature(self) -> float:
        """The one from 0.1 to 10^6, in place of the estimator's own, with the least log loss.

        The rows are weighted to the estimator's priors, and their labels slightly softened.
        """
        self._require_density("temperature")
        return self._temperature

    def confusion(self, pos_label: Label = None) -> Confusion:
        """The true against the predicted classes.

        Its intervals allow for the groups, and for the training rows that the folds share.

        Parameters
        ----------
        pos_label : int, bool or str, optional
            As for `discriminant.confusion`.
        """
        classes = self.classes
        if pos_label is not None:
            positive_position(classes, pos_label)
        labels = self._outcomes if self._rejected_as == len(classes) else classes
        if pos_label is None and len(labels) > len(classes):
            with suppress(ValueError):
                # Labels such as 0 and 1 have a default positive class. It is found here, because
                # with the label of rejected rows added, `Confusion` would not recognise them.
                pos_label = classes[positive_position(classes, None)]
        tally = self._results.reduce(partial(_tally, labels, pos_label), Tally.total)
        return tally.labelled(np.sort(labels), pos_label, cross_validated=True)

    def roc(self, pos_label: Label = None) -> ROC:
        """With two classes, the ROC curve of the held-out `decision_function`.

        Its intervals and tests allow for the groups, and for the folds' shared training rows.

        Parameters
        ----------
        pos_label : int, bool or str, default `classes[1]`
            As for the estimators' `roc`.
        """
        positive, rows = positive_of(self.classes, pos_label), self._results.collected()
        labels, threads = (
            as_labels(rows.truth)._replace(classes=self.classes),
            self._settings.threads,
        )
        return decision_curve(
            labels,
            rows.decisions,
            self.classes,
            positive,
            rows.weights,
            threads,
            self._index,
            rows.groups,
            cross_validated=True,
        )

    def __repr__(self) -> str:
        totals = self._totals
        figures = ["accuracy", *(["log_loss", "brier", "temperature"] * self._has_density())]
        lines = [[name, f"{getattr(self, name):.4f}"] for name in figures]
        if self._rejected_as >= 0:
            share = self._results.reduce(_rejected_weight, summed) / totals.weight
            lines.insert(1, ["rejected", f"{share:.4f}"])
        tables = [aligned(lines)]
        weights = self._results.reduce(partial(_by_class, len(self.classes)), summed)
        tables.append(_accuracy_table("class", self.classes, *weights))
        if totals.fold_names is None:
            tables.append(
                _accuracy_table("fold", np.arange(totals.folds), self._wrong, self._weights)
            )
        else:
            tables.append(_accuracy_table("group", totals.fold_names, self._wrong, self._weights))
        title = f"{self._settings.owner}, held out in {totals.folds} folds"
        if self.sorted_by is not None:
            title += f", dealt in turn as the rows are sorted by column {one_line(self.sorted_by)}"
        return "\n\n".join([title, *tables])

    def _has_density(self) -> bool:
        return self._settings.options.kind != _core.Kind.fisher

    def _require_density(self, name: str) -> None:
        if not self._has_density():
            raise error(
                "unsupported",
                "Fisher's discriminant has no density, and so no {name}; use LDA",
                AttributeError,
                name=name,
            )

    @cached
    def _predictions(self) -> Array:
        return self._results.map(partial(_labels, self._outcomes), self._outcomes[:0])

    @cached
    def _posteriors(self) -> Floats:
        return self._results.map(
            partial(_posteriors, self._settings.threads), np.empty((0, len(self.classes)))
        )

    @cached
    def _distances(self) -> Floats:
        results, options = self._results, self._settings.options
        if isinstance(results, Recomputed):
            return results.split.map(partial(_distances, options, results.fold_totals), np.empty(0))
        if self._split is None:
            raise error("unsupported", "this result was stored without distances", AttributeError)
        distances, _, decisions = self._split.reduce(partial(part_distances, options, ()))
        if not np.array_equal(decisions, results.decisions.ravel(), equal_nan=True):
            raise error("shape", "X has changed since the validation; call cross_validate again")
        self._split = None
        return frozen(distances)

    @cached
    def _losses(self) -> _core.Losses:
        return self._losses_at(None)

    @cached
    def _temperature(self) -> float:
        return _core.best_temperature(self._losses_at)

    def _losses_at(self, temperature: float | None) -> _core.Losses:
        work = partial(_losses, self._totals.weight, temperature, self._settings.threads)
        return self._results.reduce(work, summed)


def _from_release_0_2(state: dict[str, Any]) -> tuple[Results, Totals, Settings]:
    """Build today's state from that of a pickle of release 0.2.0. One of Dask collections is
    computed again from those.
    """
    options, _, components, threads, owner, *_ = state["_settings"]
    settings, totals = Settings(options, components, threads, owner), Totals(*state["_census"])
    if state["_scores"]:
        predictions, decisions, truth, weights, folds, *_ = state["_scores"]
        counts_as = totals.rejected_as(options)
        # Its temperature divided the priors too, so they count as part of the likelihoods.
        temperatures, count = (
            [options.fields["temperature"]] * totals.folds,
            len(totals.schema.classes),
        )
        scaling = temperatures, [0.0] * count, [1.0] * count, 0.0
        groups = None if totals.fold_names is None else folds
        return (
            OutOfFold(
                predictions[0], decisions[0], truth, weights, folds, counts_as, scaling, groups
            ),
            totals,
            settings,
        )
    dask = state["_scores"]._parts[0]._inputs
    cv = dask.get("cv", totals.folds if totals.fold_names is None else None)
    split = FoldSplit(dask["X"], dask["y"], dask["sample_weight"], cv, dask.get("groups"), settings)
    return results_of(split, options)[0], split.totals, settings


# Work on one part's results. Dask's workers import these functions by name.


def _folds(rows: OutOfFold) -> Array:
    return frozen(rows.folds)


def _distances(*arguments: Any) -> Floats:
    return part_distances(*arguments)[0]


def _labels(outcomes: Array, rows: OutOfFold) -> Array:
    return frozen(outcomes.take(rows.outcomes()))


def _rejected_weight(rows: OutOfFold) -> Array:
    return np.asarray(
        np.sum((rows.predictions < 0) * (1 if rows.weights is None else rows.weights))
    )


def _posteriors(threads: int, rows: OutOfFold) -> Floats:
    return frozen(_core.posteriors_of(rows, False, threads))


def _losses(
    total_weight: float, temperature: float | None, threads: int, rows: OutOfFold
) -> _core.Losses:
    return _core.losses_of(rows, total_weight, temperature, threads)


def _by_fold(count: int, rows: OutOfFold) -> Floats:
    return _core.error_weights(rows, rows.folds, count)


def _by_class(count: int, rows: OutOfFold) -> Floats:
    return _core.error_weights(rows, rows.truth, count)


def _tally(labels: Array, pos_label: Label, rows: OutOfFold) -> Tally:
    order = labels.argsort()
    truth, chosen = (
        own.renumber(order.argsort()[own.classes])
        for own in map(as_labels, (rows.truth, rows.outcomes()))
    )
    return Tally.of(labels[order], pos_label, truth, chosen, rows.weights, rows.groups)


def _accuracy_table(title: str, names: Array, wrong: Floats, weights: Floats) -> str:
    lines = [
        [one_line(name), format_weight(weight), f"{1 - lost / weight:.4f}" if weight else "nan"]
        for name, lost, weight in zip(names[:MAX_PRINTED], wrong, weights, strict=False)
    ]
    more = f"\n(the first {MAX_PRINTED} of {len(names)})" if len(names) > MAX_PRINTED else ""
    return aligned([[title, "rows", "accuracy"], *lines]) + more


def cross_validate(
    estimator: Discriminant,
    X: Data,
    y: Data,
    cv: Any = None,
    groups: Data = None,
    sample_weight: Data = None,
) -> Validation:
    """Score each row as a refit on the other folds would, from one gathering of the statistics.

    Every fold's model has the priors of all the rows. A robust fit, or one with missing values, is
    repeated for each fold.

    Parameters
    ----------
    estimator : LDA, QDA, NaiveLDA, NaiveQDA or FisherDiscriminant
        Only its options are used. A `Reject` with a rate gets its distance from these same folds.
    X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        For Dask, give `groups`, or `cv` as a column.
    y : array-like of shape (n_rows,)
    cv : int, array-like of shape (n_rows,) or scikit-learn splitter, optional
        A number of folds, by default 5, cuts each class's rows into runs, in their order; but by
        default, a table that is sorted by a column is dealt to the folds in turn. An array gives
        each row's fold. A splitter must test every row once and train on all the others.
    groups : array-like of shape (n_rows,), optional
        Subjects, sessions or the like, of which none may span two folds. By default each is a fold.
        A number of folds gets whole groups, with each class's spread over the folds.
    sample_weight : array-like of shape (n_rows,), optional
        Frequencies, in the fits and in the results. A row of weight 0 changes no fold, fit or
        figure. It is still scored, by the priors alone if it holds NaN or infinity.

    Returns
    -------
    Validation

    Examples
    --------
    >>> X, y = [[0], [7], [1], [8], [2], [9], [6], [10]], [0, 1] * 4
    >>> result = cross_validate(LDA(), X, y, groups=list("aabbccdd"))
    >>> result.accuracy, result.fold_accuracy.tolist()
    (0.875, [1.0, 1.0, 1.0, 0.5])
    """
    settings = settings_of(estimator, "cross_validate", "cross_val_score")
    split = FoldSplit(X, y, sample_weight, cv, groups, settings)
    settings = split.matched(with_distance(split, settings))
    results, warnings = results_of(split, settings.options)
    warn(*warnings)
    return Validation(results, split.totals, settings, row_names(X, y), split)


def settings_of(estimator: Any, caller: str, instead: str) -> Settings:
    """Check the estimator's type, and return its settings.

    For any other estimator, the error recommends the scikit-learn function named by `instead`.
    """
    if not isinstance(estimator, Discriminant):
        given = f"the class {estimator.__name__}" if isinstance(estimator, type) else None
        given = given or type(estimator).__name__
        raise error(
            "type",
            "{caller} needs an instance of one of the five models, not {type}; for a pipeline "
            "or a DiscriminantCV, use scikit-learn's {instead}",
            TypeError,
            caller=caller,
            type=given,
            instead=instead,
        )
    return estimator._settings()

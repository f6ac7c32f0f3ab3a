"""The estimator that chooses its own regularisation."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from .._core import Kind, Scatter
from .._estimators.conventions import UNCHANGED, Classifier
from .._estimators.models import LDA, QDA
from .._folds.fold_split import FoldSplit
from .._inputs.sources import row_source
from .._metrics.plots import plot_grid
from .._metrics.roc import ROC
from .._model.rejection import Reject, rate_of
from .._support.errors import error, not_fitted, warn
from .._support.progress import Progress, progress_callback
from .._support.types import Array, Data, Floats, Label
from .validation.grid_search import grid_of, search

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Self


#: The options that every model of the grid gets.
_SHARED = ("priors", "costs", "reject", "missing", "robust", "n_threads")


class DiscriminantCV(Classifier):
    """The model between QDA, LDA and their naive forms that cross-validates best, calibrated.

    It tries `QDA(pooling=q, shrinkage=a)` over a grid. A tie goes to more pooling, and then to more
    shrinkage. With the default grid, the best cell must also beat `LDA()` by two standard errors,
    and there is no search if a class has under three rows. No result depends on the columns' units.

    Parameters
    ----------
    poolings : sequence of float, optional
        By default 0, 0.25, 0.5, 0.75, 0.9 and 1.
    shrinkages : sequence of float, optional
        By default 0.0001, 0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8 and 1.
    criterion : {'log_loss', 'brier', 'error'}, default 'log_loss'
        The held-out mean to minimise, over the rows whose class was in training. They are weighted
        to the `priors`, if those are given.
    calibrate : bool, default True
        Judge each cell at its own best temperature, which the chosen model keeps.
    cv : int, array-like of shape (n_rows,) or scikit-learn splitter, optional
        As for `cross_validate`.
    priors : array-like of shape (n_classes,), 'uniform' or None, optional
    costs : array-like of shape (n_classes, n_classes) or None, optional
    reject : Reject or None, optional
    missing : {'raise', 'marginalize'}, default 'raise'
    robust : bool, default False
    n_threads : int or None, optional
        Each as for `QDA`, in the search and in the final fit. Costs and rejection change the
        predictions, and so of the criteria only 'error'. A rate of rejection applies to the chosen
        model alone, in the folds of the search.
    progress : bool or callable, default False
        As for `permutation_test`.

    Attributes
    ----------
    best_estimator_
        An ordinary `QDA` of all the rows, or an `LDA` if the pooling is 1.
    best_params_
        A dict of `pooling`, `shrinkage` and `temperature`, with which `QDA` gives the same model.
        The shrinkage is None if `LDA()` was kept, and the temperature if it kept its own too.
    cv_results_
        A dict of arrays with an entry for each cell: those three, `log_loss`, `brier` and `error`.
        The best cell's scores flatter it, since they chose it. A cell that was skipped has NaN.
    best_score_
        Minus the chosen model's criterion, as in scikit-learn. NaN if there was no search.
    n_splits_
        The number of folds.
    coef_
    intercept_
    reject_
    classes_
    n_features_in_
    feature_names_in_
        Those of `best_estimator_`. It has the first two only if it is an `LDA`.

    Examples
    --------
    >>> X = [[row % 5, row % 3 + 9 * (row % 2)] for row in range(40)]
    >>> DiscriminantCV().fit(X, ["low", "high"] * 20).predict([[2, 1], [2, 10]]).tolist()
    ['low', 'high']
    """

    _kind = Kind.qda
    _metadata: ClassVar = {"fit": ("groups", "sample_weight"), "score": ("sample_weight",)}
    best_estimator_: LDA | QDA
    best_params_: dict[str, Any]
    best_score_: float
    cv_results_: dict[str, Floats]
    n_splits_: int
    # A pickle of release 0.2.0 lacks these options.
    costs: Data = None
    reject: Reject | None = None
    missing: Literal["raise", "marginalize"] = "raise"
    robust: bool = False
    progress: bool | Progress = False

    def __init__(
        self,
        *,
        poolings: Data = None,
        shrinkages: Data = None,
        criterion: Literal["log_loss", "brier", "error"] = "log_loss",
        calibrate: bool = True,
        cv: Any = None,
        priors: Data = None,
        costs: Data = None,
        reject: Reject | None = None,
        missing: Literal["raise", "marginalize"] = "raise",
        robust: bool = False,
        n_threads: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self.poolings, self.shrinkages = poolings, shrinkages
        self.criterion, self.calibrate, self.cv = criterion, calibrate, cv
        self.priors, self.costs, self.reject = priors, costs, reject
        self.missing, self.robust, self.n_threads = missing, robust, n_threads
        self.progress = progress

    def fit(self, X: Data, y: Data, *, groups: Data = None, sample_weight: Data = None) -> Self:
        """Search the grid, and fit its best cell. If this raises, the previous model stays.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        groups : array-like of shape (n_rows,), optional
        sample_weight : array-like of shape (n_rows,), optional
            Each as for `cross_validate`.
        """
        grid = grid_of(self.poolings, self.shrinkages, self.criterion, self.calibrate)
        progress = progress_callback(self.progress, type(self).__name__)
        shared = {name: getattr(self, name) for name in _SHARED}
        settings = (LDA if grid.scatter == Scatter.pooled else QDA)(**shared)._settings()
        split = FoldSplit(X, y, sample_weight, self.cv, groups, settings)
        if rate_of(settings.labelled) is not None:
            # Each model has distances of its own scale, so only the winner's are limited.
            settings = settings._replace(distance=sys.float_info.max)
        best, loss, results, warnings = search(
            split, split.matched(settings).options, grid, progress
        )
        warn(*warnings)
        linear, fields = best.kind == Kind.lda, best.fields
        params = {name: fields[name] for name in ("shrinkage", "temperature")}
        pooling = 1.0 if linear else fields["pooling"]
        model = LDA(**shared, **params) if linear else QDA(**shared, **params, pooling=pooling)
        self.best_estimator_ = model._fit(row_source(X, y, sample_weight), split)
        self.best_params_, self.best_score_ = {"pooling": pooling, **params}, -loss
        self.cv_results_, self.n_splits_ = results, split.totals.folds
        self._judged_by = self.criterion
        return self

    def save(
        self, path: str | os.PathLike[str], *, statistics: bool = True, reveal_rows: bool = False
    ) -> None:
        """Save `best_estimator_`, as `QDA.save` does. `load` gives that model, not the search."""
        self._best().save(path, statistics=statistics, reveal_rows=reveal_rows)

    def to_c(
        self,
        name: str,
        *,
        dtype: Literal["float64", "float32", "int16"] = "float64",
        reveal_rows: bool = False,
    ) -> str:
        """`best_estimator_` as a C header, as `QDA.to_c` gives it."""
        return self._best().to_c(name, dtype=dtype, reveal_rows=reveal_rows)

    def to_onnx(
        self, *, dtype: Literal["float64", "float32"] = "float64", reveal_rows: bool = False
    ) -> Any:
        """`best_estimator_` as an ONNX graph, as `QDA.to_onnx` gives it."""
        return self._best().to_onnx(dtype=dtype, reveal_rows=reveal_rows)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the criterion over the grid, with the choice marked, on `ax` or a new figure."""
        self._best()
        return plot_grid(self.cv_results_, self._judged_by, self.best_params_, ax)

    def predict(self, X: Data) -> Array:
        """The label of each row of X."""
        return self._best().predict(X)

    def predict_one(self, x: Data) -> Label:
        """The label of one row."""
        return self._best().predict_one(x)

    def predict_proba(self, X: Data) -> Floats:
        """The posteriors of X, rows by `classes_`."""
        return self._best().predict_proba(X)

    def predict_proba_one(self, x: Data, *, out: Floats | None = None) -> Floats:
        """The posteriors of one row, as `QDA.predict_proba_one`."""
        return self._best().predict_proba_one(x, out=out)

    def predict_log_proba(self, X: Data) -> Floats:
        """The log posteriors of X."""
        return self._best().predict_log_proba(X)

    def decision_function(self, X: Data) -> Floats:
        """The scores of X, as `QDA.decision_function`."""
        return self._best().decision_function(X)

    def mahalanobis(self, X: Data) -> Floats:
        """Squared distances to the class means, rows by classes."""
        return self._best().mahalanobis(X)

    def score_samples(self, X: Data) -> Floats:
        """The log density of each row of X."""
        return self._best().score_samples(X)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The weighted share of rows that `predict` gets right."""
        return self._best().score(X, y, sample_weight)

    def roc(self, X: Data, y: Data, *, pos_label: Label = None, sample_weight: Data = None) -> ROC:
        """The ROC curve of two classes, as `QDA.roc`."""
        return self._best().roc(X, y, pos_label=pos_label, sample_weight=sample_weight)

    @property
    def coef_(self) -> Floats:
        """As `LDA.coef_`."""
        return self._linear("coef_").coef_

    @property
    def intercept_(self) -> Floats:
        """As `LDA.intercept_`."""
        return self._linear("intercept_").intercept_

    @property
    def reject_(self) -> Reject | None:
        """As `QDA.reject_`."""
        return self._best().reject_

    @property
    def classes_(self) -> Array:
        """The sorted labels that have positive weight."""
        return self._best().classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns that X must have."""
        return self._best().n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        """Exists after a fit on a data frame whose column names are strings."""
        return self._best().feature_names_in_

    @feature_names_in_.setter
    def feature_names_in_(self, names: Data) -> None:
        self._best().feature_names_in_ = names

    def set_fit_request(
        self, *, groups: bool | str | None = UNCHANGED, sample_weight: bool | str | None = UNCHANGED
    ) -> Self:
        """Ask for metadata in `fit`: True, False, None, or the name that it is passed under."""
        return self._request("fit", groups=groups, sample_weight=sample_weight)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "cv_results_" in state and "best_score_" not in state:  # a pickle of release 0.2.0
            self.best_score_ = -float(self.cv_results_[self._judged_by].min())

    def _linear(self, name: str) -> LDA:
        if not isinstance(best := self._best(), LDA):
            raise error(
                "unsupported",
                "the search chose a quadratic model, which has no {name}; "
                "for a linear one, set poolings=[1]",
                AttributeError,
                name=name,
            )
        return best

    def _best(self) -> LDA | QDA:
        if not hasattr(self, "best_estimator_"):
            raise not_fitted(type(self).__name__)
        return self.best_estimator_

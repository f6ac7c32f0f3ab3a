"""The estimators with a density, and so with posteriors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core import Output
from .._inputs.arguments import thread_count
from .._model import derived
from .._support.errors import error
from .._support.types import Array, Data, Floats
from .base import Discriminant

if TYPE_CHECKING:
    from typing_extensions import Self


class Gaussian(Discriminant):
    def predict_proba(self, X: Data) -> Floats:
        """The posteriors of X, rows by `classes_`."""
        return self._scores(self._predictor(), X, Output.posterior)

    def predict_log_proba(self, X: Data) -> Floats:
        """The log posteriors of X, which stay accurate where the posteriors underflow."""
        return self._scores(self._predictor(), X, Output.log_posterior)

    def predict_proba_one(self, x: Data, *, out: Floats | None = None) -> Floats:
        """The posteriors of one row.

        Parameters
        ----------
        x : array-like of shape (n_features,), or dict
            As for `predict_one`.
        out : float64 array of shape (n_classes,), optional
            Receives the posteriors, which spares an allocation.
        """
        state = self._state or self._learned()
        fitted = state.fitted
        posteriors = np.empty(len((fitted or state.schema).classes)) if out is None else out
        if not isinstance(posteriors, np.ndarray):
            raise error("type", "out must be a float64 array with one value per class", TypeError)
        if (fitted.core.posterior_one if fitted else state.posterior_row)(x, posteriors):
            return posteriors
        row = state.dense_row(x)
        if fitted or not state.posterior_row(row, posteriors):
            fitted = self._predictor()
            posteriors = np.empty(len(fitted.classes)) if out is None else out
            if not fitted.core.posterior_one(row, posteriors):
                posteriors[:] = self._scores(fitted, row[None], Output.posterior)[0]
        return posteriors

    def mahalanobis(self, X: Data) -> Floats:
        """Squared distances to the class means, rows by classes, over the `rank_` kept columns."""
        return self._scores(self._model(), X, Output.distance)

    def score_samples(self, X: Data) -> Floats:
        """The log density of each row of X under the mixture of the classes."""
        return self._scores(self._model(), X, Output.log_density)[:, 0]

    def marginal(self, features: Data) -> Self:
        """A fitted copy for only some of the columns, as when a channel has died.

        It keeps the priors and the decision, and has no statistics.

        Parameters
        ----------
        features : sequence of int, str or bool
            Positions or names, in the order that the copy takes them, or a mask. A mask
            with labels, such as a Series, is matched to the columns by name.
        """
        fitted = derived.marginal(self._model(), features, thread_count(self.n_threads))
        return self._fitted_copy(fitted, self._learned().settings)

    def adapt(
        self, X: Data, y: Data = None, keep_means: float = 0.0, keep_covariance: float = 1.0
    ) -> Self:
        """A fitted copy that has moved towards new rows, as after a sensor is put on again.

        It keeps the priors and the decision, and has no statistics.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
        y : array-like of shape (n_rows,), optional
            Some or all of the classes; the others stay. Without labels, all means move alike, so X
            should hold the classes in the proportions of `priors_`, and `robust` leaves no row out.
        keep_means : float, default 0.0
            The share of the old means, from 0 to 1. The rest is the new rows'.
        keep_covariance : float, default 1.0
            Likewise, with labels. At 1, one row of a class is enough.
        """
        fitted = derived.adapted(self._model(), self._settings(), X, y, keep_means, keep_covariance)
        return self._fitted_copy(fitted, self._learned().settings)

    @property
    def priors_(self) -> Floats:
        """The priors in force."""
        return self._model().core.priors

    @property
    def temperature_(self) -> float:
        """The temperature in force, whether given or chosen by the fit."""
        return self._model().core.temperature

    @property
    def outliers_(self) -> Array:
        """After a fit with `robust=True`, whether each of its rows was left out."""
        return self._model().outlier_mask

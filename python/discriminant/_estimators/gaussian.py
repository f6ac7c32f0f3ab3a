"""The estimators with a density, and so with posteriors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core import Output
from .._model import derived
from .._model.rejection import Reject, from_fields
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

        It equals a fit to those columns, and can go on learning. A model without statistics keeps
        its regularisation and its dropped columns instead.

        Parameters
        ----------
        features : sequence of int, str or bool
            Positions or names, in the order that the copy takes them, or a mask. A mask
            with labels, such as a Series, is matched to the columns by name.
        """
        state = derived.marginal(self._learned(), self._resumed_settings(), features)
        copy = self._copy_with(state)
        if state.settings.n_components is not None:
            copy.set_params(n_components=min(state.settings.n_components, state.schema.features))
        return copy

    def adapt(
        self,
        X: Data,
        y: Data = None,
        keep_means: float | None = None,
        keep_covariance: float | None = None,
    ) -> Self:
        """A fitted copy that has moved towards new rows, as after a sensor is put on again.

        It keeps the priors and the decision, and can go on learning if this model can.

        Parameters
        ----------
        X : array-like, data frame or Dask collection of shape (n_rows, n_features)
            It may have missing values under `missing='marginalize'`.
        y : array-like of shape (n_rows,), optional
            Some or all of the classes; the others keep their means. One row of a class is enough.
            Without labels, all the means move alike, whatever the classes' shares of X.
        keep_means : float or None, optional
            The share of the old means, from 0 to 1. The rest is the new rows'. By default it is
            high if the new rows are few or much like the old, and low if they have moved far.
        keep_covariance : float or None, optional
            Likewise, with labels.
        """
        settings, keep = self._resumed_settings(), (keep_means, keep_covariance)
        return self._copy_with(derived.adapted(self._learned(), settings, X, y, *keep))

    @property
    def reject_(self) -> Reject | None:
        """The `Reject` in force. For a `rate`, it has the `max_distance` that the fit found."""
        model = self._model()
        return from_fields(model.core.options.fields, model.classes)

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

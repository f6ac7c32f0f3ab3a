"""The tables of a classical discriminant analysis."""

import math
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._estimators.conventions import Classifier
from ..._estimators.statistics import ClassStatistics
from ..._model.named_statistics import NamedStatistics
from ..._support.errors import error, warn
from ..._support.tables import as_html, as_text
from ..._support.types import Data, Floats, frozen
from .complete_rows import gather_complete
from .tables import Figures, tables_of


class Significance(NamedTuple):
    """A statistic with its degrees of freedom and p-value: numbers, or arrays of several."""

    statistic: Any
    df: Any
    p_value: Any


class Summary:
    """Whether the classes differ, along which axes, and through which features.

    `summary` makes one, and it prints as tables. The axes are those of `LDA(ddof=1).transform`.
    Classes are in the order of their sorted labels, and features in that of the columns.
    """

    def __init__(self, figures: Figures) -> None:
        self._figures = figures

    def __setstate__(self, state: dict[str, Any]) -> None:
        figures = state["_figures"]
        if not figures.rao:
            # Release 0.2.0 had only the chi-squared tests, whose p-values such a pickle keeps.
            figures = figures._replace(
                rao=[(math.nan, math.nan, test[3]) for test in figures.wilks],
                box_p_value=figures.box[3] if figures.box else math.nan,
                within_df=float(figures.counts.sum()) - len(figures.counts),
            )
        self._figures = figures

    @property
    def eigenvalues(self) -> Floats:
        """For each axis, the sum of squares between the classes over that within them."""
        return frozen(self._figures.eigenvalues)

    @property
    def canonical_correlations(self) -> Floats:
        """Of each axis with the classes."""
        return frozen(self._figures.correlations)

    @property
    def standardized_coefficients(self) -> Floats:
        """Features by axes: the weights of features of unit variance within classes.

        They are 0 for a column that was dropped as constant or collinear.
        """
        return frozen(self._figures.coefficients.T)

    @property
    def structure(self) -> Floats:
        """Features by axes: their correlations within classes. NaN for a constant column."""
        return frozen(self._figures.structure.T)

    @property
    def centroids(self) -> Floats:
        """Classes by axes: the projected means."""
        return frozen(self._figures.centroids.T)

    @property
    def wilks(self) -> Significance:
        """Wilks' lambda of the axes from each one on, as three arrays.

        The p-value is that of Rao's F, and `df` is that of its numerator.
        """
        statistic, _, df, _ = frozen(np.array(self._figures.wilks).T)
        return Significance(statistic, df, frozen(np.array(self._figures.rao)[:, 2]))

    @property
    def wilks_chi_squared(self) -> Significance:
        """Bartlett's test of `wilks`, as SPSS prints it. With few rows its p-value is too small."""
        return Significance(*frozen(np.array(self._figures.wilks).T)[1:])

    @property
    def univariate(self) -> Significance:
        """Each feature's one-way F and p-value, which are NaN if it is constant. `df` is a pair."""
        figures = self._figures
        return Significance(frozen(figures.f), figures.f_df, frozen(figures.f_p_values))

    @property
    def box_m(self) -> Significance | None:
        """Box's M, or None if a class is singular or the statistics are pooled.

        `df` is the number of constraints that equal covariances meet. The p-value is that of a
        scaled chi-squared distribution with M's exact mean and variance.
        """
        box = self._figures.box
        return None if box is None else Significance(box[0], box[2], self._figures.box_p_value)

    @property
    def box_m_chi_squared(self) -> Significance | None:
        """Box's own chi-squared test of `box_m`. With a small class its p-value is too small."""
        box = self._figures.box
        return None if box is None else Significance(*box[1:])

    def __repr__(self) -> str:
        return as_text(list(tables_of(self._figures)))

    def _repr_html_(self) -> str:
        return as_html(list(tables_of(self._figures)))


def summary(X: Data, y: Data = None, sample_weight: Data = None) -> Summary:
    """The tables of a linear discriminant analysis, as a paper reports them.

    Constant and collinear columns are dropped, with a warning. The tests assume independent
    Gaussian rows, and all but Box's assume equal covariances.

    Parameters
    ----------
    X : array-like, data frame or Dask collection of shape (n_rows, n_features), or ClassStatistics
        Finite numbers, in at least as many rows as there are features and classes together.
        Statistics are refused if a fit estimated missing values in them, or left out outliers.
    y : array-like of shape (n_rows,)
        Labels. Leave them out with statistics.
    sample_weight : array-like of shape (n_rows,), optional
        Whole weights are frequencies. With any other, each class counts as Kish's effective number
        of rows, with its weighted mean and covariance.

    Raises
    ------
    SingularCovarianceError
        If the rows are too few, or a column separates the classes without varying within them.

    Examples
    --------
    >>> report = summary([[1], [2], [3], [5], [6], [7]], list("aaabbb"))
    >>> report.univariate.statistic.round(9).tolist(), report.wilks.p_value.round(3).tolist()
    ([24.0], [0.008])
    """
    if isinstance(X, Classifier):
        raise error(
            "type",
            "summary takes rows or statistics, not a model; pass X and y, or the model's "
            "statistics_",
            TypeError,
        )
    if not isinstance(X, ClassStatistics):
        return _summary_of(gather_complete(X, y, sample_weight, _core.Scatter.per_class).statistics)
    if y is not None or sample_weight is not None:
        raise error("option", "statistics already hold the labels and weights; pass them alone")
    if (named := X._named) is None or not X.counts.any():
        raise error("shape", "the statistics have no rows; update them with some")
    seen = named.schema.classes[X.counts > 0]
    return _summary_of(
        NamedStatistics(named.over(seen, reuse=True), named.schema._replace(classes=seen))
    )


def _summary_of(statistics: NamedStatistics) -> Summary:
    core, schema, _ = statistics
    with schema.naming() as names:
        sizes, figures, box_notes, found = _core.summarize(core)
    warnings = names.warnings(found)
    warn(*warnings)
    notes = [str(each) for each in warnings if vars(each)["cause"] != "collinearity"]
    if sizes.tolist() != core.weights.tolist():
        notes.append("The weights are not whole numbers, so the rows are Kish's effective ones.")
    return Summary(Figures(schema, sizes, notes, names.warnings(box_notes), *figures))

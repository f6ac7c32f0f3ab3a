"""The tables of a classical discriminant analysis."""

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
        """Wilks' lambda of the axes from each one on, with Bartlett's test, as three arrays."""
        statistic, _, df, p_value = frozen(np.array(self._figures.wilks).T)
        return Significance(statistic, df, p_value)

    @property
    def univariate(self) -> Significance:
        """Each feature's one-way F and p-value, which are NaN if it is constant. `df` is a pair."""
        figures = self._figures
        return Significance(frozen(figures.f), figures.f_df, frozen(figures.f_p_values))

    @property
    def box_m(self) -> Significance | None:
        """Box's M, with the `df` and `p_value` of its chi-squared. It warns if the rows are few.

        It is None if a class is singular or the statistics are pooled.
        """
        box = self._figures.box
        if box is not None:
            warn(*self._figures.box_notes)
        return None if box is None else Significance(box[0], *box[2:])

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
    y : array-like of shape (n_rows,)
        Labels. Leave them out with statistics.
    sample_weight : array-like of shape (n_rows,), optional
        Frequencies: a row of weight 2 counts as two rows.

    Raises
    ------
    SingularCovarianceError
        If the rows are too few, or a column separates the classes without varying within them.

    Examples
    --------
    >>> report = summary([[1], [2], [3], [5], [6], [7]], list("aaabbb"))
    >>> report.univariate.statistic.round(9).tolist(), report.wilks.p_value.round(3).tolist()
    ([24.0], [0.009])
    """
    if isinstance(X, Classifier):
        raise error(
            "type",
            "summary takes rows or statistics, not a model; pass X and y, or the model's "
            "statistics_",
            TypeError,
        )
    if not isinstance(X, ClassStatistics):
        gathered = gather_complete(X, y, sample_weight, _core.Scatter.per_class)
        return _summary_of(gathered.statistics, gathered.are_counts)
    if y is not None or sample_weight is not None:
        raise error("option", "statistics already hold the labels and weights; pass them alone")
    if (named := X._named) is None or not X.counts.any():
        raise error("shape", "the statistics have no rows; update them with some")
    seen = named.schema.classes[X.counts > 0]
    return _summary_of(
        NamedStatistics(named.over(seen, reuse=True), named.schema._replace(classes=seen))
    )


def _summary_of(statistics: NamedStatistics, are_counts: bool = True) -> Summary:
    core, schema, _ = statistics
    with schema.naming() as names:
        figures, box_notes, found = _core.summarize(core, are_counts)
    warnings = names.warnings(found)
    warn(*warnings)
    notes = [str(each) for each in warnings if vars(each)["cause"] != "collinearity"]
    return Summary(
        Figures(schema, np.array(core.weights), notes, names.warnings(box_notes), *figures)
    )

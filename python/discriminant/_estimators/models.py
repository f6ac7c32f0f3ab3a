"""The five estimators, and the options that they take."""

import os
from typing import Literal, TypeAlias

from .._core import Kind
from .._model import files
from .._model.rejection import Reject
from .._model.settings import Option
from .._support.types import Data, Floats
from .declaration import declared
from .gaussian import Gaussian
from .projecting import Projecting

OPTIONS = {
    "priors": Option(
        "vector",
        "'uniform' or a sequence of probabilities, in the order of the sorted labels",
        "One for each of the sorted labels, or a dict or Series by label, summing to 1. By "
        "default, the classes' shares. 'uniform' is equal over the classes that have rows.",
        ("P,P", "in the order of the sorted labels, or uniform"),
        switch=("uniform_priors", "uniform"),
    ),
    "costs": Option(
        "matrix",
        "a square matrix with true classes in rows, in the order of the sorted labels",
        "`costs[i][j]` is the cost of predicting class j for true class i. `predict` then "
        "minimises the expected cost. A frame is matched by label. It excludes `threshold`.",
        ("'C,C;C,C'", "true classes in rows"),
    ),
    "threshold": Option(
        "or_none",
        "a number",
        "Of two classes, `classes_[1]` is predicted where `decision_function` is above this.",
        ("T", "predict the second class above this score"),
    ),
    "temperature": Option(
        "or_none",
        "None or a positive number",
        "Divides the log likelihoods, before the priors, `threshold` and `costs`. Above 1 it makes "
        "the posteriors less sure. By default the fit chooses it, and it is 1 if the rows are "
        "ample. `cross_validate` finds the best one.",
        ("T", "divide the log likelihoods by this (default: as the rows require)"),
    ),
    "reject": Option(
        "reject",
        "None or a Reject",
        "Gives a row another label if the class chosen for it is too improbable or too far away.",
        (
            "LABEL",
            "predict this for a row that fails --min-posterior, --max-distance or --reject-rate",
        ),
    ),
    "ddof": Option(
        "bit",
        "0 or 1",
        "0 gives maximum-likelihood covariances, and 1 unbiased ones, as in R, MATLAB and "
        "scikit-learn's default solver before 1.9.",
        (None, "0 is maximum likelihood (default), 1 unbiased"),
    ),
    "shrinkage": Option(
        "or_none",
        "None, 'auto' or a number from 0 to 1",
        "By default the model is regularised as far as the rows are few, and not at all if they "
        "are ample. 0 always gives the textbook model. A number up to 1 moves each covariance that "
        "far towards `shrinkage_target`, and 'auto' by an estimated amount even if the rows are "
        "ample. The naive models take only None or 0.",
        ("A", "0 (the textbook) to 1, or auto (default: as the rows require)"),
        switch=("auto_shrinkage", "auto"),
    ),
    "shrinkage_target": Option(
        "choice",
        ("diagonal", "identity"),
        "Where shrinkage leads: to the covariance's own diagonal, which is free of units, or as in "
        "scikit-learn to a multiple of the identity, which suits only columns in one unit.",
        (None, "identity suits only columns in one unit (lda, qda; default: diagonal)"),
        switch=("diagonal_target", "diagonal"),
    ),
    "pooling": Option(
        "number",
        "a number from 0 to 1",
        "The share of the pooled covariance in each class's, from 0 to 1.",
        ("Q", "0 to 1 (qda, naive-qda)"),
    ),
    "n_components": Option(
        "count",
        None,
        "How many axes `transform` keeps, by default all. It changes no prediction.",
        ("N", "axes of the projection (lda)"),
    ),
    "within": Option(
        "choice",
        ("sum", "pooled"),
        "The within-class matrix: the sum of the two covariances, or LDA's pooled one.",
        (None, "the within-class scatter (fisher)"),
        switch=("fisher_pooled", "pooled"),
    ),
    "on_singular": Option(
        "choice",
        ("regularize", "raise"),
        "Where no maximum-likelihood model exists: repair the covariance and warn, or raise "
        "`SingularCovarianceError`. 'raise' also turns off the regularisation for few rows.",
        (None, "(default: regularize)"),
        switch=("regularize", "regularize"),
    ),
    "missing": Option(
        "choice",
        ("raise", "marginalize"),
        "'marginalize' scores a row by the values that it has, and `fit` maximises the likelihood "
        "of those by EM. Streams and Dask still learn only from complete rows.",
        (None, "marginalize: use the values that a row has; the fit holds the rows in memory"),
        switch=("marginalize", "marginalize"),
    ),
    "robust": Option(
        "flag",
        None,
        "`fit` leaves out the rows that lie far from their class, and marks them in `outliers_`. "
        "It needs all the rows at once.",
        (None, "leave out rows that lie far from their class; holds the rows in memory"),
    ),
    "half_life": Option(
        "or_none",
        "None or a number of rows",
        "A row that is t rows old weighs 2 ** (-t / half_life). Each absence of its class adds at "
        "most `half_life` to t. By default nothing is forgotten.",
        ("ROWS", "halve a row's weight at this age"),
    ),
    "forgetting": Option(
        "choice",
        ("row", "class"),
        "What ages a row under `half_life`: every later row, or only those of its own class, so "
        "that rare and common classes remember equally many rows.",
        (None, "which later rows age a row: all, or its class's (default: row)"),
        switch=("class_forgetting", "class"),
    ),
    "n_threads": Option(
        "count",
        None,
        "The most threads to use, by default one for each CPU. No result depends on it.",
        ("N", "(default: all processors)"),
    ),
}


@declared(Kind.lda, OPTIONS)
class LDA(Gaussian, Projecting):
    """Linear discriminant analysis: Gaussian classes that share one covariance.

    Examples
    --------
    >>> X, y = [[0, 1], [1, 0], [1, 2], [5, 4], [6, 6], [7, 5]], list("aaabbb")
    >>> model = LDA().fit(X, y)
    >>> model.predict([[1, 1], [6, 5]]).tolist()
    ['a', 'b']
    >>> model.transform(X).shape
    (6, 1)
    """

    priors: Data = None
    costs: Data = None
    threshold: float | None = None
    temperature: float | None = None
    reject: Reject | None = None
    ddof: int = 0
    shrinkage: float | Literal["auto"] | None = None
    shrinkage_target: Literal["diagonal", "identity"] = "diagonal"
    n_components: int | None = None
    on_singular: Literal["regularize", "raise"] = "regularize"
    missing: Literal["raise", "marginalize"] = "raise"
    robust: bool = False
    half_life: float | None = None
    forgetting: Literal["row", "class"] = "row"
    n_threads: int | None = None

    @property
    def shrinkage_(self) -> float:
        """The amount used, whether given, chosen or a repair; 0 for none."""
        return float(self._shrinkages()[0])

    @property
    def scalings_(self) -> Floats:
        """Features by axes. Each axis has unit within-class variance."""
        return self._model().projection.directions.reshape(-1, self.n_features_in_).T

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each axis's share of the between-class variance."""
        return self._model().projection.variance_ratios


@declared(Kind.qda, OPTIONS)
class QDA(Gaussian):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    Examples
    --------
    >>> model = QDA().fit([[-1], [0], [1], [-9], [0], [9]], ["calm"] * 3 + ["wild"] * 3)
    >>> model.predict([[-5], [0], [5]]).tolist()
    ['wild', 'calm', 'wild']
    """

    priors: Data = None
    costs: Data = None
    threshold: float | None = None
    temperature: float | None = None
    reject: Reject | None = None
    ddof: int = 0
    shrinkage: float | Literal["auto"] | None = None
    shrinkage_target: Literal["diagonal", "identity"] = "diagonal"
    pooling: float = 0.0
    on_singular: Literal["regularize", "raise"] = "regularize"
    missing: Literal["raise", "marginalize"] = "raise"
    robust: bool = False
    half_life: float | None = None
    forgetting: Literal["row", "class"] = "row"
    n_threads: int | None = None

    @property
    def shrinkage_(self) -> Floats:
        """The share of the shrinkage target in each class's covariance. NaN without rows."""
        return self._shrinkages()


@declared(Kind.naive_lda, OPTIONS)
class NaiveLDA(Gaussian):
    """Diagonal LDA: independent features, whose variances the classes share.

    Examples
    --------
    >>> NaiveLDA().fit([[0, 0], [2, 4], [5, 1], [7, 5]], [0, 0, 1, 1]).covariance_
    array([1., 4.])
    """

    priors: Data = None
    costs: Data = None
    threshold: float | None = None
    temperature: float | None = None
    reject: Reject | None = None
    ddof: int = 0
    shrinkage: Literal[0] | None = None
    on_singular: Literal["regularize", "raise"] = "regularize"
    missing: Literal["raise", "marginalize"] = "raise"
    robust: bool = False
    half_life: float | None = None
    forgetting: Literal["row", "class"] = "row"
    n_threads: int | None = None

    coef_ = vars(Projecting)["coef_"]
    intercept_ = vars(Projecting)["intercept_"]


@declared(Kind.naive_qda, OPTIONS)
class NaiveQDA(Gaussian):
    """Diagonal QDA, or Gaussian naive Bayes: independent features with variances per class.

    Examples
    --------
    >>> NaiveQDA(shrinkage=0).fit([[-1], [1], [-3], [3]], [0, 0, 1, 1]).predict_proba([[0]])
    array([[0.75, 0.25]])
    """

    priors: Data = None
    costs: Data = None
    threshold: float | None = None
    temperature: float | None = None
    reject: Reject | None = None
    ddof: int = 0
    shrinkage: Literal[0] | None = None
    pooling: float = 0.0
    on_singular: Literal["regularize", "raise"] = "regularize"
    missing: Literal["raise", "marginalize"] = "raise"
    robust: bool = False
    half_life: float | None = None
    forgetting: Literal["row", "class"] = "row"
    n_threads: int | None = None


@declared(Kind.fisher, OPTIONS)
class FisherDiscriminant(Projecting):
    """The direction that best separates two classes, with no assumption about their densities.

    Examples
    --------
    >>> model = FisherDiscriminant().fit([[0], [2], [6], [8]], [0, 0, 1, 1])
    >>> model.direction_, model.threshold_
    (array([1.]), 4.0)
    """

    within: Literal["sum", "pooled"] = "sum"
    threshold: float | None = None
    shrinkage: float | Literal["auto"] | None = None
    on_singular: Literal["regularize", "raise"] = "regularize"
    half_life: float | None = None
    forgetting: Literal["row", "class"] = "row"
    n_threads: int | None = None

    shrinkage_ = vars(LDA)["shrinkage_"]

    @property
    def direction_(self) -> Floats:
        """Of unit length, pointing from `classes_[0]` to `classes_[1]`."""
        direction: Floats = self.coef_[0]
        return direction

    @property
    def criterion_(self) -> float:
        """Between-class over within-class variance along `direction_`."""
        return self._model().core.criterion

    @property
    def threshold_(self) -> float:
        """The cut on `transform`: the midpoint of the projected means, plus `threshold`.

        With few rows, the midpoint is corrected for the noise in each mean.
        """
        model = self._model()
        return model.core.cut - float(model.linear_form[1][0])


Estimator: TypeAlias = LDA | QDA | NaiveLDA | NaiveQDA | FisherDiscriminant


def load(path: str | os.PathLike[str]) -> Estimator:
    """The estimator that `save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path-like
        A .dsc file of this or any earlier release.
    """
    file = files.read(path)
    kind, models = file.options.kind, (LDA, QDA, NaiveLDA, NaiveQDA, FisherDiscriminant)
    return next(model for model in models if model._kind == kind)._from_file(file)

"""Cross-validation, tuning and permutation tests."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import discriminant as da
import peers
from case import US, Call, Case, Shape, data, words
from peers import Array

PLAIN = "our fit and predict_proba"
SEARCH = "GridSearchCV over our QDA"
LOGISTIC = "LogisticRegressionCV"
#: scikit-learn's loops run in this process, and in one for each core.
JOBS = (1, -1)


def call_on(work: Callable[[Array, Array], Any], shape: Shape) -> Call:
    return partial(work, *data(*shape))


def splits(X: Array, y: Array, cv: int, shuffled: bool = False) -> Any:
    from sklearn.model_selection import PredefinedSplit

    return PredefinedSplit(folds(X, y, cv, shuffled))


def folds(X: Array, y: Array, cv: int, shuffled: bool) -> Array:
    own = da.cross_validate(da.NaiveLDA(), X[:, :1], y, cv).folds
    return np.random.default_rng(0).permutation(own) if shuffled else own


def our_posteriors(kind: str, shape: Shape, shuffled: bool) -> Call:
    X, y = data(*shape)
    cv = folds(X, y, 10, shuffled) if shuffled else 10
    return lambda: da.cross_validate(getattr(da, kind)(), X, y, cv).posteriors


def their_posteriors(kind: str, shape: Shape, shuffled: bool, solver: str, jobs: int) -> Call:
    from sklearn.model_selection import cross_val_predict

    X, y = data(*shape)
    model = peers.scikit_learn(kind, solver).set_params(priors=np.bincount(y) / len(y))
    cv = splits(X, y, 10, shuffled)
    return partial(cross_val_predict, model, X, y, cv=cv, method="predict_proba", n_jobs=jobs)


def fit_and_score(kind: str, X: Array, y: Array) -> Array:
    return getattr(da, kind)().fit(X, y).predict_proba(X)


def folds_case(kind: str, shape: Shape, shuffled: bool, targets: dict[str, float]) -> Case:
    contenders = {
        US: partial(our_posteriors, kind, shape, shuffled),
        PLAIN: partial(call_on, partial(fit_and_score, kind), shape),
    }
    for solver in peers.SOLVERS[kind][1:]:  # svd is never the fastest here, and very slow
        for jobs in JOBS:
            theirs = partial(their_posteriors, kind, shape, shuffled, solver, jobs)
            contenders[f"scikit-learn: {solver}, n_jobs={jobs}"] = theirs
    name = f"{kind} posteriors in 10 {'shuffled ' * shuffled}folds, {words(shape)}"
    return Case("validation", name, contenders, targets, lambda p: p.argmax(1), unlike=(PLAIN,))


def tuned(X: Array, y: Array) -> Any:
    return da.DiscriminantCV().fit(X, y)


def searched(shape: Shape, jobs: int) -> Call:
    """It does less: one criterion, and no temperature."""
    from sklearn.model_selection import GridSearchCV

    X, y = data(*shape)
    cells = tuned(X, y).cv_results_
    grid = {name: np.unique(cells[name]) for name in ("pooling", "shrinkage")}
    model, cv = da.QDA(shrinkage_target="diagonal"), splits(X, y, 5)
    return partial(GridSearchCV(model, grid, scoring="neg_log_loss", cv=cv, n_jobs=jobs).fit, X, y)


def embeddings(rows: int, features: int, classes: int) -> tuple[Array, Array]:
    """Rows of length 1 whose variances decay along rotated axes, as those of sentences do."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    X = rng.standard_normal((rows, features)) + 0.35 * rng.standard_normal((classes, features))[y]
    X /= np.sqrt(10 + np.arange(features))
    X = X @ np.linalg.qr(rng.standard_normal((features, features)))[0]
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def our_search(shape: Shape) -> Call:
    return partial(tuned, *embeddings(*shape))


def logistic_search(shape: Shape, jobs: int) -> Call:
    from sklearn.linear_model import LogisticRegressionCV

    return partial(LogisticRegressionCV(n_jobs=jobs).fit, *embeddings(*shape))


def our_test(shrinkage: Any, X: Array, y: Array) -> Any:
    """The classes are of one size, so our balanced accuracy is scikit-learn's plain accuracy."""
    target = "diagonal" if shrinkage == "auto" else "identity"  # as in scikit-learn
    model = da.LDA(shrinkage=shrinkage, shrinkage_target=target)
    return da.permutation_test(model, X, y, n_permutations=999)


def their_test(shape: Shape, shrinkage: Any, solver: str, jobs: int) -> Call:
    from sklearn.model_selection import permutation_test_score

    X, y = data(*shape)
    model = peers.scikit_learn("LDA", solver).set_params(shrinkage=shrinkage or None)
    options = {"cv": splits(X, y, 5), "n_permutations": 999, "n_jobs": jobs}
    return partial(permutation_test_score, model, X, y, **options)


def validation_cases() -> Iterator[Case]:
    main = (1_000_000, 32, 10)
    yield folds_case("LDA", main, False, {PLAIN: 1 / 2, "scikit-learn": 50})
    yield folds_case("LDA", main, True, {PLAIN: 1 / 4})

    shape = (2000, 32, 5)
    contenders = {US: partial(call_on, tuned, shape)}
    contenders |= {f"{SEARCH}: n_jobs={jobs}": partial(searched, shape, jobs) for jobs in JOBS}
    yield Case("validation", f"DiscriminantCV, {words(shape)}", contenders, {SEARCH: 15}, None)

    shape = (75 * 30, 384, 75)
    contenders = {US: partial(our_search, shape)}
    contenders |= {f"{LOGISTIC}: n_jobs={n}": partial(logistic_search, shape, n) for n in JOBS}
    yield Case("embeddings", f"DiscriminantCV, {words(shape)}", contenders, {LOGISTIC: 3}, None)

    shape = (200, 64, 2)
    for shrinkage, solvers, target in (
        (0, peers.SOLVERS["LDA"], 200),
        (0.1, ["lsqr"], 150),
        ("auto", ["lsqr"], 150),
    ):
        contenders = {US: partial(call_on, partial(our_test, shrinkage), shape)}
        for solver in solvers:
            for jobs in JOBS:
                theirs = partial(their_test, shape, shrinkage, solver, jobs)
                contenders[f"scikit-learn: {solver}, n_jobs={jobs}"] = theirs
        name = f"LDA(shrinkage={shrinkage!r}), 999 permutations in 5 folds, {words(shape)}"
        outcome = None if shrinkage == "auto" else lambda result: result[0]  # their amount differs
        yield Case("validation", name, contenders, {"scikit-learn": target}, outcome)

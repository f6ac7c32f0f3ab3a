"""Fits on rows with missing values."""

import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.utils.estimator_checks import check_estimators_pickle

import discriminant as da
from support import close, clouds, each_gaussian, peak_growth, same, with_missing_values

X, Y = clouds([90, 70, 80], 4)
X = X + X[:, :1]
ROWS = with_missing_values(X, 0.25)
each_full = pytest.mark.parametrize("Model", [da.LDA, da.QDA])


def em_step(rows, y, means, covariances):
    """The textbook's. Returns each class's next mean and expected scatter."""
    results = []
    for k, (mean, C) in enumerate(zip(means, covariances, strict=True)):
        filled, scatter = rows[y == k].copy(), np.zeros_like(C)
        for row in filled:
            seen = ~np.isnan(row)
            slopes = np.linalg.solve(C[seen][:, seen], C[seen]).T
            row[:] = mean + slopes @ (row - mean)[seen]
            scatter += C - slopes @ C[seen]
        residuals = filled - filled.mean(axis=0)
        results.append((filled.mean(axis=0), scatter + residuals.T @ residuals))
    return map(np.array, zip(*results, strict=True))


@pytest.mark.kernel
@each_gaussian
def test_the_fit_is_a_fixed_point_of_em(Model):
    model = Model(missing="marginalize").fit(ROWS, Y)
    naive, pooled = "Naive" in Model.__name__, "LDA" in Model.__name__
    C = model.covariance_[..., None] * np.eye(4) if naive else model.covariance_
    C = np.broadcast_to(C, (3, 4, 4))
    means, scatters = em_step(ROWS, Y, model.means_, C)
    after = scatters.sum(axis=0) / len(Y) if pooled else scatters / np.bincount(Y)[:, None, None]
    close(means, model.means_, 1e-7)
    close(np.diagonal(after, 0, -2, -1) if naive else after, model.covariance_, 1e-7)
    close(model.priors_, np.bincount(Y) / len(Y))


def test_a_slow_fit_reaches_andersons_closed_form():
    X, y = clouds([2000, 2000], 2)
    X[:, 1] += X[:, 0]
    X[np.arange(4000) % 50 > 0, 1] = np.nan
    model = da.QDA(missing="marginalize").fit(X, y)
    for k in range(2):
        first, (u, v) = X[y == k, 0], X[(y == k) & ~np.isnan(X[:, 1])].T
        slope, intercept = np.polyfit(u, v, 1)
        close(model.means_[k], [first.mean(), intercept + slope * first.mean()], 1e-6)
        expected = first.var() * np.outer([1, slope], [1, slope]) + np.diag(
            [0, np.var(v - slope * u)]
        )
        close(model.covariance_[k], expected, 1e-6)


def test_a_class_with_few_complete_rows_gets_one_row_of_the_pooled_diagonal():
    rows = X.copy()
    own = np.flatnonzero(Y == 1)[3:]
    rows[own, own % 4] = np.nan
    model = da.QDA(missing="marginalize").fit(rows, Y)
    pooled = da.NaiveLDA(missing="marginalize").fit(rows, Y).covariance_
    _, scatters = em_step(rows, Y, model.means_, model.covariance_)
    close(model.covariance_[1], (scatters[1] + np.diag(pooled)) / 71, 1e-7)
    close(model.covariance_[0], np.cov(X[Y == 0].T, ddof=0))


@each_gaussian
def test_complete_rows_give_the_default_fit_bit_for_bit(Model):
    weights = np.arange(len(Y)) % 5
    rows = np.where(weights[:, None] == 0, np.nan, X)
    same(
        Model(missing="marginalize").fit(rows, Y, weights).covariance_,
        Model().fit(X, Y, weights).covariance_,
    )


@each_gaussian
def test_weights_offsets_units_and_threads(Model):
    exact, weights = (ROWS * 64).round() / 64, np.arange(len(Y)) % 4
    expected = (
        Model(missing="marginalize")
        .fit(exact.repeat(weights, 0), Y.repeat(weights))
        .predict_proba(exact)
    )
    moved = (exact + 2.0**40) * 2.0 ** np.array([-300, 0, 7, 300])
    for scale in (1, 1e-9):
        model = Model(missing="marginalize").fit(moved, Y, weights * scale)
        close(model.predict_proba(moved), expected, 1e-6)
    rows, y = clouds([3000] * 5, 6)
    one, many = (
        Model(missing="marginalize", n_threads=n).fit(with_missing_values(rows, 0.1), y)
        for n in (1, 2)
    )
    same(one.covariance_, many.covariance_)


def test_regularisation_acts_on_the_expected_statistics():
    plain = da.QDA(missing="marginalize").fit(ROWS, Y)
    options = {"ddof": 1, "pooling": 0.3, "shrinkage": "auto"}
    model = da.QDA(missing="marginalize", **options).fit(ROWS, Y)
    close(model.covariance_, da.QDA(**options).fit_statistics(plain.statistics_).covariance_)
    by_class = da.LDA(missing="marginalize", forgetting="class").fit(ROWS, Y)
    close(by_class.covariance_, da.LDA(missing="marginalize").fit(ROWS, Y).covariance_)


@each_full
def test_collinear_and_constant_columns_are_dropped(Model):
    rows = with_missing_values(np.c_[X, X[:, 0] - 2 * X[:, 2], np.full(len(Y), 0.1)], 0.1)
    with pytest.warns(da.CollinearityWarning):
        model = Model(missing="marginalize").fit(rows, Y)
    assert model.rank_ == 4
    ideal = Model().fit(X, Y).predict_proba(X)
    assert (
        np.abs(model.predict_proba(np.c_[X, X[:, 0] - 2 * X[:, 2], Y * np.nan]) - ideal).mean()
        < 0.02
    )


@pytest.mark.parametrize("features", [40, 3000])
def test_fewer_rows_than_features_keep_each_columns_moments(features):
    X, y = clouds([12, 14], features, gap=6)
    rows = with_missing_values(X, 0.1)
    model = da.LDA(missing="marginalize", shrinkage=1, shrinkage_target="diagonal").fit(rows, y)
    close(model.predict_proba(X), da.NaiveLDA(missing="marginalize").fit(rows, y).predict_proba(X))
    assert da.QDA(missing="marginalize").fit(rows, y).score(X, y) == 1
    with pytest.warns(da.SingularCovarianceWarning):
        assert da.QDA(missing="marginalize", shrinkage=0).fit(rows, y).score(X, y) == 1


def test_a_fit_that_does_not_converge_says_so():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 17)), np.arange(40) % 2
    X[rng.random(X.shape) < 0.5] = np.nan
    weights = rng.exponential(size=40) ** 6  # a few rows hold nearly all the information
    with pytest.warns(UserWarning, match="did not converge.*pooled covariance.*column") as caught:
        da.LDA(missing="marginalize").fit(X, y, sample_weight=weights)
    assert caught[0].message.cause == "not_converged"


@each_gaussian
def test_a_column_that_a_class_never_has_is_named(Model):
    model, labels = Model(missing="marginalize").fit(X, Y), np.array(list("abc"))[Y]
    frame = pd.DataFrame(X, columns=list("pqrs")).mask(np.outer(Y == 2, [0, 1, 0, 0]) > 0)
    with pytest.raises(ValueError, match="column 'q' is missing in every row of class 'c'"):
        model.fit(frame, labels)
    with pytest.raises(ValueError, match="column 'p' is missing in every row; leave it out"):
        model.fit(frame * np.nan, labels)
    same(model.classes_, [0, 1, 2])


def with_few_values(X, y, column, counts):
    rows = X.copy()
    for k, count in enumerate(counts):
        rows[np.flatnonzero(y == k)[count:], column] = np.nan
    return rows


def warns_of_dropping():
    return pytest.warns(da.SmallSampleWarning, match="Dropped column 2 .* missing in so many rows")


@pytest.mark.parametrize("cells", [0, 1, 2])
@pytest.mark.parametrize("features", [6, 300])
@pytest.mark.parametrize("weight", [None, 100.0])
@pytest.mark.parametrize(
    "model",
    [
        da.LDA(shrinkage="auto"),
        da.QDA(shrinkage=0.3, shrinkage_target="diagonal"),
        da.NaiveLDA(),
        da.NaiveQDA(),
    ],
    ids=repr,
)
def test_a_nearly_empty_column_is_dropped(model, weight, features, cells):
    X, y = clouds([30, 30], features)
    model = clone(model).set_params(missing="marginalize")
    with warns_of_dropping():
        model.fit(with_few_values(X, y, 2, [cells] * 2), y, weight)
    others = np.delete(X, 2, axis=1)
    same(model.dropped_features_, [2])
    close(model.predict_log_proba(X), clone(model).fit(others, y, weight).predict_log_proba(others))


def test_a_dropped_column_stays_so_under_any_shrinkage_and_in_later_rows():
    with warns_of_dropping():
        model = da.QDA(shrinkage=0.2, missing="marginalize").fit(
            with_few_values(X, Y, 2, [1] * 3), Y
        )
    same(model.dropped_features_, [2])
    with warns_of_dropping():
        same(pickle.loads(pickle.dumps(model)).partial_fit(X, Y).dropped_features_, [2])


@pytest.mark.parametrize(("Model", "cells"), [(da.QDA, 10), (da.NaiveQDA, 3)])
def test_a_quadratic_model_needs_the_column_in_each_class(Model, cells):
    Model(missing="marginalize").fit(with_few_values(X, Y, 2, [20]), Y)
    with warns_of_dropping():
        Model(missing="marginalize").fit(with_few_values(X, Y, 2, [cells]), Y)


def test_a_pooled_regression_needs_more_values_than_a_variance():
    X, y = clouds([100, 100], 8)
    rows = with_few_values(X, y, 2, [9, 9])
    assert da.NaiveLDA(missing="marginalize").fit(rows, y).rank_ == 8
    with warns_of_dropping():
        da.LDA(missing="marginalize").fit(rows, y)


def test_one_poor_mean_among_many_classes_gets_a_warning():
    X, y = clouds([30] * 12, 3)
    with pytest.warns(da.SmallSampleWarning, match="column 2: 2 of the 30 in class 0"):
        assert da.LDA(missing="marginalize").fit(with_few_values(X, y, 2, [2]), y).rank_ == 3


@pytest.mark.parametrize("model", [da.LDA(), da.NaiveLDA(), da.QDA(pooling=0.1)], ids=repr)
@pytest.mark.parametrize("fault", ["one value in a class", "no variation"])
def test_enough_values_in_all_do_not_save_a_sparse_column(model, fault):
    rows, y = clouds([200, 200, 200], 3)
    if fault == "no variation":
        rows[:, 2] = y
    rows = with_few_values(rows, y, 2, [8, 8, 8] if fault == "no variation" else [200, 200, 1])
    with warns_of_dropping():
        same(model.set_params(missing="marginalize").fit(rows, y).dropped_features_, [2])


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
def test_a_table_that_is_sparse_throughout_keeps_its_columns():
    X, y = clouds([40, 40], 12)
    assert da.LDA(missing="marginalize").fit(with_missing_values(X, 0.6), y).rank_ == 12


def test_a_nearly_empty_column_can_be_validated_but_gives_no_new_covariance():
    rows, model = with_few_values(X, Y, 2, [1] * 3), da.LDA(missing="marginalize")
    with warns_of_dropping():
        result = da.cross_validate(model, rows, Y)
    close(result.posteriors, da.cross_validate(model, np.delete(X, 2, axis=1), Y).posteriors)
    with pytest.raises(ValueError, match="column 2 is missing in nearly all new rows"):
        model.fit(X, Y).adapt(rows, Y, keep_covariance=0.5)
    close(model.adapt(rows, Y).covariance_, model.covariance_)


@each_gaussian
@pytest.mark.parametrize("robust", [False, True])
def test_validation_equals_refitting(Model, robust):
    rows, weights = ROWS.copy(), 1 + np.arange(len(Y)) % 3
    rows[::37] *= 30
    model = Model(missing="marginalize", robust=robust, reject=da.Reject(-1, 0.5, 9.0))
    result = da.cross_validate(model, rows, Y, cv=4, sample_weight=weights)
    model.set_params(priors=np.bincount(Y, weights) / weights.sum())
    for method, own in (("predict_proba", result.posteriors), ("predict", result.predictions)):
        refits = cross_val_predict(
            model,
            rows,
            Y,
            cv=PredefinedSplit(result.folds),
            method=method,
            params={"sample_weight": weights},
        )
        close(own, refits, 1e-7)


def test_permutations_and_adaptation_take_missing_values():
    model = da.LDA(missing="marginalize")
    test = da.permutation_test(
        model, ROWS, Y, n_permutations=19, random_state=0, scoring="accuracy"
    )
    assert (test.accuracy, test.p_value) == (da.cross_validate(model, ROWS, Y).accuracy, 0.05)
    old = model.fit(X + 3, Y)
    close(old.adapt(ROWS, Y, 0, 1).means_, [np.nanmean(ROWS[k == Y], axis=0) for k in range(3)])
    close(old.adapt(ROWS, Y, 0, 0).covariance_, model.fit(ROWS, Y).covariance_)
    apart = 20 * Y[:, None]
    shifted = model.fit(X + 3 + apart, Y).adapt(ROWS + apart, keep_means=0).means_
    close(np.nanmean(ROWS + apart - shifted[Y], axis=0), 0, 1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: da.LDA().fit(ROWS, Y), 'missing="marginalize"'),
        (lambda model: model.fit(dask.array.from_array(ROWS, 100), Y), "NaN.*rows in memory"),
        (
            lambda model: da.cross_validate(
                model, dask.array.from_array(ROWS), Y, Y * 0 + np.arange(240) % 2
            ),
            "NaN.*rows in memory",
        ),
        (lambda model: model.set_params(half_life=50).fit(ROWS, Y), "NaN.*half_life"),
        (lambda model: da.reference.compare(model, ROWS, Y), "complete rows"),
    ],
)
def test_what_cannot_take_missing_values_says_so(call, message):
    with pytest.raises(ValueError, match=message):
        call(da.LDA(missing="marginalize"))


def test_scikit_learn_may_pass_nan():
    model = da.LDA(missing="marginalize")
    assert model.__sklearn_tags__().input_tags.allow_nan
    assert not da.LDA().__sklearn_tags__().input_tags.allow_nan
    check_estimators_pickle("LDA", model)


def test_memory_does_not_grow_with_the_patterns():
    X, y = clouds([10_000] * 2, 48)
    rows, model = with_missing_values(X, 0.15), da.LDA(missing="marginalize")
    assert peak_growth(lambda: model.fit(rows, y)) < 2 * rows.nbytes
    assert peak_growth(lambda: model.predict(rows)) < rows.nbytes / 4

"""`forget` equals a fit without the rows, or refuses and changes nothing."""

import pickle
import warnings

import dask.array
import numpy as np
import pandas as pd
import pytest

import discriminant as da
from support import GAUSSIANS, close, clouds, each_gaussian, same

X, y = clouds([60, 50, 40], 4)


def fit(model, rows, labels, weights=None):
    return type(model)(**model.get_params()).fit(rows, labels, weights)


def check_forgets(model, rows, labels, gone, weights=None, tolerance=1e-7):
    own = [None, None] if weights is None else [weights[gone], weights[~gone]]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = fit(model, rows, labels, weights).forget(rows[gone], labels[gone], own[0])
        expected = fit(model, rows[~gone], labels[~gone], own[1])
        same(found.classes_, expected.classes_)
        same(found.dropped_features_, expected.dropped_features_)
        close(
            found.decision_function(rows[~gone]), expected.decision_function(rows[~gone]), tolerance
        )
    return found, expected


@pytest.mark.parametrize(
    "model",
    [
        *(Model() for Model in GAUSSIANS.values()),
        da.LDA(shrinkage="auto", ddof=1),
        da.QDA(pooling=0.5, shrinkage=0.1, priors="uniform"),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    ("sizes", "features"), [([90, 70, 60], 5), ([6, 5, 7], 40), ([9, 14, 8], 300), ([150] * 3, 270)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_it_equals_a_fit_without_the_rows(model, sizes, features, weighted):
    rows, labels = clouds(sizes, features)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, len(rows)) if weighted else None
    some = np.arange(len(rows)) % 5 == 0
    for gone in (np.arange(len(rows)) == 3, some, some | (labels == 1)):
        check_forgets(model, rows + 1e5, labels, gone, weights)


@pytest.mark.parametrize("features", [3, 300])
def test_fisher_forgets_too(features):
    check_forgets(da.FisherDiscriminant(), *clouds([30, 20], features), np.arange(50) % 3 == 0)


@each_gaussian
@pytest.mark.parametrize("features", [6, 300])
def test_degenerate_remainders_are_exact(Model, features):
    rows, labels = clouds([12, 12, 12], features)
    place = np.argsort(labels, kind="stable").argsort() % 12
    check_forgets(Model(), rows, labels, place > 0)
    check_forgets(Model(), rows, labels, (place > 0) & (labels == 2))
    twice = np.repeat(rows, 2, axis=0), np.repeat(labels, 2)
    check_forgets(Model(), *twice, np.arange(72) % 4 < 3)
    rows[:, 1], rows[:, 2] = place == 3, 0.3 + (np.arange(36) == 5)
    check_forgets(Model(), rows, labels, (place == 3) | (np.arange(36) == 5))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_a_collinear_column_is_still_found(Model):
    rows, labels = clouds([400, 400], 3)
    rows[:20] *= 300
    rows = np.c_[rows, rows @ [0.3, 0.7, -1.1]]
    found, _ = check_forgets(Model(), rows, labels, np.arange(800) < 20)
    assert found.rank_ == 3


@each_gaussian
@pytest.mark.parametrize("features", [4, 300])
@pytest.mark.parametrize("size", [1e2, 1e4, 1e6, 1e9, 1e15, 1e30])
def test_an_outlier_is_forgotten_rightly_or_not_at_all(Model, features, size):
    rows, labels = clouds([40, 40], features)
    rows[0, 0] = size
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = Model().fit(rows, labels)
    before = pickle.dumps(model)
    if size <= 1e4:
        check_forgets(model, rows, labels, np.arange(80) == 0, tolerance=1e-6)
        return
    with pytest.raises(ValueError, match="column 0.*rounding"):
        model.forget(rows[:1], labels[:1])
    assert pickle.dumps(model) == before


def test_rounding_is_counted_across_calls_and_files():
    rows = X.copy()
    rows[:3, 0] = [1e9, 1e6, 1e3]
    model = pickle.loads(pickle.dumps(da.LDA().fit(rows, y).forget(rows[:1], y[:1])))
    with pytest.raises(ValueError, match="rounding"):
        model.forget(rows[1:2], y[1:2])


@pytest.mark.parametrize("features", [4, 60, 300])
def test_a_sliding_window_does_not_drift(features):
    rows, labels = clouds([300, 300], features)
    model = da.LDA().fit(rows[:30], labels[:30])
    for i in range(570):
        model.learn_one(rows[i + 30], labels[i + 30]).forget(rows[i : i + 1], labels[i : i + 1])
    close(
        model.predict_proba(rows), da.LDA().fit(rows[570:], labels[570:]).predict_proba(rows), 1e-8
    )


def test_held_rows_leave_the_state():
    rows, labels = clouds([10, 10], 400)
    found, expected = check_forgets(da.LDA(), rows, labels, np.arange(20) < 6)
    assert len(pickle.dumps(found)) == len(pickle.dumps(expected))
    with pytest.raises(ValueError, match="cannot all have been learned"):
        found.forget(rows[:1], labels[:1])


def test_frames_dask_and_declared_classes():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = da.QDA().partial_fit(frame, y, classes=range(4))
    copy = model.with_decision(temperature=2)
    model.forget(dask.array.from_array(X[y == 0], 7), y[y == 0]).forget(frame[:0], y[:0])
    assert (model.classes_.tolist(), copy.classes_.tolist()) == ([1, 2, 3], [0, 1, 2, 3])
    close(model.predict_proba(frame)[:, :2], da.QDA().fit(X[y > 0], y[y > 0]).predict_proba(X))
    with pytest.raises(ValueError, match="same order"):
        model.forget(frame.iloc[:1, ::-1], y[:1])


def test_everything_can_be_forgotten_and_learned_again():
    model = da.LDA().fit(X, y).forget(X, y)
    assert len(model.classes_) == 0
    close(model.partial_fit(X, y).predict_proba(X), da.LDA().fit(X, y).predict_proba(X))


INCOMPLETE = np.where(np.eye(150, 4), np.nan, X)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (lambda: da.LDA().fit(X, y), (X[:1] + 99, y[:1]), "learned.*variance of column"),
        (lambda: da.LDA().fit(X, y), (X[:1], [7]), "y has 7"),
        (lambda: da.LDA().fit(X, y), (X[:1], y[:1], [99]), "learned.*weight"),
        (lambda: da.LDA().fit(X, y), (X[y == 0] + 0.01, y[y == 0]), "empty class 0"),
        (lambda: da.LDA().fit(X, y), (X[:1, 1:], y[:1]), "3 features"),
        (lambda: da.LDA().fit(X, y), (INCOMPLETE[:1], y[:1]), "NaN"),
        (lambda: da.QDA().fit(X[:9], y[:9]), (X[9:10], y[:1]), "learned"),
        (lambda: da.LDA(half_life=9).fit(X, y), (X[:1], y[:1]), "half_life"),
        (lambda: da.LDA(robust=True).fit(X, y), (X[:1], y[:1]), "robust"),
        (lambda: da.LDA(missing="marginalize").fit(INCOMPLETE, y), (X[9:10], y[9:10]), "missing"),
        (lambda: da.LDA().fit(X, y).adapt(X + 1), (X[:1], y[:1]), "adapt"),
        (lambda: da.LDA.from_parameters(X[:2], np.eye(4)), (X[:1], [0]), "without statistics"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(make, arguments, message):
    model = make()
    before = pickle.dumps(model)
    for own in (model, pickle.loads(before)):
        with pytest.raises(ValueError, match=message):
            own.forget(*arguments)
    assert pickle.dumps(model) == before


def test_two_rows_that_nearly_agree_in_a_column_can_remain():
    rows, labels = clouds([2, 2], 400)
    rows[labels == 0, 7] = [1, 1 + 1e-6]
    extra = np.random.default_rng(1).normal(size=(4, 400))
    model = da.QDA().fit(np.r_[rows, extra], np.r_[labels, labels]).forget(extra, labels)
    close(model.predict_proba(extra), da.QDA().fit(rows, labels).predict_proba(extra))


def test_a_window_slides_over_a_narrow_class_with_as_many_rows_as_features():
    rows, labels = clouds([400, 400], 12)
    rows[labels == 0] /= 300
    model = da.QDA().fit(rows[:26], labels[:26])
    for i in range(26, 800):
        model.learn_one(rows[i], labels[i])
        model.forget(rows[[i - 26]], labels[[i - 26]])
    close(
        model.predict_proba(rows), da.QDA().fit(rows[-26:], labels[-26:]).predict_proba(rows), 1e-6
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("Model", [da.LDA, da.QDA, da.NaiveQDA])
def test_a_column_may_become_constant_within_each_class(Model):
    rows = np.array([[1, 0.1], [2, 0.1], [7, 5.3], [8, 5.3], [9, 5.3], [3, 1.7]])
    labels = [0, 0, 1, 1, 1, 0]
    model = Model().fit(rows, labels).forget(rows[-1:], [0])
    close(model.mahalanobis(rows), Model().fit(rows[:-1], labels[:-1]).mahalanobis(rows))


@pytest.mark.parametrize(
    "options",
    [
        {"priors": {0: 0.2, 1: 0.2, 2: 0.6}},
        {"priors": [0.2, 0.2, 0.6]},
        {"costs": 1 - np.eye(3)},
        {"n_components": 2},
    ],
    ids=str,
)
def test_a_class_that_the_options_count_on_stays_without_rows(options):
    rows, labels = clouds([50, 50, 50], 3)
    model = da.LDA(**options).fit(rows, labels).forget(rows[labels == 2], labels[labels == 2])
    same(model.statistics_.counts, [50, 50, 0])
    expected = da.LDA().fit(rows[labels < 2], labels[labels < 2]).predict_proba(rows)
    close(model.predict_proba(rows), np.c_[expected, np.zeros(150)])

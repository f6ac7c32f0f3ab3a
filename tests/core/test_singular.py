"""Columns that carry nothing, and data without a maximum-likelihood model."""

import contextlib

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import discriminant as da
from discriminant import reference
from support import close, clouds, each_estimator, each_gaussian, same

pytestmark = pytest.mark.kernel

X, y = clouds([120, 90], 4)
NAMES = np.array(["rest", "pinch"])
FULL = [da.LDA, da.QDA, da.FisherDiscriminant]


def fit_with_one_warning(model, rows, labels, category, match):
    with pytest.warns(category, match=match) as caught:
        model.fit(rows, labels)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    return model


@pytest.mark.parametrize("value", [0, 0.1, -1.7e18])
@each_estimator
def test_a_constant_column_is_dropped(Model, value):
    rows = np.insert(X, 1, value, axis=1)
    model = fit_with_one_warning(Model(), rows, y, da.CollinearityWarning, "column 1 ")
    assert (model.rank_, model.dropped_features_.tolist()) == (4, [1])
    rows[:, 1] = 5  # the model ignores it
    close(model.decision_function(rows), Model().fit(X, y).decision_function(X))


@pytest.mark.parametrize(
    "extra", [X[:, 0], X[:, 2] * 1e-9, 3 * X[:, 0] - X[:, 1] + 7], ids=["copy", "units", "sum"]
)
@pytest.mark.parametrize("Model", FULL)
def test_a_collinear_column_is_dropped(Model, extra):
    rows = np.c_[X, extra]
    model = fit_with_one_warning(Model(), rows, y, da.CollinearityWarning, "Dropped column")
    assert model.rank_ == 4
    kept = np.delete(rows, model.dropped_features_, axis=1)
    close(model.decision_function(rows), Model().fit(kept, y).decision_function(kept))
    same(model.predict(rows), Model().fit(X, y).predict(X))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_one_hot_columns_lose_one_level(Model):
    levels = np.eye(3)[np.arange(len(y)) % 3]
    model = fit_with_one_warning(Model(), np.c_[X, levels], y, da.CollinearityWarning, "Dropped")
    reduced = np.c_[X, levels[:, 1:]]
    close(model.predict_proba(np.c_[X, levels]), Model().fit(reduced, y).predict_proba(reduced))


def test_a_rounded_float32_total_is_collinear():
    parts = (X + 300).astype(np.float32)
    rows = np.c_[parts, parts[:, 0] + parts[:, 3]]
    model = fit_with_one_warning(da.LDA(), rows, y, da.CollinearityWarning, "Dropped")
    close(model.predict_proba(rows), da.LDA().fit(parts, y).predict_proba(parts), 1e-4)


@each_gaussian
def test_only_constant_columns_leave_the_priors(Model):
    model = fit_with_one_warning(
        Model(), np.ones((4, 2)), [0, 1, 1, 1], da.CollinearityWarning, "column 0, column 1"
    )
    close(model.predict_proba([[0, 9]]), [[0.25, 0.75]])


@each_estimator
def test_a_perfect_separator_is_used(Model):
    rows = np.c_[X, 0.3 * y]
    model = fit_with_one_warning(Model(), rows, y, da.SingularCovarianceWarning, "column 4")
    assert model.score(rows, y) == 1
    with pytest.raises(da.SingularCovarianceError, match="column 4.*regularize"):
        Model(on_singular="raise").fit(rows, y)


@pytest.mark.parametrize("Model", FULL)
def test_a_separating_combination_is_used(Model):
    rows = np.c_[X, X[:, 0] + 0.05 * y]
    model = fit_with_one_warning(Model(), rows, y, da.SingularCovarianceWarning, "differ")
    assert model.score(rows, y) == 1


@pytest.mark.parametrize("Model", FULL)
def test_more_features_than_rows(Model):
    rows, labels = clouds([200, 200], 150, gap=4)
    model = fit_with_one_warning(
        Model(shrinkage=0),
        rows[:30],
        labels[:30],
        da.SingularCovarianceWarning,
        "30 rows.*too few.*leave shrinkage unset",
    )
    assert Model().fit(rows[:30], labels[:30]).score(rows[30:], labels[30:]) > 0.95
    assert model.score(rows[30:], labels[30:]) > 0.95


@pytest.mark.parametrize(("Model", "size"), [(da.QDA, 1), (da.QDA, 4), (da.NaiveQDA, 1)])
def test_a_small_class_is_named(Model, size):
    rows, labels = clouds([100, size], 4, gap=6)
    model = fit_with_one_warning(
        Model(shrinkage=0), rows, NAMES[labels], da.SingularCovarianceWarning, "'pinch'"
    )
    assert model.score(rows, NAMES[labels]) == 1
    with pytest.raises(da.SingularCovarianceError, match=f"'pinch' has {size} row.*set pooling"):
        Model(on_singular="raise").fit(rows, NAMES[labels])
    Model(on_singular="raise", pooling=0.1).fit(rows, labels)


@pytest.mark.parametrize("Model", [da.QDA, da.NaiveQDA])
def test_a_flat_class_is_named(Model):
    rows = X * np.where(y[:, None] == 0, [1, 1, 0, 1], 1)
    with pytest.raises(da.SingularCovarianceError, match="class 'rest', column 2"):
        Model(on_singular="raise").fit(rows, NAMES[y])


NEEDING_REPAIR = {
    "wide": [da.LDA, da.QDA],
    "separator": [da.LDA, da.QDA, da.NaiveLDA, da.NaiveQDA],
    "small class": [da.QDA],
    "flat class": [da.QDA, da.NaiveQDA],
}


@pytest.mark.parametrize("fault", NEEDING_REPAIR)
@each_gaussian
def test_the_repair_does_not_depend_on_units(Model, fault):
    rows, labels = clouds({"wide": [4, 5], "small class": [80, 3]}.get(fault, [80, 70]), 12)
    if fault == "separator":
        rows[:, 3] = labels
    if fault == "flat class":
        rows[labels == 0, 3] = 0.1
    tests, units = clouds([20], 12, seed=1)[0], np.geomspace(1e7, 1e-11, 12)

    def scores(u):
        repaired = Model in NEEDING_REPAIR[fault]
        with pytest.warns(da.SingularCovarianceWarning) if repaired else contextlib.nullcontext():
            return Model(shrinkage=0).fit(rows * u, labels).decision_function(tests * u)

    close(scores(units), scores(1), 1e-6)


def test_a_warning_turned_into_an_error_keeps_the_model():
    model = da.LDA().fit(X, y)
    with pytest.raises(da.CollinearityWarning):
        model.fit(np.c_[X, X], y)
    assert model.n_features_in_ == 4


def test_real_data_that_is_badly_scaled_or_singular():
    assert reference.compare(da.QDA(), *load_breast_cancer(return_X_y=True))[0] < 1e-8
    rows, labels = load_digits(return_X_y=True)
    model = fit_with_one_warning(
        da.QDA(shrinkage=0),
        rows[1::2],
        labels[1::2],
        da.SingularCovarianceWarning,
        "Dropped column 0",
    )
    assert model.score(rows[::2], labels[::2]) > 0.95


def test_fixed_shrinkage_is_scikit_learns_also_with_a_constant_column():
    rows, labels = clouds([7, 9, 8], 15)
    rows[:, 2] = 3
    peer = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.4).fit(rows, labels)
    model = da.LDA(shrinkage=0.4, shrinkage_target="identity").fit(rows, labels)
    close(model.predict_proba(rows), peer.predict_proba(rows))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_automatic_shrinkage_does_not_depend_on_units(Model):
    rows, labels = clouds([6, 7], 10)
    plain, scaled = (
        Model(shrinkage="auto").fit(rows * u, labels).decision_function(rows * u)
        for u in (1, np.geomspace(1e-8, 1e8, 10))
    )
    close(scaled, plain)


@pytest.mark.parametrize(("far", "dtype"), [(1e5, "f4"), (1e20, "f8")])
@pytest.mark.parametrize("spread", [0, 0.1])
@each_gaussian
def test_one_distant_class_leaves_a_column_useful_for_the_others(Model, spread, far, dtype):
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    column = np.where(labels == 2, far, rng.normal(labels, spread) / 100)
    rows = np.c_[rng.normal(size=900), column].astype(dtype)
    with pytest.warns(da.SingularCovarianceWarning):
        assert Model().fit(rows, labels).score(rows, labels) == 1


def test_a_column_lost_to_float32_is_explained():
    rows, labels = clouds([50, 50], 2)
    with pytest.warns(da.CollinearityWarning, match="column 1.*pass float64"):
        da.LDA().fit((rows * [1, 80] + [0, 1.7e9]).astype(np.float32), labels)

"""Fits that leave outlying rows out."""

import json
import pickle
import warnings

import dask.array
import numpy as np
import pytest
from scipy.stats import chi2
from sklearn.datasets import load_breast_cancer

import discriminant as da
from discriminant import _core
from support import close, clouds, each_gaussian, public_data, same, with_missing_values

X, Y = clouds([400], 5)[0], np.arange(400) // 7 % 3
X = X + X[:, :1] + np.eye(3, 5)[Y] * 2 + 20
BAD = np.arange(len(Y)) % 20 == 0
DIRTY = X * np.where(BAD[:, None] & (np.arange(len(Y))[:, None] // 20 % 5 == np.arange(5)), 10, 1)
each_full = pytest.mark.parametrize("Model", [da.LDA, da.QDA])


@pytest.mark.kernel
@each_gaussian
def test_the_model_is_the_ordinary_fit_of_the_other_rows(Model):
    options = {"ddof": 1, "priors": "uniform"} | ({"shrinkage": 0.2} if Model is da.LDA else {})
    model = Model(robust=True, **options).fit(DIRTY, Y)
    kept = ~model.outliers_
    assert not kept[BAD].any()
    assert (~kept[~BAD]).sum() <= 2
    close(model.predict_proba(X), Model(**options).fit(DIRTY[kept], Y[kept]).predict_proba(X))
    assert da.reference.compare(model, DIRTY, Y).max_posterior_error < 1e-9


@each_gaussian
def test_the_verdict_is_free_of_units_order_and_threads(Model):
    rows, y = public_data("crabs")
    rows = np.random.default_rng(0).standard_t(3, rows.shape) * 0.2 + rows
    expected, order = Model(robust=True).fit(rows, y).outliers_, np.argsort(np.sin(np.arange(200)))
    moved = (rows[order] + 1e5) * [1e-100, -3, 1, 0.7, 1e100]
    same(Model(robust=True, n_threads=1).fit(moved, y[order]).outliers_, expected[order])


@each_gaussian
def test_a_row_is_judged_alike_whatever_its_weight(Model):
    weights = np.arange(len(Y)) % 3 * np.where(np.arange(len(Y)) == 20, 1e4, 30)
    used = weights > 0
    model = Model(robust=True).fit(np.where(used[:, None], DIRTY, np.nan), Y, weights)
    same(model.outliers_[used], Model(robust=True).fit(DIRTY[used], Y[used]).outliers_)
    same(model.outliers_[BAD | ~used], used[BAD | ~used])
    close(model.covariance_, Model().fit(DIRTY, Y, weights * ~model.outliers_).covariance_)


@each_full
def test_a_rare_class_with_balancing_weights_stays(Model):
    rows, y = np.random.default_rng(0).normal(size=(1000, 10)), np.arange(1000) < 30
    assert not Model(robust=True).fit(rows, y, np.where(y, 970 / 30, 1)).outliers_[y].any()


@each_gaussian
@pytest.mark.parametrize(("rows", "features"), [(25, 4), (60, 20), (4000, 1), (4000, 30)])
def test_clean_rows_stay_and_lost_ones_are_past_the_limit(Model, rows, features):
    X, y = clouds([rows] * 4, features)
    if "LDA" in Model.__name__:  # its classes share a covariance
        X = clouds([4 * rows], features)[0] + y[:, None]
    model = Model(robust=True).fit(X + X[:, :1], y)
    assert model.outliers_.sum() <= 1 + 0.002 * len(y)
    if "Naive" not in Model.__name__:
        distances = model.mahalanobis(X + X[:, :1])[np.arange(len(y)), y]
        assert (distances[model.outliers_] > chi2.ppf(0.999, features)).all()


@each_full
@pytest.mark.parametrize("spread", [0, 0.1, 1])
@pytest.mark.parametrize("features", [3, 30])
@pytest.mark.parametrize("sides", [1, 2])
def test_a_cluster_that_no_column_shows_is_found(Model, spread, features, sides):
    rng, y = np.random.default_rng(0), np.arange(3000) % 2
    rows, bad = rng.normal(size=(3000, features)), np.arange(3000) < 300
    rows[bad] *= spread
    rows[bad] += (
        np.outer((-1) ** (np.arange(300) // 2 % sides), np.linspace(-1, 1, features))
        * 25
        / np.sqrt(features)
    )
    rows += 20 * rows.sum(axis=1, keepdims=True) + y[:, None]
    found = Model(robust=True).fit(rows, y).outliers_
    assert found[bad].all()
    assert found[~bad].mean() < 0.005


@each_gaussian
def test_a_huge_cell_and_most_of_a_half_class_are_found(Model):
    rows, own = X.copy(), np.flatnonzero(Y == 1)[:48]
    rows[own] = -999
    rows[np.flatnonzero(Y == 0)[:2], 2] = [1e300, -1.7e308]
    with pytest.warns(UserWarning, match="36% of the rows in class 1"):
        assert Model(robust=True).fit(rows, Y).outliers_[(rows != X).any(axis=1)].all()


@each_gaussian
def test_a_rare_level_is_no_outlier_but_a_code_is(Model):
    flags = np.c_[np.arange(len(Y)) % 17 == 0, np.arange(len(Y)) % 3] * 1.0
    flags[5, 0] = 99
    found = Model(robust=True).fit(np.c_[X, flags], Y).outliers_
    assert found[5]
    assert found.sum() <= 3


@each_gaussian
@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize("ones", [np.arange(400) % 97 == 0, (Y > 0) & (np.arange(400) % 2 == 1)])
def test_codes_that_outnumber_a_level_or_stand_alone_in_their_class_are_found(Model, ones):
    flags, coded = ones * 1.0, np.flatnonzero((Y == 0) & ~ones)[:9]
    flags[coded] = -999
    found = Model(robust=True).fit(np.c_[X, flags], Y).outliers_
    assert found[coded].all()
    assert found.sum() <= 11


@pytest.mark.parametrize("Model", [da.LDA, da.NaiveLDA, da.NaiveQDA])
@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
def test_the_few_rows_that_have_a_column_stay(Model):
    lost, y, sparse = 0, np.arange(150) % 3, np.arange(150) >= 12
    for seed in range(30):
        rows = np.random.default_rng(seed).normal(size=(150, 4)) + 5
        rows[sparse, 0] = np.nan
        lost += Model(robust=True, missing="marginalize").fit(rows, y).outliers_[~sparse].sum()
    assert lost <= 3


def test_a_class_that_loses_many_rows_is_named():
    rows, y = np.random.default_rng(0).normal(size=(1000, 6)), np.arange(1000) < 60
    rows[:25] += 12
    with pytest.warns(UserWarning, match="42% of the rows in class 'rare'.*wider"):
        da.LDA(robust=True).fit(rows, np.where(y, "rare", "usual"))


@each_gaussian
def test_missing_values_and_errors_together(Model):
    rows = np.where(DIRTY == X, with_missing_values(X, 0.15), DIRTY)
    model = Model(robust=True, missing="marginalize").fit(rows, Y)
    kept = ~model.outliers_
    assert not kept[BAD].any()
    assert (~kept[~BAD]).sum() <= 3
    close(model.covariance_, Model(missing="marginalize").fit(rows[kept], Y[kept]).covariance_)
    with pytest.raises(ValueError, match="NaN.*marginalize"):
        Model(robust=True).fit(rows, Y)


def test_tiny_classes_keep_a_row():
    rows, y = np.r_[X, X[:6] + 1], np.r_[Y, 3, 4, 4, 5, 5, 5]
    rows[-1, 0] = 1e4
    for model in (da.LDA(robust=True), da.QDA(robust=True, pooling=0.5), da.NaiveLDA(robust=True)):
        assert model.fit(rows, y).outliers_[-1]
        assert len(model.classes_) == 6
        assert (model.statistics_.counts > 0).all()


@pytest.mark.parametrize("Model", [da.LDA, da.NaiveLDA])
@pytest.mark.parametrize("good", [2, 3])
@pytest.mark.parametrize("error", [-60, 60])
def test_where_half_a_class_is_gross_errors_the_half_near_the_other_classes_stays(
    Model, good, error
):
    rows, y = np.r_[X, X[: 2 * good]], np.r_[Y, [3] * 2 * good]
    rows[-good:, 0] += error
    with pytest.warns(UserWarning, match="50% of the rows in class 3"):
        model = Model(robust=True).fit(rows, y)
    same(model.outliers_[len(Y) :], [False] * good + [True] * good)


@pytest.mark.filterwarnings("ignore:The robust fit left out")
@each_gaussian
@pytest.mark.parametrize("seed", range(8))
def test_the_verdict_on_small_even_classes_is_free_of_signs(Model, seed):
    rng, y = np.random.default_rng(seed), np.arange(36) % 6
    rows = rng.standard_t(1, (36, 2)).round(seed % 2 * 9)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", da.SingularCovarianceWarning)
        verdicts = [Model(robust=True).fit(rows * signs, y).outliers_ for signs in (1, -1, [1, -1])]
    same(verdicts[1], verdicts[0])
    same(verdicts[2], verdicts[0])


@each_full
def test_clean_skewed_data_keep_their_rows_and_lose_their_errors(Model):
    X, y = load_breast_cancer(return_X_y=True)
    assert Model(robust=True).fit(X, y).outliers_.mean() < 0.01
    X[::30, 0] *= 10
    assert Model(robust=True).fit(X, y).outliers_[::30].all()


@each_full
@pytest.mark.parametrize("features", [2, 5, 10])
def test_a_cluster_at_8_deviations_is_not_taken_for_a_heavy_tail(Model, features):
    rows, y = np.random.default_rng(0).normal(size=(1000, features)), np.arange(1000) % 2
    rows[:80] += 8 / np.sqrt(features)
    found = Model(robust=True).fit(rows, y).outliers_
    assert found[:80].mean() > 0.95
    assert found[80:].mean() < 0.005


def test_many_outliers_get_a_warning():
    rows = X + 40 * (np.arange(400) % 5 == 0)[:, None]
    with pytest.warns(UserWarning, match=r"left out 20% of the rows") as caught:
        da.LDA(robust=True).fit(rows, Y)
    assert caught[0].message.cause == "outliers"


def test_the_outliers_are_saved(tmp_path):
    model = da.QDA(robust=True).fit(DIRTY, Y)
    model.save(path := tmp_path / "m.dsc")
    for copy in (
        da.load(path),
        pickle.loads(pickle.dumps(model)),
        model.with_decision(priors="uniform"),
    ):
        assert copy.robust is True
        same(copy.outliers_, model.outliers_)
    assert not hasattr(model.set_params(robust=False).partial_fit(X, Y), "outliers_")
    assert not hasattr(model.fit(X, Y), "outliers_")


@pytest.mark.parametrize(
    "outliers",
    [
        [],
        {},
        {"rows": 2**62, "positions": []},
        {"rows": 3, "positions": [3]},
        {"rows": 3, "positions": [-1]},
    ],
)
def test_damaged_outliers_are_refused(outliers, tmp_path):
    core = da.LDA().fit(X, Y)._model().core
    _core.ModelFile(
        core, None, core.options, [], [], json.dumps({"outliers": outliers}), None
    ).save(str(tmp_path / "m.dsc"))
    with pytest.raises(ValueError, match="damaged"):
        da.load(tmp_path / "m.dsc")


@pytest.mark.parametrize("error", [-40, 40])
def test_a_class_of_two_rows_that_disagree_is_refused(error):
    rows, y = np.r_[X, X[:1], X[:1] + error], np.r_[Y, 7, 7]
    with pytest.raises(ValueError, match="the two rows of class 7 .* cannot tell which"):
        da.LDA(robust=True).fit(rows, y)


def test_adaptation_and_validation_leave_outliers_out():
    model = da.LDA(robust=True)
    adapted = model.fit(X + 3, Y).adapt(DIRTY, Y, 0, 1)
    close(adapted.means_, da.NaiveLDA(robust=True).fit(DIRTY, Y).means_)
    plain, robust = (da.cross_validate(own, DIRTY, Y) for own in (da.LDA(), model))
    assert robust.accuracy > plain.accuracy + 0.05
    assert da.permutation_test(model, DIRTY, Y, n_permutations=3).accuracy == robust.accuracy


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.partial_fit(X, Y), "a stream"),
        (lambda model: model.learn_one(X[0], 0), "a stream"),
        (lambda model: model.fit_statistics(model.statistics_), "statistics"),
        (lambda model: model.fit(dask.array.from_array(X), Y), "Dask"),
        (lambda model: da.cross_validate(model, dask.array.from_array(X), Y, groups=BAD), "Dask"),
        (lambda model: model.set_params(half_life=9).fit(X, Y), "half_life"),
        (
            lambda model: model.fit(*clouds([4, 4], 7)),
            "at least 9 rows for 7 features in 2 classes",
        ),
        (lambda model: model.fit(*clouds([40, 7], 7)), "class 1 has 7 row.*pooling"),
    ],
)
def test_what_cannot_be_robust_says_so(call, message):
    model = da.QDA(robust=True).fit(DIRTY, Y)
    before = model.covariance_
    with pytest.raises(ValueError, match=message) as caught:
        call(model)
    assert "robust=True" in str(caught.value)
    same(model.covariance_, before)

"""Stepwise selection, against determinants."""

import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import discriminant as da
from support import close, clouds, peak_growth, same

X, Y = clouds([40, 50, 60], 8)


def by_determinants(X, y, enter, remove, most):
    n, K = len(y), y.max() + 1
    within, total = X - np.array([X[y == k].mean(axis=0) for k in range(K)])[y], X - X.mean(axis=0)

    def wilks(columns):
        w, t = (np.linalg.det(a[:, columns].T @ a[:, columns]) for a in (within, total))
        return w / t

    def f(others, j):
        return (n - K - len(others)) / (K - 1) * (wilks(others) / wilks([*others, j]) - 1)

    chosen, steps, before = [], [], -1
    while len(steps) > before:
        before = len(steps)
        losses = {j: f([i for i in chosen if i != j], j) for j in chosen}
        if losses and losses[j := min(losses, key=losses.get)] < remove:
            chosen.remove(j)
            steps.append((j, False, wilks(chosen), losses[j]))
            continue
        gains = {j: f(chosen, j) for j in range(X.shape[1]) if j not in chosen}
        if gains and len(chosen) < most and gains[j := max(gains, key=gains.get)] >= enter:
            chosen.append(j)
            steps.append((j, True, wilks(chosen), gains[j]))
    return steps


@pytest.mark.parametrize(("rows", "features", "most"), [(200, 20, 99), (300, 20, 5), (40, 300, 9)])
def test_entries_and_removals_follow_the_determinants(rows, features, most):
    removals = 0
    for seed in range(8):
        rng, y = np.random.default_rng(seed), np.arange(rows) % (2 + seed % 3)
        causes = rng.normal(size=(rows, 5)) + rng.normal(size=(4, 5))[y]
        X = causes @ rng.normal(size=(5, features)) + rng.normal(size=(rows, features))
        steps = da.Stepwise(enter=3, remove=3, max_features=most).fit(X, y).steps_
        np.testing.assert_allclose(steps, by_determinants(X, y, 3, 3, most), rtol=1e-7)
        removals += sum(not step.entered for step in steps)
    assert removals > 0


def test_weights_units_offsets_and_dask():
    weights, exact = np.arange(len(Y)) % 3, (X * 256).round() / 256
    expected = da.Stepwise().fit(exact.repeat(weights, 0), Y.repeat(weights)).steps_
    moved = (exact + 2.0**30) * 2.0 ** np.linspace(-350, 350, 8)
    close(da.Stepwise().fit(moved, Y, weights).steps_, expected)
    lazy = [dask.array.from_array(a, 40) for a in (exact, Y, weights)]
    selector = da.Stepwise().fit(*lazy)
    close(selector.steps_, expected)
    assert selector.transform(lazy[0].astype("f4")).dtype == np.float32
    same(selector.transform(lazy[0]).compute(), exact[:, selector.get_support()])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_collinear_feature_never_enters(dtype):
    rows = np.c_[X, X[:, 0] * 7, X[:, 1] + 1000 * X[:, 2], np.full(len(Y), 0.1)].astype(dtype)
    chosen = da.Stepwise(enter=0, remove=0).fit(rows, Y).transform(rows)
    assert (chosen.shape[1], chosen.dtype) == (8, dtype)
    assert da.LDA().fit(chosen.astype(float), Y).rank_ == 8


def test_fractional_weights_that_balance_the_classes_change_nothing():
    close(da.Stepwise().fit(X, Y, 1 / np.bincount(Y)[Y]).steps_, da.Stepwise().fit(X, Y).steps_)


@pytest.mark.filterwarnings("ignore:No feature qualifies")
@pytest.mark.parametrize(("rows", "classes"), [(20, 2), (60, 2), (60, 4)])
def test_noise_does_not_fill_a_wide_selection(rows, classes):
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    counts = [
        da.Stepwise().fit(rng.normal(size=(rows, 2000)), y).get_support().sum() for _ in range(20)
    ]
    assert min(counts) == 1
    assert np.mean(counts) < 2


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
def test_a_perfect_separator_is_kept():
    noise, two = np.random.default_rng(0).normal(size=(len(Y), 3)), Y % 2

    def chosen(columns, y):
        return da.Stepwise().fit(columns, y).get_support(indices=True).tolist()

    assert da.Stepwise().fit(np.c_[noise, two, two], two).steps_ == [(3, True, 0, np.inf)]
    assert chosen(np.c_[noise[:, 0] + two, noise[:, 0]], two) == [0, 1]
    # The first column settles class 0, which leaves nothing to the second and the third.
    columns = np.c_[Y == 0, 3.0 * (Y == 0), noise[:, 0] + 3 * (Y == 0), noise[:, 1] + 3 * (Y == 2)]
    assert chosen(columns, Y) == [0, 3]
    assert (
        make_pipeline(da.Stepwise(), da.LDA())
        .fit(np.c_[noise, two], two)
        .score(np.c_[noise, two], two)
        == 1
    )


def test_if_nothing_qualifies_the_best_feature_stays():
    with pytest.warns(UserWarning, match="No feature qualifies"):
        (step,) = make_pipeline(da.Stepwise(enter=1e6), da.LDA()).fit(X, Y)[0].steps_
    assert step == da.Stepwise().fit(X, Y).steps_[0]
    with pytest.warns(UserWarning, match="No feature qualifies"):
        assert da.Stepwise().fit_transform(0 * X, Y).shape == (len(Y), 1)


def test_the_first_of_two_equal_features_enters():
    for scale in (0.3, 7, 1e9):
        assert not da.Stepwise().fit(np.c_[X, X * scale], Y).get_support()[8:].any()


def test_a_huge_gap_leaves_the_small_ones_exact():
    rows = X.copy()
    rows[:, 0] += 1e7 * (Y == 0)
    steps = da.Stepwise(enter=0, remove=0).fit(rows, Y).steps_
    np.testing.assert_allclose(steps[-1].wilks, da.summary(rows, Y).wilks.statistic[0], rtol=1e-7)


def test_wide_data_need_no_square_matrix():
    rows, y = np.random.default_rng(0).normal(size=(40, 50_000)), np.arange(40) % 2
    rows[:, 49_999] += 4 * y
    selector = da.Stepwise(max_features=3)
    assert peak_growth(lambda: selector.fit(rows, y)) < 3 * rows.nbytes
    assert selector.steps_[0].feature == 49_999


@pytest.mark.parametrize(
    ("given", "options", "category", "message"),
    [
        (
            clouds([15, 15], 2000, gap=0),
            {"enter": 3.84},
            da.SmallSampleWarning,
            "only fit noise; set max_features",
        ),
        (clouds([5, 5], 2000, gap=0), {"enter": 3.84}, da.SmallSampleWarning, "only fit noise"),
        (
            (np.c_[Y[:30], np.random.default_rng(0).normal(size=(30, 900))], Y[:30]),
            {"enter": 3.84, "max_features": 16},
            da.SingularCovarianceWarning,
            "Selected column 0,",
        ),
        ((np.c_[X, Y], Y), {}, da.SingularCovarianceWarning, "Selected column 8"),
        ((X, Y), {"enter": 1e6}, UserWarning, "only the best one is selected.*Lower enter"),
    ],
)
def test_a_misleading_selection_gets_a_warning(given, options, category, message):
    with pytest.warns(category, match=message):
        da.Stepwise(**options).fit(*given)


def test_names_pass_through_a_pipeline_and_stay_text():
    frame = pd.DataFrame(X, np.arange(len(Y)) + 7, ["<i>", *"bcdefgh"]).assign(
        **{"<i>": X[:, 0] + Y}
    )
    pipeline = make_pipeline(da.Stepwise(max_features=3), da.LDA()).set_output(transform="pandas")
    selector = pickle.loads(pickle.dumps(pipeline.fit(frame, Y)[0]))
    pd.testing.assert_frame_equal(selector.transform(frame), frame.loc[:, selector.get_support()])
    same(pipeline[1].feature_names_in_, selector.get_feature_names_out())
    assert "selected 3 of 8 features" in str(selector)
    assert "<i>" in str(selector)
    assert "<th>&lt;i&gt;</th>" in selector._repr_html_()
    assert str(clone(selector)) == repr(selector) == "Stepwise(max_features=3)"
    with pytest.raises(ValueError, match="same order"):
        selector.transform(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="NaN or infinity in row 0, column 'c'"):
        selector.transform(frame.assign(c=np.nan))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"enter": 2}, "remove is 2.71, which is above enter"),
        ({"enter": np.nan}, "enter must be a number from 0"),
        ({"remove": -1}, "remove must be a number from 0"),
        ({"max_features": 0}, "max_features must be"),
    ],
)
def test_a_bad_option_leaves_the_selection(options, message):
    selector = da.Stepwise().fit(X, Y)
    before = selector.steps_
    with pytest.raises(ValueError, match=message):
        selector.set_params(**options).fit(X[:, :2], Y)
    assert selector.steps_ == before


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    check_estimator(da.Stepwise())

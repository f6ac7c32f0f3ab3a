"""`marginal` and `adapt`."""

import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest

import discriminant as da
from support import close, clouds, each_gaussian, same

X, y = clouds([90, 80, 70], 6)
NEW, new_y = clouds([30, 25, 35], 6, seed=1)
FRAME = pd.DataFrame(X, columns=list("abcdef"))
DECISION = {"priors": [0.2, 0.3, 0.5], "temperature": 2.0, "reject": da.Reject(-1, 0.5)}


def kept_whole(model, rows, tmp_path):
    model.save(tmp_path / "m.dsc", reveal_rows=True)
    for copy in (da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(model))):
        same(copy.predict_proba(rows), model.predict_proba(rows))
        same(copy.predict(rows), model.predict(rows))
    with pytest.raises(ValueError, match="without statistics"):
        model.partial_fit(rows, np.zeros(len(rows), int))


@pytest.mark.parametrize(
    "features", [["e", "a"], [4, 0], [-2, "a"], pd.Index(["e", "a"]), np.array([4, 0])]
)
@each_gaussian
def test_a_marginal_is_the_fit_on_those_columns(Model, features, tmp_path):
    rows = FRAME[["e", "a"]] + 1e9
    model, want = (
        Model(**DECISION).fit(FRAME + 1e9, y).marginal(features),
        Model(**DECISION).fit(rows, y),
    )
    close(model.predict_proba(rows), want.predict_proba(rows))
    same(model.predict(rows), want.predict(rows))
    same(model.feature_names_in_, ["e", "a"])
    kept_whole(model, rows, tmp_path)


@pytest.mark.parametrize("names", [list("abcdef"), [5, 4, 3, 2, 1, 0], None])
@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_a_labelled_mask_is_matched_by_name(names, dtype):
    frame = pd.DataFrame(X, columns=names)
    model = da.LDA().fit(frame if names else X, y)
    mask = pd.Series(np.arange(6) < 2, frame.columns, dtype)
    for order in ([0, 1, 2, 3, 4, 5], [4, 1, 5, 0, 2, 3]):
        same(model.marginal(mask.iloc[order]).means_, model.means_[:, :2])


def test_a_mask_with_other_labels_is_refused():
    model = da.LDA().fit(pd.DataFrame(X, columns=list("abcdef")), y)
    with pytest.raises(ValueError, match="features .*'f'"):
        model.marginal(pd.Series(True, list("abcdez")))


def test_a_mask_and_integer_names_select_columns():
    model = da.LDA().fit(pd.DataFrame(X, columns=[5, 4, 3, 2, 1, 0]), y)
    for features, column in (([5], 0), (np.arange(6) == 2, 2)):
        narrow = model.marginal(features)
        same(narrow.means_, model.means_[:, [column]])
        assert narrow.transform(X[:, [column]]).shape == (240, 1)


def test_a_dropped_column_stays_dropped():
    with pytest.warns(da.CollinearityWarning):
        model = da.QDA().fit(np.c_[X, X[:, 0]], y)
    same(model.marginal([1, 6, 2]).dropped_features_, [1])
    same(model.adapt(np.c_[NEW, NEW[:, 1] ** 2], new_y, 0, 0.5).dropped_features_, [6])


@pytest.mark.parametrize("count", [5, 290])
@pytest.mark.parametrize(
    "model", [da.LDA(shrinkage=0.3), da.QDA(shrinkage="auto", pooling=0.5)], ids=repr
)
def test_a_wide_marginal_keeps_the_regularised_entries(model, count, tmp_path):
    rows, labels = clouds([7, 9, 8], 400)
    kept = np.random.default_rng(0).permutation(400)[:count]
    narrow = model.fit(rows, labels).marginal(kept)
    want = model.covariance_[..., kept, :][..., kept]
    close(narrow.covariance_, want)
    known = type(model).from_parameters(model.means_[:, kept], want)
    close(narrow.mahalanobis(rows[:, kept]), known.mahalanobis(rows[:, kept]))
    same(narrow.shrinkage_, model.shrinkage_)
    kept_whole(narrow, rows[:, kept], tmp_path)


def test_models_too_wide_for_a_matrix_stay_of_low_rank():
    rows, labels = clouds([9, 9], 17_000)
    model = da.QDA(shrinkage=0.5, shrinkage_target="diagonal").fit(rows, labels)
    want = da.QDA(**model.get_params()).fit(rows[:, 1:], labels).mahalanobis(rows[:, 1:])
    close(model.marginal(range(1, 17_000)).mahalanobis(rows[:, 1:]), want)
    close(model.adapt(rows, labels, 0.5, 0.5).mahalanobis(rows), model.mahalanobis(rows))


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([], "at least one"),
        (["a", "zz"], "'zz'.* columns are 'a'"),
        ([6], "6.* from 0 to 5"),
        ([1.5], "1.5"),
        (["a", 0], "column 'a' is listed twice"),
        ([True, False], "mask of 2"),
        ("ab", "a list"),
        ({0, 1}, "a list"),
        (3, "a list"),
        ([[0, 1]], "features has"),
    ],
)
def test_bad_features_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        da.LDA().fit(FRAME, y).marginal(features)


@pytest.mark.parametrize("keep", [0, 0.3, 0.8])
@pytest.mark.parametrize(
    "model",
    [
        da.LDA(ddof=1, shrinkage="auto", **DECISION),
        da.QDA(pooling=0.4, shrinkage=0.2, **DECISION),
        da.NaiveLDA(half_life=90, forgetting="class"),
        da.NaiveQDA(ddof=1),
    ],
    ids=repr,
)
def test_adapting_blends_in_the_fit_of_the_new_rows(model, keep, tmp_path):
    before = pickle.dumps(model.fit(X, y))
    some = new_y != 1
    new = type(model)(**model.get_params() | {"priors": None, "half_life": None}).fit(
        NEW[some], new_y[some]
    )
    both = model.adapt(NEW[some], new_y[some], keep, keep)
    means, covariance = model.means_.copy(), model.covariance_.copy()
    means[::2] = keep * means[::2] + (1 - keep) * new.means_
    moved = slice(None, None, 2 if "QDA" in type(model).__name__ else 1)
    covariance[moved] = keep * covariance[moved] + (1 - keep) * new.covariance_
    close(both.means_, means)
    close(both.covariance_, covariance)
    same(both.priors_, model.priors_)
    assert both.get_params() == model.get_params()
    assert pickle.dumps(model) == before
    kept_whole(both, X, tmp_path)


@pytest.mark.parametrize(("old_rows", "new_rows"), [(7, 6), (7, 150), (150, 6), (45, 45)])
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_wide_and_tall_rows_blend(Model, old_rows, new_rows, tmp_path):
    first, second = clouds([old_rows] * 2, 260), clouds([new_rows] * 2, 260, seed=1)
    old, new = Model(shrinkage=0.4).fit(*first), Model(shrinkage=0.4).fit(*second)
    both, want = old.adapt(*second, 0, 0.25), 0.25 * old.covariance_ + 0.75 * new.covariance_
    close(both.covariance_, want)
    close(both.mahalanobis(first[0]), Model.from_parameters(new.means_, want).mahalanobis(first[0]))
    kept_whole(both, first[0], tmp_path)


@pytest.mark.parametrize("offset", [0, 2**40])
@each_gaussian
def test_adapting_undoes_a_shift_at_any_offset(Model, offset):
    rows, shift = np.round(X * 64) / 64 + offset, np.arange(6.0)
    model, lazy = Model().fit(rows, y), dask.array.from_array(rows + shift, chunks=(99, 6))
    want = model.predict_proba(rows)
    for moved in (model.adapt(rows + shift), model.adapt(lazy), model.adapt(lazy, y)):
        close(moved.predict_proba(rows + shift), want)
    close(model.adapt(rows + 4 * shift, keep_means=0.75).predict_proba(rows + shift), want)
    same(model.adapt(rows + shift, y, keep_means=1).predict_proba(rows), want)


def test_without_labels_the_priors_weigh_the_means():
    model = da.QDA(priors=[0.5, 0.5, 0]).fit(X, y)
    close(model.adapt(NEW).means_[:2].mean(axis=0), NEW.mean(axis=0))
    with pytest.raises(ValueError, match="without labels.*keep_covariance"):
        model.adapt(NEW, keep_covariance=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:2], [0, 7]), "y has 7, but the classes"),
        ((X[:2], ["0", "1"]), "one type"),
        ((X[:2], [0, 3]), "class 3 has no rows in the model"),
        ((X[:3], [0, 0, 1], 0, 0.5), "class 1 has only one new row"),
        ((X[:3], [2, 2, 2], 0, 0), "class 2 is singular.*keep_covariance"),
        ((X[:, 1:], y), "5 features"),
        ((X[:0],), "no rows"),
        ((X[:2] * [[1], [np.nan]],), "NaN .* in row 1, column 0"),
        ((FRAME.iloc[:, ::-1], y), "same order"),
        ((X, y, 1.5), "keep_means must be"),
        ((X, y, 0, np.nan), "keep_covariance must be"),
        ((X, y, None), "keep_means must be"),
    ],
)
def test_bad_rows_and_shares_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        da.QDA(shrinkage=0).partial_fit(FRAME, y, range(4)).adapt(*arguments)

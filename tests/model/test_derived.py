"""`marginal` and `adapt`."""

import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest

import discriminant as da
from support import bare, close, clouds, each_gaussian, same

X, y = clouds([90, 80, 70], 6)
NEW, new_y = clouds([30, 25, 35], 6, seed=1)
FRAME = pd.DataFrame(X, columns=list("abcdef"))
DECISION = {"priors": [0.2, 0.3, 0.5], "temperature": 2.0, "reject": da.Reject(-1, 0.5)}


def kept_whole(model, rows, tmp_path):
    model.save(tmp_path / "m.dsc", reveal_rows=True)
    for copy in (da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(model))):
        same(copy.predict_proba(rows), model.predict_proba(rows))
        same(copy.predict(rows), model.predict(rows))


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


def test_a_dropped_column_is_used_once_it_matters(tmp_path):
    with pytest.warns(da.CollinearityWarning):
        model = da.QDA().fit(np.c_[X, X[:, 0]], y)
    close(
        model.marginal([1, 6]).predict_proba(X[:, :2]),
        da.QDA().fit(X[:, 1::-1], y).predict_proba(X[:, :2]),
    )
    moved = np.c_[NEW, NEW[:, 1] ** 2], new_y, 0, 0.5
    assert model.adapt(*moved).rank_ == 7
    same(bare(model).marginal([1, 6, 2]).dropped_features_, [1])
    same(bare(model).adapt(*moved).dropped_features_, [6])


@pytest.mark.parametrize(("features", "count"), [(9, 3), (400, 5), (400, 290)])
@pytest.mark.parametrize("model", [da.LDA(), da.QDA(), da.NaiveQDA(half_life=20)], ids=repr)
def test_a_marginal_is_regularised_afresh_and_goes_on_learning(model, features, count):
    (rows, labels), kept = clouds([9, 11, 10], features), np.arange(count)[::-1]
    narrow = model.fit(rows[:20], labels[:20]).marginal(kept)
    narrow.partial_fit(rows[20:, kept], labels[20:])
    close(
        narrow.predict_proba(rows[:, kept]),
        model.fit(rows[:, kept], labels).predict_proba(rows[:, kept]),
    )


@pytest.mark.parametrize("count", [5, 290])
@pytest.mark.parametrize(
    "model", [da.LDA(shrinkage=0.3), da.QDA(shrinkage="auto", pooling=0.5)], ids=repr
)
def test_without_statistics_a_wide_marginal_keeps_the_regularised_entries(model, count, tmp_path):
    rows, labels = clouds([7, 9, 8], 400)
    kept = np.random.default_rng(0).permutation(400)[:count]
    narrow = bare(model.fit(rows, labels)).marginal(kept)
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
def test_without_statistics_adapting_blends_in_the_fit_of_the_new_rows(model, keep, tmp_path):
    model = bare(model.fit(X, y))
    before = pickle.dumps(model)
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


@pytest.mark.parametrize("keep", [0, 0.3, 1])
@pytest.mark.parametrize("options", [{}, {"ddof": 1}, {"half_life": 90}])
@pytest.mark.parametrize("shared", [False, True])
@each_gaussian
def test_adapting_blends_the_statistics(Model, options, shared, keep, tmp_path):
    model, some = Model(shrinkage=0, **options).fit(X, y), new_y != 1
    if shared and "half_life" not in options:
        model.fit_statistics(da.ClassStatistics().update(X, y))
    new = Model(shrinkage=0, ddof=model.ddof).fit(NEW[some], new_y[some])
    both = model.adapt(NEW[some], new_y[some], keep, keep)
    means, covariance = model.means_.copy(), model.covariance_.copy()
    means[::2] = keep * means[::2] + (1 - keep) * new.means_
    moved = slice(None, None, 2 if "QDA" in Model.__name__ else 1)
    covariance[moved] = keep * covariance[moved] + (1 - keep) * new.covariance_
    close(both.means_, means)
    close(both.covariance_, covariance)
    close(both.priors_, model.priors_)
    kept_whole(both, X, tmp_path)
    assert both.learn_one(X[0], 3).classes_.tolist() == [0, 1, 2, 3]
    if keep < 1:
        with pytest.raises(ValueError, match="adapted"):
            da.summary(both.statistics_)


@each_gaussian
def test_repeated_adaptation_keeps_the_regularisation(Model):
    rows, labels = clouds([900, 900], 60, gap=4)
    model = first = Model().fit(rows[:40], labels[:40])
    for part in np.split(np.arange(40, 600), 28):
        model = model.adapt(rows[part], labels[part], 0.5, 0.5)
    assert 30 < model.statistics_.counts.sum() < 70
    assert model.score(rows[600:], labels[600:]) > first.score(rows[600:], labels[600:]) - 0.03


@pytest.mark.parametrize("count", [3, 15, 300])
@pytest.mark.parametrize("change", ["none", "shift", "all"])
@each_gaussian
def test_the_default_is_never_much_worse_than_either_end(Model, change, count, tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(3000) % 3
    means = rng.normal(size=(3, 12))
    model = Model().fit(means[labels] + rng.normal(size=(3000, 12)), labels)
    later = {"none": means, "shift": means + 2, "all": 2 * rng.normal(size=(3, 12))}[change]
    rows = later[labels] + rng.normal(size=(3000, 12)) * (1 + (change == "all") * rng.random(12))
    new, test = (rows[:count], labels[:count]), (rows[300:], labels[300:])
    best = max(model.score(*test), Model().fit(*new).score(*test))
    for own in (model, bare(model)):
        assert own.adapt(*new).score(*test) > best - 0.03


@each_gaussian
def test_incomplete_rows_move_the_means_that_they_have(Model):
    model, rows = Model(missing="marginalize").fit(X, y), NEW.copy()
    rows[new_y == 0, 1] = rows[2:, 4] = rows[::3, 5] = np.nan
    expected = pd.DataFrame(rows).groupby(new_y).mean().fillna(pd.DataFrame(model.means_))
    moved = model.adapt(rows, new_y, keep_means=0)
    close(moved.means_, expected)
    close(moved.covariance_, model.covariance_)
    assert np.isfinite(model.adapt(rows, new_y).means_).all()
    with pytest.raises(ValueError, match="column . is missing"):
        model.adapt(rows, new_y, 0, 0.5)


@pytest.mark.parametrize(("old_rows", "new_rows"), [(7, 6), (7, 150), (150, 6), (45, 45)])
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_wide_and_tall_rows_blend(Model, old_rows, new_rows, tmp_path):
    first, second = clouds([old_rows] * 2, 260), clouds([new_rows] * 2, 260, seed=1)
    old, new = Model(shrinkage=0.4).fit(*first), Model(shrinkage=0.4).fit(*second)
    want = 0.25 * old.covariance_ + 0.75 * new.covariance_
    known = Model.from_parameters(new.means_, want)
    for both in (old.adapt(*second, 0, 0.25), bare(old).adapt(*second, 0, 0.25)):
        close(both.covariance_, want)
        close(both.mahalanobis(first[0]), known.mahalanobis(first[0]))
        kept_whole(both, first[0], tmp_path)


@pytest.mark.parametrize("offset", [0, 2**40])
@each_gaussian
def test_adapting_undoes_a_shift_at_any_offset(Model, offset):
    rows, shift = np.round(X * 64) / 64 + offset, np.arange(6.0)
    model, lazy = Model().fit(rows, y), dask.array.from_array(rows + shift, chunks=(99, 6))
    want = model.predict_proba(rows)
    close(model.adapt(lazy, y, 0).predict_proba(rows + shift), want)
    same(model.adapt(rows + shift, y, 1, 1).predict_proba(rows), want)
    for new in (rows + shift, lazy):
        close(model.adapt(new).means_ - offset, model.means_ - offset + shift, 0.05)
    close(model.adapt(rows + shift, keep_means=0.75).means_ - model.means_, [shift / 4] * 3, 0.05)


@pytest.mark.parametrize("shift", [0, 1, 30])
@pytest.mark.parametrize("shares", [[0.25] * 4, [0.85, 0.05, 0.05, 0.05], [0, 0, 0.5, 0.5]])
@each_gaussian
def test_without_labels_other_shares_are_not_taken_for_a_shift(Model, shares, shift, tmp_path):
    rng, means, labels = np.random.default_rng(0), 7 * np.eye(4, 6), np.arange(2000) % 4
    model = Model(priors=[0.7, 0.1, 0.1, 0.1], missing="marginalize")
    model.fit(means[labels] + rng.normal(size=(2000, 6)), labels)
    rows = means[rng.choice(4, 2000, p=shares)] + rng.normal(size=(2000, 6)) + shift * np.eye(6)[5]
    rows[rng.random(rows.shape) < 0.05] = np.nan
    for own in (model, bare(model)):
        close(own.adapt(rows).means_ - model.means_, [shift * np.eye(6)[5]] * 4, 0.2)
    with pytest.raises(ValueError, match="without labels.*keep_covariance"):
        model.adapt(rows, keep_covariance=0.5)


def test_without_labels_a_model_of_few_rows_is_not_harmed():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 3
    rows = rng.normal(size=(3000, 100)) + rng.normal(0, 0.2, (3, 100))[labels]
    model = da.LDA().fit(rows[:90], labels[:90])
    assert model.adapt(rows[90:]).score(rows, labels) > model.score(rows, labels) - 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:2], [0, 7]), "y has 7, but the classes"),
        ((X[:2], ["0", "1"]), "one type"),
        ((X[:2], [0, 3]), "class 3 has no rows in the model"),
        ((X[:3], [0, 0, 1], 0, 0.5), "class 1 has only one new row"),
        ((X[:3], [2, 2, 2], 0, 0), "singular in class 2"),
        ((X[:, 1:], y), "5 features"),
        ((X[:0],), "no rows"),
        ((X[:2] * [[1], [np.nan]],), "NaN .* in row 1, column 'a'"),
        ((FRAME.iloc[:, ::-1], y), "same order"),
        ((X, y, 1.5), "keep_means must be"),
        ((X, y, 0, np.nan), "keep_covariance must be"),
        ((X, y, "all"), "keep_means must be"),
    ],
)
def test_bad_rows_and_shares_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        da.QDA(on_singular="raise").partial_fit(FRAME, y, range(4)).adapt(*arguments)


def rest_and_gestures(seed, gains=1):
    """As in EMG, a class's spread grows with its mean, and class 0 is far narrower."""
    labels = np.arange(400) % 4
    means = np.r_[np.full((1, 8), 0.02), np.random.default_rng(0).uniform(0.5, 2, (3, 8))]
    rng = np.random.default_rng(seed)
    means[1:] *= gains * rng.lognormal(sigma=0.05, size=(3, 8))
    return means[labels] * rng.lognormal(sigma=0.15, size=(400, 8)), labels


@pytest.mark.parametrize("Model", [da.QDA, da.NaiveQDA])
def test_adaptation_does_not_lose_a_narrow_class(Model):
    model = Model().fit(*rest_and_gestures(1))
    rows, labels = rest_and_gestures(2, 1.1)
    assert model.adapt(rows).score(rows, labels) > 0.97
    rows, labels = rest_and_gestures(3, np.linspace(0.4, 2.5, 8))
    assert model.adapt(rows[:40], labels[:40]).score(rows, labels) > 0.97


@each_gaussian
def test_an_artefact_does_not_move_the_means(Model):
    model, rows = Model().fit(X, y), X + 0.5
    close(
        model.adapt(np.r_[rows, rows[:1] * 1e4], keep_means=0).means_,
        model.adapt(rows, keep_means=0).means_,
        1e-3,
    )

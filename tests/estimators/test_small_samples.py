"""Shrinkage and its targets, uniform priors, and the warning of barely enough rows."""

import pickle

import numpy as np
import pytest

import discriminant as da
from support import DATA, close, clouds, each_gaussian, same

X, y = clouds([40, 50, 25], 6)
each_shrinking = pytest.mark.parametrize("Model", [da.LDA, da.QDA])


@each_shrinking
def test_the_diagonal_target_is_free_of_units(Model):
    model, units = Model(shrinkage=0.3, shrinkage_target="diagonal"), np.geomspace(1e-5, 1e5, 6)
    close(model.fit(X, y).covariance_, Model().fit(X, y).covariance_ * (0.7 + 0.3 * np.eye(6)))
    close(model.predict_proba(X), model.fit(X * units, y).predict_proba(X * units))
    assert da.reference.compare(model, X * units, y).max_posterior_error < 1e-9


@each_shrinking
def test_the_amount_is_shown_whether_given_chosen_or_none(Model):
    shape = () if Model is da.LDA else (3,)
    assert np.shape(Model().fit(X, y).shrinkage_) == shape
    same(Model().fit(X, y).shrinkage_, 0)
    same(Model(shrinkage=0.3).fit(X, y).shrinkage_, 0.3)
    same(Model.from_parameters(X[:3], np.broadcast_to(np.eye(6), (*shape, 6, 6))).shrinkage_, 0)
    auto = Model(shrinkage="auto").fit(X + X[:, :1], y)
    kept = auto.covariance_[..., 0, 1] / Model().fit(X + X[:, :1], y).covariance_[..., 0, 1]
    close(auto.shrinkage_, 1 - kept)
    assert np.all(auto.shrinkage_ > 0)


def test_a_repair_counts_as_shrinkage_and_pooling_does_not():
    rows, labels = clouds([4, 5], 12)
    rows += 2 * rows[:, :1]
    with pytest.warns(da.SingularCovarianceWarning):
        repaired = da.LDA(shrinkage=0).fit(rows, labels)
    same(repaired.shrinkage_, da.LDA(shrinkage="auto").fit(rows, labels).shrinkage_)
    same(da.QDA(pooling=0.5).fit(X, y).shrinkage_, 0)


def test_a_class_without_rows_has_no_amount():
    amounts = da.QDA(shrinkage=0.2).partial_fit(X, y, classes=[-1, 0, 1, 2]).shrinkage_
    np.testing.assert_array_equal(amounts, [np.nan, 0.2, 0.2, 0.2])


@each_shrinking
def test_the_amount_is_saved(Model, tmp_path):
    model = Model(shrinkage="auto").fit(X + X[:, :1], y)
    model.save(tmp_path / "m.dsc", statistics=False)
    same(da.load(tmp_path / "m.dsc").shrinkage_, model.shrinkage_)


def test_a_file_that_does_not_record_the_amount(tmp_path):
    model = da.load(DATA / "format_1/lda.dsc")
    assert model.shrinkage_ == 0.1
    for amount, statistics in [(0.1, False), (0.7, True)]:
        model.set_params(shrinkage=amount).save(tmp_path / "m.dsc", statistics=statistics)
        with pytest.raises(AttributeError, match="neither its shrinkage nor statistics"):
            _ = da.load(tmp_path / "m.dsc").shrinkage_


@each_gaussian
def test_uniform_priors_are_over_the_classes_with_rows(Model):
    model = Model(priors="uniform").partial_fit(X[y < 2], y[y < 2], classes=[0, 1, 2])
    same(model.priors_, [0.5, 0.5, 0])
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[y == 2][1:], y[y == 2][1:])
    model.learn_one(X[0], y[0]).predict_one(X[0])
    model.learn_one(X[y == 2][0], 2)
    listed = Model(priors=[1 / 3] * 3).fit(np.r_[X, X[:1]], np.r_[y, y[:1]])
    close(model.predict_proba_one(X[1]), listed.predict_proba_one(X[1]))
    close(da.leave_one_out(model, X, y), da.leave_one_out(listed, X, y))
    assert da.reference.compare(model, X, y).max_posterior_error < 1e-9


def test_uniform_priors_as_a_later_decision(tmp_path):
    model = da.LDA().fit(X, y).with_decision(priors="uniform")
    model.with_decision(costs=1 - np.eye(3)).save(tmp_path / "m.dsc", statistics=False)
    loaded = da.load(tmp_path / "m.dsc")
    assert loaded.priors == "uniform"
    close(loaded.priors_, 1 / 3)
    close(loaded.with_decision(priors=None).priors_, np.bincount(y) / len(y))
    assert da.LDA.from_parameters(X[:2], np.eye(6), priors="uniform").priors == "uniform"
    with pytest.raises(ValueError, match="no priors"):
        da.FisherDiscriminant().fit(X, y > 0).with_decision(priors="uniform")


@pytest.mark.parametrize(
    ("model", "sizes", "words"),
    [
        (
            da.LDA(shrinkage=0),
            [10, 11],
            "21 rows in 2 classes: 19 degrees .* leave shrinkage unset",
        ),
        (da.LDA(on_singular="raise"), [6, 6], "10 degrees of freedom.*leave on_singular unset"),
        (da.LDA(shrinkage=0, half_life=5), [90, 90], "lengthen half_life"),
        (da.FisherDiscriminant(shrinkage=0), [10, 11], "leave shrinkage unset"),
        (da.QDA(shrinkage=0), [21, 20, 90], "only 20 rows in class 'b': 19 degrees"),
        (da.QDA(shrinkage=0), [20, 90, 14], "only 14 rows in class 'c'"),
    ],
    ids=repr,
)
def test_barely_enough_rows_are_warned_of(model, sizes, words):
    rows, codes = clouds(sizes, 10)
    with pytest.warns(da.SmallSampleWarning, match=words) as caught:
        model.fit(rows, np.array(list("abc"))[codes])
    assert [warning.message.cause for warning in caught] == ["small_sample"]


@pytest.mark.parametrize(
    ("model", "sizes", "features"),
    [
        (da.LDA(), [6, 6], 10),
        (da.LDA(shrinkage=0), [11, 11], 10),
        (da.LDA(shrinkage=0), [6, 6], 9),
        (da.QDA(shrinkage=0), [21, 21], 10),
        (da.LDA(shrinkage=0.01), [7, 7], 10),
        (da.QDA(shrinkage=0, pooling=0.1), [12, 12], 10),
        (da.NaiveQDA(shrinkage=0), [7, 7], 10),
    ],
    ids=repr,
)
def test_others_are_not(model, sizes, features):
    assert model.fit(*clouds(sizes, features)).rank_ == features


def test_only_kept_columns_count_and_light_weights_count_as_their_rows():
    model, (rows, labels) = da.LDA(shrinkage=0), clouds([7, 7], 9)
    with pytest.warns(da.CollinearityWarning) as caught:
        model.fit(np.c_[rows, rows], labels)
    assert len(caught) == 1
    assert model.fit(*clouds([100, 100], 10), np.full(200, 1 / 200)).rank_ == 10
    with pytest.warns(da.SmallSampleWarning, match="only 12 rows"):
        model.fit(*clouds([6, 6], 10), np.full(12, 0.8))


def test_the_warning_names_the_smallest_class_that_has_rows():
    rows, labels = clouds([40, 15], 10)
    model = da.QDA(shrinkage=0).partial_fit(rows, labels + 1, classes=[0, 1, 2])
    with pytest.warns(da.SmallSampleWarning, match="only 15 rows in class 2"):
        model.predict(rows)

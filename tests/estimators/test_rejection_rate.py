"""`Reject(rate=...)` and `Validation.distances`."""

import pickle

import dask.array
import numpy as np
import pytest
from sklearn.base import clone

import discriminant as da
from support import close, clouds, each_gaussian, same

X, y = clouds([140, 160], 6)
RULE = da.Reject(-1, rate=0.1)


@each_gaussian
def test_distances_are_to_the_class_that_the_other_folds_choose(Model):
    folds, model = np.arange(300) % 3, Model(priors=[0.9, 0.1])
    rejecting = clone(model).set_params(reject=da.Reject(-1, max_distance=2))
    found = da.cross_validate(rejecting, X, y, cv=folds).distances
    for fold in range(3):
        rows = X[folds == fold]
        model.fit(X[folds != fold], y[folds != fold])
        close(found[folds == fold], model.mahalanobis(rows)[range(100), model.predict(rows)])
    lazy = da.cross_validate(model, dask.array.from_array(X, (70, 6)), y, cv=folds)
    close(lazy.distances.compute(), found)


def test_a_result_neither_stores_the_rows_nor_trusts_changed_ones():
    rows, labels = clouds([200, 200], 30)
    stored = pickle.dumps(da.cross_validate(da.LDA(), rows, labels))
    assert len(stored) < rows.nbytes / 4
    same(pickle.loads(stored).distances, da.cross_validate(da.LDA(), rows, labels).distances)
    result = da.cross_validate(da.LDA(), rows, labels)
    rows[0] += 1
    with pytest.raises(ValueError, match="X has changed"):
        _ = result.distances
    with pytest.raises(AttributeError, match="Fisher"):
        _ = da.cross_validate(da.FisherDiscriminant(), X, y).distances


@each_gaussian
def test_the_rate_is_that_of_held_out_rows(Model):
    limit = Model(reject=RULE).fit(X, y).reject_.max_distance
    assert np.sum(da.cross_validate(Model(), X, y).distances > limit) == 30
    assert np.sum(da.cross_validate(Model(reject=RULE), X, y).predictions == -1) == 30
    weights = 1 + np.arange(300) % 3
    limit = Model(reject=RULE).fit(X, y, weights).reject_.max_distance
    beyond = da.cross_validate(Model(), X, y, sample_weight=weights).distances > limit
    assert 57 < weights[beyond].sum() <= 60


def test_training_rows_would_give_too_short_a_distance():
    rows, labels = clouds([2000, 2000], 80)
    model = da.LDA(reject=da.Reject(-1, rate=0.05)).fit(rows[:200], labels[:200])
    assert np.mean(model.predict(rows[200:]) == -1) < 0.07
    distances = model.mahalanobis(rows).min(axis=1)
    assert np.mean(distances[200:] > np.quantile(distances[:200], 0.95)) > 0.07


def test_outliers_and_lone_rows_do_not_use_up_the_rate():
    clean = da.LDA(reject=RULE).fit(X, y).reject_.max_distance
    far = np.random.default_rng(0).normal(0, 300, (36, 6))
    rows = np.insert(X, np.arange(36) * 8, far, axis=0)
    robust = da.LDA(reject=RULE, robust=True).fit(
        rows, np.insert(y, np.arange(36) * 8, np.arange(36) % 2)
    )
    lone = da.LDA(reject=RULE).fit(np.r_[X, far], np.r_[y, 2:38])
    close([robust.reject_.max_distance, lone.reject_.max_distance], [clean] * 2, 0.15)


def test_the_search_uses_its_own_folds():
    groups = np.arange(300) // 100
    search = da.DiscriminantCV(reject=RULE).fit(X, y, groups=groups)
    distances = da.cross_validate(search.best_estimator_, X, y, groups=groups).distances
    assert np.sum(distances > search.reject_.max_distance) == 30


def test_the_distance_stays_while_the_model_lives(tmp_path):
    model = da.LDA(reject=da.Reject(-1, 0.6, rate=0.1)).fit(X, y)
    found = model.reject_
    assert (found.min_posterior, found.rate) == (0.6, None)
    model.learn_one(X[0], 0).partial_fit(X[:9] + 9, [2] * 9).forget(X[:5], y[:5])
    model.save(tmp_path / "m.dsc")
    for own in (
        da.load(tmp_path / "m.dsc").learn_one(X[0], 0),
        pickle.loads(pickle.dumps(model)).partial_fit(X, y),
        model.with_decision(temperature=2).partial_fit(X, y),
        model.marginal([0, 1]),
        model.adapt(X, y),
    ):
        assert (own.reject, own.reject_) == (model.reject, found)
    assert model.fit(X[::2], y[::2]).reject_ != found
    assert da.LDA().fit(X, y).reject_ is None


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.partial_fit(X, y),
        lambda model: model.learn_one(X[0], 0),
        lambda model: model.fit_statistics(da.ClassStatistics().update(X, y)),
        lambda model: model.fit(dask.array.from_array(X), y),
        lambda model: model.fit(X[:3], [0, 1, 2]),
        lambda model: model.set_params(half_life=9).fit(X, y),
        lambda model: da.LDA().fit(X, y).with_decision(reject=model.reject),
        lambda model: model.fit(X, y).with_decision(reject=da.Reject(-1, rate=0.2)),
        lambda model: da.permutation_test(model, X, y),
    ],
)
def test_a_route_without_held_out_rows_refuses_a_rate(call):
    with pytest.raises(ValueError, match=r"rate .*Validation\.distances"):
        call(da.LDA(reject=RULE))


@pytest.mark.parametrize(
    "limits", [{"rate": 0}, {"rate": 1}, {"rate": "few"}, {"rate": 0.1, "max_distance": 9}]
)
def test_a_bad_rate_is_named(limits):
    with pytest.raises(ValueError, match="rate"):
        da.Reject(-1, **limits)

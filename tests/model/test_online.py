"""learn_one and forgetting."""

import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import discriminant as da
from support import GAUSSIANS, close, clouds, each_estimator, each_gaussian, same

X, y = clouds([150, 130, 120], 11)
X2, y2 = clouds([220, 180], 3)


def decay(rows, half_life):
    return 2.0 ** (-np.arange(rows)[::-1] / (half_life or np.inf))


def step_through(model, rows, labels):
    for x, label in zip(rows, labels, strict=True):
        model.learn_one(x, label).predict_one(x)
    return model


def one_by_one(model, rows):
    """Posteriors from the updated factors, which a batch call would solve afresh."""
    return np.array([model.predict_proba_one(x) for x in rows])


@pytest.mark.kernel
@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize(
    "options",
    [{}, {"ddof": 1}, {"half_life": 150}, {"half_life": 150, "priors": [0.2, 0.3, 0.5]}],
    ids=str,
)
@each_gaussian
def test_the_updated_model_is_the_weighted_batch_model(Model, options, offset):
    rows = X + offset
    model = step_through(Model(**options).fit(rows[:100], y[:100]), rows[100:], y[100:])
    weights = decay(400, options.get("half_life"))
    batch = Model(**{**options, "half_life": None}).fit(rows, y, sample_weight=weights)
    close(one_by_one(model, rows), batch.predict_proba(rows))
    assert model._state.fitted is None, "the steps should not have needed a solve"
    close(model.predict_proba(rows), batch.predict_proba(rows))


@pytest.mark.parametrize(
    "model",
    [
        da.LDA(shrinkage=0.3),
        da.LDA(threshold=0.8),
        da.QDA(shrinkage="auto"),
        da.QDA(costs=[[0, 1], [5, 0]]),
        da.NaiveQDA(pooling=0.4),
        da.FisherDiscriminant(threshold=0.3),
        da.FisherDiscriminant(within="pooled", threshold=0.3),
    ],
    ids=repr,
)
def test_every_option_holds_row_by_row(model):
    expected = model.fit(X2, y2).predict(X2)
    step_through(model.fit(X2[:40], y2[:40]), X2[40:], y2[40:])
    same([model.predict_one(x) for x in X2], expected)


@each_gaussian
@pytest.mark.parametrize("shrinkage", [None, 0])
def test_learning_from_nothing_warns_when_a_cause_appears(Model, shrinkage):
    model, labels = Model(shrinkage=shrinkage), np.array(["c", "bb", "a"])[y]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for x, label in zip(X.tolist(), labels.tolist(), strict=True):
            if len(model.learn_one(x, label).classes_) > 1:
                model.predict_one(x)
    assert len(caught) in ([0] if shrinkage is None else [1, 2, 3])
    close(one_by_one(model, X), clone(model).fit(X, labels).predict_proba(X))


@each_gaussian
def test_an_outlier_that_fades_leaves_no_trace(Model):
    rows, labels = np.tile(X2, (10, 1)), np.tile(y2, 10)
    rows[200, 1] = 1e9
    model = step_through(Model(half_life=30).fit(rows[:99], labels[:99]), rows[99:], labels[99:])
    batch = Model().fit(rows, labels, sample_weight=decay(4000, 30))
    close(one_by_one(model, X2), batch.predict_proba(X2))


@each_gaussian
def test_classes_that_are_far_apart_stay_accurate(Model):
    rows = X + 1e11 * (y == 0)[:, None]
    model = step_through(Model().fit(rows[:100], y[:100]), rows[100:], y[100:])
    close(one_by_one(model, rows), Model().fit(rows, y).predict_proba(rows))


def feed(model, how, rows, labels):
    if how == "rows":
        return step_through(model, rows, labels)
    for part in np.array_split(np.arange(len(rows)), 1 if how == "whole" else 37):
        model.partial_fit(rows[part], labels[part])
    return model


each_way = pytest.mark.parametrize("how", ["rows", "chunks", "whole"])


def capped_decay(labels, half_life):
    """Ages every earlier row by one, unless its class has been absent for a half-life already."""
    weights, absences = np.ones(len(labels)), np.zeros(labels.max() + 1)
    for i, label in enumerate(labels):
        aging = np.clip(half_life - absences, 0, 1)
        aging[label] = 1
        weights[:i] *= 2 ** (-aging[labels[:i]] / half_life)
        absences += 1
        absences[label] = 0
    return weights


#: Class 2 is absent for 300 rows and class 0 for 100, and both return.
RESTING = np.r_[y[:100], y2[:200], [1] * 100, y[:7]]
RESTING_ROWS = clouds([len(RESTING)], 3)[0] + RESTING[:, None]


@pytest.mark.parametrize("how", ["fit", "rows", "chunks"])
@pytest.mark.parametrize("end", [350, len(RESTING)])
@each_gaussian
def test_an_absence_ages_a_class_by_at_most_one_half_life(Model, how, end, tmp_path):
    rows, labels, model = RESTING_ROWS[:end], RESTING[:end], Model(half_life=12.5)
    if how == "fit":
        model.fit(rows, labels)
    else:
        feed(model.fit(rows[:50], labels[:50]), how, rows[50:105], labels[50:105])
        model.save(tmp_path / "m.dsc")  # five rows into an absence
        model = feed(da.load(tmp_path / "m.dsc"), how, rows[105:], labels[105:])
    weights = capped_decay(labels, 12.5)
    close(one_by_one(model, X2), Model().fit(rows, labels, weights).predict_proba(X2))
    close(model.statistics_.counts, np.bincount(labels, weights))
    assert model.priors_.min() > 0.05


@each_way
def test_long_absent_classes_weigh_the_same_however_the_rows_arrive(how):
    rows, labels = np.r_[X2, np.tile(X2, (30, 1)) + 100], np.r_[y2, np.full(12_000, 2)]
    model = da.QDA(half_life=10).fit(rows[:500], labels[:500])
    feed(model, how, rows[500:], labels[500:])
    close(model.predict_proba(X2), da.QDA(half_life=10).fit(rows, labels).predict_proba(X2))


def test_a_distant_row_is_scored_between_steps():
    model, far = step_through(da.LDA().fit(X, y), X[:3], y[:3]), np.r_[X[:9] * 1e5, X[:9] * 1e30]
    close(one_by_one(model, far), model.predict_proba(far))


@each_gaussian
def test_rows_without_weight_only_pass_the_time(Model):
    model = Model(half_life=2 * len(X2)).fit(X2, y2)
    before, counts = model.predict_proba(X2), model.statistics_.counts.copy()
    model.partial_fit(X2, y2, sample_weight=0)
    close(model.statistics_.counts, counts / np.sqrt(2))
    close(model.predict_proba(X2), before)


@each_way
@pytest.mark.parametrize("level", [0, 2.5])
@pytest.mark.parametrize(
    "Model", [*GAUSSIANS.values(), partial(da.LDA, shrinkage=0.2, shrinkage_target="diagonal")]
)
def test_a_channel_that_dies_is_dropped_and_one_that_revives_returns(Model, level, how):
    rows, labels = np.tile(X2, (30, 1)), np.tile(y2, 30)
    rows[400:, 1] = level
    model = Model(half_life=10).fit(rows[:400], labels[:400])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        feed(model, how, rows[400:], labels[400:])
        same(model.dropped_features_, [1])
        live = Model().fit(X2[:, ::2], y2, sample_weight=decay(400, 10))
        close(one_by_one(model, X2), live.predict_proba(X2[:, ::2]))
        feed(model, how, X2, y2)
    batch = Model().fit(X2, y2, sample_weight=decay(400, 10))
    close(one_by_one(model, X2), batch.predict_proba(X2))


@pytest.mark.parametrize(
    ("x", "label", "message"),
    [
        ([1, np.nan, 3], 0, "NaN.*column 'b'"),
        (np.array([1, 2, np.inf]), 7, "infinity.*column 2"),
        (np.array([1, 2, 1e200]), 0, "column 'c' overflow"),
        (np.ones(4), 0, "3 features"),
        (np.ones((2, 3)), 7, "one row"),
        (pd.Series([1, 2, 3], index=list("baz")), 0, "unseen at fit time"),
        ({"a": 1, "b": 2}, 0, "now missing"),
        (np.ones(3), None, "missing label"),
        (np.ones(3), "0", "one type"),
        (np.ones(3), [0], "single label"),
    ],
)
def test_a_refused_row_changes_nothing(x, label, message):
    model = da.QDA(half_life=99).fit(pd.DataFrame(X2, columns=list("abc")), y2).learn_one(X2[0], 0)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.learn_one(x, label)
    assert pickle.dumps(model) == before


def test_a_bad_row_is_not_scored_between_steps():
    model = step_through(da.LDA().fit(X2, y2), X2[:3], y2[:3])
    for score in (model.predict_one, model.predict_proba_one):
        model.learn_one(X2[0], 0)
        with pytest.raises(ValueError, match="NaN"):
            score(np.array([0, np.nan, 0]))


def test_options_changed_between_rows_take_effect():
    model = step_through(da.LDA().fit(X2, y2), X2[:3], y2[:3])
    model.priors = np.array([1.0, 0.0])
    same(model.learn_one(X2[0], 0).predict_proba_one(X2[1]), [1, 0])


@each_gaussian
def test_the_reference_checks_forgetting(Model):
    assert da.reference.compare(Model(half_life=90), X, y).max_posterior_error < 1e-9


def class_decay(labels, half_life):
    return 2.0 ** (
        -np.array([np.sum(labels[i + 1 :] == k) for i, k in enumerate(labels)]) / half_life
    )


@each_way
@each_estimator
def test_each_class_can_age_by_its_own_rows(Model, how):
    rows, labels = np.r_[X2, np.tile(X2[y2 == 1], (9, 1))], np.r_[y2, np.ones(9 * 180, int)]
    model = feed(
        Model(half_life=9, forgetting="class").fit(rows[:50], labels[:50]),
        how,
        rows[50:],
        labels[50:],
    )
    batch = Model().fit(rows, labels, sample_weight=class_decay(labels, 9))
    same([model.predict_one(x) for x in X2], batch.predict(X2))
    close(model.decision_function(X2), batch.decision_function(X2))
    close(model.statistics_.counts, batch.statistics_.counts)
    assert da.reference.compare(model, rows, labels).max_posterior_error < 1e-9


def test_rows_without_weight_age_their_own_class(tmp_path):
    model = da.LDA(half_life=40, forgetting="class").fit(X2, y2)
    counts = model.statistics_.counts
    model.save(tmp_path / "m.dsc")
    model = da.load(tmp_path / "m.dsc").partial_fit(X2[:21], [1] * 20 + [5], sample_weight=0)
    close(model.statistics_.counts, counts * [1, 0.5**0.5])
    whole = clone(model).fit(np.r_[X2, X2[:20]], np.r_[y2, [1] * 20], np.r_[[1] * 400, [0] * 20])
    close(whole.statistics_.counts, counts * [1, 0.5**0.5])


@each_way
@pytest.mark.parametrize("forgetting", ["row", "class"])
def test_a_pooled_scatter_is_shared_out_by_weight_when_forgetting_starts(how, forgetting):
    model = da.LDA().fit(X2, y2)
    counts, pooled, means = model.statistics_.counts.copy(), model.covariance_, model.means_
    rows, ones = X[:100, :3] + means[1], np.ones(100, int)
    feed(model.set_params(half_life=20, forgetting=forgetting), how, rows, ones)
    kept, new = counts * [0.5 if forgetting == "row" else 1, 2**-5], decay(100, 20)
    close(model.statistics_.counts, kept + [0, new.sum()])
    points, weights = np.r_[means[1:], rows], np.r_[kept[1], new]
    scatter = kept.sum() * pooled + weights.sum() * np.cov(points.T, aweights=weights, ddof=0)
    close(model.covariance_, scatter / (kept.sum() + new.sum()))


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@pytest.mark.parametrize("features", [1, 8, 21, 70])
@pytest.mark.parametrize(
    "model",
    [
        da.LDA(shrinkage=0.3, shrinkage_target="identity", ddof=1),
        da.LDA(shrinkage="auto", half_life=200),
        da.LDA(shrinkage=1.0),
        da.LDA(shrinkage_target="identity"),
        da.QDA(),
        da.LDA(half_life=300, forgetting="class"),
        da.QDA(shrinkage="auto", half_life=200),
        da.QDA(shrinkage="auto", half_life=200, forgetting="class"),
        da.QDA(shrinkage=0.1, pooling=0.3, ddof=1),
        da.QDA(pooling=1.0),
        da.NaiveLDA(half_life=30, forgetting="class"),
        da.NaiveQDA(pooling=0.4, half_life=99),
    ],
    ids=repr,
)
def test_a_step_of_more_than_rank_one_equals_a_solve(model, features):
    rows, labels = clouds([150, 130, 120], features)
    rows = np.insert(rows * np.geomspace(0.1, 10, features) + 1e6, features // 2, 0.1, axis=1)
    stream = clone(model).partial_fit(rows[:300], labels[:300], classes=range(4))
    step_through(stream, rows[300:390], labels[300:390])
    for x, label in zip(rows[390:], labels[390:], strict=True):  # several rows between two scores
        stream.learn_one(x, label)
    followed = one_by_one(stream, rows)
    assert stream._state.fitted is None, "the steps should not have needed a solve"
    close(followed[:, :3], clone(model).fit(rows, labels).predict_proba(rows))


def test_a_naive_model_follows_full_scatters():
    model = da.NaiveQDA(pooling=0.5).fit_statistics(da.ClassStatistics().update(X[:300], y[:300]))
    step_through(model, X[300:], y[300:])
    close(one_by_one(model, X), da.NaiveQDA(pooling=0.5).fit(X, y).predict_proba(X))


@each_gaussian
@pytest.mark.parametrize("half_life", [None, 40])
@pytest.mark.parametrize("features", [3, 300])
def test_single_rows_take_weights(Model, half_life, features):
    X, y = clouds([30, 30], features)
    options = {"shrinkage": 0.2} if features > 3 and Model in (da.LDA, da.QDA) else {}
    weights = np.r_[np.ones(40), [3, 0.25, 0, 1e-15, 1, 700, 2, 2, 0.5, 9] * 2]
    stream = Model(half_life=half_life, **options).fit(X[:40], y[:40])
    for i in range(40, 60):
        stream.learn_one(X[i], y[i], sample_weight=weights[i])
        batch = Model(half_life=half_life, **options).fit(X[: i + 1], y[: i + 1], weights[: i + 1])
        close(stream.predict_proba_one(X[0]), batch.predict_proba_one(X[0]), 1e-7)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "2", [1, 2]])
def test_a_bad_weight_of_one_row_changes_nothing(weight):
    X, y = clouds([30, 30], 3)
    model = da.LDA().fit(X, y).learn_one(X[0], y[0])
    with pytest.raises(ValueError, match="sample_weight"):
        model.learn_one(X[1], y[1], sample_weight=weight)
    assert model.statistics_.counts.sum() == 61


def test_a_weight_of_none_is_1():
    model = da.LDA().fit(X2, y2).learn_one(X2[0], 0, sample_weight=None)
    assert model.statistics_.counts.sum() == 401

"""partial_fit and ClassStatistics."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import discriminant as da
from support import ESTIMATORS, close, clouds, each_estimator, each_gaussian, same

X, y = clouds([60, 50, 40], 4)
X2, y2 = clouds([70, 50], 4)


@pytest.mark.kernel
@given(
    Model=st.sampled_from(list(ESTIMATORS.values())),
    cuts=st.lists(st.integers(0, 120), max_size=12),
    half_life=st.sampled_from([None, 40]),
    weighted=st.booleans(),
    offset=st.sampled_from([0, 1e9]),
)
def test_any_chunking_gives_the_batch_model(Model, cuts, half_life, weighted, offset):
    order = np.argsort(-y2) if half_life is None else np.arange(120)
    rows, labels = X2[order] + offset, np.array(["a", "bbb"])[y2[order]]
    weights = np.arange(120) % 4 * 0.7 if weighted else np.ones(120)
    model = Model(half_life=half_life)
    for part in np.split(np.arange(120), sorted(cuts)):
        own = weights[part] if weighted else None
        model.partial_fit(rows[part], labels[part].tolist(), sample_weight=own)
    decay = 2.0 ** (-np.arange(120)[::-1] / (half_life or np.inf))
    batch = Model().fit(rows, labels, sample_weight=weights * decay)
    close(model.decision_function(rows), batch.decision_function(rows))
    close(model.statistics_.counts, batch.statistics_.counts)
    same(model.classes_, ["a", "bbb"])


@each_estimator
def test_too_few_rows_fail_only_when_a_result_is_wanted(Model):
    model = Model(on_singular="raise").partial_fit(X2[:1], ["b"])
    assert (model.classes_.tolist(), model.n_features_in_) == (["b"], 4)
    with pytest.raises(ValueError, match="seen only the class 'b'"):
        model.decision_function(X2)
    model.partial_fit(X2[1:2], ["a"])
    with pytest.raises(da.SingularCovarianceError):
        model.predict_one(X2[0])
    assert len(model.partial_fit(X2, np.array(["a", "b"])[y2]).predict(X2)) == 120


def test_the_solve_warns_once_when_asked_and_leaves_the_attributes_alone():
    model = da.LDA().partial_fit(np.c_[X, np.ones(150)], y)
    before = dict(vars(model))
    with pytest.warns(da.CollinearityWarning, match="column 4"):
        assert model.rank_ == 4
    assert model.rank_ == 4
    assert vars(model) == before


@each_gaussian
def test_a_declared_class_has_posterior_zero_until_it_has_rows(Model):
    seen = y != 1
    model = Model(priors=[0.2, 0.5, 0.3]).partial_fit(X[seen], y[seen], classes=[2, 1, 0])
    two = Model(priors=[0.4, 0.6]).fit(X[seen], y[seen])
    close(model.predict_proba(X), np.insert(two.predict_proba(X), 1, 0, axis=1))
    close(model.score_samples(X), two.score_samples(X))
    assert np.isinf(model.mahalanobis(X)[:, 1]).all()
    assert np.isnan(model.means_[1]).all()
    assert model.n_parameters_ == two.n_parameters_
    same(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    model.partial_fit(X[~seen], y[~seen])
    close(model.predict_proba(X), Model(priors=[0.2, 0.5, 0.3]).fit(X, y).predict_proba(X))


def test_a_warning_names_the_right_class_beside_an_unseen_one():
    model = da.QDA(shrinkage=0).partial_fit(X[:42], ["b"] * 40 + ["c"] * 2, classes=list("abc"))
    with pytest.warns(da.SingularCovarianceWarning, match="class 'c' has 2 row"):
        model.predict(X)


SPOILED = X.copy()
SPOILED[77, 2] = np.inf
FRAME = pd.DataFrame(X, columns=list("abcd"))


@pytest.mark.parametrize("half_life", [None, 100, 0.01])
@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        ({"X": SPOILED, "y": y + 5}, "row 77, column 2"),
        ({"X": X[:, :3], "y": y}, "3 features, but QDA is expecting 4"),
        ({"X": FRAME[list("bacd")], "y": y}, "same order"),
        ({"X": X, "y": y.astype(str)}, "one type"),
        ({"X": X, "y": y, "classes": [0, 1]}, "y has 2, which is not in classes"),
        ({"X": X, "y": y, "sample_weight": -np.arange(150)}, "negative in row 1"),
        ({"X": np.full((2, 4), 1e200), "y": [0, 0]}, "column 'a' overflow"),
        ({"X": X, "y": y + 1}, "priors has 3 value"),
    ],
)
def test_a_refused_chunk_changes_nothing(chunk, message, half_life):
    model = da.QDA(priors=[0.2, 0.5, 0.3]).fit(FRAME, y).set_params(half_life=half_life)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(**chunk)
    assert pickle.dumps(model) == before


def test_a_third_class_is_refused_at_once_where_only_two_can_be():
    for model in (da.FisherDiscriminant(), da.LDA(threshold=1)):
        with pytest.raises(ValueError, match="3 classes|there are 3"):
            model.partial_fit(X2, y2).partial_fit(X, y)
        same(model.classes_, [0, 1])


def test_changed_options_apply_to_the_next_chunk():
    model = da.QDA().partial_fit(X[:80], y[:80]).set_params(pooling=0.5).partial_fit(X[80:], y[80:])
    close(model.covariance_, da.QDA(pooling=0.5).fit(X, y).covariance_)


def test_copies_and_statistics_do_not_follow_the_model():
    model = da.LDA().fit(X2, y2)
    twin, statistics = model.with_decision(threshold=1), model.statistics_
    model.partial_fit(X2, y2).learn_one(X2[0], 0)
    same(statistics.counts, [70, 50])
    statistics.update(X2[:1], [1])
    same(twin.partial_fit(X2[:1], [0]).statistics_.counts, [71, 50])
    same(model.statistics_.counts, [141, 100])
    same(twin.predict(X2), twin.decision_function(X2) > 1)


def test_a_model_without_statistics_says_so():
    model = da.LDA.from_parameters([[0.0], [1.0]], [[1.0]])
    assert not hasattr(model, "statistics_")
    for learn in (lambda: model.partial_fit([[1.0]], [0]), lambda: model.learn_one([1.0], 0)):
        with pytest.raises(ValueError, match="without statistics"):
            learn()


def test_threads_may_learn_and_score_at_once():
    model = da.QDA().fit(X, y)

    def work(i):
        model.partial_fit(X, y) if i % 2 else model.learn_one(X[i], y[i])
        return model.predict_proba_one(X[i]).sum() + model.predict_proba(X[:1]).sum()

    with ThreadPoolExecutor(4) as pool:
        close(list(pool.map(work, range(150))), 2)
    assert model.statistics_.counts.sum() == 150 + 75 * 150 + 75


@pytest.mark.parametrize(
    "model",
    [da.LDA(shrinkage="auto"), da.QDA(pooling=0.3, ddof=1), da.NaiveLDA(), da.NaiveQDA()],
    ids=repr,
)
def test_merged_statistics_serve_every_model(model):
    parts = [
        da.ClassStatistics().update(X[part], y[part]) for part in np.array_split(y.argsort(), 4)
    ]
    merged = sum(pickle.loads(pickle.dumps(part)) for part in [da.ClassStatistics(), *parts[::-1]])
    same(merged.classes, [0, 1, 2])
    same(merged.counts, [60, 50, 40])
    close(merged.means, [X[y == k].mean(axis=0) for k in range(3)])
    assert parts[0].counts.sum() == 38
    close(model.fit_statistics(merged).predict_proba(X), model.fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("scatter", "served"),
    [("pooled", {"lda", "naive_lda"}), ("diagonal", {"naive_lda", "naive_qda"})],
)
def test_statistics_that_lack_what_a_model_needs_say_so(scatter, served):
    statistics = da.ClassStatistics(scatter).update(X2, y2)
    for name, Model in ESTIMATORS.items():
        if name in served:
            resumed = Model().fit_statistics(statistics).partial_fit(X2, y2)
            close(resumed.covariance_, Model().fit(X2, y2).covariance_)
        else:
            with pytest.raises(ValueError, match=f"only the {scatter} scatter.*per_class"):
                Model().fit_statistics(statistics)


def test_statistics_that_do_not_match_are_not_merged():
    statistics = da.ClassStatistics().update(FRAME, y)
    for other, message in [
        (da.ClassStatistics("pooled").update(X, y), "'per_class' and 'pooled'"),
        (da.ClassStatistics().update(X[:, :2], y), "2 features"),
        (da.ClassStatistics().update(FRAME.add_prefix("x"), y), "feature names"),
    ]:
        with pytest.raises(ValueError, match=message):
            statistics + other
    with pytest.raises(ValueError, match="no rows"):
        da.LDA().fit_statistics(da.ClassStatistics())


def test_half_life_needs_an_order():
    for refused in (
        lambda: da.LDA(half_life=9, ddof=1).partial_fit(X, y),
        lambda: da.LDA(half_life=9).fit_statistics(da.ClassStatistics().update(X, y)),
        lambda: da.leave_one_out(da.LDA(half_life=9), X, y),
    ):
        with pytest.raises(ValueError, match="half_life"):
            refused()


@pytest.mark.parametrize("declared", [None, ["a", "b"], ["b", "c"], ["a", "b", "c"]])
@each_gaussian
def test_a_stream_of_one_class_predicts_it_with_certainty(Model, declared):
    model = Model().partial_fit(X2[:1], ["b"], declared)
    certain = model.classes_ == "b"
    for x in X2[1:3]:
        same(model.predict(X2), "b")
        same(model.predict_proba(X2), np.tile(certain, (120, 1)))
        same(np.exp(model.predict_log_proba(X2[:1])[0]), certain)
        assert model.predict_one(x) == "b"
        same(model.predict_proba_one(x), certain)
        assert model.score(X2[:4], ["a", "b", "b", "b"]) == 0.75
        with pytest.raises(ValueError, match="NaN.*column 1"):
            model.predict_one([0, np.nan, 0, 0])
        model.learn_one(x, "b")


@pytest.mark.parametrize("method", ["learn_one", "partial_fit"])
@pytest.mark.parametrize(("unit", "far"), [(1, 1e200), (1, -1e149), (1e-100, 1e60)])
@each_gaussian
def test_a_new_class_too_far_away_to_score_is_refused(Model, unit, far, method):
    model = Model().partial_fit(X2 * unit, y2, [0, 1, 7] if far < 0 else None)
    before, row = pickle.dumps(model), [0, 0, far, 0]
    with pytest.raises(ValueError, match="class 7 lies so far .* column 2"):
        getattr(model, method)(*((row, 7) if method == "learn_one" else ([row], [7])))
    assert pickle.dumps(model) == before

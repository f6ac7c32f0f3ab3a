"""One number divides the scores, on every route to a posterior."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax

import discriminant as da
from support import close, clouds, each_gaussian, same

X, y = clouds([50, 40, 30], 4)
X2, y2 = X[y < 2], y[y < 2]


@pytest.mark.kernel
@each_gaussian
@pytest.mark.parametrize("temperature", [0.4, 7])
@pytest.mark.parametrize("data", [(X, y), (X2, y2)], ids=["three classes", "two"])
def test_it_divides_scores_and_leaves_distances(Model, temperature, data):
    plain, tempered = Model().fit(*data), Model(temperature=temperature).fit(*data)
    expected = softmax(plain.predict_log_proba(X) / temperature, axis=1)
    close(tempered.predict_proba(X), expected)
    close(tempered.predict_log_proba(X), np.log(expected))
    close(tempered.predict_proba_one(X[0]), expected[0])
    close(tempered.decision_function(X), plain.decision_function(X) / temperature)
    for unchanged in ("predict", "mahalanobis", "score_samples"):
        same(getattr(tempered, unchanged)(X), getattr(plain, unchanged)(X))
    if hasattr(plain, "coef_"):
        close(tempered.coef_ * temperature, plain.coef_)
        close(tempered.intercept_ * temperature, plain.intercept_)
    assert da.reference.compare(tempered, *data) == (pytest.approx(0, abs=1e-12), 0)


@each_gaussian
def test_threshold_and_costs_act_on_tempered_values(Model):
    scores = Model().fit(X2, y2).decision_function(X)
    same(Model(temperature=3, threshold=0.5).fit(X2, y2).predict(X), scores > 1.5)
    costly = Model(temperature=3, costs=[[0, 2], [1, 0]]).fit(X2, y2)
    same(costly.predict(X), scores > 3 * np.log(2))


@each_gaussian
def test_a_stream_follows_it_row_by_row(Model):
    model = Model(temperature=3).fit(X[:100], y[:100])
    for x, label in zip(X[100:], y[100:], strict=True):
        posteriors = model.learn_one(x, label).predict_proba_one(X[0])
    close(posteriors, Model(temperature=3).fit(X, y).predict_proba(X)[0])


@pytest.mark.parametrize(
    ("model", "features"),
    [(da.LDA(), 4), (da.NaiveQDA(), 4), (da.QDA(pooling=0.5), 4), (da.LDA(shrinkage=0.9), 300)],
    ids=repr,
)
def test_leave_one_out_is_tempered(model, features):
    data = clouds([12, 10, 11], features, gap=0.3)
    plain = da.leave_one_out(model, *data)
    tempered = da.leave_one_out(model.set_params(temperature=3), *data)
    close(tempered, softmax(np.log(plain) / 3, axis=1))


def test_it_is_kept_changed_and_cleared(tmp_path):
    plain = da.QDA().fit(X, y)
    tempered = plain.with_decision(temperature=2.5).with_decision(priors=None)
    tempered.save(tmp_path / "m.dsc")
    for model in (da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(tempered))):
        assert model.temperature == 2.5
        close(model.decision_function(X), plain.decision_function(X) / 2.5)
        resumed = model.partial_fit(X, y).decision_function(X)
        close(resumed, plain.decision_function(X) / 2.5)
    cleared = tempered.with_decision(temperature=None)
    same(cleared.predict_proba(X), plain.predict_proba(X))
    assert cleared.__getstate__()["file"] == plain.__getstate__()["file"]


def test_fisher_has_none():
    with pytest.raises(ValueError, match="Fisher.*temperature"):
        da.FisherDiscriminant().fit(X2, y2).with_decision(temperature=2)


@pytest.mark.kernel
@pytest.mark.parametrize(("Model", "far"), [(da.LDA, 1e300), (da.NaiveQDA, 1e150)])
def test_a_score_that_only_a_low_temperature_overflows_is_refused(Model, far):
    row = np.full(4, far)
    assert np.isfinite(Model().fit(X, y).predict_proba([row])).all()
    model = Model(temperature=1e-12).fit(X, y)
    with pytest.raises(ValueError, match="row 1 .* overflows"):
        model.predict_proba([X[0], row])
    with pytest.raises(ValueError, match="overflows"):
        model.predict_proba_one(row)

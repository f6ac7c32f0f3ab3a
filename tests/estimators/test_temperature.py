"""One number divides the log likelihoods, on every route to a posterior."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax

import discriminant as da
from support import DATA, close, clouds, each_gaussian, same

X, y = clouds([50, 40, 30], 4)
X2, y2 = X[y < 2], y[y < 2]


def tempered_by(temperature, log_posteriors, priors):
    return softmax((log_posteriors - np.log(priors)) / temperature + np.log(priors), axis=1)


@pytest.mark.kernel
@each_gaussian
@pytest.mark.parametrize("temperature", [0.4, 7])
@pytest.mark.parametrize("data", [(X, y), (X2, y2)], ids=["three classes", "two"])
def test_it_divides_likelihoods_and_leaves_priors_and_distances(Model, temperature, data):
    plain, tempered = Model().fit(*data), Model(temperature=temperature).fit(*data)
    expected = tempered_by(temperature, plain.predict_log_proba(X), plain.priors_)
    close(tempered.predict_proba(X), expected)
    close(tempered.predict_log_proba(X), np.log(expected))
    close(tempered.predict_proba_one(X[0]), expected[0])
    same(tempered.predict(X), expected.argmax(axis=1))
    assert (plain.temperature_, tempered.temperature_) == (1, temperature)
    prior = np.log(plain.priors_) if len(expected.T) > 2 else np.diff(np.log(plain.priors_))
    close(tempered.decision_function(X) - prior, (plain.decision_function(X) - prior) / temperature)
    close(plain.with_decision(temperature=1e12).predict_proba(X)[0], plain.priors_)
    for unchanged in ("mahalanobis", "score_samples"):
        same(getattr(tempered, unchanged)(X), getattr(plain, unchanged)(X))
    if hasattr(plain, "coef_"):
        close(tempered.coef_ * temperature, plain.coef_)
        close((tempered.intercept_ - prior) * temperature, plain.intercept_ - prior)
    assert da.reference.compare(tempered, *data) == (pytest.approx(0, abs=1e-12), 0)


@each_gaussian
def test_threshold_and_costs_act_on_tempered_values(Model):
    scores = Model(temperature=3).fit(X2, y2).decision_function(X)
    same(Model(temperature=3, threshold=0.5).fit(X2, y2).predict(X), scores > 0.5)
    costly = Model(temperature=3, costs=[[0, 2], [1, 0]]).fit(X2, y2)
    same(costly.predict(X), scores > np.log(2))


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
    plain = da.leave_one_out(model.set_params(temperature=1), *data)
    tempered = da.leave_one_out(model.set_params(temperature=3), *data)
    close(tempered, tempered_by(3, np.log(plain), [12, 10, 11]))


def test_it_is_kept_changed_and_cleared(tmp_path):
    plain = da.QDA().fit(X, y)
    tempered = plain.with_decision(temperature=2.5).with_decision(priors=None)
    tempered.save(tmp_path / "m.dsc")
    expected = tempered_by(2.5, plain.predict_log_proba(X), plain.priors_)
    for model in (da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(tempered))):
        assert model.temperature == 2.5
        close(model.predict_proba(X), expected)
        close(model.partial_fit(X, y).predict_proba(X), expected)
    cleared = tempered.with_decision(temperature=None)
    same(cleared.predict_proba(X), plain.predict_proba(X))
    assert cleared.__getstate__()["file"] == plain.__getstate__()["file"]


@each_gaussian
def test_few_rows_set_it_unless_it_is_given(Model):
    few = clouds([4, 3, 2], 4)
    automatic, plain = Model().fit(*few), Model(temperature=1).fit(*few)
    assert (automatic.temperature, plain.temperature_) == (None, 1)
    assert automatic.temperature_ > 1.1
    expected = tempered_by(automatic.temperature_, plain.predict_log_proba(X), plain.priors_)
    close(automatic.predict_proba(X), expected)
    close(plain.with_decision(temperature=None).predict_proba(X), expected)


@pytest.mark.parametrize("suffix", [".dsc", ".pickle"])
def test_in_a_model_from_release_0_2_it_divides_the_priors_too(suffix, tmp_path):
    path = DATA / f"format_2/naive_lda{suffix}"
    old = da.load(path) if suffix == ".dsc" else pickle.loads(path.read_bytes())
    old, rows = old.with_decision(priors=[0.2, 0.8], reject=None), X[:6, :3] + 100

    def check(model):
        assert model.temperature == model.temperature_ == 2.5
        plain = model.with_decision(temperature=1).decision_function(rows)
        close(model.decision_function(rows), plain / 2.5)

    old.save(tmp_path / "m.dsc")
    for model in (old, da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(old))):
        check(model)
    plain, renewed = (old.with_decision(temperature=t) for t in (1, 2.5))
    expected = tempered_by(2.5, plain.predict_log_proba(rows), old.priors_)
    close(renewed.predict_proba(rows), expected)

    old.partial_fit(rows, np.arange(6) % 2)  # what it learns follows today's rules
    plain = old.with_decision(temperature=1)
    close(old.predict_proba(rows), tempered_by(2.5, plain.predict_log_proba(rows), old.priors_))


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

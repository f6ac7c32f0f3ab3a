"""What a file or an export may reveal of the training rows."""

import pickle

import numpy as np
import onnxruntime
import pytest

import discriminant as da
from support import close, clouds, same


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.dsc"


def reduced(model, path, **options):
    with pytest.warns(UserWarning, match="reveal_rows"):
        model.save(path, **options)
    return da.load(path)


@pytest.mark.parametrize("features", [30, 400])
@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        (da.LDA(), [7, 5]),
        (da.LDA(priors=[0.2, 0.3, 0.5], reject=da.Reject(-1, 0.9), n_components=1), [4, 5, 6]),
        (da.FisherDiscriminant(), [7, 5]),
    ],
    ids=repr,
)
def test_a_linear_model_is_saved_as_coefficients_and_predicts_the_same(
    model, sizes, features, path
):
    X, y = clouds(sizes, features)
    new = np.random.default_rng(1).normal(size=(20, features)) + X.mean(axis=0)
    copy = reduced(model.fit(X, y), path)
    assert path.stat().st_size < 8 * features * 2 * len(sizes) + 1000
    copy.save(path)
    for own in (copy, da.load(path), pickle.loads(pickle.dumps(copy))):
        same(own.decision_function(new), model.decision_function(new))
        same(own.predict(new), model.predict(new))
        assert own.predict_one(new[0]) == model.predict_one(new[0])
        close(own.transform(new), model.transform(new))
        same(own.coef_, model.coef_)
    assert copy.to_c("m", dtype="float32") == model.to_c("m", dtype="float32")
    session = onnxruntime.InferenceSession(copy.to_onnx().SerializeToString())
    same(session.run(None, {"X": new})[0], model.predict(new))


@pytest.mark.parametrize(
    "call",
    [
        lambda model, X, y: model.means_,
        lambda model, X, y: model.covariance_,
        lambda model, X, y: model.mahalanobis(X),
        lambda model, X, y: model.score_samples(X),
        lambda model, X, y: model.marginal([0, 1]),
        lambda model, X, y: model.adapt(X),
        lambda model, X, y: model.adapt(X, y),
        lambda model, X, y: model.partial_fit(X, y),
        lambda model, X, y: model.with_decision(missing="marginalize"),
        lambda model, X, y: model.with_decision(reject=da.Reject(-1, max_distance=9)),
        lambda model, X, y: model.with_decision(priors=[0.9, 0.1]).transform(X),
        lambda model, X, y: model.to_c("m", dtype="int16"),
    ],
)
def test_a_call_that_needs_the_rest_names_the_consent(call, path):
    X, y = clouds([6, 6], 30)
    with pytest.raises(ValueError, match="reveal_rows"):
        call(reduced(da.LDA().fit(X, y), path), X, y)


def test_coefficients_take_another_decision(path):
    X, y = clouds([4, 5, 6], 30)
    model, decision = da.LDA().fit(X, y), {"priors": [0.8, 0.1, 0.1], "temperature": 30}
    close(
        reduced(model, path).with_decision(**decision).predict_log_proba(X),
        model.with_decision(**decision).predict_log_proba(X),
    )


@pytest.mark.parametrize(
    "model",
    [da.QDA(), da.LDA(reject=da.Reject(-1, max_distance=1e3)), da.LDA(missing="marginalize")],
    ids=repr,
)
def test_a_model_that_needs_its_covariance_needs_consent(model, path):
    X, y = clouds([6, 6], 30)
    with pytest.raises(ValueError, match="reveal_rows"):
        model.fit(X, y).save(path, statistics=False)
    assert not path.exists()
    model.save(path, reveal_rows=True)
    same(da.load(path).mahalanobis(X), model.mahalanobis(X))
    if model.missing == "raise":
        for export in (model.to_onnx, lambda **consent: model.to_c("m", **consent)):
            with pytest.raises(ValueError, match="reveal_rows"):
                export()
            assert export(reveal_rows=True)


def test_a_stream_does_not_lose_its_statistics_unasked(path):
    X, y = clouds([6, 6], 30)
    for stream in (da.LDA().partial_fit(X, y), da.LDA().fit(X, y).learn_one(X[0], 0)):
        with pytest.raises(ValueError, match="reveal_rows"):
            pickle.loads(pickle.dumps(stream)).save(path)
        same(reduced(stream, path, statistics=False).predict(X), stream.predict(X))
    reduced(pickle.loads(pickle.dumps(da.LDA().fit(X, y).with_decision(threshold=1))), path)


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize(
    ("sizes", "weight", "reveals"),
    [([6, 50], 1, True), ([7, 50], 1, False), ([1, 50], 1, False), ([6, 50], 100, True)],
)
def test_the_limit_is_half_as_many_degrees_of_freedom_as_features(sizes, weight, reveals, path):
    X, y = clouds(sizes, 10)
    da.NaiveQDA().fit(X, y).save(path)
    da.QDA().fit(X, y, np.full(len(y), weight)).save(path, statistics=False, reveal_rows=True)
    model = da.load(path)
    for own in (model, model.adapt(X), model.marginal(range(10))):
        if reveals:
            with pytest.raises(ValueError, match="reveal_rows"):
                own.save(path)
        else:
            own.save(path)


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize("copies", [2, 100])
def test_repeated_rows_count_once(copies, path):
    X, y = clouds([6, 6], 40)
    tiled = da.LDA().fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    assert not hasattr(reduced(tiled, path), "covariance_")
    X, y = clouds([300, 2], 40)
    rows = np.r_[np.arange(300), np.repeat([300, 301], 20 * copies)]
    oversampled = da.QDA().fit(X[rows], y[rows])
    for export in (oversampled.to_onnx, lambda: oversampled.save(path, statistics=False)):
        with pytest.raises(ValueError, match="reveal_rows"):
            export()


@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_collinear_columns_of_many_rows_reveal_nothing(Model, path):
    X, y = clouds([200, 200], 3)
    Model().fit(X @ np.random.default_rng(0).normal(size=(3, 12)), y).save(path)
    assert da.load(path).statistics_.counts.sum() == 400

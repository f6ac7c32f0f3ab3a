"""Options, fitted attributes and the one-row methods."""

import numpy as np
import pytest

import discriminant as da
from support import ESTIMATORS, close, clouds, each_estimator, each_gaussian, same

X, y = clouds([40, 30, 20], 5)
X2, y2 = clouds([40, 30], 5)


@pytest.mark.parametrize(("ddof", "variance"), [(0, 4), (1, 8)])
def test_log_odds_by_hand(ddof, variance):
    model = da.LDA(ddof=ddof, priors=[0.2, 0.8]).fit([[-1], [3], [7], [11]], list("aabb"))
    close(model.covariance_, [[variance]])
    close(model.coef_, [[8 / variance]])
    close(model.intercept_, [-5 * 8 / variance + np.log(4)])


@pytest.mark.parametrize(
    ("Model", "parameters", "shape"),
    [
        (da.LDA, 32, (5, 5)),
        (da.QDA, 62, (3, 5, 5)),
        (da.NaiveLDA, 22, (5,)),
        (da.NaiveQDA, 32, (3, 5)),
    ],
)
def test_fitted_attributes(Model, parameters, shape):
    model = Model().fit(X, y)
    assert (model.n_parameters_, model.covariance_.shape) == (parameters, shape)
    assert (model.n_features_in_, model.rank_, model.dropped_features_.size) == (5, 5, 0)
    assert hasattr(model, "coef_") == ("LDA" in Model.__name__)
    assert not hasattr(model, "feature_names_in_")
    for name in ("classes_", "priors_", "means_", "covariance_"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 1


def test_fisher_has_no_density():
    model = da.FisherDiscriminant().fit(X2, y2)
    assert not any(hasattr(model, name) for name in ("predict_proba", "priors_"))
    with pytest.raises(ValueError, match="3 classes; use LDA"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="same mean"):
        model.fit([[-1], [1], [-2], [2]], [0, 0, 1, 1])


@each_gaussian
def test_a_tie_goes_to_the_first_class(Model):
    for labels in ([0, 0, 1, 1], [0, 0, 1, 1, 2, 2]):
        model = Model().fit([[-1.0], [1]] * (len(labels) // 2), labels)
        assert model.predict([[0.25]])[0] == model.predict_one([0.25]) == 0


@each_estimator
def test_the_positive_class_is_strictly_above_the_threshold(Model):
    scores = Model().fit(X2, y2).decision_function(X2)
    for threshold in (scores[3], np.inf, -np.inf):
        same(Model(threshold=threshold).fit(X2, y2).predict(X2), scores > threshold)


@each_estimator
def test_weights_are_frequencies(Model):
    counts = np.arange(len(y2)) % 4
    weighted = Model().fit(X2, y2, sample_weight=counts)
    repeated = Model().fit(X2.repeat(counts, axis=0), y2.repeat(counts))
    close(weighted.decision_function(X2), repeated.decision_function(X2))
    close(
        weighted.score(X2, y2, sample_weight=counts),
        np.average(weighted.predict(X2) == y2, weights=counts),
    )


@each_gaussian
def test_a_class_without_weight_is_left_out(Model):
    model = Model().fit(X, y, sample_weight=y != 1)
    same(model.classes_, [0, 2])
    close(model.predict_proba(X), Model().fit(X[y != 1], y[y != 1]).predict_proba(X))


def test_score_counts_an_unknown_label_as_wrong():
    model = da.LDA().fit(X, y)
    assert model.score(X, np.where(np.arange(90) < 9, 7, model.predict(X))) == 0.9
    with pytest.raises(ValueError, match="one type"):
        model.score(X, y.astype(str))


def test_n_components_changes_no_prediction():
    full, cut = da.LDA().fit(X, y), da.LDA(n_components=1).fit(X, y)
    same(cut.predict_proba(X), full.predict_proba(X))
    close(cut.transform(X), full.transform(X)[:, :1])
    close(cut.explained_variance_ratio_, full.explained_variance_ratio_[:1])


@each_gaussian
def test_one_row_in_any_form(Model):
    model = Model().fit(X, y)
    row = X[0].round()
    want = model.predict_proba(row[None])[0]
    for x in (row.tolist(), row.astype(int), row.astype("f"), row[None], row.repeat(2)[::2]):
        close(model.predict_proba_one(x), want)
        assert model.predict_one(x) == want.argmax()
    out = np.zeros((3, 2))[:, 0]
    assert model.predict_proba_one(row, out=out) is out
    close(out, want)


@each_gaussian
def test_one_row_refusals_leave_out_unchanged(Model):
    model, out = Model().fit(X, y), np.zeros(3)
    for x, cause in [
        (np.array([0, 0, np.nan, 0, 0]), "NaN.*column 2"),
        (np.ma.masked_equal(np.arange(5.0), 3), "NaN.*column 3"),
        (X[0, :4], "5 features"),
        (X[:2], "one row"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict_one(x)
        with pytest.raises(ValueError, match=cause):
            model.predict_proba_one(x, out=out)
    assert not out.any()
    for bad in (np.zeros(2), np.zeros(3, "f"), np.broadcast_to(0.0, 3), [0.0] * 3):
        with pytest.raises((ValueError, TypeError), match="out must be"):
            model.predict_proba_one(X[0], out=bad)


@each_estimator
def test_no_rows_give_no_results(Model):
    model = Model().fit(X2, y2)
    assert model.predict(X2[:0]).shape == model.decision_function(X2[:0]).shape == (0,)


BAD_OPTIONS = {
    "priors": [[0.5], [0.2, 0.2], [-0.5, 1.5], [np.nan, 0.5], "equal", {0: 1}, [[0.5, 0.5]]],
    "costs": [[0, 1], [[0, 1, 1, 0]], np.ones((3, 3)), [[0, np.nan], [1, 0]], "equal"],
    "threshold": [np.nan, "high", [0.5], True],
    "temperature": [0, -1, np.nan, np.inf, 1e-13, "hot", True],
    "reject": ["none", 0.9, da.Reject("none", 0.9)],
    "forgetting": ["Class", None, True],
    "ddof": [2, -1, 0.5, None, 10**30],
    "shrinkage": [-0.1, 1.1, np.nan, "Auto", True],
    "shrinkage_target": ["Diagonal", None, True],
    "pooling": [-0.1, 2, None, np.nan],
    "n_components": [0, 2, 1.0],
    "on_singular": ["ignore", None],
    "missing": ["drop", None, True],
    "robust": [1, None, "yes"],
    "within": ["mean"],
    "half_life": [0, -1, np.nan, "long", True],
    "n_threads": [0, -1, 1.5, "2"],
}


@pytest.mark.parametrize(
    ("Model", "name", "value"),
    [
        (Model, name, value)
        for Model in ESTIMATORS.values()
        for name in Model().get_params()
        for value in BAD_OPTIONS[name]
    ],
)
def test_a_bad_option_is_named(Model, name, value):
    model = Model(**{name: value})
    with pytest.raises(ValueError, match=name.removesuffix("s")):
        model.fit(X2, y2)


def test_threshold_needs_two_classes():
    with pytest.raises(ValueError, match="threshold needs two classes"):
        da.QDA(threshold=0).fit(X, y)


@each_estimator
def test_use_before_fit(Model):
    for use in (Model().predict, Model().predict_one, Model().decision_function):
        with pytest.raises(ValueError, match="not fitted.*call fit"):
            use(X)
    assert not hasattr(Model(), "classes_")


@pytest.mark.parametrize("shrinkage", [0.3, "auto"])
@pytest.mark.parametrize("Model", [da.NaiveLDA, da.NaiveQDA])
def test_a_naive_model_says_which_shrinkage_it_takes(Model, shrinkage):
    with pytest.raises(ValueError, match="shrinkage can only be 0 or unset"):
        Model(shrinkage=shrinkage).fit(X2, y2)

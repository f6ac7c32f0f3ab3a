"""`cross_validate` against refits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import clone

import discriminant as da
from support import close, clouds, each_estimator, peak_growth, same

X, y = clouds([70, 50, 41], 5)
X2, y2 = X[y < 2], y[y < 2]
WEIGHTS = np.arange(len(y)) % 4 / 2


def refits(model, X, y, folds, method, weights=None):
    weights, results = np.ones(len(y)) if weights is None else weights, []
    if getattr(model, "priors", "none") is None:  # every fold has those of all the rows
        totals = np.bincount(np.unique(y, return_inverse=True)[1], weights)
        model = clone(model).set_params(priors=totals / weights.sum())
    for fold in range(folds.max() + 1):
        rest = folds != fold
        refit = clone(model).partial_fit(X[rest], y[rest], np.unique(y), weights[rest])
        results.append(getattr(refit, method)(X[~rest]))
    return np.concatenate(results)[folds.argsort(kind="stable").argsort()]


def check(model, X, y, weights=None, tolerance=1e-9, **options):
    result = da.cross_validate(model, X, y, sample_weight=weights, **options)
    logs = refits(model, X, y, result.folds, "predict_log_proba", weights)
    right = refits(model, X, y, result.folds, "predict", weights) == y
    close(result.posteriors, np.exp(logs), tolerance)
    same(result.predictions == y, right)
    close(result.accuracy, np.average(right, weights=weights))
    close(result.log_loss, -np.average(logs[np.arange(len(y)), y], weights=weights), tolerance)
    errors = np.exp(logs) - np.eye(logs.shape[1])[y]
    close(result.brier, np.average((errors**2).sum(axis=1), weights=weights), tolerance)
    return result


@pytest.mark.kernel
@pytest.mark.parametrize(
    "model",
    [
        da.LDA(shrinkage="auto", ddof=1, temperature=2),
        da.QDA(pooling=0.3, shrinkage=0.2, priors={0: 0.2, 1: 0.3, 2: 0.5}),
        da.QDA(),
        da.NaiveLDA(priors="uniform"),
        da.NaiveQDA(costs=[[0, 1, 5], [1, 0, 1], [9, 1, 0]]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("cv", [4, np.arange(len(y)) % 3], ids=["runs", "interleaved"])
def test_it_equals_refitting(model, cv):
    result = check(model, X + 1e7, y, WEIGHTS, cv=cv)
    right, own = result.predictions == y, result.folds == 1
    close(result.fold_accuracy[1], np.average(right[own], weights=WEIGHTS[own]))
    same(
        result.confusion().matrix, da.confusion(y, result.predictions, sample_weight=WEIGHTS).matrix
    )


@pytest.mark.parametrize(
    "layout",
    [np.asfortranarray, np.float32, lambda a: np.asfortranarray(a, "f"), lambda a: a[::-1]],
)
@pytest.mark.parametrize("shuffled", [False, True])
def test_long_and_short_stretches_in_any_layout(layout, shuffled):
    X, y = clouds([9000, 7000], 40)
    folds = np.random.default_rng(0).integers(2, size=len(y)) if shuffled else 2
    check(da.LDA(), layout(X), y, np.arange(len(y)) % 3.0, cv=folds)


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize(
    "model", [da.LDA(), da.LDA(shrinkage=0), da.QDA(shrinkage="auto", pooling=0.5)], ids=repr
)
@pytest.mark.parametrize("rows", [12, 100])
def test_wide_data(model, rows):
    check(model, *clouds([rows, rows + 1], 300), tolerance=1e-7, cv=4)


def test_more_folds_than_are_kept_side_by_side():
    X, y = clouds([200, 150], 3)
    result = da.cross_validate(da.QDA(priors=[0.5, 0.5]), X, y, cv=len(y))
    close(result.posteriors, da.leave_one_out(da.QDA(priors=[0.5, 0.5]), X, y))


def test_memory_does_not_grow_with_the_folds():
    X, y = clouds([150] * 4, 128)  # each fold's statistics take 0.56 MB
    model = da.QDA(shrinkage=0.5, n_threads=1)
    assert peak_growth(lambda: da.cross_validate(model, X, y, cv=150)) < 30e6


def test_a_distant_fold_leaves_its_own_model_exact():
    folds = np.arange(len(y)) % 3
    check(da.NaiveQDA(), X + np.outer(folds == 1, [1e12, 0, 0, 0, 0]), y, cv=folds, tolerance=1e-6)


@each_estimator
def test_the_curve_and_any_thread_count(Model):
    labels = np.array(["no", "yes"])[y2]
    result, other = (da.cross_validate(Model(n_threads=n), X2, labels) for n in (1, 2))
    scores = refits(Model(), X2, labels, result.folds, "decision_function")
    close(result.roc().thresholds, da.roc(labels, scores, pos_label="yes").thresholds)
    close(result.roc("no").auc, result.roc().auc)
    same(result.roc().thresholds, other.roc().thresholds)
    assert result.confusion("no").tp == np.sum((labels == "no") & (scores <= 0))
    same(pickle.loads(pickle.dumps(result)).predictions, result.predictions)
    has_density = Model is not da.FisherDiscriminant
    for name in ("posteriors", "log_loss", "brier", "temperature"):
        assert hasattr(result, name) == has_density
    assert ("log_loss" in repr(result)) == has_density


@pytest.mark.parametrize("data", [(X, y), (X2, y2)], ids=["three classes", "two"])
def test_a_class_that_lies_in_one_fold(data):
    X, y = data
    folds = np.where(y == 1, 2, np.arange(len(y)) % 3)
    with pytest.warns(UserWarning, match="class 1 lies wholly in fold 2") as caught:
        result = check(da.QDA(), X, y, cv=folds)
    assert (len(caught), result.log_loss, result.posteriors[folds == 2, 1].max()) == (1, np.inf, 0)
    assert 1 <= result.temperature <= 1e6


@pytest.mark.parametrize(
    "model", [da.QDA(), da.LDA(missing="marginalize"), da.LDA(robust=True)], ids=repr
)
@pytest.mark.parametrize(
    ("cv", "grouped"), [(None, False), ("column", False), (None, True), (3, True)]
)
@pytest.mark.parametrize("filler", [0.0, np.nan, np.inf, 1e300])
def test_rows_without_weight_change_nothing(model, cv, grouped, filler):
    blocks = np.arange(len(y)) * 7 // len(y)
    kept = (blocks % 3 != 0) & (np.arange(len(y)) % 5 != 0)

    def validated(rows, table, weights):
        folds = blocks[rows] if cv == "column" else cv
        groups = blocks[rows] if grouped else None
        return da.cross_validate(model, table[rows], y[rows], folds, groups, weights)

    result = validated(slice(None), np.where(kept[:, None], X, filler), kept)
    expected = validated(kept, X, None)
    same(result.folds[kept], expected.folds)
    close(result.posteriors[kept], expected.posteriors)
    for name in ("accuracy", "fold_accuracy", "log_loss", "brier", "temperature"):
        close(getattr(result, name), getattr(expected, name))
    same(result.confusion().matrix, expected.confusion().matrix)
    assert repr(result) == repr(expected)


def test_a_row_without_weight_or_values_gets_the_priors():
    rows, model = np.r_[X, X[:1] * np.nan], da.QDA(priors=[0.2, 0.5, 0.3])
    result = da.cross_validate(model, rows, np.r_[y, 0], sample_weight=np.r_[y * 0 + 1, 0])
    close(result.posteriors[-1], [0.2, 0.5, 0.3])
    assert result.predictions[-1] == 1


def test_a_class_without_weight_is_left_out():
    result = da.cross_validate(da.LDA(priors=[0.5, 0.5]), X, y, sample_weight=y != 0)
    same(result.classes, [1, 2])
    kept = da.cross_validate(da.LDA(priors=[0.5, 0.5]), X[y > 0], y[y > 0], result.folds[y > 0])
    close([result.log_loss, result.accuracy], [kept.log_loss, kept.accuracy])


@pytest.mark.parametrize(
    ("sizes", "features", "gap"), [([25, 25], 12, 1), ([30] * 3, 8, 2), ([27, 27], 20, 3)]
)
@pytest.mark.parametrize(("shrinkage", "own"), [(0, 1), (0, 50), (None, None)])
@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_temperature_minimises_the_softened_log_loss(
    sizes, features, gap, shrinkage, own, skewed
):
    X, y = clouds(sizes, features, gap=gap)
    weights, rows = 1 + np.arange(len(y)) % 2, np.arange(len(y))
    shares = np.bincount(y, weights) / weights.sum()
    priors = np.r_[0.9, [0.1 / y.max()] * y.max()] if skewed else shares
    model = da.QDA(shrinkage=shrinkage, temperature=own, priors=priors if skewed else None)
    result = da.cross_validate(model, X, y, sample_weight=weights)
    model.set_params(temperature=1, priors="uniform")
    logs = refits(model, X, y, result.folds, "predict_log_proba", weights)
    rivals = np.where(np.eye(len(sizes))[y], -np.inf, logs).argmax(axis=1)
    softening = 1 / (weights.sum() + 2)

    def loss(exponent):
        scores = log_softmax(logs / np.exp(exponent) + np.log(priors), axis=1)
        softened = (1 - softening) * scores[rows, y] + softening * scores[rows, rivals]
        return -(weights * (priors / shares)[y]) @ softened

    best = minimize_scalar(loss, bounds=np.log([0.1, 1e6]), options={"xatol": 1e-7})
    close(result.temperature, np.exp(best.x), 1e-5)


def test_the_temperature_stops_at_both_ends_and_a_tiny_loss_keeps_its_digits():
    # Two columns share their noise, so their difference tells far more than a naive model thinks.
    labels = np.arange(120) % 2
    echoed = np.sin(np.arange(120) // 2)[:, None] + 0.1 * labels[:, None] * [1, -1]
    assert da.cross_validate(da.NaiveLDA(), echoed, labels).temperature == 0.1
    apart = da.cross_validate(da.LDA(), X2 + 8 * y2[:, None], y2)
    logs = refits(da.LDA(), X2 + 8 * y2[:, None], y2, apart.folds, "predict_log_proba")
    calibrated = da.LDA(temperature=apart.temperature)
    assert 0.5 < da.cross_validate(calibrated, X2 + 8 * y2[:, None], y2).log_loss * len(y2) < 2
    assert 0 < apart.log_loss < 1e-20
    close(apart.log_loss / -logs[np.arange(len(y2)), y2].mean(), 1)
    folds = np.arange(len(y2)) % 2
    assert da.cross_validate(da.LDA(), X2 + 3 * (y2 ^ folds)[:, None], y2, folds).temperature == 1e6


def test_each_warning_comes_once_with_the_users_names():
    X, y = clouds([14, 14], 12)
    frame = pd.DataFrame(X).add_prefix("x").assign(gain=1.0)
    with pytest.warns(UserWarning, match="Without fold 0") as caught:
        da.cross_validate(da.LDA(shrinkage=0), frame, y)
    assert [w.category for w in caught] == [da.CollinearityWarning, da.SmallSampleWarning]
    assert (caught[0].message.column, caught[0].filename) == ("gain", __file__)
    with pytest.warns(UserWarning, match="counts rows by sample_weight"):
        da.cross_validate(da.LDA(ddof=1), X, y, sample_weight=0.2)


def test_errors_name_the_row_or_the_fold():
    frame = pd.DataFrame(X.copy(), columns=list("abcde"))
    frame.loc[100, "c"] = np.nan
    with pytest.raises(ValueError, match="NaN .* row 100, column 'c'"):
        da.cross_validate(da.LDA(), frame, y, cv=np.arange(len(y)) % 3)
    far = X * 1e-20 + np.outer(np.arange(len(y)) == 99, [1e140, 0, 0, 0, 0])
    with pytest.raises(ValueError, match="row 99 .* overflows"):
        da.cross_validate(da.QDA(), far, y, np.arange(len(y)) % 3)
    with pytest.raises(ValueError, match="negative in row 7"):
        da.cross_validate(da.LDA(), X, y, sample_weight=1 - 2.0 * (np.arange(len(y)) == 7))
    folds = np.where(np.cumsum(y == 2) * (y == 2) > 3, 3, np.arange(len(y)) % 5)
    with pytest.raises(da.SingularCovarianceError, match="without fold 3, .* class 'c'"):
        da.cross_validate(da.QDA(on_singular="raise"), X, np.array(list("abc"))[y], folds)
    with pytest.raises(ValueError, match="every row that has weight in one fold"):
        da.cross_validate(da.LDA(), X, y, folds, sample_weight=folds == 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (da.LDA(half_life=9), "half_life"),
        (da.LDA(priors=[0.5, 0.5]), "^priors has 2"),
        (da.LDA(n_components=3), "n_components"),
        (da.FisherDiscriminant(), "^Only binary"),
        (da.DiscriminantCV(), "cross_val_score"),
        (da.LDA, "the class LDA"),
    ],
)
def test_an_estimator_that_cannot_be_validated(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        da.cross_validate(model, X, y)


def test_it_prints_the_users_classes_and_groups():
    groups = np.array(["ann", "bob"])[np.arange(len(y)) % 2]
    result = da.cross_validate(da.LDA(), X, np.array(["ash", "elm", "oak"])[y], groups=groups)
    lines = [line.split() for line in repr(result).splitlines()]
    assert ["bob", "80", f"{result.fold_accuracy[1]:.4f}"] in lines
    assert ["oak", "41", f"{result.confusion('oak').recall:.4f}"] in lines

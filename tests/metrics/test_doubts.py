"""Results that would claim more than the rows show."""

import pickle

import numpy as np
import pandas as pd
import pytest

import discriminant as da
from support import close, clouds

y = np.repeat([0, 1], [40, 10])
FIRST, SECOND = np.random.default_rng(0).normal(size=(2, 50)) + y


@pytest.mark.parametrize("scores", [y, -y, 0 * y])
def test_an_area_without_a_variance_has_a_width(scores):
    curve = da.roc(y, scores)
    assert curve.auc_variance == 0
    assert curve.auc_interval(method="wald") == (curve.auc, curve.auc)
    assert curve.auc_interval(method="logit") == curve.auc_interval()
    assert np.ptp(curve.auc_interval()) > 0.25


def test_a_p_value_without_a_spread():
    close(da.roc(y, y).compare(da.roc(y, 0 * y)).z, 0.5 / np.sqrt(0.4 / 10**2))
    assert da.roc(y, FIRST).compare(da.roc(y, 2 * FIRST)).p_value == 1


@pytest.mark.parametrize("scale", [1, 1e-200, 100.1])
def test_fractional_weights_that_balance_the_classes_change_nothing(scale):
    weights = scale * np.where(y, 2.5, 0.625)
    first, second = (da.roc(y, scores, sample_weight=weights) for scores in (FIRST, SECOND))
    plain = da.roc(y, FIRST)
    close(first.auc_interval(), plain.auc_interval())
    close(first.compare(second), plain.compare(da.roc(y, SECOND)))
    for rate in ("recall", "fpr"):
        close(first.confusion_at(0.5).interval(rate), plain.confusion_at(0.5).interval(rate))


def test_whole_weights_that_balance_the_classes_get_a_warning():
    first, second = (da.roc(y, scores, sample_weight=1 + 3 * y) for scores in (FIRST, SECOND))
    for call in (first.auc_interval, lambda: first.compare(second)):
        with pytest.warns(UserWarning, match="balance.*scale them to sum to 1"):
            call()


@pytest.mark.parametrize("weights", [2, 1 + y, np.arange(50) % 4])
def test_counts_are_quiet(weights):
    counts = np.broadcast_to(weights, 50)
    repeated = da.roc(y.repeat(counts), FIRST.repeat(counts))
    close(da.roc(y, FIRST, sample_weight=weights).auc_interval(), repeated.auc_interval())


def curve_on(index, scores):
    return pickle.loads(pickle.dumps(da.roc(y, pd.Series(scores, index))))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.delete(np.arange(51), 45), np.arange(50)),
        (np.arange(100, 150), np.arange(200, 250)),
        ([f"s{i}" for i in range(50)], [f"s{i}" for i in [1, 0, *range(2, 50)]]),
    ],
)
def test_a_paired_test_on_other_rows(first, second):
    with pytest.raises(ValueError, match="different indexes"):
        curve_on(first, FIRST).compare(curve_on(second, SECOND))


@pytest.mark.parametrize(
    "index", [np.arange(50)[::-1], np.arange(100, 150), [f"s{i}" for i in range(50)]]
)
def test_a_paired_test_after_a_reset_is_quiet(index):
    right = da.roc(y, FIRST).compare(da.roc(y, SECOND))
    for other in (index, None):
        assert curve_on(index, FIRST).compare(curve_on(other, SECOND)) == right


def test_the_labels_name_the_rows_where_the_scores_were_reset():
    first, second = (
        da.roc(pd.Series(y, np.arange(50) + start), pd.Series(FIRST)) for start in (100, 200)
    )
    with pytest.raises(ValueError, match="different indexes"):
        first.compare(second)


@pytest.mark.parametrize("dtype", [np.longdouble, object])
def test_scores_that_float64_would_tie_are_refused(dtype):
    scores = np.array([2**60, 2**60 + 1], dtype)
    if scores[0] == scores[1]:
        pytest.skip("long double is float64 here")
    with pytest.raises(ValueError, match="cannot tell apart"):
        da.roc_auc([0, 1], scores)
    assert da.roc_auc([0, 1, 1], np.array([1, 2, 2], dtype) / 3) == 1


def test_scores_as_one_column():
    for column in (FIRST[:, None], pd.DataFrame({"score": FIRST})):
        assert da.roc_auc(y, column) == da.roc(y, column).auc == da.roc_auc(y, FIRST)


@pytest.mark.parametrize(
    "learn",
    [
        da.LDA.fit,
        lambda model, X, y, w: model.partial_fit(X, y, None, w),
        lambda model, X, y, w: model.fit_statistics(
            da.ClassStatistics().update(X, y, sample_weight=w)
        ),
    ],
)
def test_only_ddof_1_warns_of_light_weights(learn):
    X, labels = clouds([200, 200], 3)
    with pytest.warns(UserWarning, match="sums to 8 over 400 rows"):
        learn(da.LDA(ddof=1), X, labels, np.full(400, 0.02)).predict(X)
    learn(da.LDA(ddof=1), X, labels, np.arange(400) < 40).predict(X)
    learn(da.LDA(shrinkage="auto"), X, labels, np.full(400, 0.02)).predict(X)

"""The intervals of a validation, which allow for groups and for shared training rows."""

import pickle

import dask.array
import numpy as np
import pytest
from scipy import stats

import discriminant as da
from support import close

RNG = np.random.default_rng(0)
GROUPS, Y = np.repeat(np.arange(10), 60), np.arange(600) % 2
X = RNG.normal(size=(600, 2)) + np.outer((Y - 0.5) * np.linspace(0, 2.5, 10)[GROUPS], [1, 0])
RATES = ("accuracy", "precision", "recall", "fpr", "npv")
T = stats.t.ppf(0.975, 9)


def intervals(result, pos_label=None):
    curve, counts = result.roc(pos_label), result.confusion(pos_label)
    tables = counts, curve.confusion_at(0.3), curve.best().confusion
    return [curve.auc_interval(), *(own.interval(rate) for own in tables for rate in RATES)]


def test_shared_training_rows_double_the_variance():
    result = da.cross_validate(da.LDA(), X, Y)
    close(result.roc().auc_variance, 2 * da.roc(Y, result.posteriors[:, 1]).auc_variance)
    ends, p = np.array(result.confusion().interval("recall")), result.confusion().recall
    close(np.abs(ends - p), stats.norm.ppf(0.975) * np.sqrt(ends * (1 - ends) / 150))


def test_a_result_below_chance_is_not_held_against_the_model():
    # The classes have the same mean, so each row's own class moves away when it is left out.
    rows, y = np.linspace(-1, 1, 20).repeat(2)[:, None], np.arange(40) % 2
    result = da.cross_validate(da.LDA(), rows, y, cv=np.arange(40))
    curve, counts = result.roc(), result.confusion()
    assert curve.auc == counts.accuracy == 0
    assert min(curve.auc_interval()[1], counts.interval("accuracy")[1]) > 0.5
    assert max(counts.interval("error_rate")[0], counts.interval("fpr")[0]) < 0.5
    assert curve.compare(da.roc(y, 0 * y)).p_value > 0.05


@pytest.mark.parametrize("cv", [None, 3])
def test_a_rate_over_groups(cv):
    result = da.cross_validate(da.LDA(), X, Y, cv, GROUPS)
    p, error = result.accuracy, stats.sem((result.predictions == Y).reshape(10, -1).mean(axis=1))
    z = stats.norm.ppf(0.975)
    rows = (p * (1 - p) + 0.05 / 10) / (2 * (error * T / z) ** 2 + 0.05 / 100)
    low, high = result.confusion().interval("accuracy")
    close(p - low, z * np.sqrt(low * (1 - low) / rows))
    # With under ten effective misses, the upper end is where the exact tail is 4%.
    close(stats.beta.sf(high, p * rows + 1, (1 - p) * rows), 0.04)


@pytest.mark.parametrize("y", [Y, GROUPS % 2], ids=["both classes", "one class"])
def test_an_area_over_groups(y):
    results = [
        da.cross_validate(
            da.LDA(), X[:, [j]] + np.sin(GROUPS + j)[:, None] * y[:, None], y, groups=GROUPS
        )
        for j in (0, 1)
    ]
    first, second = (own.posteriors[:, 1] for own in results)

    def variance(wins):
        residuals = np.zeros(10)
        for k, placements in enumerate([wins.mean(axis=0), wins.mean(axis=1)]):
            shares = np.bincount(GROUPS[y == k], minlength=10) / 300
            residuals += (
                np.bincount(GROUPS[y == k], placements - wins.mean(), 10)
                / 300
                / np.sqrt(1 - shares)
            )
        return 2 * residuals @ residuals

    a, b = ((own[y == 1, None] > own[y == 0]) * 1.0 for own in (first, second))
    close(results[0].roc().auc_variance, variance(a))
    for other in (results[1].roc(), da.roc(y, second)):
        gap, t, p_value = other.compare(results[0].roc(), method="wald")
        close(t, gap / np.sqrt(variance(a - b)))
        close(p_value, 2 * stats.t.sf(abs(t), len(set(GROUPS[y == 1])) - 1))


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_point_of_the_curve_has_the_intervals_of_the_same_matrix(pos_label):
    result = da.cross_validate(
        da.LDA(), X, Y, groups=GROUPS, sample_weight=1.5 + Y * np.sin(X[:, 1])
    )
    point, counts = result.roc(pos_label).confusion_at(0), result.confusion(pos_label)
    for rate in RATES:
        close(point.interval(rate), counts.interval(rate))


@pytest.mark.parametrize("cv", [None, 4])
def test_dask_and_pickles_keep_the_groups(cv):
    order = RNG.permutation(600)[:500]
    order[:100].sort()  # so that the parts hold different groups
    columns = X[order], Y[order], 7 * GROUPS[order], (np.arange(500) % 5) / 2
    result = da.cross_validate(da.LDA(), *columns[:2], cv, *columns[2:])
    lazy = [dask.array.from_array(own, 50) for own in columns]
    close(intervals(da.cross_validate(da.LDA(), *lazy[:2], cv, *lazy[2:])), intervals(result))
    again, curve, counts = pickle.loads(pickle.dumps((result, result.roc(), result.confusion())))
    assert intervals(again) == intervals(result)
    assert [curve.auc_interval(), counts.interval("accuracy")] == intervals(result)[:2]


def test_a_class_in_one_group_says_nothing_of_other_groups():
    y = Y * (GROUPS == 3)
    with pytest.warns(UserWarning, match="class 1"):
        result = da.cross_validate(da.LDA(), X, y, groups=GROUPS)
    assert np.isnan(result.roc().auc_interval()).all()
    assert result.confusion().interval("recall") == (0, 1)


def test_subjects_that_agree_give_an_interval_well_above_chance():
    rows = RNG.normal(size=(600, 2)) + np.outer(Y, [4.5, 0])
    result = da.cross_validate(da.LDA(), rows, Y, groups=np.arange(600) // 120)
    assert result.confusion().interval("accuracy")[0] > 0.6
    assert result.roc().auc_interval()[0] > 0.55

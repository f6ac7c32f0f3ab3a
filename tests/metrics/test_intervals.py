"""The further rates, and the intervals of rates and areas."""

import pickle

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

import discriminant as da
from support import close, same

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=60)
FIRST, SECOND = RNG.normal(size=(2, 60)) + Y * [[2], [1]]
Z = stats.norm.ppf(0.95)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_rates_are_scikit_learns(scale):
    truth = np.arange(90) % 4
    called, weights = (
        np.where(np.arange(90) % 3 == 0, np.arange(90) // 20, truth),
        np.arange(90) % 5,
    )
    counts = da.confusion(truth, called, sample_weight=weights * scale, pos_label=1)
    peers = (metrics.cohen_kappa_score, metrics.matthews_corrcoef)
    close(
        [counts.kappa, counts.mcc], [peer(truth, called, sample_weight=weights) for peer in peers]
    )
    close(
        counts.balanced_accuracy,
        metrics.recall_score(
            truth, called, labels=range(4), average="macro", sample_weight=weights
        ),
    )
    binary = truth == 1, called == 1
    close(counts.f1, metrics.f1_score(*binary, sample_weight=weights))
    close(counts.npv, metrics.precision_score(*binary, pos_label=False, sample_weight=weights))
    close(
        [counts.positive_likelihood_ratio, counts.negative_likelihood_ratio],
        metrics.class_likelihood_ratios(*binary, sample_weight=weights),
    )


def test_a_zero_denominator_gives_nan():
    counts = da.confusion([0, 0, 1], [0, 0, 0])
    assert (counts.kappa, counts.f1, counts.balanced_accuracy) == (0, 0, 0.5)
    assert np.isnan(
        [counts.mcc, counts.positive_likelihood_ratio, *counts.interval("precision")]
    ).all()
    assert np.isnan(da.confusion([1, 1], [1, 1]).kappa)


def test_a_likelihood_ratio_over_zero_is_infinite():
    assert da.confusion([0, 0, 1, 1], [0, 0, 0, 1]).positive_likelihood_ratio == np.inf
    assert da.confusion([0, 0, 1, 1], [1, 1, 0, 1]).negative_likelihood_ratio == np.inf


def wilson(p, rows, z=Z):
    centre, reach = p + z**2 / (2 * rows), z * np.sqrt(p * (1 - p) / rows + (z / rows / 2) ** 2)
    return np.array([centre - reach, centre + reach]) / (1 + z**2 / rows)


def kish(weights):
    return weights.sum() ** 2 / (weights**2).sum()


@pytest.mark.parametrize("hits", [1, 3, 9])
def test_with_few_hits_the_lower_limit_bounds_the_exact_tail(hits):
    counts = da.confusion(np.ones(40, int), (np.arange(40) < hits) * 1)
    exact = stats.beta.ppf(0.08, hits, 41 - hits)
    low, high = wilson(hits / 40, 40)
    close(counts.interval("recall", 0.9), [min(exact, low), high])
    close(counts.interval("error_rate", 0.9), [1 - high, 1 - min(exact, low)])


def test_fractional_weights_count_as_kishs_rows():
    weights, called = np.linspace(2, 3, 60) * (1 + 4 * Y), np.arange(60) % 2
    counts = da.confusion(Y, called * 1, sample_weight=weights)
    counts = pickle.loads(pickle.dumps(counts))
    rows = np.array([kish(weights[k == Y]) for k in (0, 1)])
    close(counts.interval("recall", 0.9), wilson(counts.recall, rows[1]))
    close(counts.interval("fpr", 0.9), wilson(counts.fpr, rows[0]))
    assert np.ptp(counts.interval("accuracy", 0.9)) > 0.999 * np.ptp(
        wilson(counts.accuracy, kish(weights))
    )
    alarms, hits = rows * [counts.fpr, counts.recall]
    shift = special.logit(counts.precision) - np.log(hits / alarms)
    ends = wilson(hits / (hits + alarms), hits + alarms)
    close(counts.interval("precision", 0.9), special.expit(special.logit(ends) + shift))


def test_equal_fractional_weights_change_no_interval():
    truth, called = np.arange(90) % 3, np.arange(90) // 2 % 3
    plain, light = (da.confusion(truth, called, pos_label=1, sample_weight=w) for w in (None, 0.5))
    for rate in ("accuracy", "precision", "recall", "specificity", "npv"):
        close(light.interval(rate), plain.interval(rate))


def test_a_matrix_of_fractions_without_its_rows_gets_a_warning():
    with pytest.warns(UserWarning, match="build it from the rows again"):
        da.Confusion(np.arange(2), np.eye(2) * 2.5).interval("accuracy")


def test_the_best_of_all_thresholds_has_wider_intervals():
    curve = da.roc(Y.repeat(2), SECOND.repeat(2))
    threshold, counts = curve.best()
    close(counts.interval("accuracy", 0.9), wilson(counts.accuracy, 120 / 1.6))
    close(curve.confusion_at(threshold).interval("accuracy", 0.9), wilson(counts.accuracy, 120))


@pytest.mark.parametrize("called", [np.arange(60) % 2, Y > 0, Y == 0])
def test_intervals_are_wilsons(called):
    c = da.confusion(Y, called * 1)
    for rate, hits, misses in [
        ("accuracy", c.tp + c.tn, c.fp + c.fn),
        ("error_rate", c.fp + c.fn, c.tp + c.tn),
        ("precision", c.tp, c.fp),
        *((name, c.tp, c.fn) for name in ("recall", "sensitivity", "tpr")),
        ("specificity", c.tn, c.fp),
        ("fpr", c.fp, c.tn),
        ("npv", c.tn, c.fn),
    ]:
        low, high = c.interval(rate, 0.9)
        close((low, high), stats.binomtest(hits, hits + misses).proportion_ci(0.9, "wilson"), 1e-13)
        assert 0 <= low <= getattr(c, rate) <= high <= 1
    assert "{:.4f} to {:.4f}".format(*c.interval("npv")) in str(c)


def test_whole_weights_that_balance_the_classes_have_no_printed_interval():
    rare = np.arange(60) < 10
    weights = np.where(rare, 5, 1)
    for counts in (
        da.confusion(rare, np.arange(60) < 8, sample_weight=weights),
        da.roc(rare, -np.arange(60), sample_weight=weights).confusion_at(-7.5),
    ):
        assert " to " not in str(counts)
        with pytest.warns(UserWarning, match="count as repeated rows"):
            counts.interval("recall")


def test_labels_set_the_order():
    counts = da.confusion(list("abb"), list("acb"), labels=list("zcba"), pos_label="b")
    same(counts.labels, list("zcba"))
    same(counts.matrix, metrics.confusion_matrix(list("abb"), list("acb"), labels=list("zcba")))
    assert counts.recall == 0.5
    assert da.confusion([0, 1, 1], [0, 1, 0], labels=[1, 0]).fn == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: da.confusion([0, 1], [0, 2], labels=[1, 0]),
            "y_pred has 2, which is not in labels",
        ),
        (lambda: da.confusion([0, 1], [0, 1], labels=[1, 0, 1]), "labels has 1 twice"),
        (lambda: da.confusion([0, 1], [0, 1], labels=["0", "1"]), "one type"),
        (lambda: da.confusion([0, 1], [0, 1], labels=[]), "not in labels"),
        (lambda: da.confusion(Y, Y).interval("f1"), "rate must be 'accuracy'"),
        (lambda: da.confusion(Y, Y).interval("npv", 95), "level must be"),
        (lambda: da.roc(Y, FIRST).auc_interval(method="exact"), "method must be"),
        (lambda: da.roc(Y, FIRST).compare(da.roc(Y, SECOND), method="logit"), "method must be"),
        (lambda: da.roc(Y, FIRST).compare(da.roc(Y[1:], FIRST[1:])), "paired=False"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_logit_interval():
    curve = da.roc(Y, FIRST)
    reach = Z * curve.auc_variance**0.5 / (curve.auc * (1 - curve.auc))
    close(
        curve.auc_interval(0.9, method="logit"),
        special.expit(special.logit(curve.auc) + np.array([-reach, reach])),
    )
    assert np.isnan(da.roc([0, 0, 1], [1, 2, 3]).auc_interval(method="logit")).all()


def test_the_score_interval_and_test():
    first, second, smaller = da.roc(Y, FIRST), da.roc(Y, SECOND), np.bincount(Y).min()
    area, variance = first.auc, first.auc_variance
    rows = smaller * (smaller * area * (1 - area) + 1) / (smaller**2 * variance + 1)
    close(first.auc_interval(0.9), wilson(area, rows))
    assert "{:.4f} to {:.4f}".format(*first.auc_interval()) in str(first)
    gap, term, apart = area - second.auc, 0.4 / smaller**2, variance + second.auc_variance
    close(first.compare(second, paired=False).z, gap / np.sqrt(apart + term))
    paired = (gap / first.compare(second, method="wald").z) ** 2
    term *= min(1, (paired + term) / (apart + term))
    close(first.compare(second).z, gap / np.sqrt(paired + term))


def test_scores_that_nearly_agree_keep_the_power_of_their_pairing():
    old, new = da.roc(Y, SECOND), da.roc(Y, SECOND + 0.3 * Y)
    assert new.compare(old).z > 0.8 * new.compare(old, method="wald").z > 2


def test_the_unpaired_test_and_the_interval_of_a_difference():
    first, second = da.roc(Y, FIRST), da.roc(Y[:40], SECOND[:40])
    gap, deviation = first.auc - second.auc, (first.auc_variance + second.auc_variance) ** 0.5
    test = pickle.loads(pickle.dumps(first.compare(second, paired=False, method="wald")))
    close(test, [gap, gap / deviation, 2 * stats.norm.sf(abs(gap) / deviation)])
    close(test.interval(0.9), [gap - Z * deviation, gap + Z * deviation])
    close(type(test)(*test).interval(), test.interval())
    assert "{:.4f} to {:.4f}".format(*test.interval()) in str(test)


def test_equal_areas_still_have_an_interval():
    y = [0, 0, 0, 1, 1, 1]
    first, second = da.roc(y, [0, 1, 3, 2, 4, 5]), da.roc(y, [3, 1, 0, 5, 4, 2])
    for other in (second, first):
        low, high = first.compare(other).interval()
        assert low == -high < -0.1

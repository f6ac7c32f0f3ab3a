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


@pytest.mark.parametrize("called", [FIRST > 1, Y > 0, Y == 0])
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


@pytest.mark.parametrize("heavy", [2.5, 5])
def test_weights_that_are_not_counts_have_no_printed_interval(heavy):
    rare = np.arange(60) < 10
    weights = np.where(rare, heavy, 1)
    for counts in (
        da.confusion(rare, np.arange(60) < 8, sample_weight=weights),
        da.roc(rare, -np.arange(60), sample_weight=weights).confusion_at(-7.5),
    ):
        assert " to " not in str(counts)
        with pytest.warns(UserWarning, match="intervals count rows"):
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
    assert "{:.4f} to {:.4f}".format(*curve.auc_interval(method="logit")) in str(curve)
    assert np.isnan(da.roc([0, 0, 1], [1, 2, 3]).auc_interval(method="logit")).all()


@pytest.mark.parametrize("slope", [1, 0, -1])
def test_without_a_variance_it_is_newcombes_score_interval(slope):
    curve = da.roc([0] * 4 + [1] * 8, slope * np.arange(12))
    t = np.array(curve.auc_interval(0.9, method="logit"))
    variance = t * (1 - t) * (1 + 5 * (1 - t) / (2 - t) + 5 * t / (1 + t)) / 32
    close(np.abs(t - curve.auc), Z * np.sqrt(variance))
    assert t[1] - t[0] > 0.2


def test_the_unpaired_test_and_the_interval_of_a_difference():
    first, second = da.roc(Y, FIRST), da.roc(Y[:40], SECOND[:40])
    gap, deviation = first.auc - second.auc, (first.auc_variance + second.auc_variance) ** 0.5
    test = pickle.loads(pickle.dumps(first.compare(second, paired=False)))
    close(test, [gap, gap / deviation, 2 * stats.norm.sf(abs(gap) / deviation)])
    close(test.interval(0.9), [gap - Z * deviation, gap + Z * deviation])
    close(type(test)(*test).interval(), test.interval())
    assert "{:.4f} to {:.4f}".format(*test.interval()) in str(test)


def test_equal_areas_still_have_an_interval_unless_the_ranks_are_equal():
    y = [0, 0, 0, 1, 1, 1]
    first, second = da.roc(y, [0, 1, 3, 2, 4, 5]), da.roc(y, [3, 1, 0, 5, 4, 2])
    low, high = first.compare(second).interval()
    assert low == -high < -0.1
    with pytest.warns(UserWarning, match="no width"):
        first.compare(first).interval()
    with pytest.warns(UserWarning, match="variance is 0"):
        first.compare(da.roc(y, y), paired=False)

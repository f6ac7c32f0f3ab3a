"""Variances, tests, partial and multi-class areas, and ordinal ratings."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import discriminant as da
from support import GAUSSIANS, R_VALUES, close, clouds, public_data, same


def curve_from_posteriors(name, kind):
    X, y = public_data(name, "test")
    model = GAUSSIANS[kind](ddof=1).fit(*public_data(name))
    return da.roc(y, model.predict_proba(X)[:, 1], pos_label=model.classes_[1])


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("name", ["pima", "smarket"])
def test_proc(name, kind):
    curve, want = curve_from_posteriors(name, kind), R_VALUES[name]["roc"][kind]
    close([curve.auc, curve.auc_variance], [want["auc"], want["delong_var"]])
    close(curve.auc_interval(method="wald"), want["delong_ci95"])
    assert want["partial_auc"]
    for part in want["partial_auc"]:
        low, high = part["range"]
        close(curve.partial_auc(**{part["focus"]: (high, low)}), part["raw"])
        standardised = curve.partial_auc(**{part["focus"]: (low, high)}, standardize=True)
        assert standardised == pytest.approx(part["mcclish"] or np.nan, nan_ok=True)
    close(curve.best().threshold, max(want["youden"]["threshold"]))
    close(curve.best("closest").threshold, max(want["closest_topleft"]["threshold"]))


@pytest.mark.parametrize("name", ["pima", "smarket"])
def test_procs_paired_test(name):
    lda, qda = (curve_from_posteriors(name, kind) for kind in ("lda", "qda"))
    want = R_VALUES[name]["roc"]["paired"]
    close(lda.compare(qda, method="wald"), [lda.auc - qda.auc, want["z"], want["p"]])
    assert lda.compare(lda) == (0, 0, 1)


def test_delong_by_definition_with_ties_infinities_and_weights():
    rng = np.random.default_rng(0)
    y, counts = rng.integers(0, 2, 90), rng.integers(0, 4, 90)
    ranks = [np.clip(rng.integers(0, 6, 90) + y, 0, 5) for _ in range(2)]
    values = np.array([-np.inf, -1, 0, 2, 3, np.inf])
    a, b = (da.roc(y, values[r], sample_weight=counts) for r in ranks)

    def wins(r):
        r, positive = r.repeat(counts), y.repeat(counts) == 1
        return (np.sign(r[positive, None] - r[~positive]) + 1) / 2

    def variance(pairs):
        return sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))

    close(a.auc_variance, variance(wins(ranks[0])))
    gap = wins(ranks[0]) - wins(ranks[1])
    close(a.compare(b, method="wald").z, gap.mean() / np.sqrt(variance(gap)))


def test_the_interval_is_clipped_and_needs_two_rows_a_class():
    assert da.roc([0, 0, 0, 1, 1, 1], [1, 2, 4, 3, 5, 6]).auc_interval(0.99, method="wald")[1] == 1
    assert np.isnan(da.roc([0, 0, 1], [1, 2, 3]).auc_interval()).all()
    with pytest.raises(ValueError, match="level"):
        da.roc([0, 1], [0, 1]).auc_interval(95)


def test_a_paired_test_needs_the_same_rows():
    y, scores = np.array([0, 0, 1, 1]), np.array([1.0, 3, 2, 4])
    curve, twin = da.roc(y, scores), da.roc(y, scores)
    for other in (
        da.roc(y[1:], scores[1:]),
        da.roc(1 - y, scores),
        da.roc(y, scores, sample_weight=2),
    ):
        with pytest.raises(ValueError, match="same rows"):
            curve.compare(other)
    y[:], scores[:] = 0, np.nan  # the curves keep their own copies
    assert pickle.loads(pickle.dumps(curve)).compare(twin) == (0, 0, 1)


def test_partial_areas():
    curve = da.roc([0, 0, 1, 1], [1, 2, 2, 3])  # from (0, 0.5) straight to (0.5, 1)
    close(curve.partial_auc(specificity=(0.75, 1)), 0.25 * 0.625)
    close(curve.partial_auc(sensitivity=(0, 1), standardize=True), curve.auc)
    close(da.roc([0, 1], [5, 5]).partial_auc(specificity=(0.3, 0.9), standardize=True), 0.5)
    for bad in ({}, {"specificity": (80, 100)}, {"sensitivity": 0.9}, {"sensitivity": (1, 1)}):
        with pytest.raises(ValueError, match="one of|rates"):
            curve.partial_auc(**bad)


@pytest.mark.parametrize("scheme", ["ovr", "ovo"])
def test_multiclass_areas_are_scikit_learns(scheme):
    X, y = clouds([70, 30, 50, 9], 3)
    posteriors = da.LDA().fit(X, y).predict_proba(X.round())
    labels, counts = np.array(list("abcd"))[y], 1 + np.arange(len(y)) % 3
    close(
        da.roc_auc(labels, posteriors, multi_class=scheme),
        roc_auc_score(y, posteriors, multi_class=scheme),
    )
    close(
        da.roc_auc(labels, posteriors, multi_class=scheme, sample_weight=counts),
        roc_auc_score(y.repeat(counts), posteriors.repeat(counts, axis=0), multi_class=scheme),
    )
    with pytest.raises(ValueError, match="4 class"):
        da.roc_auc(labels, posteriors[:, :3], multi_class=scheme)
    with pytest.raises(ValueError, match="class 'd' has no rows"):
        da.roc_auc(labels, posteriors, multi_class=scheme, sample_weight=y < 3)


LEVELS = ["normal", "unsure", "abnormal"]
TRUTH, RANKS = [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]
RATINGS = [LEVELS[rank] for rank in RANKS]


@pytest.mark.parametrize(
    ("ratings", "levels"),
    [
        (RATINGS, LEVELS),
        (pd.Categorical(RATINGS, LEVELS, ordered=True), None),
        (pd.Series(pd.Categorical(RATINGS, LEVELS, ordered=True)), None),
        (pd.Series(RATINGS, dtype="category"), LEVELS),
        (pl.Series(RATINGS, dtype=pl.Enum(LEVELS)), None),
        ([9 - rank / 2 for rank in RANKS], [9, 8.5, 8]),
    ],
)
def test_ordinal_ratings(ratings, levels):
    curve = da.roc(TRUTH, ratings, levels=levels)
    same(curve.thresholds, [np.inf, 1.5, 0.5, -np.inf])
    close([curve.auc, da.roc_auc(TRUTH, ratings, levels=levels)], 8.5 / 9)


@pytest.mark.parametrize(
    ("ratings", "levels", "cause"),
    [
        (RATINGS, None, "levels="),
        (pd.Categorical(RATINGS), None, "levels="),
        (RATINGS, LEVELS[:2], "'abnormal' in row 4"),
        (RATINGS, LEVELS * 2, "once"),
        ([*RATINGS[:5], None], LEVELS, "row 5 is NaN"),
        (2**60 + np.arange(6), None, "cannot tell apart"),
    ],
)
def test_scores_without_a_clear_order_are_refused(ratings, levels, cause):
    with pytest.raises(ValueError, match=cause):
        da.roc(TRUTH, ratings, levels=levels)


def test_a_curve_prints_as_a_table():
    lines = [line.split() for line in repr(da.roc(TRUTH, RANKS)).split("\n")]
    assert lines[0] == ["AUC", "0.9444"]
    assert ["positives", "3"] in lines

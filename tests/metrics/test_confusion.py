"""Confusion matrices and rates."""

import math

import numpy as np
import pytest

import discriminant as da
from support import close

TRUTH = np.repeat(["ill", "ill", "well", "well"], [6, 2, 3, 9])
CALLED = np.repeat(["ill", "well", "ill", "well"], [6, 2, 3, 9])


def test_every_rate():
    c = da.confusion(TRUTH, CALLED, pos_label="ill")
    assert (c.labels.tolist(), c.matrix.tolist()) == (["ill", "well"], [[6, 2], [3, 9]])
    assert (c.tp, c.fn, c.fp, c.tn) == (6, 2, 3, 9)
    close([c.accuracy, c.error_rate, c.precision], [15 / 20, 5 / 20, 6 / 9])
    close([c.recall, c.tpr, c.sensitivity, c.fpr, c.specificity], [0.75, 0.75, 0.75, 0.25, 0.75])


def test_the_positive_class_is_never_guessed():
    c = da.confusion(TRUTH, CALLED)
    assert c.accuracy == 0.75
    with pytest.raises(ValueError, match="pos_label"):
        _ = c.recall
    with pytest.raises(ValueError, match="pos_label='Ill'"):
        da.confusion(TRUTH, CALLED, pos_label="Ill")


def test_several_classes_with_weights():
    c = da.confusion([5, 5, 7, 9], [5, 8, 7, 5], sample_weight=[1, 0.5, 2, 4], pos_label=5)
    assert c.labels.tolist() == [5, 7, 8, 9]
    assert c.matrix.tolist() == [[1, 0, 0.5, 0], [0, 2, 0, 0], [0, 0, 0, 0], [4, 0, 0, 0]]
    assert (c.tp, c.fn, c.fp, c.tn) == (1, 0.5, 4, 2)


def test_a_rate_without_a_denominator_is_nan():
    c = da.confusion([0, 0], [0, 0])
    assert (c.tn, c.tp, c.specificity) == (2, 0, 1)
    assert math.isnan(c.precision)
    assert math.isnan(c.recall)


@pytest.mark.parametrize(
    ("truth", "called", "cause"),
    [
        ([0, 1], ["0", "1"], "one type"),
        ([0, 1], [0], "lengths"),
        ([0, 1], [0.2, 0.9], "continuous"),
        ([], [], "no rows"),
        (np.arange(20_000), np.arange(20_000), "limit of 16384"),
    ],
)
def test_refusals(truth, called, cause):
    with pytest.raises(ValueError, match=cause):
        da.confusion(truth, called)


def test_it_prints_as_a_table():
    lines = [
        line.split() for line in repr(da.confusion(TRUTH, CALLED, pos_label="ill")).split("\n")
    ]
    assert lines[:3] == [
        ["true", "\\", "predicted", "ill", "well"],
        ["ill", "6", "2"],
        ["well", "3", "9"],
    ]
    assert ["precision", "0.6667", "0.3293", "to", "0.9104"] in lines
    assert "of 500 classes" in repr(da.confusion(range(500), range(500)))

"""`permutation_test`."""

import numpy as np
import pytest

import discriminant as da
from support import clouds, each_estimator, same

X, y = clouds([32, 28], 4, gap=2)
QUICK = {"n_permutations": 60, "random_state": 0}


@each_estimator
def test_it_finds_signal_with_any_thread_count(Model):
    one, two = (da.permutation_test(Model(n_threads=n), X, y, **QUICK) for n in (1, 2))
    same(one.null, two.null)
    assert (one.p_value, len(one.null)) == (1 / 61, 60)
    assert one.accuracy == da.cross_validate(Model(), X, y).accuracy
    assert 0.4 < one.null.mean() < 0.6


def cases():
    many, labels = clouds([30, 20, 25, 15], 9)
    yield many + 1e7, labels, {"ddof": 1, "priors": [0.4, 0.3, 0.3, 0], "temperature": 9}
    yield np.c_[X, np.ones(60)], y, {"threshold": 0.1, "temperature": 3}
    yield np.c_[X, X[:, 0] + X[:, 1]], y, {}  # collinear
    yield *clouds([16, 16], 22), {}  # nearly singular
    yield np.float32(X[:, :2] > 1), np.arange(60) % 2, {}  # ties
    yield np.eye(12)[:, :3], np.arange(12) % 2, {}  # singular in some shuffles
    yield X, np.where(np.arange(60) == 0, 2, y), {}  # a class that one fold holds


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("X", "y", "options"), list(cases()))
def test_the_closed_form_of_lda_equals_refitting(X, y, options):
    """A shrinkage this small changes no bit, but rules the closed form out."""
    quick, refitted = (
        da.permutation_test(da.LDA(shrinkage=amount, **options), X, y, **QUICK).null
        for amount in (0, 1e-300)
    )
    same(quick, refitted)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("X", "y", "options"), [case for case in cases() if case[0].dtype == float]
)
def test_the_default_lda_equals_refitting(X, y, options):
    """A fully pooled QDA is the same model without a closed form, but rounds ties otherwise."""
    quick, refitted = (
        da.permutation_test(model, X, y, **QUICK).null
        for model in (da.LDA(**options), da.QDA(pooling=1, **options))
    )
    same(quick, refitted)


def test_the_null_is_that_of_the_shuffles_within_groups():
    """Two of the groups can swap their two labels, and the others have one class."""
    X, y = clouds([6, 6], 1, seed=3, gap=1.5)
    X, y = X[y.argsort()], np.sort(y)
    groups = np.array([0, 1, 2, 2, 3, 3, 0, 1, 4, 4, 5, 5])
    exact = []
    for swapped in ([], [0], [1], [0, 1]):
        labels = y ^ np.isin(groups, swapped)
        exact.append(da.cross_validate(da.LDA(), X, labels, groups=groups).accuracy)
    with pytest.warns(UserWarning, match="only 4 of 12 rows share their group.*its mean"):
        result = da.permutation_test(da.LDA(), X, y, None, groups, 2000, random_state=0)
    values, counts = np.unique(result.null, return_counts=True)
    expected, shares = np.unique(exact, return_counts=True)
    assert len(values) > 1
    same(values, expected)
    assert np.abs(counts / 2000 - shares / 4).max() < 0.04
    assert result.p_value == (1 + np.sum(result.null >= exact[0])) / 2001


def test_it_keeps_its_level_on_noise():
    rng = np.random.default_rng(0)
    tests = (
        da.permutation_test(da.LDA(), rng.normal(size=(60, 3)), y, None, None, 19, rng)
        for _ in range(300)
    )
    assert 0.1 < np.mean([test.p_value <= 0.2 for test in tests]) < 0.25


def test_seeds():
    def null(state):
        return da.permutation_test(da.LDA(), X, y, n_permutations=50, random_state=state).null

    same(null(np.random.RandomState(1)), null(np.random.RandomState(1)))
    assert not np.array_equal(null(1)[1:], null(2)[:-1])
    assert not np.array_equal(null(None), null(None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 60}, "each fold has one class"),
        ({"groups": y + 2 * (np.arange(60) % 3)}, "each group has one class"),
        *(({"n_permutations": bad}, "n_permutations") for bad in (0, 1.5, True, 10**12)),
        *(({"random_state": bad}, "random_state") for bad in (-1, "seed", 0.5)),
    ],
)
def test_bad_arguments_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        da.permutation_test(da.LDA(), X, y, **options)


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
@pytest.mark.parametrize(
    "model", [da.NaiveLDA(missing="marginalize"), da.NaiveQDA(on_singular="raise")], ids=repr
)
def test_a_shuffle_that_cannot_be_fitted_is_drawn_again(model):
    """About half of the shuffles leave the small class without a value or a variance."""
    labels = np.arange(60) < 5
    usable = labels | (np.arange(60) % 4 == 0)
    rows = np.c_[X[:, 0], np.where(usable, X[:, 1], np.nan if model.missing != "raise" else 0)]
    one, two = (
        da.permutation_test(model.set_params(n_threads=n), rows, labels, **QUICK) for n in (1, 2)
    )
    same(one.null, two.null)
    assert len(one.null) == 60
    assert one.null.min() > 0.3


def test_it_ends_where_no_shuffle_can_be_fitted():
    """Each class has just one value in each fold, which a shuffle almost never keeps so."""
    labels, block = np.arange(240) % 30, np.arange(240) // 30
    rows = np.where(block < 2, np.sin(np.arange(240)), np.nan)[:, None]
    with pytest.raises(
        ValueError, match="1000 shuffles .* could not be fitted; .* missing in every"
    ):
        da.permutation_test(da.NaiveLDA(missing="marginalize"), rows, labels, block % 2, **QUICK)

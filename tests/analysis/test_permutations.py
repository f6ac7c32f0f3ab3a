"""`permutation_test`."""

import itertools
import pickle

import numpy as np
import pytest

import discriminant as da
from support import close, clouds, each_estimator, same

X, y = clouds([32, 28], 4, gap=2)
QUICK = {"n_permutations": 60, "random_state": 0}


@each_estimator
def test_it_finds_signal_with_any_thread_count(Model):
    one, two = (da.permutation_test(Model(n_threads=n), X, y, **QUICK) for n in (1, 2))
    same(one.null, two.null)
    assert (one.p_value, len(one.null)) == (1 / 61, 60)
    scored = Model() if Model is da.FisherDiscriminant else Model(priors="uniform")
    result = da.cross_validate(scored, X, y)
    close(one.score, np.mean([(result.predictions == k)[y == k].mean() for k in (0, 1)]))
    assert one.accuracy == pickle.loads(pickle.dumps(one)).accuracy == result.accuracy
    assert 0.4 < one.null.mean() < 0.6


def test_each_scoring_is_that_of_the_validation_and_the_default_sees_a_rare_class():
    labels = np.arange(400) % 10 == 0
    rows = np.random.default_rng(1).normal(size=(400, 4)) + 0.4 * labels[:, None]
    result = da.cross_validate(da.LDA(), rows, labels)
    default, accuracy, area = (
        da.permutation_test(da.LDA(), rows, labels, **QUICK, **options)
        for options in ({}, {"scoring": "accuracy"}, {"scoring": "roc_auc"})
    )
    close([accuracy.score, area.accuracy], result.accuracy)
    close(area.score, result.roc().auc)
    assert default.p_value == area.p_value == 1 / 61 < 0.05 < accuracy.p_value
    refitted = da.permutation_test(da.QDA(pooling=1), rows, labels, **QUICK, scoring="roc_auc")
    close(area.null, refitted.null)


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
    with pytest.warns(
        UserWarning, match="only 4 of 12 rows share their group.*apart from the mixed"
    ):
        result = da.permutation_test(da.LDA(), X, y, None, groups, 2000, 0, scoring="accuracy")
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


@pytest.mark.parametrize("cv", [None, 2])
def test_whole_groups_swap_labels_if_each_has_one_class(cv):
    groups = np.arange(24) // 4
    rows = X[:6][groups] + 0.1 * X[6:30]
    exact = [
        da.cross_validate(da.LDA(), rows, np.isin(groups, ill), cv, groups).roc().auc
        for ill in itertools.combinations(range(6), 3)
    ]
    test = da.permutation_test(da.LDA(), rows, groups < 3, cv, groups, 300, 0, scoring="roc_auc")
    assert set(test.null.round(9)) == set(np.round(exact, 9))


@pytest.mark.parametrize(
    ("design", "cv"), [("drifting", None), ("sorted", None), ("sorted", 5), ("subjects", 4)]
)
def test_it_keeps_its_level_on_rows_that_are_not_independent(design, cv):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        rows, labels, groups = rng.normal(size=(60, 3)), rng.permutation(y), None
        if design == "drifting":
            rows += rng.normal(size=(60, 3)).cumsum(axis=0)
        elif design == "sorted":
            order = np.lexsort((rows[:, 0], labels))
            rows, labels = rows[order, :1], labels[order]
        else:
            groups = np.arange(60) // 5
            rows, labels = rows[groups] + 0.3 * rows, rng.permutation(12)[groups] % 2
        test = da.permutation_test(da.LDA(), rows, labels, cv, groups, 19, rng, scoring="roc_auc")
        p_values.append(test.p_value)
    assert 0.14 < np.mean(np.array(p_values) <= 0.2) < 0.25


def test_a_fold_for_each_row_is_taken_in_any_order():
    for order in (np.arange(60), y.argsort()):
        assert da.permutation_test(da.LDA(), X[order], y[order], 60, **QUICK).p_value == 1 / 61


def test_seeds():
    def null(state):
        return da.permutation_test(da.LDA(), X, y, n_permutations=50, random_state=state).null

    same(null(np.random.RandomState(1)), null(np.random.RandomState(1)))
    assert not np.array_equal(null(1)[1:], null(2)[:-1])
    assert not np.array_equal(null(None), null(None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": y + 2 * (np.arange(60) % 3)}, "each fold has one class.*pass them as groups"),
        ({"scoring": "f1"}, "scoring must be"),
        ({"scoring": "roc_auc", "y": np.arange(60) % 3}, "needs two classes, but there are 3"),
        *(({"n_permutations": bad}, "n_permutations") for bad in (0, 1.5, True, 10**12)),
        *(({"random_state": bad}, "random_state") for bad in (-1, "seed", 0.5)),
    ],
)
def test_bad_arguments_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        da.permutation_test(da.LDA(), X, **{"y": y} | options)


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
        da.permutation_test(
            model.set_params(n_threads=n), rows, labels, **QUICK, scoring="accuracy"
        )
        for n in (1, 2)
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


def test_labels_in_blocks_are_swapped_whole_if_the_blocks_differ():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(60):
        labels = np.repeat([rng.permutation(2) for _ in range(8)], 10)
        rows = rng.normal(size=(160, 3)) + rng.normal(size=(16, 3)).repeat(10, axis=0)
        test = da.permutation_test(da.LDA(), rows, labels, n_permutations=19, random_state=0)
        p_values.append(test.p_value)
    assert np.mean(np.array(p_values) <= 0.05) < 0.15
    rows[:, 0] += 10 * labels
    assert da.permutation_test(da.LDA(), rows, labels, **QUICK).p_value < 0.05
    with pytest.warns(UserWarning, match="only 4 runs"):
        da.permutation_test(da.LDA(), rows[:40], np.arange(40) // 10 % 2, **QUICK)

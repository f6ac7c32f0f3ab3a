"""`scan`: each score is that of `cross_validate`, whichever path computes it."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse

import discriminant as da
from support import close, same

SCORINGS = ("accuracy", "balanced_accuracy", "roc_auc")


def epochs(sizes=(30, 30), features=6, times=11, seed=0):
    """The classes differ at times 4 and 5, in the first feature."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = rng.normal(size=(len(y), features, times)) + rng.normal(size=(len(y), 1, times))
    X[:, 0, 4:6] += 2.5 * y[:, None]
    return X * rng.uniform(0.5, 20, (features, 1)), y


def looped(model, tables, y, scoring="balanced_accuracy", **folds):
    if scoring == "balanced_accuracy" and model.get_params().get("priors", 0) is None:
        model = type(model)(**model.get_params() | {"priors": "uniform"})
    results = [da.cross_validate(model, table, y, **folds) for table in tables]
    return [
        r.roc().auc if scoring == "roc_auc" else getattr(r.confusion(), scoring) for r in results
    ]


def refitting(model, classes):
    """The same predictions by ordinary fits, since the batched kernels take no costs."""
    return type(model)(**model.get_params() | {"costs": 1 - np.eye(classes)})


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
@pytest.mark.parametrize(
    "model",
    [
        da.LDA(),
        da.LDA(ddof=1, temperature=3),
        da.LDA(shrinkage=0),
        da.LDA(shrinkage="auto"),
        da.LDA(shrinkage=0.3, shrinkage_target="identity"),
        da.LDA(shrinkage_target="identity"),
        da.NaiveLDA(),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    ("sizes", "features"),
    [((23, 38), 1), ((9, 14), 7), ((150, 120), 5), ((110, 8), 14), ((21, 12, 30, 9), 13)],
)
def test_scores_equal_a_loop_over_cross_validate(model, sizes, features):
    X, y = epochs(sizes, features)
    for scoring in SCORINGS[: 3 if len(sizes) == 2 else 2]:
        found = da.scan(model, X, y, scoring=scoring).scores
        close(found, looped(model, X.transpose(2, 0, 1), y, scoring))


@pytest.mark.parametrize(
    "model",
    [
        da.QDA(pooling=0.3),
        da.NaiveQDA(),
        da.FisherDiscriminant(),
        da.LDA(threshold=0.7),
        da.LDA(priors=[0.9, 0.1]),
        da.LDA(priors=[1, 0]),
        da.LDA(robust=True),
        da.LDA(costs=[[0, 1], [4, 0]]),
        da.LDA(reject=da.Reject(0, min_posterior=0.8)),
    ],
    ids=repr,
)
def test_every_model_and_option_works(model):
    X, y = epochs((40, 50), 3, 6)
    close(da.scan(model, X, y).scores, looped(model, X.transpose(2, 0, 1), y))


@pytest.mark.kernel
@pytest.mark.parametrize("scoring", SCORINGS)
def test_hard_problems_get_the_ordinary_fits(scoring):
    X, y = epochs((60, 61), 4, 12)
    X[:, 1, 0] = 3
    X[:, 1, 1] = X[:, 0, 1] + X[:, 2, 1]
    X[:, 1, 2] = y
    X[:, :, 3] = np.round(X[:, :, 3] / 30)
    X[:, :, 4] = 1e9 + X[:, :, 4]
    X[:, :, 5] *= 1e-120
    X[:, 1, 6] = X[:, 0, 6] + 1e-6 * X[:, 1, 6]
    X[7, :, 7] *= 1e9
    X[:, 0, 8] += 1e8 * y
    X[:, :, 9] = 1 + 1e-16 * X[:, :, 9]
    X[9, 2, 10] = np.nan
    model = da.LDA(missing="marginalize")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = da.scan(model, X, y, scoring=scoring)
        close(found.scores, looped(model, X.transpose(2, 0, 1), y, scoring))
    assert np.isfinite(found.patterns).all()


@pytest.mark.parametrize("dtype", ["int16", "uint8", "float16", "float32", "int64"])
def test_stored_types_and_layouts_give_the_same_scores(dtype):
    X, y = epochs()
    X = (X + 128).clip(0, 255).astype(dtype)
    expected = da.scan(da.LDA(), X.astype(float), y).scores
    same(da.scan(da.LDA(), X, y).scores, expected)
    same(da.scan(da.LDA(), np.asfortranarray(X)[..., ::-1], y).scores[::-1], expected)


def test_neighbourhoods_are_positions_names_masks_or_a_matrix():
    X, y = epochs()
    X, rng = X.reshape(60, -1), np.random.default_rng(0)
    marks = rng.uniform(size=(40, 66)) < 0.1
    marks[:, 4] = True
    listed = [np.flatnonzero(row) for row in marks]
    expected = looped(da.LDA(), (X[:, own] for own in listed), y)
    for given in (
        listed,
        marks,
        2 * marks,
        0.5 * marks,
        marks.tolist(),
        map(set, listed),
        sparse.csc_matrix(marks),
    ):
        close(da.scan(da.LDA(), X, y, given).scores, expected)
    frame = pd.DataFrame(X).add_prefix("v")
    close(da.scan(da.LDA(), frame, y, [frame.columns[own] for own in listed]).scores, expected)


def test_neighbourhoods_are_scanned_at_each_time():
    X, y = epochs()
    found = da.scan(da.LDA(), X, y, [[0, 3], [5, 1, 2]]).scores
    same(found, [da.scan(da.LDA(), X[:, own], y).scores for own in ([0, 3], [5, 1, 2])])


def test_a_table_may_be_wider_than_any_one_model():
    X, y = np.random.default_rng(0).normal(size=(6, 1_100_000)).astype("f4"), np.arange(6) % 2
    assert da.scan(da.LDA(), X, y, [[0, 1_099_999]], cv=3).scores.shape == (1,)


@pytest.mark.kernel
@pytest.mark.parametrize(
    "model", [da.LDA(), da.NaiveLDA(), da.LDA(shrinkage=0), da.QDA()], ids=repr
)
def test_generalisation_tests_each_model_at_every_time(model):
    (X, y), folds = epochs((25, 35), 4, 6), np.arange(60) % 3
    X += np.arange(6)
    scores = np.empty((6, 6, 60))
    for t, f in np.ndindex(6, 3):
        own = type(model)(**model.get_params() | {"priors": [25 / 60, 35 / 60]})
        own.fit(X[folds != f, :, t], y[folds != f])
        scores[t][:, folds == f] = [own.decision_function(X[folds == f, :, u]) for u in range(6)]
    expected = {
        "accuracy": ((scores > 0) == y).mean(axis=2),
        "roc_auc": [[da.roc_auc(y, own) for own in row] for row in scores],
    }
    for scoring, values in expected.items():
        close(da.scan(model, X, y, cv=folds, scoring=scoring, generalize=True).scores, values)


DESIGNS = {
    "rows": lambda X, y: (X, y, {}),
    "within groups": lambda X, y: (X, y, {"groups": np.arange(60) // 15}),
    "whole groups": lambda X, y: (X, np.arange(60) // 5 % 2, {"groups": np.arange(60) // 5}),
    "groups cut again": lambda X, y: (
        X,
        np.arange(60) // 5 % 2,
        {"groups": np.arange(60) // 5, "cv": 3},
    ),
    "blocks within groups": lambda X, y: (
        X.cumsum(axis=0),
        np.arange(60) // 5 % 2,
        {"groups": np.arange(60) // 20},
    ),
    "drift": lambda X, y: (X + np.arange(60)[:, None, None], y, {}),
    "flat feature": lambda X, y: (X * (np.arange(6) != 2)[:, None], y, {}),
}


@pytest.mark.kernel
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("model", [da.LDA(), da.LDA(shrinkage=0), da.NaiveLDA()], ids=repr)
@pytest.mark.parametrize(("times", "generalize"), [(1, False), (1, True), (11, False), (3, True)])
def test_the_null_distribution_is_that_of_ordinary_fits(design, model, times, generalize):
    X, y, folds = DESIGNS[design](*epochs((24, 36)))
    options = {"n_permutations": 13, "random_state": 0, "generalize": generalize, **folds}
    for scoring in SCORINGS[1:]:
        batched, refitted = (
            da.scan(own, X[..., :times], y, scoring=scoring, **options)
            for own in (model, refitting(model, 2))
        )
        close(batched.null, refitted.null)


def test_p_values_follow_the_maximum_for_any_thread_count():
    X, y = epochs((45, 52))
    one, three = (
        da.scan(da.LDA(n_threads=n), X, y, n_permutations=299, random_state=1) for n in (1, 3)
    )
    for name in ("scores", "null", "patterns"):
        same(getattr(one, name), getattr(three, name))
    same(one.p_values, (1 + (one.null.max(axis=1)[:, None] >= one.scores).sum(axis=0)) / 300)
    assert np.flatnonzero(one.p_values < 0.01).tolist() == [4, 5]
    alone = da.permutation_test(da.LDA(), X[:, :, 4], y, n_permutations=299, random_state=1)
    same(alone.null, one.null[:, 4])
    same(pickle.loads(pickle.dumps(one)).p_values, one.p_values)
    assert "at most 0.05: 2 of 11" in repr(one)


def test_blocks_of_one_class_move_whole_within_their_runs():
    found = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        X = signal.lfilter([1], [1, -0.8], rng.normal(size=(160, 4, 3)), axis=0)
        y = np.concatenate([rng.permutation(4) % 2 for _ in range(4)]).repeat(10)
        options = {"groups": np.arange(160) // 40, "n_permutations": 19, "random_state": seed}
        found.append(da.scan(da.LDA(), X, y, **options).p_values.min() <= 0.05)
    assert np.mean(found) < 0.11  # shuffling single rows gives about 0.5


def test_with_a_fold_for_each_row_all_labels_move():
    X, y = epochs((15, 15), 2)
    found = da.scan(da.LDA(), X, y, cv=np.arange(30), n_permutations=99, random_state=0)
    assert np.median(found.null) < 0.55 < found.scores[4]


def test_a_shuffle_that_one_problem_cannot_fit_is_drawn_again_for_all():
    y, rng = np.arange(8) % 2, np.random.default_rng(0)
    X = rng.normal(size=(8, 1, 3))
    X[:, 0, 0] = [0, 0, 1, 1] * 2  # some shuffles make it constant within the classes
    X[:, 0, 2] = X[:, 0, 1]
    options = {"cv": np.arange(8) // 4, "n_permutations": 200, "random_state": 0}
    strict = da.scan(da.LDA(on_singular="raise"), X, y, **options).null
    free = da.scan(da.LDA(on_singular="raise"), X[..., 1:], y, **options).null
    same(strict[:, 1], strict[:, 2])
    assert 0 < (strict[:, 1] != free[:, 0]).mean() < 0.8


@pytest.mark.kernel
@pytest.mark.parametrize(
    "model",
    [da.LDA(), da.LDA(shrinkage=0), da.NaiveLDA(), refitting(da.LDA(), 2), da.FisherDiscriminant()],
    ids=repr,
)
def test_patterns_are_the_covariance_times_the_coefficients(model):
    X, y = epochs((14, 22))
    expected = []
    for table in X.transpose(2, 0, 1):
        scores = model.fit(table, y).decision_function(table)
        expected.append(np.cov(table.T, scores)[-1, :-1])
    close(da.scan(model, X, y).patterns.T, expected)


def test_results_that_a_scan_lacks_say_why():
    X, y = epochs()
    with pytest.raises(AttributeError, match="linear model of two classes"):
        _ = da.scan(da.QDA(), X, y).patterns
    with pytest.raises(AttributeError, match="n_permutations"):
        _ = da.scan(da.LDA(), X, y).p_values


def test_a_warning_is_given_once_with_a_count():
    X, y = epochs()
    X[:, 3, [2, 7, 9]] = 1
    with pytest.warns(da.CollinearityWarning, match="3 of 11 .*time 2: .*feature 3") as caught:
        da.scan(da.LDA(), X, y, n_permutations=9)
    assert [own.message.column for own in caught] == [3]
    X, y = epochs((12, 12), 12)
    with pytest.warns(da.SmallSampleWarning, match="11 of 11"):
        da.scan(da.LDA(shrinkage=0), X, y)


@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named(bad, generalize):
    X, y = epochs()
    X[41, 3, 7] = bad
    with pytest.raises(ValueError, match="time 7, .*row 41, feature 3") as raised:
        da.scan(da.LDA(), X, y, generalize=generalize)
    assert (raised.value.row, raised.value.column) == (41, 3)
    with pytest.raises(ValueError, match="neighbourhood 1, .*row 41, column 'v3'"):
        da.scan(da.LDA(), pd.DataFrame(X[..., 7]).add_prefix("v"), y, [[0], [5, 3]])


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((60, 6), {}, "rows by features by times"),
        ((60, 6, 0), {}, "needs features and times"),
        ((60, 6), {"neighbourhoods": [[1, 1, 0]]}, "0 lists column 1 twice"),
        ((60, 6), {"neighbourhoods": []}, "empty"),
        ((60, 6), {"neighbourhoods": [[0], []]}, "neighbourhood 1 has no columns"),
        ((60, 6), {"neighbourhoods": [[0], [6]]}, "neighbourhood 1 has 6"),
        ((60, 6), {"neighbourhoods": [0, 1]}, "neighbourhood 0 must be a list"),
        ((60, 6), {"neighbourhoods": sparse.eye(5)}, "5 columns, but X has 6"),
        ((60, 6, 2), {"neighbourhoods": [[0]], "generalize": True}, "cannot be combined"),
        ((60, 6, 2), {"n_permutations": -1}, "n_permutations"),
        ((60, 6, 2), {"progress": "yes"}, "progress"),
        ((60, 1, 99), {"n_permutations": 10**7}, "past the limit"),
        ((59, 6, 2), {}, "59"),
    ],
)
def test_bad_arguments_are_refused(shape, options, message):
    with pytest.raises(ValueError, match=message):
        da.scan(da.LDA(), np.ones(shape), np.arange(60) % 2, **options)


LONG_CALLS = {
    "scan": lambda X, y, progress: da.scan(da.LDA(), X, y, n_permutations=9, progress=progress),
    "permutation_test": lambda X, y, progress: da.permutation_test(
        da.QDA(), X[..., 0], y, n_permutations=9, progress=progress
    ),
    "DiscriminantCV": lambda X, y, progress: da.DiscriminantCV(progress=progress).fit(X[..., 0], y),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_progress_runs_from_nothing_to_all(name, capsys):
    calls = []
    LONG_CALLS[name](*epochs(), lambda done, total: calls.append(done / total))
    assert (calls[0], calls[-1], calls.count(1)) == (0, 1, 1)
    assert calls == sorted(calls)
    assert capsys.readouterr().err == ""
    LONG_CALLS[name](*epochs(), True)
    assert f"{name}: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("model", [da.LDA(), da.QDA()], ids=repr)
def test_an_exception_from_progress_ends_a_long_scan(model):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt(done / total)

    with pytest.raises(KeyboardInterrupt) as raised:
        da.scan(model, *epochs((300, 300), 40, 3), n_permutations=10**6, progress=stop)
    assert raised.value.args[0] < 0.5


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, ("Time", "Balanced accuracy")),
        ({"generalize": True, "scoring": "accuracy"}, ("Testing time", "Training time")),
        ({"neighbourhoods": [[0], [1, 2]]}, ("Time", "Neighbourhood")),
    ],
)
def test_each_kind_of_result_has_a_plot(options, labels, ax):
    X, y = epochs()
    found = da.scan(da.LDA(), X, y, n_permutations=99, random_state=0, **options)
    found.plot(ax, times=np.arange(11) / 10)
    assert (ax.get_xlabel(), ax.get_ylabel()) == labels
    marks = ax.lines[-1].get_xdata()
    assert 0.34 < np.nanmin(marks) < np.nanmax(marks) < 0.56
    with pytest.raises(ValueError, match="11 times"):
        found.plot(ax, times=[1, 2])


def test_searchlights_have_a_plot(ax):
    X, y = epochs()
    da.scan(da.LDA(), X[..., 4], y, [[0], [1]], scoring="roc_auc").plot(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Neighbourhood", "AUC")


def test_patterns_have_a_plot(ax):
    found = da.scan(da.LDA(), *epochs())
    same(found.plot_patterns(ax).collections[0].get_array(), found.patterns)

"""Validation and tuning on Dask collections, against the same rows in memory."""

import pickle

import dask
import dask.array
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold

import discriminant as da
from support import close, clouds, same

X, y = clouds([130, 110], 4)
X, y = X[y.argsort()], np.array(["no", "yes"])[np.sort(y)]  # most partitions have one class
SITES, WEIGHTS = np.array(list("edcba"))[np.arange(240) // 7 % 5], np.arange(240) % 3 * 1.0
FOLDS = np.arange(240) // 50 % 3 + 1
ROWS = dask.array.from_array(X, chunks=((0, 100, 0, 10, 130), 3))
FRAME = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")).assign(y=y, site=SITES, w=WEIGHTS), 9)
CASES = {
    "a frame by groups": (
        (FRAME[list("abcd")], FRAME["y"], None, FRAME["site"], FRAME["w"]),
        (None, SITES, WEIGHTS),
    ),
    "groups into folds": ((ROWS, y, 3, SITES), (3, SITES)),
    "groups without weight": ((ROWS, y, 3, SITES, SITES > "a"), (3, SITES, SITES > "a")),
    "a fold without weight": ((ROWS, y, FOLDS, None, FOLDS != 2), (FOLDS, None, FOLDS != 2)),
    "cut elsewhere": (
        (FRAME[list("abcd")], y, dask.array.from_array(FOLDS, chunks=28)),
        (FOLDS,),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_equals_the_result_in_memory(case):
    model = da.QDA(costs=[[0, 1], [3, 0]])
    result = da.cross_validate(model, *CASES[case][0])
    expected = da.cross_validate(model, X, y, *CASES[case][1])
    for name in ("accuracy", "fold_accuracy", "log_loss", "brier", "temperature"):
        close(getattr(result, name), getattr(expected, name))
    close(result.posteriors.compute(), expected.posteriors)
    same(result.predictions.compute(), expected.predictions)
    same(result.folds.compute(), expected.folds)
    same(result.confusion().matrix, expected.confusion().matrix)
    close(result.roc().auc, expected.roc().auc)


@pytest.mark.parametrize("features", [4, 270])
def test_the_search_equals_that_in_memory(features):
    X, y = clouds([20, 22, 18], features, gap=2)
    search = da.DiscriminantCV(poolings=[0.5, 1], shrinkages=[0.1, 0.7])
    columns = {"groups": SITES[:60], "sample_weight": WEIGHTS[:60]}
    expected = pd.DataFrame(search.fit(X, y, **columns).cv_results_)
    search.fit(dask.array.from_array(X, chunks=25), y, **columns)
    close(pd.DataFrame(search.cv_results_), expected, 1e-7)


@pytest.mark.parametrize("spread", [1, 2])
def test_the_default_lda_is_kept_or_displaced_as_in_memory(spread):
    rows = np.random.default_rng(0).normal(size=(240, 4)) * np.where(y == "no", 1, spread)[:, None]
    rows += (y == "no")[:, None]
    expected = da.DiscriminantCV().fit(rows, y, groups=SITES)
    search = da.DiscriminantCV().fit(dask.array.from_array(rows, chunks=130), y, groups=SITES)
    assert search.best_params_ == pytest.approx(expected.best_params_)
    assert (search.best_params_["shrinkage"] is None) == (spread == 1)
    close(search.best_score_, expected.best_score_)


def test_only_statistics_and_sums_leave_a_partition():
    sizes = []

    class Sizes(dask.callbacks.Callback):
        def _posttask(self, key, result, *_):
            if "in_partition" in str(key):
                sizes.append(len(pickle.dumps(result)))

    rows = dask.array.random.default_rng(0).normal(size=(30_000, 4), chunks=(10_000, 4))
    labels, groups = rows[:, 0] + rows[:, 1] ** 2 > 1, rows[:, 3] > 0
    with Sizes():
        repr(da.cross_validate(da.QDA(), rows, labels, groups=groups))
        da.DiscriminantCV(shrinkages=[0.1]).fit(rows, labels, groups=groups)
    assert len(sizes) >= 18
    assert max(sizes) < 3000


def test_a_warning_comes_once_and_faults_are_named():
    with pytest.warns(da.CollinearityWarning, match="group 'a'.*'gain'") as caught:
        da.cross_validate(da.LDA(), FRAME[["a", "b"]].assign(gain=1), y, groups=FRAME["site"])
    assert len(caught) == 1
    for cv, groups in [(None, None), (5, None), (FOLDS, SITES), (GroupKFold(), SITES)]:
        with pytest.raises(ValueError, match="one column"):
            da.cross_validate(da.LDA(), ROWS, y, cv, groups)
    with pytest.raises(ValueError, match="240 rows, but groups has 239"):
        da.cross_validate(da.LDA(), ROWS, y, groups=SITES[1:])
    with pytest.raises(ValueError, match="in memory"):
        da.permutation_test(da.LDA(), ROWS, y, FOLDS)
    many = np.arange(40_000)
    with pytest.raises(ValueError, match="40000 folds would pass the limit"):
        da.cross_validate(da.QDA(), dask.array.zeros((40_000, 128)), many % 2, groups=many)

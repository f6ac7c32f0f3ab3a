"""Dask arrays and data frames, in this process and on worker processes."""

import contextlib
import os
import pickle

import dask
import dask.array
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client

import discriminant as da
from support import close, clouds, each_estimator, same

X, y = clouds([130, 110], 4)
X, y = X[y.argsort()], np.array(["no", "yes"])[np.sort(y)]  # most partitions have one class
WEIGHTS = np.arange(240) % 3 * 1.0
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(label=y, weight=WEIGHTS)
ROWS = dask.array.from_array(X, chunks=((0, 100, 0, *[10] * 14), 3))


def frame(parts):
    return dd.from_pandas(FRAME, npartitions=parts)


def inputs(case):
    columns = list("abcd")
    if case == "arrays":
        return ROWS, dask.array.from_array(y, chunks=77), dask.array.from_array(WEIGHTS, chunks=50)
    if case == "labels in memory":
        return ROWS, y.tolist(), WEIGHTS
    if case == "unknown lengths":
        return frame(5)[columns].to_dask_array(), frame(3)["label"], WEIGHTS
    if case == "as many partitions, cut elsewhere":
        uneven = dask.array.from_array(y, chunks=((1, 200, 39),))
        return frame(3)[columns], uneven, frame(3)["weight"]
    if case == "empty partitions":
        doubled = dd.from_pandas(pd.concat([FRAME.assign(weight=-1), FRAME], ignore_index=True), 6)
        kept = doubled[doubled["weight"] >= 0]
    else:
        kept = frame(4).shuffle("a").astype({"label": "category"})
    return kept[columns], kept["label"], kept["weight"]


@pytest.mark.parametrize(
    "case",
    [
        "arrays",
        "labels in memory",
        "unknown lengths",
        "as many partitions, cut elsewhere",
        "empty partitions",
        "shuffled",
    ],
)
def test_any_partitioning_gives_the_same_model_and_metrics(case):
    rows, labels, weights = inputs(case)
    model, local = da.QDA().fit(rows, labels, sample_weight=weights), da.QDA()
    local.fit(X, y, sample_weight=WEIGHTS)
    close(model.predict_proba(X), local.predict_proba(X))
    close(
        model.score(rows, labels, sample_weight=weights), local.score(X, y, sample_weight=WEIGHTS)
    )
    close(model.roc(rows, labels).auc, local.roc(X, y).auc)
    close(da.roc_auc(labels, model.decision_function(rows), pos_label="yes"), local.roc(X, y).auc)
    close(da.confusion(labels, model.predict(rows)).accuracy, local.score(X, y))


@each_estimator
def test_scoring_is_lazy(Model):
    model, reads = Model().fit(FRAME[list("abcd")], y), []

    def watch(block):
        reads.append(len(block))
        return block

    names = ["predict", "decision_function"]
    if Model is not da.FisherDiscriminant:
        names += ["predict_proba", "score_samples"]
    if Model in (da.LDA, da.FisherDiscriminant):
        names += ["transform"]
    table = frame(3)[list("abcd")]
    for name in names:
        for rows in (ROWS.map_blocks(watch, meta=X[:0]), table.map_partitions(watch, meta=table)):
            reads.clear()
            lazy = getattr(model, name)(rows)
            assert isinstance(lazy, dask.array.Array)
            assert not reads
            same(lazy.compute(), getattr(model, name)(X))
            assert sum(reads) >= len(X)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(3)[list("bacd")])


def test_chunks_and_statistics_may_be_lazy():
    model = da.LDA().fit_statistics(da.ClassStatistics().update(ROWS, y)).partial_fit(ROWS, y)
    same(model.statistics_.counts, [260, 220])


def test_faults_are_named():
    spoiled = X.copy()
    spoiled[137, 2] = np.nan
    with pytest.raises(ValueError, match="partition 2: .*row 37, column 2"):
        da.LDA().fit(dask.array.from_array(spoiled, chunks=50), y)
    with pytest.raises(ValueError, match="missing value"):
        da.LDA().fit(dask.array.ma.masked_greater(ROWS, 2), y)
    with pytest.raises(ValueError, match="missing label"):
        da.LDA().fit(ROWS, dask.array.ma.masked_equal(dask.array.arange(240, chunks=7) % 3, 2))
    with pytest.raises(ValueError, match="not 'label'; pass the column"):
        da.LDA().fit(frame(2), "label")
    with pytest.raises(ValueError, match="X has 240 rows, but y has 239"):
        da.LDA().fit(ROWS, y[1:])
    with pytest.raises(ValueError, match="half_life needs the rows in order"):
        da.LDA(half_life=5).fit(ROWS, y)
    with pytest.raises(ValueError, match="no rows"):
        da.LDA().fit(ROWS[:0], y[:0])


def test_only_statistics_leave_a_partition():
    sizes = []

    class Sizes(dask.callbacks.Callback):
        def _posttask(self, key, result, *_):
            if "partition" in str(key) or "total" in str(key):
                sizes.append(len(pickle.dumps(result)))

    rows = dask.array.random.default_rng(0).normal(size=(100_000, 4), chunks=(10_000, 4))
    with Sizes():
        da.QDA().fit(rows, rows[:, 0] > 0)
    assert len(sizes) >= 10
    assert max(sizes) < 2000


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_killed_worker_loses_no_row_and_repeats_none(tmp_path):
    def read(block, block_id=None):
        (tmp_path / f"{block_id[0]}-{os.getpid()}").touch()
        if len(list(tmp_path.iterdir())) > 12:
            with contextlib.suppress(FileExistsError):  # only one worker can make the folder
                (tmp_path / "killed").mkdir()
                os._exit(1)
        return block

    rows = dask.array.from_array(X, chunks=(10, 4)).map_blocks(read, meta=X[:0])
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ):
        model = da.QDA().fit(rows, y)
        posteriors = model.predict_proba(ROWS).compute()
    assert (tmp_path / "killed").exists()
    assert len(list(tmp_path.glob("*-*"))) > 24, "some partitions should have been read again"
    same(model.statistics_.counts, [130, 110])
    close(posteriors, da.QDA().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("sizes", [[20, 25], [100, 110]], ids=["few rows", "few in each partition"])
def test_wide_partitions(sizes):
    rows, labels = clouds(sizes, 270)
    lazy = dask.array.from_array(rows, chunks=(17, 270))
    model = da.QDA(shrinkage="auto").fit(lazy, labels)
    expected = da.QDA(shrinkage="auto").fit(rows, labels)
    close(model.mahalanobis(lazy).compute(), expected.mahalanobis(rows))

"""Threads that share an estimator. On a free-threaded Python, they do so without the GIL."""

import pickle
import sys
import sysconfig
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import discriminant as da
from support import close, clouds, each_estimator, printed_by, same

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


@pytest.fixture(autouse=True)
def threads_interleave():
    """Without the GIL, which another package could have brought back; or with brief turns."""
    assert not (FREE_THREADED and sys._is_gil_enabled())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(*calls):
    """The results of calls that start at the same moment."""
    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (start.wait(), call())[1], calls))


@pytest.mark.skipif(not FREE_THREADED, reason="needs a free-threaded Python")
def test_importing_leaves_the_gil_off():
    assert printed_by("import sys; print(sys._is_gil_enabled())") == "False"


def test_scoring_during_refits_never_mixes_two_models():
    X, y = clouds([300, 200, 100], 6)
    versions = [(X, np.array(list("abc"))[y]), (-X[y < 2], np.array(list("yz"))[y[y < 2]])]

    def results(model):
        return [
            model.predict(X).tobytes(),
            model.predict_proba(X).tobytes(),
            model.transform(X).tobytes(),
            model.predict_proba_one(X[0]).tobytes(),
            model.predict_one(X[0]),
        ]

    allowed = {result for version in versions for result in results(da.LDA().fit(*version))}
    model, done, seen = da.LDA().fit(*versions[0]), threading.Event(), set()

    def score():
        while not done.is_set():
            seen.update(results(model))

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(score) for _ in range(4)]
        try:
            refits, deadline = 0, time.monotonic() + 30
            while refits < 200 or (len(seen) < len(allowed) and time.monotonic() < deadline):
                model.fit(*versions[refits % 2])
                refits += 1
        finally:
            done.set()
        for reader in readers:
            reader.result()
    assert seen == allowed


@each_estimator
def test_threads_race_for_the_first_solve_and_every_cache(Model):
    X, y = clouds([60, 50], 5)

    def results(model):
        return [
            [model.predict_one(x) for x in X],
            model.decision_function(X),
            model.covariance_,
            model.roc(X, y).auc_interval(),
            model.transform(X) if hasattr(model, "transform") else model.means_,
            pickle.loads(pickle.dumps(model)).means_,
        ]

    expected = results(Model().fit(X, y))
    for _ in range(10):
        for found in together(*[partial(results, Model().partial_fit(X, y))] * 4):
            for actual, desired in zip(found, expected, strict=True):
                same(actual, desired)


@pytest.mark.parametrize("classes", [3, 300])
def test_one_row_posteriors_of_threads_stay_apart(classes):
    X, y = clouds([8] * classes, 4)
    model = da.LDA().fit(X, y)
    parts = np.split(X[:24].repeat(50, axis=0), 4)
    found = together(*[partial(list, map(model.predict_proba_one, part)) for part in parts])
    close(np.concatenate(found), model.predict_proba(np.concatenate(parts)))


@pytest.mark.parametrize(("rows", "features"), [(300, 4), (30, 300)])  # the second holds its rows
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_teachers_lose_no_row_and_snapshots_stay_as_they_were(Model, rows, features):
    X, y = clouds([rows, rows], features)
    first, *parts = np.array_split(np.arange(len(y)), 4)
    model = Model(shrinkage=0.2).fit(X[first], y[first])

    def by_rows(part):
        for i in part:
            model.learn_one(X[i], y[i]).predict_one(X[i])

    def by_chunks():
        for i in parts[2]:
            model.partial_fit(X[[i]], y[[i]])

    def watch():
        for _ in range(len(first)):
            snapshot = model.statistics_
            before = pickle.dumps(snapshot)
            close(model.predict_proba_one(X[0]).sum(), 1)
            assert pickle.dumps(snapshot) == before

    together(partial(by_rows, parts[0]), partial(by_rows, parts[1]), by_chunks, watch)
    same(model.statistics_.counts, [rows, rows])
    close(model.decision_function(X), Model(shrinkage=0.2).fit(X, y).decision_function(X))


def test_threads_add_to_shared_statistics():
    X, y = clouds([200, 200, 200], 4)
    statistics = da.ClassStatistics()

    def add(part):
        for i in part:
            (statistics + statistics.update(X[[i]], y[[i]])).counts.sum()

    together(*[partial(add, part) for part in np.split(np.arange(600), 4)])
    same(statistics.counts, [200] * 3)
    close(da.QDA().fit_statistics(statistics).covariance_, da.QDA().fit(X, y).covariance_)


def test_threads_validate_and_fail_side_by_side():
    X, y = clouds([40, 40], 3)
    model = da.LDA().fit(X, y)
    expected = da.cross_validate(model, X, y).log_loss

    def work(row):
        bad = np.where(np.arange(len(X))[:, None] == row, np.nan, X)
        for _ in range(20):
            assert da.cross_validate(model, X, y).log_loss == expected
            with pytest.raises(ValueError, match="NaN") as raised:
                model.predict(bad)
            assert raised.value.row == row

    together(*[partial(work, row) for row in range(4)])

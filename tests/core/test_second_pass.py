"""Ill-conditioned data, for which `fit` reads the rows twice."""

import pickle

import dask.array
import numpy as np
import pytest
from sklearn.base import clone

import discriminant as da
from cli_support import FIT, as_csv, write
from discriminant._cli import file_source
from discriminant._cli.reading import batches
from support import close, clouds, same

PLAIN, y = clouds([250, 200], 3)
PLAIN = np.round(PLAIN * 1024) / 1024
WEIGHTS = np.arange(450) % 4 / 2


def sheared(rows):
    """Exact on this grid, so no posterior changes. The condition number passes 1e13."""
    return np.c_[rows[:, :2], rows[:, 0] + rows[:, 2] / 2**21]


X = sheared(PLAIN)
each_model = pytest.mark.parametrize(
    "model",
    [da.LDA(), da.QDA(ddof=1), da.QDA(pooling=0.3), da.FisherDiscriminant()],
    ids=repr,
)


def scores(model, rows):
    """Fisher's are put in within-class deviations, which no shear changes."""
    found = model.decision_function(rows)
    return found / found.std() if type(model) is da.FisherDiscriminant else found


@pytest.mark.kernel
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@each_model
def test_it_is_accurate_where_one_pass_warns(model, weights):
    expected = scores(clone(model).fit(PLAIN, y, weights), PLAIN)
    close(scores(clone(model).fit(X, y, weights), X), expected, 1e-6)
    lazy = dask.array.from_array(X, chunks=(200, 3))
    close(scores(clone(model).fit(lazy, y, weights), X), expected, 1e-6)
    statistics = da.ClassStatistics().update(X, y, weights)
    with pytest.warns(da.IllConditionedWarning):
        one_pass = clone(model).fit_statistics(statistics)
    assert np.abs(scores(one_pass, X) - expected).max() > 1e-5


@each_model
def test_copies_keep_the_accuracy(model, tmp_path):
    model = clone(model).fit(X, y)
    copies = [pickle.loads(pickle.dumps(model)), model.with_decision(threshold=1)]
    for statistics in (False, True):
        model.save(tmp_path / "m.dsc", statistics=statistics)
        copies.append(da.load(tmp_path / "m.dsc"))
    for copy in copies:
        same(copy.decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_a_robust_fit_leaves_its_outliers_out_of_both_passes(Model):
    spoiled = PLAIN + 50 * (np.arange(450) % 90 == 0)[:, None]
    model = Model(robust=True).fit(sheared(spoiled), y)
    assert model.outliers_[::90].all()
    expected = Model().fit(PLAIN, y, ~model.outliers_).predict_proba(PLAIN)
    close(model.predict_proba(X), expected, 1e-6)


@pytest.mark.parametrize(
    "learn",
    [
        lambda: da.LDA().partial_fit(X, y).predict(X),
        lambda: da.LDA().fit(X, y).partial_fit(X, y).predict(X),
        lambda: da.LDA(half_life=500).fit(X, y),
        lambda: da.LDA(shrinkage=1e-12).fit(X, y),
    ],
    ids=["stream", "resumed", "half_life", "shrunk"],
)
def test_what_has_no_second_pass_warns(learn):
    with pytest.warns(da.IllConditionedWarning):
        learn()


@pytest.mark.parametrize("chunks", [False, True])
def test_the_command_line_reads_a_file_twice(run, chunks, monkeypatch):
    if chunks:
        monkeypatch.setattr(file_source, "_rows_per_part", lambda features: 200)
        monkeypatch.setattr(batches.Rows.__init__, "__defaults__", (110, None, None))
    write(as_csv(y, X))
    assert run(*FIT, "--model", "qda").err == ""
    close(da.load("m.dsc").predict_proba(X), da.QDA().fit(PLAIN, y).predict_proba(PLAIN), 1e-6)

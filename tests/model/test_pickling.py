"""Pickles and copies."""

import copy
import json
import pickle
import re
import runpy

import pandas as pd
import pytest
from dask.base import tokenize

import discriminant as da
from support import DATA, clouds, each_estimator, same

X, y = clouds([40, 30], 4)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@each_estimator
def test_a_copy_scores_the_same_bits(Model, duplicate):
    frame = pd.DataFrame(X + 1e9, columns=list("abcd")).assign(dead=0.1)
    with pytest.warns(da.CollinearityWarning):
        model = Model(threshold=0.4).fit(frame, pd.Series(["no", "yes"])[y])
    twin = duplicate(model.set_params(threshold=9))
    assert twin.get_params() == model.get_params()
    same(twin.decision_function(frame), model.decision_function(frame))
    same(twin.predict(frame), model.predict(frame))
    for name in ("feature_names_in_", "dropped_features_", "covariance_"):
        same(getattr(twin, name), getattr(model, name))
    assert repr(duplicate(Model(n_threads=2))) == repr(Model(n_threads=2))


@pytest.mark.parametrize(
    "name",
    [
        "_base.Gaussian",
        "_config.show_config",
        "_confusion.confusion",
        "_estimators.load",
        "_leave_one_out.leave_one_out",
        "_plots.plot_projection",
        "_roc.roc_auc",
        "_roc.OperatingPoint",
        "_roc.AUCComparison",
        "_sklearn.NotFittedError",
    ],
)
def test_the_names_in_pickles_of_the_first_release_are_found(name):
    module, _, thing = name.rpartition(".")
    assert pickle.loads(f"cdiscriminant.{module}\n{thing}\n.".encode()).__name__ == thing


def test_fits_with_equal_options_stay_distinct_for_dask():
    first, second = da.LDA().fit(X, y), da.LDA().fit(X, 1 - y)
    assert first != second
    assert tokenize(first) != tokenize(second)


@pytest.mark.parametrize("folder", sorted(DATA.glob("release_*")), ids=lambda folder: folder.name)
@pytest.mark.parametrize("again", [False, True])
def test_the_results_of_every_release_open(folder, again, tmp_path):
    stored = pickle.loads((folder / "results.pickle").read_bytes())
    stored["robust"] = da.load(folder / "robust.dsc")
    if again:  # in today's form
        stored["robust"].save(tmp_path / "m.dsc")
        assert not re.search(rb"shrinkage|robust|outliers", (tmp_path / "m.dsc").read_bytes())
        stored = pickle.loads(pickle.dumps(stored)) | {"robust": da.load(tmp_path / "m.dsc")}
    found = runpy.run_path(str(DATA / "released_results.py"))["answers"](stored)
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        assert found[name] == (pytest.approx(expected) if type(expected[0]) is float else expected)
    assert stored["search"].set_params(cv=3).get_params()["missing"] == "raise"

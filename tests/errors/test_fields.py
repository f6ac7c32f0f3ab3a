"""Errors and warnings say in fields what their messages say in words."""

import pickle
import re
from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import pytest

import discriminant as da
from discriminant._support.wordings import WORDINGS
from support import ROOT, clouds

X, CODES = clouds([20, 20], 3)
y = np.array(["class 1", "row 7"])[CODES]
FRAME = pd.DataFrame(X, columns=["column 2", "b", "c"])


def fields(problem):
    return problem.cause, problem.row, problem.column, problem.label


def spoiled(value, dtype=float):
    cells = X.astype(dtype)
    cells[5, 0] = value
    return cells


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: da.LDA().fit(spoiled(np.nan), y), ("not_finite", 5, 0, None)),
        (lambda: da.QDA().fit(X, y).predict(spoiled(np.inf)), ("not_finite", 5, 0, None)),
        (
            lambda: da.LDA().fit(FRAME.mask(np.isnan(spoiled(np.nan))), y),
            ("not_finite", 5, "column 2", None),
        ),
        (
            lambda: da.LDA().fit(dask.array.from_array(spoiled(np.nan), 4), y),
            ("not_finite", 1, 0, None),
        ),
        (lambda: da.LDA().fit(spoiled("high", object), y), ("type", 5, 0, None)),
        (lambda: da.LDA().fit(X, y, sample_weight=1 - np.arange(40)), ("weight", 2, None, None)),
        (lambda: da.LDA().fit(X, [0, 0.5] * 20), ("label", 1, None, 0.5)),
        (lambda: da.LDA(shrinkage=2).fit(X, y), ("option", None, None, None)),
        (lambda: da.LDA().predict(X), ("not_fitted", None, None, None)),
        (lambda: da.LDA().fit(X, y).predict(X[:, :2]), ("shape", None, None, None)),
    ],
)
def test_an_error_has_fields_that_survive_a_pickle(call, expected):
    with pytest.raises(ValueError) as raised:  # noqa: PT011
        call()
    assert fields(raised.value) == expected
    twin = pickle.loads(pickle.dumps(raised.value))
    assert (fields(twin), str(twin)) == (expected, str(raised.value))


def test_names_that_look_like_positions_stay_names():
    frame = FRAME.assign(**{"column 2": np.where(CODES == 0, 1.0, X[:, 0])})
    with pytest.raises(da.SingularCovarianceError, match="'class 1'") as raised:
        da.QDA(on_singular="raise").fit(frame, y)
    assert fields(raised.value) == ("singular", None, "column 2", "class 1")


def test_a_warning_has_fields():
    with pytest.warns(da.CollinearityWarning) as caught:
        da.LDA().fit(FRAME.assign(dead=0.0), y)
    assert fields(caught[0].message) == ("collinearity", None, "dead", None)


def text_of(files):
    return "".join(path.read_text("utf-8") for path in files if path.stem != "wordings")


def test_every_wording_is_used_and_every_use_is_worded():
    code = text_of(Path(da.__file__).parent.rglob("*.py"))
    worded = [key for texts in WORDINGS.values() for key in texts]
    assert len(set(worded)) == len(worded)
    assert [key for key in worded if f'"{key}"' not in code] == []
    assert set(re.findall(r'(?<![\w.])(?:error|not_fitted)\(\s*"(\w+)"', code)) <= set(worded)

    code = text_of((ROOT / "cpp").rglob("*pp"))
    worded = re.findall(
        r"Wording (\w+)\{", (ROOT / "cpp/src/support/wordings.hpp").read_text("utf-8")
    )
    assert worded
    assert [name for name in worded if not re.search(rf"::{name}\b", code)] == []

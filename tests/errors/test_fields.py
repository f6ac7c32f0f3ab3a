"""Errors and warnings say in fields what their messages say in words."""

import ast
import pickle
import re
from pathlib import Path
from string import Formatter

import dask.array
import numpy as np
import pandas as pd
import pytest

import discriminant as da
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


def test_every_python_message_is_given_its_fields_and_has_a_documented_cause():
    documented, calls = "".join(p.read_text("utf-8") for p in (ROOT / "docs").glob("*.md")), 0
    for path in Path(da.__file__).parent.glob("_[!c]*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "error":
                cause, text = (getattr(argument, "value", None) for argument in node.args[:2])
                given = {keyword.arg for keyword in node.keywords}
                assert not isinstance(cause, str) or f"`{cause}`" in documented
                if isinstance(text, str) and None not in given:
                    assert {name for _, name, _, _ in Formatter().parse(text) if name} == given, (
                        text
                    )
                    calls += 1
    assert calls > 80


def test_every_message_of_the_core_has_an_argument_for_each_placeholder():
    literal, calls = r'"(?:\\.|[^"\\])*"', 0
    for path in (ROOT / "cpp" / "src").rglob("*pp"):
        code = re.sub(r"(?m)^\s*//.*", "", path.read_text("utf-8"))
        for found in re.finditer(
            rf"(?:Cause::\w+,|cause(?:\(\))?,|\bformat\()((?:\s*{literal})+)", code
        ):
            depth = arguments = 0
            for token in re.findall(rf"{literal}|[(){{}},]", code[found.end() :]):
                depth += (token in "({") - (token in ")}")
                arguments += token == "," and depth == 0
                if depth < 0:
                    break
            assert found[1].count("{}") == arguments, (path.name, found[1])
            calls += 1
    assert calls > 150

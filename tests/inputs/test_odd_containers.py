"""Containers that hide a missing value, or spell out their byte order."""

import ctypes

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import discriminant as da
from support import clouds, same

X, y = clouds([20, 20], 2)
MODEL = da.LDA().fit(X, y)


def from_ctypes(values, cell=ctypes.c_double):
    array = np.asarray((cell * values.size)(*values.ravel())).reshape(values.shape)
    assert array.dtype.byteorder != "="
    return array


@pytest.mark.parametrize("cell", [ctypes.c_double, ctypes.c_float])
def test_a_spelled_out_byte_order_changes_nothing(cell):
    results = []
    for convert in (lambda a: from_ctypes(a, cell), lambda a: a.astype(np.dtype(cell).name)):
        model = da.QDA().fit(convert(X), y, convert(1.0 + y)).learn_one(convert(X[0]), 1)
        out = model.predict_proba_one(convert(X[1]), out=from_ctypes(np.zeros(2)))
        scores = model.predict_proba(convert(X))[:, 1]
        results.append([*out, *scores, *model.statistics_.counts, da.roc_auc(y, convert(scores))])
    same(*results)
    assert results[0][-3:-1] == [20, 41]


@pytest.mark.parametrize("dtype", [">f8", ">f4", ">f2", ">i4"])
def test_a_row_in_the_other_byte_order_is_learned(dtype):
    model = da.LDA().fit(X, y).learn_one(np.array([3, 5], dtype), 0)
    np.testing.assert_allclose(model.means_[0], (X[y == 0].sum(axis=0) + [3, 5]) / 21)


def encoded(values):
    return pa.array(values, mask=np.arange(40) == 7).dictionary_encode()


@pytest.mark.parametrize(
    "hold",
    [
        encoded,
        lambda values: pa.chunked_array([encoded(values)[:5], encoded(values)[5:]]),
        lambda values: pd.Series(pd.arrays.ArrowExtensionArray(encoded(values))),
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        lambda hold: da.LDA().fit(X, hold(y)),
        lambda hold: da.LDA().fit(X, hold(np.array(["a", "b"])[y])),
        lambda hold: da.LDA().fit(X, y, hold(1.0 + y)),
        lambda hold: da.LDA().fit(pa.table({"a": X[:, 0], "b": hold(X[:, 1])}), y),
        lambda hold: da.roc(y, hold(X[:, 0])),
        lambda hold: da.roc(y, pa.table({"score": hold(X[:, 0])})),
        lambda hold: da.confusion(y, hold(y)),
    ],
)
def test_a_null_in_a_dictionary_column_is_missing(call, hold):
    with pytest.raises(ValueError, match="NaN") as raised:
        call(hold)
    assert raised.value.row == 7


def test_an_ordered_dictionary_gives_its_levels():
    ratings = pd.Categorical.from_codes([0, 1, 1, 2], [30, 10, 20], ordered=True)
    frames = pd.DataFrame({"rating": ratings}), pa.table({"rating": pa.array(ratings)})
    for scores in (pa.array(ratings), pa.chunked_array([pa.array(ratings)]), *frames):
        assert da.roc_auc([0, 0, 1, 1], scores) == 0.875


@pytest.mark.parametrize("container", [list, tuple])
@pytest.mark.parametrize("call", [lambda rows: da.LDA().fit(rows, y), MODEL.predict])
def test_a_mask_survives_a_list_of_rows(call, container):
    rows = [X[0].tolist(), *np.ma.masked_equal(X[1:], X[7, 1])]
    with pytest.raises(ValueError, match="missing value.* row 7, column 1"):
        call(container(rows))


def test_a_null_in_a_list_of_dictionary_rows_is_missing():
    rows = [pa.array(row).dictionary_encode() for row in [[1.0, 2.0], [3.0, None]]]
    with pytest.raises(ValueError, match="row 1, column 1"):
        MODEL.predict(rows)

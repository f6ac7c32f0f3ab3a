"""Tables with few rows for their columns."""

import json

import numpy as np
import pytest

import discriminant as da
from cli_support import FIT, write, write_parquet
from discriminant._cli.reading import table
from support import close, clouds


def write_table(sizes, features):
    X, y = clouds(sizes, features)
    X += X[:, :1]
    header = ",".join([*(f"g{j}" for j in range(features)), "tree"])
    np.savetxt("d.csv", np.c_[X, y], "%.17g", ",", header=header, comments="")
    return X, y


def test_a_wide_table_is_fitted_and_described_briefly(run):
    X, y = write_table([6, 7], 300)
    assert "g9 and 290 more" in run(*FIT, "--shrinkage", "auto").out
    expected = da.LDA(shrinkage="auto").fit(X, y)
    close(da.load("m.dsc").decision_function(X), expected.decision_function(X))
    assert f"{expected.shrinkage_:.4g}" in run("show", "m.dsc").out
    close(json.loads(run("show", "m.dsc", "--json").out)["shrinkage"], expected.shrinkage_)


def test_barely_enough_rows_get_the_flag_as_the_remedy(run):
    write_table([8, 8], 10)
    assert run(*FIT).err == ""
    assert "leave shrinkage unset" in run(*FIT, "--shrinkage", "0").err
    assert "leave --on-singular unset" in run(*FIT, "--on-singular", "raise").err


@pytest.mark.parametrize("separator", ",;\t")
def test_a_text_table_past_the_limit_is_refused(separator, refuse):
    write("A title\n" + (separator.join(["1"] * 131_073) + "\n") * 3)
    assert "131073 columns, past the command line's limit" in refuse(*FIT, "--skip", "1")


def test_a_parquet_table_past_the_limit_is_refused(refuse, monkeypatch):
    write_parquet()
    monkeypatch.setattr(table, "_MAX_COLUMNS", 3)
    assert "4 columns, past the command line's limit" in refuse(*FIT)


@pytest.mark.parametrize("form", ["list", "fixed", "tensor"])
def test_a_parquet_column_of_vectors_is_several_features(form, run, refuse):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from cli_support import X, Y

    def save(vectors):
        pq.write_table(pa.table({"e": vectors, "twice": 2 * X[:, 0] ** 2, "tree": Y}), "d.csv")

    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(X)
    save({"list": pa.array(X.tolist()), "fixed": tensor.storage, "tensor": tensor}[form])
    assert "e[0], e[1], e[2], twice" in run(*FIT).out
    assert "features: twice" in run(*FIT, "--ignore", "e").out
    run(*FIT, "--features", "e")
    expected = da.LDA().fit(X, Y)
    np.testing.assert_allclose(da.load("m.dsc").coef_, expected.coef_)
    assert run("predict", "m.dsc", "d.csv").out.split()[1:] == expected.predict(X).tolist()
    for cell, fault in ((None, "the cell is empty"), ([1.0], "has 1 values")):
        save(pa.array([*X[:7].tolist(), cell, *X[8:].tolist()]))
        message = refuse(*FIT)
        assert "row 8" in message
        assert fault in message

"""Missing cells and outliers on the command line."""

import json

import numpy as np
import pyarrow as pa
import pytest

import discriminant as da
from cli_support import EVALUATE, FIT, HEADER, ROWS, X, Y, with_row, write, write_parquet
from support import close, same, with_missing_values

MARGINALIZE = ("--missing", "marginalize")
CELLS = with_missing_values(X, 0.15)
MODEL = da.LDA(missing="marginalize").fit(CELLS, Y)


def with_marks(*marks):
    rows = [
        [marks[i % len(marks)] if np.isnan(x) else str(x) for x in row]
        for i, row in enumerate(CELLS)
    ]
    return (
        "\n".join([HEADER, *(",".join([*row, label]) for row, label in zip(rows, Y, strict=True))])
        + "\n"
    )


@pytest.mark.parametrize(
    "marks", [[""], ["nan"], ["NA", " ", "?", "#N/A", "NULL", ".", "\\N", "-"]]
)
def test_every_command_takes_missing_cells(run, refuse, marks):
    write(with_marks(*marks))
    assert run(*FIT, *MARGINALIZE).err == ""
    close(da.load("m.dsc").covariance_, MODEL.covariance_)
    lines = [
        line.split(",") for line in run("predict", "m.dsc", "d.csv", "--proba").out.splitlines()[1:]
    ]
    close(np.array(lines)[:, 1:].astype(float), MODEL.predict_proba(CELLS))
    close(json.loads(run(*EVALUATE, "--json").out)["accuracy"], MODEL.score(CELLS, Y))
    held = json.loads(run("validate", "d.csv", "--label", "tree", *MARGINALIZE, "--json").out)
    close(held["log_loss"], da.cross_validate(MODEL, CELLS, Y).log_loss)
    assert "--missing marginalize" in run("show", "m.dsc").out
    export = "export", "m.dsc", "--to", "c", "-o", "m.h"
    assert "--missing raise" in refuse(*export)
    assert not run(*export, "--missing", "raise").err


def test_nulls_in_parquet_are_missing(run):
    texts = [None if np.isnan(x) else str(x) for x in CELLS[:, 2]]
    write_parquet(gain=pa.array(CELLS[:, 0], from_pandas=True), phase=CELLS[:, 1], noise=texts)
    run(*FIT, *MARGINALIZE)
    close(da.load("m.dsc").covariance_, MODEL.covariance_)


@pytest.mark.parametrize("cell", ["1.2.3", "#DIV/0!", "inf", "<5"])
def test_a_bad_cell_is_not_a_missing_one(run, refuse, cell):
    write(with_row(f",{cell},1,ash"))
    assert f"row 32, column 'phase': '{cell}' is not a finite number" in refuse(*FIT, *MARGINALIZE)
    assert "skipped 1 incomplete row" in run(*FIT, *MARGINALIZE, "--drop-incomplete").err


def test_an_empty_row_is_no_row_of_missing_values(run):
    write(with_row(",,,"))
    assert "skipped 1 empty row" in run(*FIT, *MARGINALIZE).err
    assert len(run("predict", "m.dsc", "d.csv").out.splitlines()[31:]) == 31
    assert run("predict", "m.dsc", "d.csv").out.splitlines()[31] == '""'


def test_the_rows_left_out_are_listed_as_the_files_number_them(run):
    write("\n".join([HEADER, *ROWS[:9], "", "x,0,0,elm", "900,0,0,oak", *ROWS[9:30]]))
    write("\n".join([HEADER, "0,-900,0,ash", *ROWS[30:], "0,0,900,elm"]), "e.csv")
    printed = run("fit", "d.csv", "e.csv", *FIT[2:], "--robust", "--drop-incomplete")
    assert printed.out.endswith("left out as outliers: 3 rows\nd.csv, row 13\ne.csv, rows 2, 33\n")
    model = da.load("m.dsc")
    close(model.means_, da.LDA().fit(X, Y).means_)
    same(model.feature_names_in_, HEADER.split(",")[:3])
    assert run("show", "m.dsc").out.startswith("lda --robust with")
    held = json.loads(run("validate", "e.csv", "--label", "tree", "--robust", "--json").out)
    assert held["rows"] == 32


@pytest.mark.parametrize(
    ("line", "words", "message"),
    [
        ("1,NA,1,ash", [], "--missing marginalize"),
        ("1,1,1,ash", ["--robust", "--model", "fisher"], "--robust does not apply"),
        ("1,1,1,ash", ["--robust", "--half-life", "9"], "--robust judges all rows alike"),
        ("1,1,1,ash", [*MARGINALIZE, "--tune", "--ddof", "1"], "leave --ddof out"),
        ("1,,1,fir", MARGINALIZE, "column 'phase' is missing in every row of class 'fir'"),
        ("1,,1,", MARGINALIZE, "column 'tree': the cell is empty"),
        ("1,,1,ash", [*MARGINALIZE, "--half-life", "9"], "d.csv, row 32, column 'phase'"),
    ],
)
def test_refusals(refuse, line, words, message):
    write(with_row(line))
    assert message in refuse(*FIT, *words)

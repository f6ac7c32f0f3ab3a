"""A small table, and ways to run the command line on it."""

import csv
import io
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest

import discriminant as da
from discriminant._cli import main
from support import close, clouds, same

NAMES = ["gain", "phase", "noise"]
X, CODES = clouds([20, 25, 15], 3)
X = X.round(3)
Y = np.array(["ash", "elm", "oak"])[CODES]
FIT = ("fit", "d.csv", "--label", "tree", "-o", "m.dsc")
EVALUATE = ("evaluate", "m.dsc", "d.csv", "--label", "tree")
COMMAND = [sys.executable, "-m", "discriminant"]


def as_csv(labels=Y, values=X, **more):
    text = io.StringIO()
    rows = zip(*values.T.tolist(), labels, *more.values(), strict=True)
    csv.writer(text, lineterminator="\n").writerows([[*NAMES, "tree", *more], *rows])
    return text.getvalue()


CLEAN = as_csv()
HEADER, *ROWS = CLEAN.splitlines()


def with_row(line):
    """The line becomes row 32."""
    return "\n".join([HEADER, *ROWS[:30], line, *ROWS[30:]]) + "\n"


def write(content, name="d.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def write_parquet(name="d.csv", **columns):
    import pyarrow.parquet as pq  # which needs ssl, and the other tests do not

    pq.write_table(pa.table({**dict(zip(NAMES, X.T, strict=True)), "tree": Y, **columns}), name)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


class Printed(NamedTuple):
    out: str
    err: str


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(CLEAN)


@pytest.fixture
def run(capfd, folder):
    def succeed(*words):
        status = main(words)
        printed = Printed(*capfd.readouterr())
        assert status == 0, printed.err
        return printed

    return succeed


@pytest.fixture
def refuse(capfd, folder):
    """The message of a command that must fail in one line and change no file."""

    def fail(*words):
        before = files()
        assert main(words) in (1, 2)
        out, err = capfd.readouterr()
        assert (out, err.count("\n")) == ("", 1), err
        assert files() == before
        return err

    return fail


def assert_clean_model():
    model, expected = da.load("m.dsc"), da.LDA().fit(X, Y)
    same(model.classes_, expected.classes_)
    same(model.statistics_.counts, expected.statistics_.counts)
    close(model.means_, expected.means_)
    close(model.covariance_, expected.covariance_)

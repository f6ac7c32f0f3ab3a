"""Rejection, forgetting by class and the integer export on the command line."""

import json
from pathlib import Path

import numpy as np
import pytest

import discriminant as da
from cli_support import CODES, EVALUATE, FIT, X, Y, as_csv, write
from support import close, same

LIMITS = ("--min-posterior", "0.7", "--max-distance", "6")


@pytest.mark.parametrize(("labels", "label"), [(Y, "none"), (Y, "elm"), (Y, "7"), (CODES, -1)])
def test_every_command_rejects(run, labels, label):
    write(as_csv(labels))
    model, words = da.LDA(reject=da.Reject(label, 0.7, 6)), ("--reject", str(label), *LIMITS)
    want = model.fit(X, labels).predict(X)
    spare = model.with_decision(reject=da.Reject(type(label)(99), 0.7, 6))
    share = np.mean(spare.predict(X) == type(label)(99))
    assert run(*FIT, *words).err == ""
    assert da.load("m.dsc").reject == model.reject
    lines = run("predict", "m.dsc", "d.csv", "--proba").out.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == list(map(str, want))
    assert {line.count(",") for line in lines} == {3}
    assert " ".join(words) in run("show", "m.dsc").out
    assert json.loads(run("show", "m.dsc", "--json").out)["options"]["reject"] == label
    assert f"rejected  {share:.4f}" in run(*EVALUATE).out

    held = json.loads(run("validate", "d.csv", "--label", "tree", *words, "--json").out)
    close(held["accuracy"], da.cross_validate(model, X, labels).accuracy)
    assert 0 < held["rejected"] < 1

    truth = np.where(np.arange(60) < 9, label, labels)  # rows that should be rejected
    write(as_csv(truth))
    printed = run(*EVALUATE, "--json")
    report = json.loads(printed.out)
    close([report["accuracy"], report["rejected"]], [np.mean(want == truth), share])
    assert printed.err == ""


def test_a_tuned_model_rejects_too(run):
    run(*FIT, "--tune", "--reject", "none", *LIMITS)
    assert da.load("m.dsc").predict_one([99, 0, 0]) == "none"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--reject", "-1"), "go together"),
        (LIMITS, "go together"),
        (("--reject", "none", *LIMITS), "classes are integers"),
        (("--reject", " ", *LIMITS), "needs a label"),
        (("--reject", "-1", "--min-posterior", "90"), "--min-posterior must be from 0 to 1"),
        (("--reject", "-1", *LIMITS, "--model", "fisher"), "--reject does not apply"),
    ],
)
def test_a_bad_rule_is_refused(refuse, words, message):
    write(as_csv(CODES))
    assert message in refuse(*FIT, *words)


def test_forgetting_by_class(run):
    run(*FIT, "--half-life", "9", "--forgetting", "class")
    close(da.load("m.dsc").means_, da.LDA(half_life=9, forgetting="class").fit(X, Y).means_)


def test_the_integer_export(run, refuse):
    model = da.LDA().fit(X * 100, Y)
    model.save("m.dsc")
    export = ("export", "m.dsc", "--dtype", "int16", "-o", "m.h", "--to")
    run(*export, "c")
    same(Path("m.h").read_text(), model.to_c("m", dtype="int16"))
    assert "not 'int16'" in refuse(*export, "onnx")


def test_booleans_stay_readable_beside_an_integer_label(run):
    model = da.LDA(reject=da.Reject(-1, 0.7)).fit(X, CODES > 0)
    model.save("m.dsc")
    write(as_csv(CODES > 0))
    close(json.loads(run(*EVALUATE, "--json").out)["accuracy"], model.score(X, CODES > 0))

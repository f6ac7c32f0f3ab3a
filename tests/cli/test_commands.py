"""The commands of the command line."""

import csv
import gzip
import json
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
import pytest

import discriminant as da
from cli_support import (
    CLEAN,
    CODES,
    COMMAND,
    EVALUATE,
    FIT,
    HEADER,
    NAMES,
    ROWS,
    X,
    Y,
    as_csv,
    with_row,
    write,
)
from support import close, same
from systems import posix_only

pytestmark = pytest.mark.usefixtures("folder")

# Fitting


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("lda --priors .3,.7 --shrinkage auto", {"priors": [0.3, 0.7], "shrinkage": "auto"}),
        ("qda --pooling .5 --costs 0,1;9,0", {"pooling": 0.5, "costs": [[0, 1], [9, 0]]}),
        ("naive-lda --ddof 1 --threshold -1e-1", {"ddof": 1, "threshold": -0.1}),
        (
            "qda --shrinkage-target identity --shrinkage .2",
            {"shrinkage": 0.2, "shrinkage_target": "identity"},
        ),
        ("naive-qda --shrinkage 0", {"shrinkage": 0}),
        ("naive-lda --priors uniform", {"priors": "uniform"}),
        ("naive-qda --half-life 30", {"half_life": 30}),
        ("fisher --within pooled", {"within": "pooled"}),
    ],
)
def test_fit_agrees_with_the_library(flags, options, run):
    labels, weights = np.where(CODES == 1, 10, 2), np.arange(60) % 4
    write(as_csv(labels, w=weights))
    run(*FIT, "--weight", "w", "--model", *flags.split())
    name = flags.split()[0].replace("-", "").replace("fisher", "fisherdiscriminant")
    [Model] = [getattr(da, public) for public in da.__all__ if public.lower() == name]
    expected = Model(**options).fit(X, labels, sample_weight=weights)
    model = da.load("m.dsc")
    assert model.get_params() == expected.get_params()
    same(model.feature_names_in_, NAMES)
    same(model.predict(X), expected.predict(X))
    close(model.decision_function(X), expected.decision_function(X))
    assert flags.split()[1] in run("show", "m.dsc").out
    close(json.loads(run("show", "m.dsc", "--json").out)["means"], expected.means_)


def test_fit_prints_counts_and_dropped_columns(run):
    assert run(*FIT).err == ""
    write(as_csv(flat=[1] * 60))
    out = run(*FIT).out
    assert "elm 25" in " ".join(out.split())
    assert "collinear: flat" in out


@pytest.mark.parametrize("labels", [["01", "1", "2"], ["F", "NA", "T"], ["#", "null", "x,y"]])
def test_labels_stay_as_written(labels, run):
    write(as_csv(np.array(labels)[CODES]))
    run(*FIT, "--keep-label", "*")
    same(da.load("m.dsc").classes_, labels)


@pytest.mark.parametrize("pair", [("Elm", "elm"), ("é", "e\u0301"), ("1", "1.0")])
def test_lookalike_labels_need_confirming(pair, run, refuse):
    write(as_csv(np.array([*pair, "oak"])[CODES]))
    assert "separate class with --keep-label" in refuse(*FIT)
    assert not run(*FIT, "--keep-label", pair[1]).err
    assert len(da.load("m.dsc").classes_) == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("fit none.csv --label tree -o m.dsc", "none.csv: No such file"),
        ("fit . --label tree -o m.dsc", "is a folder"),
        ("fit d.csv --label tree -o ./d.csv", "also an input"),
        ("fit d.csv --label tree -o none/m.dsc", "cannot write none/m.dsc"),
        ("fit d.csv --label trees -o m.dsc", "is it 'tree'?"),
        ("fit d.csv --label tree -o m.dsc --ignore id", "no column 'id'"),
        ("fit d.csv --label tree -o m.dsc --features tree", "both the label and a feature"),
        ("fit d.csv --label tree -o m.dsc --weight gain", "is negative"),
        ("fit d.csv --label tree -o m.dsc --pooling 1", "does not apply"),
        ("fit d.csv --label tree -o m.dsc --priors .5,.5", "priors"),
        ("fit d.csv --label tree -o m.dsc --model fisher", "got 3 classes"),
        ("fit d.csv --label tree -o m.dsc --encoding klingon", "not an encoding"),
        ("fit d.csv", "--label"),
        ("predict d.csv m.dsc", "d.csv"),
        ("predict m.dsc m.dsc", "is a model"),
        ("predict m.dsc d.csv -o m.dsc", "also an input"),
        ("predict m.dsc d.csv -o out.parquet", "writes CSV"),
        ("evaluate m.dsc d.csv --label tree --pos-label fir", "not a class"),
        ("evaluate m.dsc d.csv --label tree --plot roc", ".png"),
        ("export m.dsc --to c --name a-b -o m.h", "C identifier"),
    ],
)
def test_mistaken_commands(words, cause, refuse):
    da.LDA().fit(pa.table(list(X.T), names=NAMES), Y).save("m.dsc")
    assert cause in refuse(*words.split())


# Using a model


def test_predict_matches_columns_by_name(run):
    run(*FIT)
    write("\n".join(",".join(row.split(",")[::-1]) for row in [HEADER.upper(), *ROWS]))
    header, *rows = csv.reader(run("predict", "m.dsc", "d.csv", "--proba").out.splitlines())
    model = da.load("m.dsc")
    assert header == ["prediction", "p_ash", "p_elm", "p_oak"]
    same([row[0] for row in rows], model.predict(X))
    close([list(map(float, row[1:])) for row in rows], model.predict_proba(X), 1e-12)
    run("predict", "m.dsc", "d.csv", "--proba", "-o", "out.tsv.gz")
    assert gzip.decompress(Path("out.tsv.gz").read_bytes()).split(b"\t")[1] == b"p_ash"


def test_predictions_stay_in_step_with_incomplete_rows(run, refuse):
    run(*FIT)
    clean = run("predict", "m.dsc", "d.csv").out.splitlines()
    write(with_row(",,,ash"))
    write("earlier results", "out.csv")
    assert "row 32" in refuse("predict", "m.dsc", "d.csv", "-o", "out.csv")
    lines = run("predict", "m.dsc", "d.csv", "--drop-incomplete").out.splitlines()
    assert lines == [*clean[:31], '""', *clean[31:]]
    write(f"{HEADER}\n,,,ash\n", "b.csv")
    assert run("predict", "m.dsc", "b.csv", "d.csv", "--drop-incomplete").out.split()[1] == '""'


def test_an_empty_row_keeps_its_line_unless_it_ends_the_file(run):
    run(*FIT)
    clean = run("predict", "m.dsc", "d.csv").out.splitlines()
    write(with_row(",,,") + ",,,\n")
    lines = run("predict", "m.dsc", "d.csv").out.splitlines()
    assert lines == [*clean[:31], '""', *clean[31:]]


def test_redirected_files_are_not_replaced(run):
    run(*FIT)
    predict = [*COMMAND, "predict", "m.dsc"]
    with open("d.csv") as data:
        done = subprocess.run([*predict, "-", "-o", "d.csv"], stdin=data, capture_output=True)
    assert done.stderr.startswith(b"discriminant: error: d.csv")
    assert Path("d.csv").read_text() == CLEAN
    write("earlier\n", "log.txt")
    with open("log.txt", "a") as log:
        subprocess.run([*predict, "d.csv", "-o", "/dev/stdout"], stdout=log, check=True)
    assert Path("log.txt").read_text() == "earlier\n" + run("predict", "m.dsc", "d.csv").out


def test_overflow_names_the_row_in_the_file(run, refuse):
    run(*FIT, "--model", "qda")
    write(with_row("1e300,1,1,ash"))
    assert "d.csv, row 32" in refuse("predict", "m.dsc", "d.csv")


def test_labels_are_not_formulas(run):
    write(as_csv(np.array(["=1+1", "-1", '@a,"b"'])[CODES]))
    run(*FIT)
    _, *rows = csv.reader(run("predict", "m.dsc", "d.csv").out.splitlines())
    assert {label for (label,) in rows} == {"'=1+1", "-1", '\'@a,"b"'}


def test_one_column(run, refuse):
    run(*FIT, "--features", "gain")
    write("gain\n1,5\n\n2\nx\n")
    assert "--decimal" in refuse("predict", "m.dsc", "d.csv")
    assert "row 5" in refuse("predict", "m.dsc", "d.csv", "--decimal", ",")


def test_model_without_names_takes_columns_in_order(run, refuse):
    model = da.LDA().fit(X, Y)
    model.save("m.dsc", statistics=False)
    assert "--features" in refuse("predict", "m.dsc", "d.csv")
    out, err = run("predict", "m.dsc", "d.csv", "--ignore", "tree")
    assert out.split()[1:] == model.predict(X).tolist()
    assert "in that order" in err
    assert "x[2]" in run("show", "m.dsc").out


def test_fisher_has_no_probabilities(run, refuse):
    write(as_csv(CODES > 0))
    run(*FIT, "--model", "fisher")
    assert "no probabilities" in refuse("predict", "m.dsc", "d.csv", "--proba")
    assert "95% interval" in run(*EVALUATE).out


@pytest.mark.parametrize(
    ("classes", "texts"),
    [
        ([False, True], ["FALSE", "true"]),
        ([0.0, 1.0], ["0", "1"]),
        ([-1, 2**60], ["-1.0", str(2**60)]),
        (["$a$", "_b"], ["$a$", "_b"]),
    ],
)
def test_evaluate_two_classes(classes, texts, run):
    y = np.array(classes)[CODES % 2]
    model = da.QDA().fit(X, y)
    model.save("m.dsc")
    write(as_csv(np.array(texts)[CODES % 2]))
    for text, label in zip(texts, classes, strict=True):
        report = json.loads(run(*EVALUATE, "--json", "--pos-label", text).out)
        curve = model.roc(X, y, pos_label=label)
        expected = da.confusion(y, model.predict(X), pos_label=label)
        assert report["labels"] == classes
        same(report["confusion"], expected.matrix)
        close([report["accuracy"], report["recall"]], [expected.accuracy, expected.recall])
        close([report["auc"], *report["auc_interval"]], [curve.auc, *curve.auc_interval()])


def test_evaluate_many_classes(run):
    weights = np.arange(60) % 3
    write(as_csv(w=weights))
    run(*FIT, "--ignore", "w")
    report = json.loads(run(*EVALUATE, "--weight", "w", "--json", "--plot", "roc.png").out)
    model = da.load("m.dsc")
    posteriors = model.predict_proba(X)
    close(report["accuracy"], model.score(X, Y, sample_weight=weights))
    close(report["auc"], da.roc_auc(Y, posteriors, sample_weight=weights, multi_class="ovr"))
    assert Path("roc.png").read_bytes().startswith(b"\x89PNG")


def test_evaluate_with_a_zero_prior(run):
    run(*FIT, "--priors", "0,.5,.5")
    assert json.loads(run(*EVALUATE, "--json").out)["auc_by_class"][0]["auc"] == 0.5


def test_separated_classes_have_an_interval(run):
    write(as_csv(far=100.0 * CODES + np.arange(60) % 2))
    run(*FIT)
    out, err = run(*EVALUATE)
    assert (out.count("undefined"), out.count("1.0000 to 1.0000"), err) == (0, 0, "")
    assert json.loads(run(*EVALUATE, "--json", "--pos-label", "elm").out)["auc_interval_wald"] == [
        1,
        1,
    ]


def test_only_whole_weights_that_balance_the_classes_get_a_warning(run):
    rare = np.arange(60) < 10
    write(as_csv(np.where(rare, "ash", "elm"), w=1 + 4 * rare, v=np.linspace(0.5, 1.5, 60)))
    run(*FIT, "--ignore", "w", "v")
    assert not run(*EVALUATE, "--weight", "v").err
    [warning] = run(*EVALUATE, "--weight", "w").err.splitlines()
    assert "--weight seems to balance" in warning


def test_light_weights_under_ddof_1_get_a_warning(run):
    write(as_csv(w=[0.2] * 60))
    assert "by --weight, which sums" in run(*FIT, "--weight", "w", "--ddof", "1").err
    assert run(*FIT, "--weight", "w", "--shrinkage", "auto").err == ""


def test_one_positive_class_of_many(run):
    write(as_csv(Y[np.arange(60) * 7 % 60]))
    run(*FIT)
    for area in json.loads(run(*EVALUATE, "--json").out)["auc_by_class"]:
        report = json.loads(run(*EVALUATE, "--json", "--pos-label", area["label"]).out)
        assert report["auc"] == area["auc"]


def test_closed_standard_output_is_refused_by_its_path_too(run, refuse, monkeypatch):
    run(*FIT)
    monkeypatch.setattr("sys.__stdout__", None)
    assert "is closed" in refuse("predict", "m.dsc", "d.csv", "-o", "/dev/stdout")


@posix_only
def test_loop_of_links_is_not_replaced(refuse):
    Path("m.dsc").symlink_to("m.dsc")
    assert "loop of links" in refuse(*FIT)


def test_labels_that_the_model_lacks(run, refuse):
    run(*FIT)
    write(with_row("1,2,3,fir"))
    out, err = run(*EVALUATE, "--json")
    assert "row 32: the model has no class 'fir'" in err
    close(json.loads(out)["accuracy"], da.load("m.dsc").score(X, Y) * 60 / 61)
    write(as_csv(CODES))
    assert "check --label" in refuse(*EVALUATE)


def test_undefined_figures_are_null(run, refuse):
    write(as_csv(CODES % 2))
    run(*FIT)
    write(as_csv([0] * 60))
    report = json.loads(run(*EVALUATE, "--json").out)
    assert (report["auc"], report["recall"]) == (None, None)
    assert "two classes" in refuse(*EVALUATE, "--plot", "roc.png")


def test_export(run):
    run(*FIT)
    model = da.load("m.dsc")
    run("export", "m.dsc", "--to", "c", "--dtype", "float32", "-o", "3-trees.h")
    assert Path("3-trees.h").read_text() == model.to_c("model_3_trees", dtype="float32")
    assert run("export", "m.dsc", "--to", "c", "--name", "t", "-o", "-").out == model.to_c("t")
    run("export", "m.dsc", "--to", "onnx", "-o", "m.onnx")
    assert onnx.load("m.onnx") == model.to_onnx()


def test_posteriors_written_in_pieces_stay_in_step(run, refuse, monkeypatch):
    run(*FIT)
    write(with_row("1,,3,ash"))
    predict = ("predict", "m.dsc", "d.csv", "--proba")
    whole = run(*predict, "--drop-incomplete").out
    sizes, predict_proba = [], da.LDA.predict_proba
    monkeypatch.setattr(
        da.LDA, "predict_proba", lambda m, x: sizes.append(len(x)) or predict_proba(m, x)
    )
    monkeypatch.setattr("discriminant._cli.commands.predict._CELLS_PER_WRITE", 28)
    assert run(*predict, "--drop-incomplete").out == whole
    assert whole.splitlines()[31] == ",,,"
    assert max(sizes) == 7
    assert "row 32" in refuse(*predict, "-o", "out.csv")

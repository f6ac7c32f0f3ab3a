"""`validate` and `fit --tune`, on tables that are kept in memory and that are read again."""

import json
import re
import shlex
import sys

import numpy as np
import pytest

import discriminant as da
from cli_support import FIT, X, Y, as_csv, write, write_parquet
from discriminant._cli import file_source
from discriminant._cli.reading import batches
from support import close, same

VALIDATE = ("validate", "d.csv", "--label", "tree")
SITES = np.array(["10", "9", "200", "31"])[np.arange(60) % 4]
WEIGHTS = np.arange(60) % 3 * (SITES != "31")


def read_in_chunks(monkeypatch):
    monkeypatch.setattr(file_source, "_rows_per_part", lambda features: 20)
    monkeypatch.setattr(batches.Rows.__init__, "__defaults__", (11, None, None))


@pytest.fixture(params=["in memory", "in chunks"])
def either_way(request, monkeypatch):
    if request.param == "in chunks":
        read_in_chunks(monkeypatch)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--ignore site,w", {}),
        ("--ignore site --weight w --folds 7", {"cv": 7, "sample_weight": WEIGHTS}),
        ("--weight w --group site", {"groups": SITES.astype(int), "sample_weight": WEIGHTS}),
        ("--ignore w --group site", {"groups": SITES.astype(int)}),
        ("--ignore w --group SITE --folds 3", {"groups": SITES.astype(int), "cv": 3}),
    ],
)
@pytest.mark.parametrize("parquet", [False, True])
def test_validate_gives_the_librarys_results(run, words, options, parquet):
    write_parquet(site=SITES, w=WEIGHTS) if parquet else write(as_csv(site=SITES, w=WEIGHTS))
    printed = run(*VALIDATE, *words.split(), "--model", "qda", "--pooling", "0.5", "--json")
    report, result = (
        json.loads(printed.out),
        da.cross_validate(da.QDA(pooling=0.5), X, Y, **options),
    )
    assert (printed.err, report["rows"]) == ("", 60)
    same(report["confusion"], result.confusion().matrix)
    for name in ("accuracy", "fold_accuracy", "log_loss", "brier", "temperature"):
        close(report[name], getattr(result, name))
    weights = options.get("sample_weight")
    close(report["auc"], da.roc_auc(Y, result.posteriors, multi_class="ovr", sample_weight=weights))


def test_validate_prints_what_evaluate_does(run):
    write(as_csv(Y == "elm"))
    result = da.cross_validate(da.FisherDiscriminant(), X, (Y == "elm").astype(str))
    printed = run(*VALIDATE, "--model", "fisher", "--plot", "roc.svg").out
    assert printed.startswith(repr(result.confusion("True")))
    assert f"{result.roc().auc:.4f}" in printed


@pytest.mark.usefixtures("either_way")
def test_tune_saves_the_librarys_choice(run):
    write(as_csv(site=SITES, w=WEIGHTS))
    printed = run(*FIT, "--tune", "--group", "site", "--weight", "w", "--priors", "uniform")
    search = da.DiscriminantCV(priors="uniform").fit(X, Y, groups=SITES, sample_weight=WEIGHTS)
    close(da.load("m.dsc").predict_proba(X), search.predict_proba(X), 1e-6)
    kind = type(search.best_estimator_).__name__.lower()
    assert f"60 cells and the default, in 3 folds: --model {kind} --priors uniform" in printed.out
    assert ("--shrinkage" in printed.out) == (search.best_params_["shrinkage"] is not None)


def test_tune_fits_the_default_lda_to_tiny_classes(run):
    labels = np.where(np.arange(60) < 2, "fir", Y)
    write(as_csv(labels))
    assert "too few rows in a class to tune: --model lda\n" in run(*FIT, "--tune").out
    close(da.load("m.dsc").predict_proba(X), da.LDA().fit(X, labels).predict_proba(X), 1e-6)


@pytest.mark.usefixtures("either_way")
def test_a_sorted_table_is_dealt_in_turn_unless_folds_are_asked_for(run):
    order = np.lexsort((X[:, 1], Y))[::-1]
    write(as_csv(Y[order], X[order]))
    name = as_csv().split(",")[1]
    report = json.loads(run(*VALIDATE, "--json").out)
    assert report["sorted_by"] == name
    close(report["log_loss"], da.cross_validate(da.LDA(), X[order], Y[order]).log_loss)
    assert f"sorted by {name}, and so were dealt" in run(*VALIDATE).out
    for words in (("--folds", "5"), ("--shuffle", "0")):
        assert json.loads(run(*VALIDATE, *words, "--json").out)["sorted_by"] is None


@pytest.mark.parametrize("words", ["--ignore site", "--group site --folds 3"])
def test_shuffled_folds_depend_only_on_the_seed(run, monkeypatch, words):
    def losses():
        found = []
        for seed in ("0", "1"):
            options = (*words.split(), "--shuffle", seed)
            run(*FIT, "--tune", *options)
            report = json.loads(run(*VALIDATE, *options, "--json").out)
            found.append([report["log_loss"], da.load("m.dsc").temperature_])
        return np.array(found)

    write(as_csv(site=np.arange(60) // 4))
    whole = losses()
    assert (whole[0] != whole[1]).all()
    read_in_chunks(monkeypatch)
    close(losses(), whole)


@pytest.mark.parametrize(
    "words", ["", "--priors .2,.3,.5 --reject ? --min-posterior .6 --max-distance 9"]
)
def test_the_flags_that_tune_prints_reproduce_its_model(run, words):
    flags = run(*FIT, "--tune", *words.split()).out.split("folds: ")[1].splitlines()[0]
    tuned = da.load("m.dsc")
    run(*FIT, *shlex.split(flags))
    again = da.load("m.dsc")
    assert (type(again), again.reject) == (type(tuned), tuned.reject)
    close(again.predict_proba(X), tuned.predict_proba(X), 1e-5)  # the flags have six digits


@pytest.mark.usefixtures("either_way")
def test_a_row_without_a_group_is_incomplete(run, refuse):
    write(as_csv(site=np.where(np.arange(60) == 30, "", SITES)))
    assert "row 32, column 'site': the cell is empty" in refuse(*VALIDATE, "--group", "site")
    printed = run(*VALIDATE, "--group", "site", "--drop-incomplete", "--json")
    assert (json.loads(printed.out)["rows"], printed.err.count("\n")) == (59, 1)


@pytest.mark.usefixtures("either_way")
def test_an_error_in_scoring_names_the_files_row(refuse):
    rows = np.arange(60)
    write(as_csv(big=np.where(rows == 2, 1e140, 1e-20 * np.sin(rows))))
    assert "d.csv, row 4 lies so far" in refuse(
        *VALIDATE, "--model", "qda", "--missing-value", "none"
    )


def test_groups_that_look_alike_are_refused(refuse):
    write(as_csv(site=["ann", "Ann", "bob"] * 20))
    assert "separate group" in refuse(*VALIDATE, "--group", "site")


def test_each_pass_shows_its_progress(run, monkeypatch):
    monkeypatch.setattr(file_source, "_rows_per_part", lambda features: 20)
    monkeypatch.setattr(batches.Rows.__init__, "__defaults__", (11, None, None))
    monkeypatch.setattr("discriminant._cli.messages._PROGRESS_DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "pass 3" in run(*VALIDATE).err
    assert "validating" in run(*VALIDATE, "--robust").err
    assert "tuning" in run(*FIT, "--tune").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*VALIDATE, "--folds", "1"), "not a number of folds"),
        ((*VALIDATE, "--folds", "61"), "set --folds to at most 60"),
        ((*VALIDATE, "--group", "tree"), "both the label and the group"),
        ((*VALIDATE, "--group", "site"), "no column 'site'"),
        ((*VALIDATE, "--half-life", "9"), "--half-life needs the rows in order"),
        ((*VALIDATE, "--pos-label", "fir"), "not a class"),
        ((*VALIDATE, "--shuffle", "x"), "not a seed"),
        ((*VALIDATE, "--shuffle", "1", "--group", "site"), "--shuffle changes nothing"),
        ((*FIT, "--shuffle", "0"), "--shuffle applies only with --tune"),
        ((*FIT, "--folds", "3"), "--folds applies only with --tune"),
        ((*FIT, "--tune", "--model", "lda"), "leave --model out"),
        ((*FIT, "--tune", "--temperature", "2"), "leave --temperature out"),
        ((*FIT, "--tune", "--threshold", "1"), "threshold needs two classes"),
    ],
)
def test_a_fault_is_one_line(refuse, words, message):
    assert message in refuse(*words)


def test_a_group_that_looks_missing_needs_confirming(run, refuse):
    write(as_csv(site=np.where(SITES == "9", "NA", SITES)))
    assert "'NA' may mark a missing one" in refuse(*VALIDATE, "--group", "site")
    assert not run(*VALIDATE, "--group", "site", "--keep-label", "NA").err


@pytest.mark.filterwarnings("ignore")
def test_a_search_takes_missing_values_outliers_and_rejection(run):
    rows = X.copy()
    rows[::9, 1], rows[7, 0] = np.nan, 99
    write(as_csv(values=rows))
    run(
        *FIT,
        "--tune",
        "--missing",
        "marginalize",
        "--robust",
        "--reject",
        "?",
        "--min-posterior",
        "0.5",
    )
    search = da.DiscriminantCV(missing="marginalize", robust=True, reject=da.Reject("?", 0.5))
    model = da.load("m.dsc")
    same(model.predict(rows), search.fit(rows, Y).predict(rows))
    assert model.outliers_[7]


@pytest.mark.parametrize("command", [FIT, VALIDATE, ("evaluate", "m.dsc", *VALIDATE[1:])])
def test_a_row_of_weight_0_needs_no_values(run, command):
    write(as_csv(w=WEIGHTS))
    run(*FIT, "--weight", "w")
    expected = run(*command, "--weight", "w")
    write(as_csv(values=np.where(WEIGHTS[:, None] == 0, np.nan, X), w=WEIGHTS))
    assert run(*command, "--weight", "w") == expected


@pytest.mark.usefixtures("either_way")
def test_a_rate_of_rejection_becomes_a_distance(run):
    rule = ("--reject", "none", "--reject-rate", "0.1")
    run(*FIT, *rule)
    expected = da.LDA(reject=da.Reject("none", rate=0.1)).fit(X, Y).reject_
    close(da.load("m.dsc").reject_.max_distance, expected.max_distance)
    assert f"--max-distance {expected.max_distance:.6g}" in run("show", "m.dsc").out
    assert "--reject-rate 0.1" in run(*FIT, "--tune", *rule).out
    assert re.search(r"rejected +0.1000", run(*VALIDATE, *rule).out)

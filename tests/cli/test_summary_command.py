"""`discriminant summary`, and the intervals of `evaluate`."""

import json

import numpy as np
import pandas as pd
import pytest

import discriminant as da
from cli_support import CLEAN, EVALUATE, FIT, NAMES, X, Y, as_csv, with_row, write
from support import close

SUMMARY = ("summary", "d.csv", "--label", "tree")


def test_it_prints_the_librarys_tables(run):
    write(CLEAN)
    assert run(*SUMMARY).out == f"{da.summary(pd.DataFrame(X, columns=NAMES), Y)}\n"


def test_json_with_weights_and_a_dropped_column(run):
    weights = np.arange(len(Y)) % 3
    write(as_csv(w=weights, level=weights * 0))
    printed = run(*SUMMARY, "--weight", "w", "--json")
    found, expected = json.loads(printed.out), da.summary(X, Y, weights)
    assert "'level'" in printed.err
    assert (found["features"], found["dropped"]) == ([*NAMES, "level"], ["level"])
    assert found["classes"] == ["ash", "elm", "oak"]
    assert found["structure"][3] == [None, None]
    close(found["structure"][:3], expected.structure)
    close(found["centroids"], expected.centroids)
    close(found["wilks"]["p_value"], expected.wilks.p_value)
    close(found["wilks"]["chi_squared_p_value"], expected.wilks_chi_squared.p_value)
    close([found["box_m"][key] for key in expected.box_m._fields], expected.box_m)


def test_faults_name_the_files_row_and_column(refuse):
    write(with_row("1,NA,3,oak"))
    message = refuse(*SUMMARY)
    assert "column 'phase'" in message
    assert "--missing" not in message
    write(as_csv(code=np.unique(Y, return_inverse=True)[1]))
    assert "column 'code' separates" in refuse(*SUMMARY)


def test_evaluate_gives_the_rates_with_their_intervals(run):
    write(CLEAN)
    run(*FIT)
    found = json.loads(run(*EVALUATE, "--pos-label", "elm", "--json").out)
    model = da.LDA().fit(X, Y)
    counts = da.confusion(Y, model.predict(X), pos_label="elm")
    for rate in ("kappa", "mcc", "balanced_accuracy", "npv", "f1"):
        close(found[rate], getattr(counts, rate))
    close(found["intervals"]["recall"], counts.interval("recall"))
    curve = da.roc(Y == "elm", model.predict_log_proba(X)[:, 1])
    close(found["auc_interval_logit"], curve.auc_interval(method="logit"))
    text = run(*EVALUATE, "--pos-label", "elm").out
    assert all(
        f"{low:.4f} to {high:.4f}" in text
        for low, high in (curve.auc_interval(), counts.interval("npv"))
    )


@pytest.mark.parametrize("grouped", [False, True])
def test_validate_gives_the_intervals_of_a_validation(run, grouped):
    y, groups = np.where(Y == "elm", "elm", "ash"), np.arange(len(Y)) // 6
    write(as_csv(y, site=groups))
    option = "--group" if grouped else "--ignore"
    found = json.loads(run("validate", "d.csv", "--label", "tree", option, "site", "--json").out)
    result = da.cross_validate(da.LDA(), X, y, groups=groups if grouped else None)
    close(found["auc_interval"], result.roc().auc_interval())
    for rate in ("accuracy", "npv"):
        close(found["intervals"][rate], result.confusion("elm").interval(rate))

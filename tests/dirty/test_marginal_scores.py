"""Rows with missing values are scored as the marginal model of their other cells scores them."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import discriminant as da
from support import bare, close, clouds, each_gaussian, same, with_missing_values

X, Y = clouds([60, 50, 70], 7)
OUTPUTS = ("predict_proba", "predict_log_proba", "mahalanobis", "score_samples")


def check_against_marginals(model, rows, tolerance=1e-9):
    results = {name: getattr(model, name)(rows) for name in (*OUTPUTS, "predict")}
    decisions, fixed = model.decision_function(rows), bare(model)
    for i, row in enumerate(rows):
        seen = ~np.isnan(row)
        smaller, cells = fixed.marginal(seen), row[None, seen]
        for name in OUTPUTS:
            close(results[name][i], getattr(smaller, name)(cells)[0], tolerance)
        own, theirs = decisions[i], smaller.decision_function(cells)[0]
        close(*(v - v[0] if np.ndim(v) else v for v in (own, theirs)), tolerance)
        assert results["predict"][i] == smaller.predict(cells)[0] == model.predict_one(row)
        close(model.predict_proba_one(row), results["predict_proba"][i], tolerance)


@pytest.mark.kernel
@each_gaussian
@pytest.mark.parametrize(("classes", "features"), [(2, 5), (3, 19), (13, 9)])
def test_every_output_is_the_marginals(Model, classes, features):
    X, y = clouds([90] * classes, features)
    rows = with_missing_values(X[:30], 0.3)
    rows[:, 2] = X[:30, 2]
    check_against_marginals(Model(missing="marginalize").fit(X, y), rows)


@each_gaussian
@pytest.mark.parametrize(
    "decision",
    [
        {"temperature": 3.0, "priors": [0.1, 0.2, 0.7]},
        {"costs": [[0, 1, 5], [3, 0, 1], [1, 1, 0]], "reject": da.Reject(-1, min_posterior=0.4)},
        {"reject": da.Reject(-1, min_posterior=0.5, max_distance=4.0)},
    ],
)
def test_the_decision_applies_to_the_marginal(Model, decision):
    model = Model(missing="marginalize").fit(X, Y).with_decision(**decision)
    check_against_marginals(model, with_missing_values(X[:40], 0.25))


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@pytest.mark.parametrize(("separator", "shrinkage"), [(False, 0.05), (True, 0), (True, None)])
def test_a_low_rank_model_takes_any_pattern_of_missing_values(Model, classes, separator, shrinkage):
    """Each count takes another way to the marginal, and equal neighbours share theirs."""
    X, y = clouds([56 // classes] * classes, 400)
    X += X[:, :2] @ np.random.default_rng(1).normal(size=(2, 400))
    if separator:
        X[:, 3], X[:, 4] = y, 1.0
    model = Model(missing="marginalize", shrinkage=shrinkage).fit(X, y)
    counts = np.repeat([1, 3, 4, 5, 60, 300, 399, 1, 60], 2)
    rows = np.where(np.arange(400) < counts[:, None], np.nan, X[: len(counts)] * 1.01)
    check_against_marginals(model, rows, 1e-7)
    same(model.predict_proba(rows), pickle.loads(pickle.dumps(model)).predict_proba(rows))


@each_gaussian
def test_a_row_without_cells_gets_the_priors(Model):
    model, row = Model(missing="marginalize").fit(X, Y), np.full((1, 7), np.nan)
    close(model.predict_proba(row)[0], model.priors_, 1e-14)
    same(model.mahalanobis(row), 0)
    close(model.score_samples(row), 0, 1e-14)
    assert model.with_decision(priors="uniform").predict(row) == [0]


@each_gaussian
def test_offsets_units_and_dropped_columns_change_nothing(Model):
    exact = (X * 2**10).round() / 2**10
    rows, units = (
        with_missing_values(exact[:40], 0.3),
        2.0 ** np.array([-400, -9, 0, 3, 40, 400, 0]),
    )
    expected = Model(missing="marginalize").fit(exact, Y).predict_proba(rows)
    with pytest.warns(da.CollinearityWarning):
        model = Model(missing="marginalize").fit(np.c_[(exact + 2**40) * units, Y * 0], Y)
    close(
        model.predict_proba(np.c_[(rows + 2**40) * units, with_missing_values(np.zeros(40), 0.5)]),
        expected,
    )


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
@pytest.mark.parametrize("extra", [Y * 1.0, X[:, 0] + 3e-4 * np.sin(np.arange(180))])
def test_a_missing_separator_or_near_twin_costs_no_digits(Model, extra):
    table = np.c_[X, extra]
    rows = table[:12].copy()
    rows[:, 7] = rows[::2, 0] = np.nan
    check_against_marginals(Model(missing="marginalize").fit(table, Y), rows, 1e-7)


def test_a_distant_row_keeps_its_linear_score():
    model, row = da.LDA(missing="marginalize").fit(X, Y > 0), X[:1] * 1e20
    row[0, 1] = np.nan
    close(
        model.decision_function(row),
        model.marginal(~np.isnan(row[0])).decision_function(np.delete(row, 1, 1)),
    )


@pytest.mark.parametrize(
    ("model", "rows", "share"),
    [
        (da.LDA(shrinkage="auto"), 12, 0.2),
        (da.QDA(shrinkage=0.3, pooling=0.5), 12, 0.2),
        (da.LDA(shrinkage=0.1), 150, 0.3),
        (da.LDA(shrinkage=0.1), 150, 0.95),
        (da.NaiveLDA(), 12, 0.6),
    ],
)
def test_wide_rows(model, rows, share):
    X, y = clouds([rows] * 3, 300, gap=2)
    model.set_params(missing="marginalize").fit(X, y)
    check_against_marginals(model, with_missing_values(X[:3] + 0.5, share), 1e-8)


@pytest.mark.kernel
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
@pytest.mark.parametrize("share", [0.0005, 0.2])
def test_a_row_does_not_depend_on_its_batch(Model, share):
    X, y = clouds([900] * 10, 16)
    model, rows = Model(missing="marginalize", n_threads=3).fit(X, y), with_missing_values(X, share)
    labels, posteriors = model.predict(rows), model.predict_proba(rows)
    same(labels, posteriors.argmax(axis=1))
    complete, plain = ~np.isnan(rows).any(axis=1), Model().fit(X, y)
    same(posteriors[complete], plain.predict_proba(rows[complete]))
    model.set_params(n_threads=1)
    same(model.predict_proba(np.asfortranarray(rows[::-1]))[::-1], posteriors)
    narrow = rows.astype(np.float32)
    same(model.predict_proba(narrow), model.predict_proba(narrow.astype(float)))


@pytest.mark.parametrize(("rows", "features", "shrinkage"), [(60, 6, None), (10, 300, 0.5)])
def test_the_projection_is_the_expected_one(rows, features, shrinkage):
    X, y = clouds([rows] * 3, features)
    model = da.LDA(missing="marginalize", shrinkage=shrinkage).fit(X, y)
    C, rows = model.covariance_, with_missing_values(X[:6], 0.3)
    positions = model.with_decision(temperature=5).transform(rows)
    for row, posteriors, position in zip(rows, model.predict_proba(rows), positions, strict=True):
        seen, mean = ~np.isnan(row), posteriors @ model.means_
        filled = mean + C[:, seen] @ np.linalg.solve(C[seen][:, seen], (row - mean)[seen])
        close(position, model.transform([filled])[0])


def test_every_kind_of_missing_cell_counts():
    whole = X[:, :2].round(1) * 10 // 1
    rows = with_missing_values(whole, 0.2)
    lists = [[None if np.isnan(cell) else int(cell) for cell in row] for row in rows]
    columns = {name: [row[j] for row in lists] for j, name in enumerate("ab")}
    expected = da.LDA(missing="marginalize").fit(rows, Y).predict_proba(rows)
    for table in (
        lists,
        np.ma.MaskedArray(whole.astype(int), np.isnan(rows)),
        pd.DataFrame(columns, dtype="Int64"),
        pd.DataFrame(columns, dtype=object).fillna(pd.NA),
        pl.DataFrame(columns),
        pa.table(columns),
    ):
        model = da.LDA(missing="marginalize").fit(table, Y)
        same(model.predict_proba(table), expected)
    same(model.predict_proba_one({"b": 3, "a": None}), model.predict_proba([[np.nan, 3]])[0])


@each_gaussian
def test_infinity_is_named_beside_a_missing_value(Model):
    model, rows = Model(missing="marginalize").fit(X, Y), with_missing_values(X, 0.3)
    rows[77, :4] = [np.nan, 1, np.nan, -np.inf]
    calls = model.predict, model.score_samples, lambda rows: model.fit(rows, Y)
    for call in (*calls, lambda rows: da.cross_validate(model, rows, Y)):
        with pytest.raises(ValueError, match="infinity in row 77, column 3"):
            call(rows)
    rows[77, 3] = 1e308
    with pytest.raises(ValueError, match="row 77 lies so far"):
        model.mahalanobis(rows)


def test_the_option_follows_the_model(tmp_path):
    model, rows = da.QDA(missing="marginalize").fit(X, Y), with_missing_values(X, 0.3)
    model.save(tmp_path / "m.dsc", statistics=False)
    for copy in (
        da.load(tmp_path / "m.dsc"),
        pickle.loads(pickle.dumps(model)),
        model.marginal(range(7)),
        model.adapt(X, Y, 1),
    ):
        assert copy.missing == "marginalize"
        close(copy.predict_proba(rows), model.predict_proba(rows))


def test_a_stream_scores_missing_values_but_learns_none():
    model, row = da.LDA(missing="marginalize"), with_missing_values(X, 0.4)[0]
    assert model.learn_one(X[0], Y[0]).predict_one(row) == Y[0]
    model.partial_fit(X[1:99], Y[1:99])
    for x, label in zip(X[99:], Y[99:], strict=True):
        model.learn_one(x, label).predict_one(x)
    close(
        model.predict_proba_one(row), da.LDA(missing="marginalize").fit(X, Y).predict_proba_one(row)
    )
    for teach in (lambda: model.learn_one(row, 0), lambda: model.partial_fit([row], [0])):
        with pytest.raises(ValueError, match="NaN.*only when it fits"):
            teach()


@pytest.mark.parametrize(
    "export",
    [
        lambda model: model.to_c("m"),
        lambda model: model.to_c("m", dtype="int16"),
        lambda model: model.to_onnx(),
    ],
)
def test_an_export_refuses_to_drop_marginalizing(export):
    model = da.LDA(missing="marginalize").fit(X * 100, Y)
    with pytest.raises(ValueError, match="cannot marginalize.*with_decision"):
        export(model)
    assert export(model.with_decision(missing="raise"))


def test_marginalizing_can_be_switched_on_and_off_after_a_fit():
    X, y = clouds([30, 30], 3)
    rows, fitted = np.where(np.eye(3), np.nan, X[:3]), da.QDA(missing="marginalize").fit(X, y)
    given = da.QDA.from_parameters(fitted.means_, fitted.covariance_, priors=fitted.priors_)
    switched = given.with_decision(missing="marginalize")
    close(switched.predict_proba(rows), fitted.predict_proba(rows))
    assert switched.missing == switched.with_decision(temperature=2).missing == "marginalize"
    with pytest.raises(ValueError, match="NaN"):
        switched.with_decision(missing=None).predict(rows)


def test_a_wide_incomplete_row_alone_is_left_to_the_path_that_hears_ctrl_c():
    X, y = clouds([20, 20], 300)
    model, row = da.LDA(shrinkage=0.1, missing="marginalize").fit(X, y), X[0].copy()
    row[::2] = np.nan
    assert model._model().predict_row(row) is None
    assert model.predict_one(row) == model.predict([row])[0]
    close(model.predict_proba_one(row), model.predict_proba([row])[0])


def test_scoring_does_not_read_a_row_of_weight_0():
    X, y = clouds([30, 30], 3)
    model, weights, rows = da.LDA().fit(X, y), np.arange(60) % 4, X.copy()
    rows[0, 0], rows[4, 1] = np.nan, np.inf
    assert model.score(rows, y, weights) == model.score(X, y, weights)
    assert (
        model.roc(rows, y, sample_weight=weights).auc == model.roc(X, y, sample_weight=weights).auc
    )
    with pytest.raises(ValueError, match="row 4"):
        model.score(rows, y, np.arange(60))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_a_dropped_column_stands_in_for_a_missing_one(Model):
    rows, labels = clouds([150, 150], 3)
    rows = np.c_[rows, 5 - 2 * rows[:, 0], rows[:, 1] + rows[:, 2], np.ones(300)] + 100
    with pytest.warns(da.CollinearityWarning):
        model = Model(missing="marginalize").fit(rows, labels)
    for missing in ([0], [3], [1], [2, 0], [4, 3, 5]):
        incomplete = rows.copy()
        incomplete[:, missing] = np.nan
        close(model.predict_proba(incomplete), model.predict_proba(rows))
        close(model.predict_proba_one(incomplete[0]), model.predict_proba_one(rows[0]))
    incomplete[:, 0] = np.nan
    close(model.predict_proba(incomplete), model.marginal([1, 2]).predict_proba(rows[:, 1:3]))

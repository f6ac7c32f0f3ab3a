"""`to_c(dtype="int16")`."""

import re

import numpy as np
import pandas as pd
import pytest

import discriminant as da
from support import clouds, compiled, same

RUN = "int run(const int16_t *x) { return m_predict(x); }"


def counts(sizes, features, scales=(20, 1500), offset=4000, gap=1.0):
    X, y = clouds(sizes, features, gap=gap)
    return np.round(X * np.geomspace(*scales, features) + offset), y


def cases():
    X, y = counts([200] * 7, 32)
    two = counts([500, 400], 9)
    yield "usual", da.LDA(temperature=3), X, y
    yield "naive", da.NaiveLDA(priors=[0, 1e-200, 0.2, 0.2, 0.2, 0.2, 0.2]), X, y
    yield "fisher", da.FisherDiscriminant(threshold=-9), *two
    yield "threshold", da.LDA(threshold=0.8), *two
    yield "one column", da.LDA(), *counts([500] * 3, 1)
    yield "unlike scales", da.LDA(), *counts([300] * 4, 12, (1.6, 6000), 0)
    yield "near the edge", da.LDA(), *counts([300] * 4, 12, (2, 3), -32700)
    yield (
        "barely apart",
        da.LDA(),
        np.r_[two[0], two[0] + (np.arange(9) == 8)],
        np.repeat([0, 1], 900),
    )
    rows, labels = counts([300] * 4, 20, (2, 3), -15000)
    yield "a far class", da.LDA(), rows + 30000 * (labels == 0)[:, None], labels
    yield "nearly collinear", da.LDA(), np.round(X / 9 + 200 * X[:, :1] - 800_000), y
    yield "small whole numbers", da.LDA(), *counts([300] * 4, 6, (0.3, 9), 3)
    yield "wide", da.LDA(shrinkage="auto"), *counts([20] * 3, 3000, (3, 3000), 0)


@pytest.mark.parametrize(
    ("model", "X", "y"), [pytest.param(*case, id=name) for name, *case in cases()]
)
def test_it_agrees_over_the_whole_range_but_for_near_ties(model, X, y, tmp_path):
    header = model.fit(X, y).to_c("m", dtype="int16")
    assert not re.search(r"\b(float|double|u?int64_t)\b|math.h", header)
    run = compiled(
        tmp_path, header, RUN, "-O2", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"
    ).run
    rng, shape = np.random.default_rng(0), (300, X.shape[1])
    worst = np.where(np.r_[model.coef_, -model.coef_] > 0, 32767, -32768)
    between = (X + rng.permutation(X)) // 2
    for rows in (
        X,
        between,
        worst,
        rng.choice([-32768, 32767], shape),
        rng.integers(-32768, 32768, shape),
    ):
        scores = model.decision_function(rows)
        if scores.ndim == 1:
            scores = np.c_[np.full(len(rows), model.threshold or 0), scores]
        lead = np.diff(np.sort(scores)[:, -2:]).ravel()
        clear = lead > 2e-3 * np.quantile(lead, 0.25)
        chosen = np.array([run(x.ctypes) for x in rows.astype(np.int16)])
        assert clear.mean() > 0.98
        same(chosen[clear], model.predict(rows)[clear])


@pytest.mark.parametrize(
    ("options", "answer"),
    [
        ({"threshold": np.inf}, 0),
        ({"threshold": -np.inf}, 1),
        ({"threshold": -1e30}, 1),
        ({"priors": [1, 0]}, 0),
        ({"priors": [0, 1], "threshold": np.inf}, 0),
    ],
)
def test_a_decision_that_no_row_can_change(options, answer, tmp_path):
    X, y = counts([50, 50], 3)
    model = da.LDA(**options).fit(X, y)
    run = compiled(tmp_path, model.to_c("m", dtype=np.int16), RUN).run
    rows = np.random.default_rng(0).choice([-32768, 32767], (99, 3)).astype(np.int16)
    assert {run(x.ctypes) for x in rows} == set(model.predict(rows)) == {answer}


def test_whole_numbers_of_small_spread_stay_exportable(tmp_path):
    X, y = counts([100, 100], 3, (0.4, 9), 5)
    model = da.LDA().fit(X[:150], y[:150])
    for moved in (model.adapt(X[150:], y[150:]).adapt(X), model.marginal([0]), model.adapt(X + 1)):
        moved.save(tmp_path / "m.dsc")
        assert "m_predict" in da.load(tmp_path / "m.dsc").to_c("m", dtype="int16")
    for moved in (
        model.adapt(X / 1.07, y),
        model.adapt(X + 0.3),
        da.LDA().fit(X / 1.07, y).adapt(X),
    ):
        with pytest.raises(ValueError, match="cannot resolve column 0"):
            moved.to_c("m", dtype="int16")


@pytest.mark.parametrize("limit", [0.3, 0.6, 0.9, 1 - 1e-6])
@pytest.mark.parametrize(
    ("model", "X", "y"),
    [pytest.param(*case, id=name) for name, *case in cases() if name != "fisher"],
)
def test_min_posterior_rejects_as_the_model_does(model, X, y, limit, tmp_path):
    model = model.fit(X, y).with_decision(reject=da.Reject(-2, limit))
    header = model.to_c("m", dtype="int16")
    assert not re.search(r"\b(float|double|u?int64_t)\b|math.h", header)
    flags = "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"
    run, rng = compiled(tmp_path, header, RUN, *flags).run, np.random.default_rng(0)
    rows = np.r_[X, (X + rng.permutation(X)) // 2, rng.choice([-32768, 32767], (99, X.shape[1]))]
    odds = np.log(limit / (1 - limit)) + np.array([-0.01, 0.01])
    lax, strict = (
        model.with_decision(reject=da.Reject(-2, p)).predict(rows) for p in 1 / (1 + np.exp(-odds))
    )
    chosen, best = np.array([run(x.ctypes) for x in rows.astype(np.int16)]), model.predict(rows)
    same((chosen == -2)[lax == strict], (best == -2)[lax == strict])
    assert (lax == strict).mean() > 0.9


def test_a_dropped_column_may_hold_anything(tmp_path):
    X, y = counts([90, 90], 3)
    with pytest.warns(da.CollinearityWarning):
        model = da.LDA().fit(np.c_[X, np.full(180, 1e9)], y)
    run = compiled(tmp_path, model.to_c("m", dtype="int16"), RUN).run
    rows = np.c_[X, np.arange(180) * 99].astype(np.int16)
    same([run(x.ctypes) for x in rows], model.predict(rows))


@pytest.mark.parametrize(
    ("model", "scale", "offset", "message"),
    [
        (da.LDA(), 0.5, 0, "cannot resolve column 'odd'"),
        (da.LDA(), 9, 40_000, "cannot hold column 'odd'"),
        (da.NaiveLDA(), 30_000, 0, "cannot hold column 'odd'"),
        (da.NaiveQDA(), 9, 0, "quadratic"),
        (da.LDA(costs=[[0, 1], [2, 0]]), 9, 0, "costs"),
        (da.LDA(reject=da.Reject(-1, max_distance=9)), 9, 0, "rejection by distance"),
        (da.LDA(), 1e-12, 0, "cannot resolve column 'odd'"),
    ],
)
def test_what_integers_cannot_serve_is_named(model, scale, offset, message):
    X, y = clouds([50, 50], 2)
    model.fit(pd.DataFrame({"fine": 99 * X[:, 0], "odd": scale * X[:, 1] + offset}), y)
    with pytest.raises(ValueError, match=message):
        model.to_c("m", dtype="int16")


def test_a_column_near_the_limits_gets_a_warning():
    X = np.random.default_rng(0).uniform(-32000, 32000, (4000, 1))
    with pytest.warns(UserWarning, match="column 0 comes within 3 deviations"):
        da.LDA().fit(X, np.arange(4000) % 2).to_c("m", dtype="int16")


def test_classes_too_far_apart_for_the_digits_are_refused():
    covariance = 4 * np.array([[1, 1 - 1e-8], [1 - 1e-8, 1]])
    with pytest.raises(ValueError, match="apart in column . that an int16"):
        da.LDA.from_parameters([[3, 3], [0, 0], [1e4, -1e4]], covariance).to_c("m", dtype="int16")
    twins = da.LDA.from_parameters([[3, 3], [3, 3 + 1e-13], [9, 0]], 4 * np.eye(2))
    assert "m_predict" in twins.to_c("m", dtype="int16")

"""Few rows and many features: the form of low rank must not show in any result."""

import pickle
import warnings

import numpy as np
import pytest

import discriminant as da
from support import close, clouds, printed_by, same
from systems import linux_only

pytestmark = pytest.mark.filterwarnings(
    "ignore::discriminant.SingularCovarianceWarning", "ignore::discriminant.CollinearityWarning"
)

MODELS = [
    da.LDA(),
    da.LDA(shrinkage="auto", ddof=1),
    da.LDA(shrinkage=1e-3, shrinkage_target="identity"),
    da.LDA(shrinkage=1.0),
    da.LDA(shrinkage=0),
    da.QDA(),
    da.QDA(shrinkage=0),
    da.QDA(shrinkage="auto", pooling=0.4),
    da.QDA(shrinkage=0.2, ddof=1),
    da.QDA(shrinkage=0.2, shrinkage_target="identity", pooling=1.0, priors="uniform"),
    da.FisherDiscriminant(),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def fresh(model):
    return type(model)(**model.get_params())


def wide(sizes=(9, 12, 8), features=261):
    X, y = clouds(sizes, features)
    return X + X[:, :3] @ np.random.default_rng(1).normal(size=(3, features)), y


def plain(X, y):
    return X


def odd_units(X, y):
    return (X + 1e4) * np.geomspace(1e-6, 1e6, X.shape[1])


def dead_and_copied(X, y):
    return np.c_[X[:, :1] * 3, X, np.full(len(X), 0.1), X[:, 1]]


def separating(X, y):
    return np.c_[X, y, X[:, 0] * (y > 0) + y]


def few_alive(X, y):
    return np.where(np.arange(X.shape[1]) % 70 == 0, X, 2.5)


def few_independent(X, y):
    return X[:, :4] @ np.random.default_rng(2).normal(size=(4, X.shape[1]))


def one_far_class(X, y):
    return X + 1e3 * (y == 1)[:, None]


def barely_resolved(X, y):
    """In float32, the first column varies by less than its noise once it is shrunk."""
    return np.c_[1 + 3e-7 * X[:, 0] / X[:, 0].std(), X].astype(np.float32, order="F")


def outcome(model, X, y, weights, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = fresh(model).fit(X, y, weights)
    methods = [
        m for m in ("predict_log_proba", "mahalanobis", "score_samples") if hasattr(model, m)
    ]
    scores = [getattr(model, m)(rows) for m in methods or ["decision_function"]]
    if hasattr(model, "transform"):
        scores.append(model.transform(rows))
    return model, [str(w.message) for w in caught if w.message.cause != "weight"], scores


@pytest.mark.kernel
@pytest.mark.parametrize(
    "change",
    [
        plain,
        odd_units,
        dead_and_copied,
        separating,
        few_alive,
        few_independent,
        one_far_class,
        barely_resolved,
    ],
)
@each_model
def test_results_are_those_of_scatter_matrices(model, change):
    """Fifteen more copies of each row, of negligible weight, are too many to hold."""
    X, y = wide((14, 15) if type(model) is da.FisherDiscriminant else (9, 12, 8))
    X, weights = change(X, y), 1.0 + np.arange(len(y)) % 2
    rows = np.r_[X[:2], (X[2:] + X[:-2]) / 2 + X.std(axis=0) / 9]
    held, warned, scores = outcome(model, X, y, weights, rows)
    many = np.tile(X, (16, 1)), np.tile(y, 16), np.r_[weights, np.full(15 * len(y), 1e-20)]
    dense, dense_warned, dense_scores = outcome(model, *many, rows)
    assert len(pickle.dumps(held)) < len(pickle.dumps(dense)) / 3, "the forms should differ"
    assert warned == dense_warned
    assert held.dropped_features_.tolist() == dense.dropped_features_.tolist()
    for ours, theirs in zip(scores, dense_scores, strict=True):
        close(ours, theirs, 1e-6)
    sd = np.sqrt(np.diagonal(dense.covariance_, 0, -1, -2)) + 1e-100
    close((held.covariance_ - dense.covariance_) / sd[..., None] / sd[..., None, :], 0)
    close(getattr(held, "shrinkage_", 0), getattr(dense, "shrinkage_", 0))
    same([held.predict_one(x) for x in rows[:5]], dense.predict(rows[:5]))
    if hasattr(held, "predict_proba"):
        close(held.predict_proba_one(rows[4]), dense.predict_proba(rows)[4], 1e-6)


@pytest.mark.parametrize("sizes", [(9, 12), (40, 45)], ids=["by rows", "packed"])
@pytest.mark.parametrize("Model", [da.LDA, da.QDA, da.FisherDiscriminant])
def test_with_few_rows_the_order_of_columns_does_not_matter(Model, sizes):
    X, y = wide(sizes)
    X = np.c_[dead_and_copied(X, y), X[:, 2] + X[:, 3], X[:, -1]]
    rows, model = np.random.default_rng(2).normal(size=(9, X.shape[1])), Model().fit(X, y)
    assert model.dropped_features_.tolist() == [262]
    for shift in (1, -1, -3, 100):
        other = Model().fit(np.roll(X, shift, axis=1), y)
        scores = other.decision_function(np.roll(rows, shift, axis=1))
        close(scores, model.decision_function(rows), 1e-7)


@pytest.mark.parametrize("model", [m for m in MODELS[:-1] if m.shrinkage != 0], ids=repr)
def test_the_reference_agrees_past_the_limit_of_a_matrix(model):
    X, y = wide(features=16_390)
    fitted = fresh(model).fit(X, y)
    sample, kind = da.reference._Sample(X, y, None, naive=False), type(model).__name__.lower()
    expected = da.reference._own_log_posterior(kind, X, sample, sample.varies, model.get_params())
    close(fitted.predict_log_proba(X), expected, 1e-7)
    assert not hasattr(fitted, "covariance_")
    with pytest.raises(ValueError, match="covariance_ is not available.*limit of 16384"):
        _ = fitted.covariance_


@pytest.mark.parametrize("change", [dead_and_copied, few_alive])
@pytest.mark.parametrize("model", MODELS[:4], ids=repr)
def test_compare_takes_wide_data(model, change):
    X, y = wide()
    error, mismatches = da.reference.compare(model, change(X, y), y)
    assert error < 1e-9
    assert mismatches == 0


@pytest.mark.kernel
@pytest.mark.parametrize("model", [da.LDA(), da.QDA(shrinkage="auto", pooling=0.5)], ids=repr)
def test_no_bit_depends_on_the_threads_or_the_other_rows(model):
    X, y = wide((30, 31), 9001)
    one, many = (fresh(model).set_params(n_threads=t).fit(X, y) for t in (1, 7))
    same(one.mahalanobis(X), many.mahalanobis(np.asfortranarray(X)))
    same(one.mahalanobis(X)[37:40], one.mahalanobis(X[37:40]))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_a_bad_cell_is_named_even_in_a_dropped_column(Model):
    X, y = wide()
    X = dead_and_copied(X, y)
    model = Model().fit(X, y)
    X[5, 262] = np.nan
    for call in (model.mahalanobis, model.predict, lambda rows: Model().fit(rows, y)):
        with pytest.raises(ValueError, match="row 5, column 262"):
            call(X)
    with pytest.raises(ValueError, match="column 262"):
        model.predict_one(X[5])


@pytest.mark.parametrize("half_life", [None, 9])
@pytest.mark.parametrize("step", [1, 2, 37])
@pytest.mark.parametrize(("Model", "shrinkage"), [(da.LDA, 0.3), (da.QDA, None)])
def test_a_stream_crosses_from_few_rows_to_many(Model, shrinkage, step, half_life):
    X, y = wide((110, 112))
    options = {"shrinkage": shrinkage, "half_life": half_life}
    stream = Model(**options)
    for end in range(step, len(y) + 1, step):
        if step == 1:
            stream.learn_one(X[end - 1], y[end - 1])
        else:
            stream.partial_fit(X[end - step : end], y[end - step : end])
        if end % 74 == 0:
            close(
                stream.mahalanobis(X[:5]), Model(**options).fit(X[:end], y[:end]).mahalanobis(X[:5])
            )


def test_rows_take_the_same_room_however_they_came():
    X, y = wide()
    pieces = da.ClassStatistics()
    for i in range(0, len(y), 2):
        pieces.update(X[i : i + 2], y[i : i + 2])
    assert len(pickle.dumps(pieces)) == len(pickle.dumps(da.ClassStatistics().update(X, y)))


@pytest.mark.parametrize("Model", [da.LDA, da.QDA, da.NaiveLDA, da.NaiveQDA])
def test_statistics_of_either_form_merge(Model):
    X, y = wide((300, 300))
    parts = [
        da.ClassStatistics().update(X[rows], y[rows]) for rows in np.split(np.arange(600), [9, 30])
    ]
    for total, end in [(parts[0] + parts[1], 30), (parts[0] + parts[2] + parts[1], 600)]:
        merged, whole = Model().fit_statistics(total), Model().fit(X[:end], y[:end])
        close(merged.mahalanobis(X[:5]), whole.mahalanobis(X[:5]), 1e-7)


@pytest.mark.parametrize("classes", [64, 65, 66, 130])
def test_pooled_rows_of_many_classes_merge(classes):
    """A merge adds one residual for each class, and these reach the scatter 65 at a time."""
    y = np.tile(np.arange(classes), 2)
    X = np.random.default_rng(0).normal(size=(len(y), 600))
    halves = [(X[rows], y[rows]) for rows in np.split(np.arange(len(y)), 2)]
    expected = da.LDA(shrinkage=0.5).fit(X, y).covariance_
    stream = da.LDA(shrinkage=0.5).partial_fit(*halves[0]).partial_fit(*halves[1])
    close(stream.covariance_, expected)
    total = sum(da.ClassStatistics("pooled").update(*half) for half in halves)
    close(da.LDA(shrinkage=0.5).fit_statistics(total).covariance_, expected)


@pytest.mark.parametrize("model", [da.QDA(), da.QDA(shrinkage="auto", pooling=0.5)], ids=repr)
def test_blended_classes_of_many_rows_are_solved_as_matrices(model):
    X, y = wide((35, 36))
    refit = fresh(model).set_params(priors=[35 / 71, 36 / 71]).fit(X[1:], y[1:])
    assert refit._model().core.count_screened(X[:1]) == 1
    close(da.leave_one_out(model, X, y)[0], refit.predict_proba(X)[0], 1e-7)


def test_learning_leaves_a_model_that_shares_the_rows_alone():
    X, y = wide()
    model = da.QDA(shrinkage="auto", half_life=2).fit(X, y)
    twin = model.with_decision()
    before = twin.mahalanobis(X)
    for x in X:
        model.learn_one(-x, 1)
    same(twin.mahalanobis(X), before)


def test_a_declared_class_without_rows():
    X, y = wide()
    declared = da.QDA().partial_fit(X, y + 1, classes=[0, 1, 2, 3])
    close(declared.mahalanobis(X)[:, 1:], da.QDA().fit(X, y).mahalanobis(X))
    same(declared.predict_proba(X)[:, 0], 0)


def lone_cells(X, y):
    """Sparse columns, which are constant without one row."""
    return np.c_[X, np.eye(len(X))[:, :5], np.zeros(len(X))]


def one_wild_cell(X, y):
    return np.c_[X, X[:, 0] + 1e7 * (np.arange(len(X)) == 3)]


@pytest.mark.parametrize("change", [plain, odd_units, lone_cells, one_wild_cell, few_alive])
@pytest.mark.parametrize("model", MODELS[:-1], ids=repr)
def test_leaving_one_out_equals_refitting(model, change):
    X, y = wide((6, 7, 2))
    X = change(X, y)
    refit = fresh(model).set_params(priors=fresh(model).fit(X, y).priors_)
    expected = np.array(
        [
            refit.fit(np.delete(X, i, 0), np.delete(y, i)).predict_log_proba(X)[i]
            for i in range(len(y))
        ]
    )
    posteriors, shown = da.leave_one_out(model, X, y), expected > -600
    close(posteriors, np.exp(expected), 1e-7)
    close(np.log(posteriors[shown]), expected[shown], 1e-6)


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_files_hold_the_rows_once(Model, tmp_path):
    X, y = wide((20, 25), 3000)
    model = Model().fit(X, y)
    model.save(tmp_path / "m.dsc", reveal_rows=True)
    assert (tmp_path / "m.dsc").stat().st_size < 1.5 * X.nbytes
    for twin in (da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(model))):
        same(twin.mahalanobis(X), model.mahalanobis(X))
        close(
            twin.partial_fit(X, y).mahalanobis(X), Model().fit(X, y, np.full(45, 2)).mahalanobis(X)
        )


def test_too_many_rows_are_refused_with_the_most_that_would_do():
    X = np.broadcast_to(np.int8(1), (600, 2**20))
    with pytest.raises(ValueError, match="limit of 16384 .* at most 506 rows"):
        da.LDA().fit(X, np.arange(600) % 2)


def test_too_many_blended_factors_are_refused():
    y = np.arange(2100) // 3
    X = np.random.default_rng(0).standard_normal((2100, 2100), np.float32)
    with pytest.raises(ValueError, match="700 classes, each blended from 1400 rows"):
        da.QDA(shrinkage=0.5, pooling=0.5).fit(X, y)
    X[0, 0] = np.nan  # which any fit would meet first
    with pytest.raises(ValueError, match="700 classes, each .* only the poolings 0 and 1"):
        da.DiscriminantCV().fit(X, y)
    with pytest.raises(ValueError, match="700 classes, each"):  # by the repair
        da.DiscriminantCV(poolings=[0], shrinkages=[0]).fit(X, y)


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
@pytest.mark.parametrize("forgetting", ["row", "class"])
@pytest.mark.parametrize("chunk", [1, 6, 300])
def test_a_stream_releases_rows_that_have_faded_below_rounding(Model, forgetting, chunk):
    X, y = clouds([450, 450], 1000)
    model = Model(shrinkage=0.1, half_life=1, forgetting=forgetting)
    for first in range(0, 900, chunk):
        if chunk == 1:
            model.learn_one(X[first], y[first])
        else:
            model.partial_fit(X[first : first + chunk], y[first : first + chunk])
    assert len(pickle.dumps(model)) < X[:170].nbytes
    recent = fresh(model).fit(X[-200:], y[-200:])
    close(model.predict_log_proba(X[:9]), recent.predict_log_proba(X[:9]))


def test_repeated_adaptation_releases_rows_below_rounding():
    X, y = wide(features=2000)
    model, sizes = da.LDA(shrinkage=0.7).fit(X, y), []
    expected = model.predict_log_proba(X)
    for _ in range(40):
        model = model.adapt(X, y, keep_covariance=0.1)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[39] == sizes[19]
    close(model.predict_log_proba(X), expected)


def test_streams_that_part_from_one_state_do_not_see_each_others_rows():
    X, y = wide((30, 30))
    start = da.ClassStatistics("pooled").update(X[:10], y[:10]).update(X[10:20], y[10:20])
    parts = [np.r_[:20], np.r_[20:24], np.r_[24:30]]
    sums = [start, *(start + da.ClassStatistics("pooled").update(X[p], y[p]) for p in parts[1:])]
    for statistics, part in zip(sums, parts, strict=True):
        rows, model = np.union1d(parts[0], part), da.LDA(shrinkage=0.1)
        close(model.fit_statistics(statistics).coef_, fresh(model).fit(X[rows], y[rows]).coef_)


@linux_only
def test_memory_follows_the_rows():
    growth = printed_by("""
from support import peak_growth
X, y = np.random.default_rng(0).normal(size=(100, 8000)), np.arange(100) % 20
print(peak_growth(lambda: da.QDA().fit(X, y).predict(X)) / X.nbytes)
""")
    assert float(growth) < 12

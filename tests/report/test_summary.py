"""The classical tables, against their textbook formulas."""

import pickle

import dask.array
import numpy as np
import pandas as pd
import pytest
from scipy import linalg, special, stats

import discriminant as da
from support import close, clouds, public_data, same

X, Y = clouds([30, 45, 60, 25], 5)
X = X + X[:, :1]
ARRAYS = (
    "eigenvalues",
    "canonical_correlations",
    "standardized_coefficients",
    "structure",
    "centroids",
)


def near(actual, desired, tolerance=1e-9):
    np.testing.assert_allclose(actual, desired, rtol=tolerance)


def box_tail(M, v, d):
    v, signs = np.r_[v.sum(), v], np.r_[1, -np.ones(len(v))]
    x = (v[:, None] - np.arange(d)) / 2
    mean = signs @ (v * (special.digamma(x) - np.log(v[:, None] / 2)).sum(axis=1))
    variance = -signs @ (v**2 * special.polygamma(1, x).sum(axis=1))
    return stats.chi2.sf(2 * M * mean / variance, 2 * mean**2 / variance)


def check_equal(report, expected, tolerance=1e-9):
    for name in ARRAYS:
        close(getattr(report, name), getattr(expected, name), tolerance)
    for name in ("wilks", "univariate", "box_m"):
        for own, theirs in zip(getattr(report, name), getattr(expected, name), strict=True):
            near(own, theirs, 100 * tolerance)


@pytest.mark.parametrize(
    ("sizes", "d"), [([30, 45, 60, 25], 5), ([9] * 7, 2), ([20, 30], 1), ([400, 350], 260)]
)
def test_every_figure_follows_its_formula(sizes, d):
    X, y = clouds(sizes, d, gap=0.5)
    n, K, report = len(y), len(sizes), da.summary(X + X[:, :1], y)
    X = X + X[:, :1]
    groups = [X[y == k] for k in range(K)]
    residuals = X - np.array([group.mean(axis=0) for group in groups])[y]
    W, T = residuals.T @ residuals, np.atleast_2d(np.cov(X.T)) * (n - 1)
    values = linalg.eigvalsh(T - W, W)[::-1][: min(d, K - 1)]
    near(report.eigenvalues, values)
    near(report.canonical_correlations**2, values / (1 + values))
    j, wilks = np.arange(len(values)), np.cumprod(1 / (1 + values[::-1]))[::-1]
    df = (d - j) * (K - 1 - j)
    rows, squares = n - 1 - (d + K) / 2, (d - j) ** 2 + (K - 1 - j) ** 2
    bartlett = -rows * np.log(wilks)
    near(report.wilks_chi_squared, [bartlett, df, stats.chi2.sf(bartlett, df)], 1e-7)
    t = np.sqrt([(a**2 - 4) / (b - 5) if b > 5 else 1 for a, b in zip(df, squares, strict=True)])
    df2 = rows * t - df / 2 + 1
    near(report.wilks, [wilks, df, stats.f.sf((wilks ** (-1 / t) - 1) * df2 / df, df, df2)], 1e-7)
    near(report.univariate[::2], stats.f_oneway(*groups), 1e-7)
    assert report.univariate.df == (K - 1, n - K)

    model = da.LDA(ddof=1, shrinkage=0).fit(X, y)
    close(report.centroids, model.transform(model.means_))
    scores = model.transform(residuals + model.priors_ @ model.means_)
    close(residuals / np.sqrt(np.diag(W) / (n - K)) @ report.standardized_coefficients, scores)
    close(report.structure, np.corrcoef(residuals.T, scores.T)[:d, d:])

    v = np.array(sizes) - 1
    logs = [np.linalg.slogdet(np.atleast_2d(np.cov(group.T)))[1] for group in groups]
    M, df = (n - K) * np.linalg.slogdet(W / (n - K))[1] - v @ logs, (K - 1) * d * (d + 1) / 2
    c = (np.sum(1 / v) - 1 / (n - K)) * (2 * d * d + 3 * d - 1) / (6 * (d + 1) * (K - 1))
    near(report.box_m_chi_squared, [M * (1 - c), df, stats.chi2.sf(M * (1 - c), df)], 1e-6)
    near(report.box_m, [M, df, box_tail(M, v, d)], 1e-6)


def test_fishers_irises_give_the_values_of_r():
    report = da.summary(*public_data("iris"))
    near(report.eigenvalues, [32.191929198278, 0.285391042623074])
    near(report.wilks.p_value[0], 1.36500583e-112, 1e-7)
    near(report.wilks_chi_squared.p_value, [8.87078481591568e-113, 5.78605013840018e-08])
    near(report.box_m[:2], [146.663249212512, 20])
    near(report.box_m_chi_squared.p_value, 3.35203417831758e-20)


def test_with_few_degrees_of_freedom_wilks_test_follows_the_exact_distribution():
    X, y = clouds([2] * 12, 11, gap=0)
    with pytest.warns(da.SmallSampleWarning):
        statistic, _, p_value = da.summary(X, y).wilks
    draws = (
        np.random.default_rng(0).beta((12 - np.arange(11)) / 2, 11 / 2, (20_000, 11)).prod(axis=1)
    )
    assert p_value[0] == pytest.approx(np.mean(draws <= statistic[0]), abs=0.03)


def test_a_tail_with_very_many_degrees_of_freedom():
    rng, d, K = np.random.default_rng(0), 100, 60
    rows, y = rng.normal(size=(1500 * K, d)), np.arange(1500 * K) % K
    M, _, p_value = da.summary(rows, y).box_m
    near(p_value, box_tail(M, np.full(K, 1499), d), 1e-4)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e6 + 0.1])
def test_fractional_weights_that_balance_the_classes_change_nothing(scale):
    report = da.summary(X, Y, scale / np.bincount(Y)[Y])
    check_equal(report, da.summary(X, Y))
    assert "Kish's effective" in str(report)


def test_statistics_know_that_a_weight_was_not_whole(tmp_path):
    weights = np.where(np.arange(len(Y)) < 2, 0.5, 3)
    weights = weights[np.argsort(np.argsort(Y, kind="stable"))]  # each class's total is whole
    expected = da.summary(X, Y, weights)
    sizes = np.bincount(Y, weights) ** 2 / np.bincount(Y, weights**2)
    close(expected.univariate.df, (3, sizes.sum() - 4))
    stream = da.QDA()
    for row, label, weight in zip(X, Y, weights, strict=True):
        stream.learn_one(row, label, sample_weight=weight)
    stream.save(tmp_path / "m.dsc")
    parts = [da.ClassStatistics().update(X[own], Y[own], weights[own]) for own in (Y < 1, Y > 0)]
    for statistics in (sum(parts), sum(parts[::-1]), da.load(tmp_path / "m.dsc").statistics_):
        check_equal(da.summary(statistics), expected)


@pytest.mark.parametrize(
    ("options", "value", "message"),
    [({"missing": "marginalize"}, np.nan, "missing values"), ({"robust": True}, 99, "outliers")],
)
def test_statistics_that_are_not_those_of_the_rows_are_refused(options, value, message, tmp_path):
    rows = X.copy()
    rows[7, 2] = value
    model = da.QDA(**options).fit(rows, Y)
    model.save(tmp_path / "m.dsc")
    clean = da.ClassStatistics().update(X, Y + 1)
    for statistics in (
        model.statistics_,
        clean + model.statistics_,
        model.statistics_ + clean,
        pickle.loads(pickle.dumps(model.statistics_)),
        da.load(tmp_path / "m.dsc").statistics_,
    ):
        with pytest.raises(ValueError, match=f"{message}.*permutation_test"):
            da.summary(statistics)


def test_a_fit_that_estimated_nothing_has_a_summary():
    check_equal(da.summary(da.QDA(missing="marginalize").fit(X, Y).statistics_), da.summary(X, Y))


def test_weights_statistics_frames_and_dask_agree():
    weights = np.arange(len(Y)) % 4
    expected = da.summary(X.repeat(weights, 0), Y.repeat(weights))
    halves = [da.ClassStatistics().update(X[i::2], Y[i::2], weights[i::2]) for i in range(2)]
    declared = da.QDA().partial_fit(X, Y, classes=range(-1, 5), sample_weight=weights)
    for report in (
        da.summary(pd.DataFrame(X), pd.Series(Y), weights),
        da.summary(*(dask.array.from_array(a, 50) for a in (X, Y, weights))),
        da.summary(sum(halves)),
        da.summary(declared.statistics_),
        pickle.loads(pickle.dumps(expected)),
    ):
        check_equal(report, expected)
        assert "240 rows, 5 features and 4 classes" in str(report)


def test_units_and_offsets_do_not_matter():
    exact = (X * 256).round() / 256
    check_equal(
        da.summary((exact + 2.0**30) * 2.0 ** np.array([-400, 0, 9, 1, 400]), Y),
        da.summary(exact, Y),
    )


def test_collinear_columns_are_dropped_and_named():
    frame = pd.DataFrame(X, columns=list("abcde")).assign(twin=X[:, 1] * 3, level=0.1)
    with pytest.warns(da.CollinearityWarning, match="twin.*level"):
        report = da.summary(frame, Y)
    plain = da.summary(X, Y)
    near(report.wilks, plain.wilks)
    near(report.box_m, plain.box_m)
    same(report.standardized_coefficients[5:], np.zeros((2, 3)))
    close(report.structure[5], plain.structure[1])
    assert np.isnan(
        [*report.structure[6], report.univariate.statistic[6], report.univariate.p_value[6]]
    ).all()
    assert "from the axes and their tests: twin, level." in str(report)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (clouds([40, 4], 4), "class 1 is singular, as it has 4 row(s) for 4 features"),
        (clouds([40, 1], 1), "class 1 is singular"),
        ((np.c_[X, np.sin(X[:, 0]) * (Y != 2)], Y), "class 2 is singular, as column 5"),
        ((da.ClassStatistics("pooled").update(X, Y),), "statistics are pooled"),
    ],
)
def test_the_table_says_why_there_is_no_box_test(given, reason):
    report = da.summary(*given)
    assert report.box_m is None
    assert reason in str(report)


def test_names_stay_text():
    frame = pd.DataFrame(X, columns=["<script>", "a&b", "$x$", "two\nlines", "\x1b[2J"])
    report = da.summary(frame, np.array(["<b>", "p", "q", "r"])[Y])
    assert all(line.isprintable() for line in str(report).split("\n"))
    assert "'two\\nlines'" in str(report)
    page = report._repr_html_()
    assert "<th>&lt;script&gt;</th>" in page
    assert "<b>" not in page


def test_long_tables_keep_the_strongest_features():
    X, y = clouds([300] * 9, 70, gap=0)
    X[:, 69] += y
    text = str(da.summary(X, y))
    assert all(words in text for words in ("column 69", "60 of 70 features", "6 of 8 axes"))


def test_a_suppressor_is_among_the_printed_coefficients():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    rows = rng.normal(size=(2000, 80)) + 0.3 * y[:, None]
    rows[:, 79] = 5 * rng.normal(size=1000).repeat(2)
    rows[:, 0] += rows[:, 79] + 3 * y
    f_table, rest = str(da.summary(rows, y)).split("Standardised")
    assert "column 79" not in f_table
    assert "column 79" in rest.split("Structure")[0]


def test_equal_means_have_nothing_to_show():
    report = da.summary([[0], [2], [-1], [3]], [0, 0, 1, 1])
    same([*report.eigenvalues, *report.wilks.p_value, *report.univariate.p_value], [0, 1, 1])
    assert " nan" not in str(report)


def test_doubtful_tests_get_a_warning():
    with pytest.warns(da.SmallSampleWarning, match="18 degrees of freedom for 12"):
        assert "18 degrees of freedom for 12" in str(da.summary(*clouds([10, 10], 12)))
    rare = np.arange(len(Y)) < 16
    with pytest.warns(UserWarning, match="balance the classes"):
        assert "balance" in str(da.summary(X, rare, np.where(rare, 9, 1)))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (clouds([4, 4], 7), "8 rows in 2 classes are too few for 7"),
        (clouds([4, 4], 20_000), "8 rows in 2 classes are too few for 20000"),
        ((np.c_[X, Y], Y), "column 5 separates.*leave it out"),
        ((X * 0, Y), "every column is constant"),
        ((X, Y * 0), "1 class"),
        ((X[:2], [0, 1]), "no variation within a class"),
        ((X, Y, Y * 0), "every sample_weight is zero"),
        ((X,), "requires y"),
        (
            (X * [1, np.nan, 1, 1, 1], Y),
            "NaN.*row 0, column 1; remove the row, or fill in the value$",
        ),
        ((da.ClassStatistics(),), "no rows"),
        ((da.ClassStatistics().update(X, Y), Y), "pass them alone"),
        ((da.ClassStatistics("diagonal").update(X, Y),), "per_class"),
    ],
)
def test_what_has_no_tables_says_why(given, message):
    with pytest.raises(ValueError, match=message):
        da.summary(*given)

"""A batch is cut up by its shape and layout. No way of cutting it may show in the result."""

import numpy as np
import pytest

import discriminant as da
from support import close, clouds, same

pytestmark = pytest.mark.kernel

SHAPES = {
    "many tasks": (da.QDA, [150_000, 70_000, 9], 3),
    "many classes": (da.LDA, [3] * 900, 37),
    "many scatters": (da.QDA, [60] * 150, 19),
    "one scatter in strips": (da.LDA, [700, 500, 1], 777),
    "several scatters in strips": (da.QDA, [900, 700, 800], 431),
    "one strip, and one class above all": (da.QDA, [9000] + [200] * 17, 181),
    "very wide diagonals": (da.NaiveQDA, [40, 35], 9001),
}
LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "reversed float32": lambda X: X.astype(np.float32)[:, ::-1],
}


def plain_moments(Model, X, y, weights):
    means = np.array([np.average(X[y == k], 0, weights[y == k]) for k in range(y.max() + 1)])
    residuals = (X - means[y]) * np.sqrt(weights)[:, None]
    if Model is da.LDA:
        return means, residuals.T @ residuals / weights.sum()
    parts = [residuals[y == k] / np.sqrt(weights[y == k].sum()) for k in range(len(means))]
    return means, [(r**2).sum(axis=0) if Model is da.NaiveQDA else r.T @ r for r in parts]


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", SHAPES)
def test_moments_are_right_and_free_of_the_thread_count(shape, layout):
    Model, sizes, features = SHAPES[shape]
    X, y = clouds(sizes, features)
    X = LAYOUTS[layout](X + 1000)
    weights = np.ones(len(y)) if layout == "rows" else 1.0 + np.arange(len(y)) % 3
    given = None if layout == "rows" else weights
    one, many = (Model(shrinkage=0, n_threads=t).fit(X, y, given) for t in (1, 23))
    means, covariance = plain_moments(Model, X.astype(float), y, weights)
    close(one.means_, means, 1e-12)
    close(one.covariance_, covariance, 1e-10)
    same(many.covariance_, one.covariance_)
    same(many.decision_function(X[:50]), one.decision_function(X[:50]))


def test_whole_runs_of_rows_may_lack_weight():
    X, y = clouds([1500, 1500], 777)
    weights = 1.0 * (np.arange(3000) >= 1200)
    close(da.LDA().fit(X, y, weights).covariance_, da.LDA().fit(X[1200:], y[1200:]).covariance_)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fit_names_the_first_bad_cell(shape):
    Model, sizes, features = SHAPES[shape]
    X, y = clouds(sizes, features)
    X[[len(X) // 2, -1], [features - 1, 0]] = np.nan
    with pytest.raises(ValueError, match=f"row {len(X) // 2}, column {features - 1}"):
        Model(n_threads=5).fit(X, y)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_scoring_names_a_bad_row_wherever_it_lies_among_the_tiles(method):
    X, y = clouds([400, 331], 3)
    score = getattr(da.QDA().fit(X, y), method)
    for row in range(0, len(X), 5):
        rows = X.copy()
        rows[row:, 1] = np.inf
        with pytest.raises(ValueError, match=f"row {row}, column 1"):
            score(rows)


@pytest.mark.parametrize(
    "classes", [[0, 1, 2], [-(2**63), -1, 2**63 - 1], [5, 255, 256], [1, 2**32, 2**32 + 1]]
)
def test_integer_labels_of_any_size_are_told_apart(classes):
    X, y = clouds([700, 500, 3], 2)
    model = da.LDA().fit(X, np.array(classes)[y])
    same(model.classes_, classes)
    same(model.means_, da.LDA().fit(X, np.array(["a", "b", "c"])[y]).means_)

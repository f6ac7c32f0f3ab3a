"""Large models choose a class in single precision first. That must never change the choice."""

import numpy as np
import pytest

import discriminant as da
from support import clouds, same

pytestmark = pytest.mark.kernel

each_large_model = pytest.mark.parametrize(
    ("Model", "classes", "features"),
    [
        (da.QDA, 9, 29),
        (da.QDA, 2, 70),
        (da.QDA, 30, 3),
        (da.LDA, 45, 21),
        (da.NaiveLDA, 33, 5),
        (da.LDA, 11, 13),
        (da.LDA, 4, 59),
    ],
)


def chosen_by_scores(model, X):
    scores = model.decision_function(X)
    return scores.argmax(axis=1) if scores.ndim == 2 else 1 * (scores > (model.threshold or 0))


def screened(model, rows):
    """How many rows single precision settles, which no result shows."""
    return model._model().core.count_screened(rows)


def rows_near_borders(model, X):
    """Rows that close in on a change of class, from both sides, to a millionth of a millionth."""
    inside, outside = X[:150], X[150:300]
    own, steps = chosen_by_scores(model, inside), []
    for _ in range(40):
        steps.append((inside + outside) / 2)
        stays = (chosen_by_scores(model, steps[-1]) == own)[:, None]
        inside, outside = np.where(stays, steps[-1], inside), np.where(stays, outside, steps[-1])
    return np.vstack(steps)


def check_choices(model, X):
    """Returns the share of the rows that the screen settled."""
    near = rows_near_borders(model, X)
    # Among many plain rows, since a batch that is mostly in doubt is hardly screened.
    rows = np.vstack([near, np.resize(X, (8 * len(near) + 7, X.shape[1]))])
    rows = np.random.default_rng(0).permutation(rows)
    for layout in (rows, np.asfortranarray(rows)):
        same(model.predict(layout), chosen_by_scores(model, rows))
    same(model.predict(near), chosen_by_scores(model, near))
    near = near[: 30 * 150 : 3]  # closer in, the one-row kernel's own rounding could decide
    same([model.predict_one(x) for x in near], chosen_by_scores(model, near))
    same([model.predict(x[None])[0] for x in near], chosen_by_scores(model, near))
    return screened(model, rows) / len(rows)


CHANGES = {
    "plain": lambda X, y: X,
    "units beyond float32": lambda X, y: X * np.logspace(-100, 100, X.shape[1]),
    "offset": lambda X, y: X + 1e3,
    "nearly collinear": lambda X, y: X + 300 * X[:, :1],
    "distant class": lambda X, y: X + 30 * (y == 0)[:, None],
    "dead column": lambda X, y: np.c_[X, np.ones(len(X))],
}


@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@each_large_model
@pytest.mark.parametrize("change", CHANGES)
def test_choices_near_a_border_are_those_of_double_precision(Model, classes, features, change):
    X, y = clouds([200] * classes, features)
    X = CHANGES[change](X, y)
    assert 0.5 < check_choices(Model().fit(X, y), X) < 1


@each_large_model
def test_choices_far_from_the_classes(Model, classes, features):
    X, y = clouds([200] * classes, features)
    model = Model().fit(X, y)
    assert check_choices(model, 1e3 * X) > 0.5
    for scale in (1e9, 1e19, 1e30, 1e100):
        same(model.predict(scale * X), chosen_by_scores(model, scale * X))
        assert model.predict_one(scale * X[0]) == chosen_by_scores(model, scale * X[:1])[0]


@each_large_model
def test_priors_count_even_if_zero_or_tiny(Model, classes, features):
    X, y = clouds([200] * classes, features)
    priors = np.r_[0, np.logspace(-200, 0, classes - 1)]
    for first in (0, 1e-3):
        priors[0] = first
        settled = check_choices(Model(priors=priors / priors.sum()).fit(X, y), X)
        assert settled > 0.5 or (classes, first) == (2, 0)  # one class is then left


@pytest.mark.parametrize("threshold", [-3, 2.5, 1e300, np.inf, -np.inf])
def test_a_threshold_counts(threshold):
    X, y = clouds([300, 300], 70)
    settled = check_choices(da.QDA(threshold=threshold).fit(X, y), X)
    assert settled > 0.5 if abs(threshold) < 10 else settled == 0


@pytest.mark.parametrize(("classes", "features"), [(9, 29), (2, 70)])
def test_a_large_quadratic_model_screens_single_rows(classes, features):
    X, y = clouds([200] * classes, features)
    model = da.QDA().fit(X, y)
    near = rows_near_borders(model, X)
    assert np.mean([screened(model, x[None]) for x in X[:100]]) > 0.9
    assert np.mean([screened(model, x[None]) for x in near[-150:]]) < 0.9


def test_small_models_and_costs_are_not_screened():
    X, y = clouds([200] * 9, 29)
    assert screened(da.LDA().fit(X, y), X) == 0  # too few rows to pay for narrowing
    assert screened(da.QDA(costs=1 - np.eye(9)).fit(X, y), X) == 0


@each_large_model
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_the_first_bad_row_is_named(Model, classes, features, bad):
    X, y = clouds([200] * classes, features)
    model = Model().fit(X, y)
    rows = np.resize(X, (50_000, features)).astype(np.float32)
    same(model.predict(rows), chosen_by_scores(model, rows))
    rows[[777, 40_000], [2, 0]] = bad
    with pytest.raises(ValueError, match="row 777, column 2"):
        model.predict(rows)
    with pytest.raises(ValueError, match="column 2"):
        model.predict_one(rows[777])


@pytest.mark.parametrize("temperature", [1e-6, 1e6])
@pytest.mark.parametrize(("Model", "classes", "features"), [(da.QDA, 2, 70), (da.LDA, 45, 21)])
def test_a_temperature_does_not_move_the_bound(Model, classes, features, temperature):
    X, y = clouds([400, *[300] * (classes - 1)], features)
    threshold = 0.5 / temperature if classes == 2 else None
    assert check_choices(Model(temperature=temperature, threshold=threshold).fit(X, y), X) > 0.8

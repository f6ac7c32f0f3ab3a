"""The core against the plain reference, over shapes, layouts and options."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import discriminant as da
from discriminant import reference
from support import ESTIMATORS, GAUSSIANS, close, clouds, each_estimator, same, uses_other_threads

pytestmark = pytest.mark.kernel


def unaligned(X):
    copy = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    copy[:] = X
    return copy


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "Fortran, every other row": lambda X: np.asfortranarray(np.repeat(X, 2, axis=0))[::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
}


@st.composite
def problems(draw, classes=(2, 3, 5, 9, 17)):
    features = draw(st.integers(1, 40) | st.sampled_from([47, 48, 49, 64, 97, 130, 261]))
    count = draw(st.sampled_from([k for k in classes if k <= 3 or features < 50]))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    X, y = clouds(3 * features + rng.integers(8, 300, count), features, rng.integers(1000))
    X = X.astype(draw(st.sampled_from([np.float64, np.float32])))
    weights = rng.choice([0, 0.3, 1, 1, 2.5], len(y)) if draw(st.booleans()) else None
    return LAYOUTS[draw(st.sampled_from(list(LAYOUTS)))](X), y, weights


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
@pytest.mark.parametrize("kind", GAUSSIANS)
@given(problem=problems(), data=st.data())
def test_gaussian_models(kind, problem, data):
    X, y, weights = problem
    priors = np.arange(1, y.max() + 2) / np.arange(1, y.max() + 2).sum()
    choices = {
        "ddof": [0, 1],
        "priors": [None, priors],
        "shrinkage": [None, 0] if "naive" in kind else [None, 0, 0.3, 1, "auto"],
        "shrinkage_target": ["diagonal", "identity"],
        "pooling": [0, 0.4, 1],
    }
    known = GAUSSIANS[kind]().get_params()
    options = {k: data.draw(st.sampled_from(v)) for k, v in choices.items() if k in known}
    model = GAUSSIANS[kind](**options).fit(X, y, sample_weight=weights)
    plain = reference.fit(kind, X, y, sample_weight=weights, **options)
    close(model.means_, plain.means)
    close(model.priors_, plain.priors)
    close(np.broadcast_to(model.covariance_, plain.covariances.shape), plain.covariances)

    rows = X[: data.draw(st.integers(1, 80))]
    want = reference.log_posterior(plain, rows)
    close(model.predict_log_proba(rows), want)
    close(model.predict_proba(rows), np.exp(want))
    close(model.predict_proba_one(rows[-1]), np.exp(want[-1]))
    same(model.predict(rows), want.argmax(axis=1))
    same([model.predict_one(x) for x in rows], want.argmax(axis=1))
    scores = model.decision_function(rows)
    close(np.diff(scores) if scores.ndim == 2 else scores[:, None], np.diff(want))
    if kind.endswith("lda"):
        close(rows @ model.coef_.T + model.intercept_, scores.reshape(len(rows), -1))


@given(problem=problems(classes=(2,)), within=st.sampled_from(["sum", "pooled"]))
def test_fisher(problem, within):
    X, y, weights = problem
    model = da.FisherDiscriminant(within=within, threshold=0.1).fit(X, y, sample_weight=weights)
    w, criterion, midpoint = reference.fisher(X, y, within=within, sample_weight=weights)
    close(model.direction_, w)
    close([model.criterion_, model.threshold_], [criterion, midpoint + 0.1])
    close(model.transform(X)[:, 0], X @ w)
    close(model.decision_function(X), X @ w - midpoint)
    same(model.predict(X), X @ w > midpoint + 0.1)


@given(problem=problems(), shrinkage=st.sampled_from([None, 0.2, "auto"]))
def test_projection_whitens_and_diagonalises(problem, shrinkage):
    X, y, weights = problem
    model = da.LDA(shrinkage=shrinkage).fit(X, y, sample_weight=weights)
    axes, centres = model.scalings_, model.transform(model.means_)
    assert axes.shape == (X.shape[1], min(X.shape[1], y.max()))
    close(axes.T @ model.covariance_ @ axes, np.eye(axes.shape[1]))
    close(model.transform(X), (X - model.priors_ @ model.means_) @ axes)
    between = (centres.T * model.priors_) @ centres
    close(between / between.trace(), np.diag(model.explained_variance_ratio_))
    assert (np.diff(model.explained_variance_ratio_) <= 0).all()
    assert (centres[0] < 0).all()


@pytest.mark.parametrize("layout", LAYOUTS)
@each_estimator
def test_layout_and_position_change_no_bit(Model, layout):
    X, y = clouds([300, 200], 13)
    want = Model().fit(X, y).decision_function(X)
    arranged = LAYOUTS[layout](X)
    model = Model().fit(arranged, y)
    same(model.decision_function(arranged), want)
    same(model.decision_function(arranged[7:12]), want[7:12])


@pytest.mark.parametrize(("rows", "features"), [(150_000, 9), (12_000, 150)])
@each_estimator
def test_thread_count_changes_no_bit(Model, rows, features):
    X, y = clouds([rows, rows // 2], features)
    weights = np.arange(len(y)) % 3
    one, *others = (
        Model(n_threads=t).fit(X, y, sample_weight=weights).decision_function(X) for t in (1, 2, 7)
    )
    for scores in others:
        same(scores, one)
    model = Model(n_threads=2)
    assert uses_other_threads(lambda: model.fit(X, y, sample_weight=weights))
    assert uses_other_threads(lambda: model.decision_function(X))


@pytest.mark.parametrize("Model", [da.LDA, da.NaiveLDA, da.NaiveQDA])
def test_many_classes(Model):
    X, y = clouds([12] * 150, 4, gap=3)
    report = reference.compare(Model(), X, y)
    assert report.max_posterior_error < 1e-9
    assert report.label_mismatches == 0
    model = Model().fit(X, y)
    same([model.predict_one(x) for x in X[:50]], model.predict(X[:50]))
    close(model.predict_proba_one(X[0]), model.predict_proba(X[:1])[0])


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_compare_reports_agreement_and_disagreement(kind):
    class Misreading(ESTIMATORS[kind]):
        def fit(self, X, y, **options):
            return super().fit(X + 0.5 * y[:, None], y, **options)

    X, y = clouds([90, 60], 4)
    error, mismatches = reference.compare(ESTIMATORS[kind](threshold=0.3), X + 1e9, y)
    assert error < 1e-9
    assert mismatches == 0
    error, mismatches = reference.compare(Misreading(), X, y)
    assert error > 0.01
    assert mismatches > 0

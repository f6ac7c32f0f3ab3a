"""Awkward data on which a model exists, against extended precision."""

import warnings

import numpy as np
import pytest

import discriminant as da
from support import GAUSSIANS, close, clouds, each_gaussian, same

pytestmark = [
    pytest.mark.kernel,
    pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="long double is not wider"),
]


def exact_log_posterior(kind, X, y, rows):
    """Gram-Schmidt on the residuals in long double, so that no covariance is ever formed."""
    X, rows = X.astype(np.longdouble), rows.astype(np.longdouble)
    residuals, deviations = [], []
    for k in range(y.max() + 1):
        origin = np.median(X[y == k], axis=0)
        mean = (X[y == k] - origin).mean(axis=0)
        residuals.append(X[y == k] - origin - mean)
        deviations.append(rows - origin - mean)
    scores = []
    for k, z in enumerate(deviations):
        basis = np.vstack(residuals) if kind.endswith("lda") else residuals[k].copy()
        score = np.log(np.longdouble(len(residuals[k])))
        for j in range(X.shape[1]):
            sd = np.sqrt((basis[:, j] ** 2).mean())
            basis[:, j] /= sd
            z[:, j] /= sd
            score = score - np.log(sd) - z[:, j] ** 2 / 2
            if not kind.startswith("naive"):
                overlap = basis[:, j] @ basis[:, j + 1 :] / len(basis)
                basis[:, j + 1 :] -= np.outer(basis[:, j], overlap)
                z[:, j + 1 :] -= np.outer(z[:, j], overlap)
        scores.append(score)
    scores = np.array(scores).T
    scores -= scores.max(axis=1, keepdims=True)
    return (scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))).astype(float)


def squeezed(X, condition):
    rotation = np.linalg.qr(np.random.default_rng(3).normal(size=(X.shape[1],) * 2))[0]
    return X * np.geomspace(1, condition**-0.5, X.shape[1]) @ rotation


def with_outlier(X, row):
    X = X.copy()
    X[row, 1] = 1e9
    return X


DISTORTIONS = {
    "timestamps": lambda X, y: X + 1.8e12,
    "mixed offsets": lambda X, y: X + [0, -1e11, 1e5, 0, 3e9],
    "mixed units": lambda X, y: X * np.geomspace(1e-140, 1e140, 5),
    "tiny": lambda X, y: X * 1e-150,
    "huge": lambda X, y: X * 1e150,
    "float32 with an offset": lambda X, y: (X + 2e4).astype(np.float32),
    "condition 1e8": lambda X, y: squeezed(X, 1e8),
    "outlying first row": lambda X, y: with_outlier(X, 0),
    "outlying last row": lambda X, y: with_outlier(X, -1),
    "one far class": lambda X, y: X + 1e7 * (y == 0)[:, None],
    "drift": lambda X, y: X + np.outer(1.7e9 + np.arange(len(y)), [1, 0, 0, 0, 0]),
}


@pytest.mark.parametrize("sizes", [(900, 700), (900, 700, 500), (60_000, 12, 40)])
@pytest.mark.parametrize("name", DISTORTIONS)
@pytest.mark.parametrize("kind", GAUSSIANS)
def test_posteriors_are_right_to_1e_6(kind, name, sizes):
    X, y = clouds(sizes, 5)
    X = DISTORTIONS[name](X, y)
    rows = np.vstack([X[y == k][1:60] for k in range(len(sizes))])
    want = exact_log_posterior(kind, X, y, rows)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", da.IllConditionedWarning)
        model = GAUSSIANS[kind](shrinkage=0).fit(X, y)
    close(model.predict_proba(rows), np.exp(want), 1e-6)
    close(model.predict_log_proba(rows), want, 1e-5)
    close([model.predict_proba_one(x) for x in rows], np.exp(want), 1e-6)


@pytest.mark.parametrize("kind", GAUSSIANS)
def test_log_posteriors_far_into_the_tails(kind):
    X, y = clouds([200, 150, 100], 5)
    rows = X[:100] * np.geomspace(10, 1e100, 100)[:, None]
    got = GAUSSIANS[kind]().fit(X, y).predict_log_proba(rows)
    assert np.isfinite(got).all()
    if kind.endswith("lda"):  # the squares in the oracle would cancel any further out
        rows, got = rows[:6], got[:6]
    close(got, exact_log_posterior(kind, X, y, rows), 1e-8)


def test_a_near_certain_class_keeps_its_log_posterior():
    model = da.LDA().fit([[-2], [0], [0], [2]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_log_proba([[50]]), [[-100, -np.exp(-100)]], 1e-12)


@pytest.mark.parametrize("condition", [1e9, 1e10, 1e11, 1e13, 1e16])
@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_ill_conditioning_is_accurate_or_announced(kind, condition):
    X, y = clouds([400, 300, 200], 5)
    X = squeezed(X, condition)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        got = GAUSSIANS[kind]().fit(X, y).predict_proba(X)
    if condition <= 1e13:
        assert not caught
        close(got, np.exp(exact_log_posterior(kind, X, y, X)), 1e-6)
    else:
        assert [w.category for w in caught] == [da.CollinearityWarning]


@pytest.mark.parametrize(("scale", "fault"), [(1e160, "overflow"), (1e-170, "underflow")])
@each_gaussian
def test_squares_out_of_range_are_refused(Model, scale, fault):
    X, y = clouds([40, 30], 3)
    with pytest.raises(ValueError, match=f"column 1 {fault}"):
        Model().fit(X * [1, scale, 1], y)


def test_a_score_that_overflows_is_refused():
    model = da.QDA().fit(*clouds([40, 30], 2))
    with pytest.raises(ValueError, match="row 1 lies so far"):
        model.predict_proba([[0, 0], [1e200, 0]])


@each_gaussian
def test_rows_without_weight_are_never_read(Model):
    X, y = clouds([300, 200], 4)
    kept = np.arange(500) % 3 > 0
    junk = np.where(kept[:, None], X, [1e300, np.nan, np.inf, -9999])
    same(
        Model().fit(junk, y, sample_weight=kept).means_,
        Model().fit(X, y, sample_weight=kept).means_,
    )
    close(
        Model().fit(junk, y, sample_weight=kept).covariance_,
        Model().fit(X[kept], y[kept]).covariance_,
    )


@each_gaussian
def test_a_zero_prior_rules_a_class_out(Model):
    X, y = clouds([50, 40, 30], 3)
    model = Model(priors=[0, 0.5, 0.5]).fit(X, y)
    assert not model.predict_proba(X)[:, 0].any()
    assert not np.isnan(model.predict_log_proba(X)).any()
    assert model.predict(X).min() == 1

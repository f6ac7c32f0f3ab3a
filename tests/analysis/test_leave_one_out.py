"""Leave-one-out equals refitting."""

import warnings

import numpy as np
import pytest

import discriminant as da
from support import (
    GAUSSIANS,
    R_VALUES,
    close,
    clouds,
    each_gaussian,
    public_data,
    same,
    uses_other_threads,
)

pytestmark = pytest.mark.kernel


def refitted(model, X, y):
    counts = np.bincount(y)
    posteriors = np.zeros((len(y), len(counts)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for i in range(len(y)):
            left = np.unique(np.delete(y, i))
            priors = (counts if model.priors is None else np.array(model.priors))[left]
            refit = type(model)(**{**model.get_params(), "priors": priors / priors.sum()})
            refit.fit(np.delete(X, i, axis=0), np.delete(y, i))
            posteriors[i, left] = refit.predict_proba(X[[i]])[0]
    return posteriors


@pytest.mark.parametrize("priors", ["default", "equal"])
@pytest.mark.parametrize(("method", "ddof"), [("mle", 0), ("moment", 1)])
@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("name", R_VALUES)
def test_mass(name, kind, method, ddof, priors):
    want = R_VALUES[name][f"{kind}_{method}_{priors}"]["leave_one_out"]
    given = [1 / len(want[0])] * len(want[0]) if priors == "equal" else None
    got = da.leave_one_out(GAUSSIANS[kind](ddof=ddof, priors=given), *public_data(name))
    close(got[R_VALUES[name]["rows"]], want)


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
@pytest.mark.parametrize(
    ("Model", "options"),
    [
        (Model, options)
        for Model in GAUSSIANS.values()
        for options in [
            {},
            {"ddof": 1, "priors": [0.2, 0.5, 0.3]},
            {"shrinkage": 0},
            {"shrinkage": 0.2},
            {"shrinkage": "auto"},
            {"pooling": 0.3},
        ]
        if options.keys() <= Model().get_params().keys()
        and not ("Naive" in Model.__name__ and options.get("shrinkage"))
    ],
)
@pytest.mark.parametrize("features", [1, 9])
def test_it_equals_refitting(Model, options, features):
    X, y = clouds([40, 25, 17], features)
    X = np.asfortranarray(X + 1e9)
    X[3, 0] += 1e7  # a row that carries nearly all of a column's scatter
    close(da.leave_one_out(Model(**options), X, y), refitted(Model(**options), X, y))


def flat_but_for_one_row(X, y):
    return np.c_[X, np.arange(len(y)) == 5], y


SINGULAR = {
    "a column with one other value": lambda: flat_but_for_one_row(*clouds([20, 15], 3)),
    "a class that is only just large enough": lambda: clouds([30, 4], 3),
    "a class of two": lambda: clouds([30, 2], 1),
    "a class of one": lambda: clouds([20, 1, 15], 3),
    "more features than rows": lambda: clouds([6, 7], 15),
    "a duplicate column": lambda: (clouds([20, 15], 2)[0][:, [0, 1, 0]], clouds([20, 15], 2)[1]),
}


@pytest.mark.parametrize(("shrinkage", "ddof"), [(0, 0), (0, 1), (None, 0)])
@pytest.mark.parametrize("case", SINGULAR)
@each_gaussian
def test_it_equals_refitting_where_that_is_singular(Model, case, shrinkage, ddof):
    (X, y), model = SINGULAR[case](), Model(shrinkage=shrinkage, ddof=ddof)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        got = da.leave_one_out(model, X, y)
    if Model is da.QDA and shrinkage == 0:
        assert caught, "every case should be singular for the fullest model"
    close(got, refitted(model, X, y), 1e-7)


@pytest.mark.parametrize(
    ("Model", "sizes", "features"),
    [
        *((Model, [60, 2, 55], 4) for Model in GAUSSIANS.values()),
        *((Model, [2, 2, 2], 4) for Model in GAUSSIANS.values()),
        # One row from ample, and exactly ample, so that the refits lie on both sides.
        *((da.LDA, [7, n], 4) for n in (11, 12)),
        *((da.QDA, [30, n], 4) for n in (15, 16)),
        *((da.NaiveLDA, [7, n], 4) for n in (11, 12)),
        *((da.NaiveQDA, [30, n], 4) for n in (17, 18)),
    ],
)
def test_it_equals_refitting_as_the_regularisation_changes(Model, sizes, features):
    X, y = clouds(sizes, features)
    X += X[:, :1]
    close(da.leave_one_out(Model(), X, y), refitted(Model(), X, y))


def test_a_singular_refit_is_announced_once_or_refused():
    X, y = clouds([30, 4], 3)
    labels, row = np.array(["rest", "grip"])[y], y.argmax()
    with pytest.warns(da.SingularCovarianceWarning, match=f"4 row.*row {row}:.*'grip'") as caught:
        da.leave_one_out(da.QDA(shrinkage=0), X, labels)
    assert len(caught) == 1
    with pytest.raises(da.SingularCovarianceError, match=f"without row {row}, .*'grip'"):
        da.leave_one_out(da.QDA(on_singular="raise"), X, labels)


@pytest.mark.parametrize(("rows", "shrinkage"), [(40_000, None), (300, 0.1)])
def test_thread_count_changes_no_bit(rows, shrinkage):
    X, y = clouds([rows, rows], 12)
    same(*(da.leave_one_out(da.QDA(shrinkage=shrinkage, n_threads=t), X, y) for t in (1, 3)))
    threaded = da.QDA(shrinkage=shrinkage, n_threads=3)
    assert uses_other_threads(lambda: da.leave_one_out(threaded, X, y))


def test_fisher_is_refused():
    with pytest.raises(TypeError, match="LDA"):
        da.leave_one_out(da.FisherDiscriminant(), *clouds([9, 9], 2))


def test_the_pooled_area_is_biased_low_on_noise():
    """The figure in docs/validation.md."""
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    areas = [
        da.roc_auc(y, da.leave_one_out(da.LDA(), rng.normal(size=(30, 5)), y)[:, 1])
        for _ in range(2000)
    ]
    assert np.mean(areas) == pytest.approx(0.47, abs=0.005)


@pytest.mark.filterwarnings("ignore::discriminant.SingularCovarianceWarning")
@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@pytest.mark.parametrize(("shrinkage", "ddof"), [(0, 0), (0, 1), (None, 1)])
@pytest.mark.parametrize("sizes", [[60, 1, 50], [3, 40, 2, 9], [13, 70, 1], [5, 30, 1]])
@pytest.mark.parametrize("Model", [da.QDA, da.NaiveQDA])
def test_it_equals_refitting_beside_classes_that_need_repair(Model, sizes, shrinkage, ddof):
    X, y = clouds(sizes, 3)
    X = np.c_[X + 1e5, np.full(len(y), 0.1)]
    model = Model(shrinkage=shrinkage, ddof=ddof)
    close(da.leave_one_out(model, X, y), refitted(model, X, y), 1e-8)


@pytest.mark.filterwarnings("ignore:The robust fit left out")
@each_gaussian
@pytest.mark.parametrize(
    "feature", ["weights", "fractions", "weightless NaN", "missing", "robust", "pooling"]
)
def test_leaving_one_out_is_a_fold_for_each_row(Model, feature):
    X, y = clouds([20, 25, 22], 3)
    rng, options, weights = np.random.default_rng(0), {"priors": [0.3, 0.3, 0.4]}, None
    if feature == "missing":
        options["missing"], X[::6, 1] = "marginalize", np.nan
    elif feature == "robust":
        options["robust"], X[::17] = True, X[::17] + 40
    else:
        weights = (
            rng.uniform(0.2, 3, len(y)) if feature == "fractions" else rng.integers(0, 4, len(y))
        )
    if feature == "weightless NaN":
        X[weights == 0, 0] = np.nan
    if feature == "pooling" and Model in (da.QDA, da.NaiveQDA):
        options["pooling"] = 0.3
    model = Model(ddof=1, **options)
    posteriors = da.leave_one_out(model, X, y, sample_weight=weights)
    for i in range(0, len(y), 3):
        others = np.where(np.arange(len(y)) == i, 0, 1 if weights is None else weights)
        unread = feature == "weightless NaN" and weights[i] == 0
        expected = model.priors if unread else model.fit(X, y, others).predict_proba(X[[i]])[0]
        close(posteriors[i], expected, 1e-6)


def test_a_label_without_weight_has_no_column():
    X, y = clouds([20, 20, 20], 2)
    close(
        da.leave_one_out(da.LDA(), X, y, y != 1)[y != 1],
        da.leave_one_out(da.LDA(), X[y != 1], y[y != 1]),
    )

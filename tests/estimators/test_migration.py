"""What docs/migration.md says holds against the installed scikit-learn."""

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_curve
from sklearn.model_selection import FixedThresholdClassifier, LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import discriminant as da
from support import close, clouds, same

VERSION = tuple(int(part) for part in sklearn.__version__.split(".")[:2])
SVD_DDOF = 1 if VERSION < (1, 9) else 0
PRIORS = [0.2, 0.3, 0.5]
X, y = clouds([30, 20, 12], 4)

each_pair = pytest.mark.parametrize(
    ("Ours", "Theirs"),
    [(da.LDA, LinearDiscriminantAnalysis), (da.QDA, QuadraticDiscriminantAnalysis)],
)


def posteriors(model):
    return model.fit(X, y).predict_proba(X)


def differ(first, second):
    assert np.abs(first - second).max() > 1e-3


@pytest.mark.parametrize("priors", [None, PRIORS])
@each_pair
def test_the_default_solvers_divisor_depends_on_the_version(Ours, Theirs, priors):
    want = posteriors(Theirs(priors=priors))
    close(posteriors(Ours(shrinkage=0, priors=priors, ddof=SVD_DDOF)), want)
    differ(posteriors(Ours(shrinkage=0, priors=priors, ddof=1 - SVD_DDOF)), want)


@pytest.mark.parametrize("shrinkage", [None, 0.3])
@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
def test_ldas_other_solvers_are_maximum_likelihood(solver, shrinkage):
    theirs = LinearDiscriminantAnalysis(solver=solver, shrinkage=shrinkage)
    close(
        posteriors(da.LDA(shrinkage=shrinkage or 0, shrinkage_target="identity")),
        posteriors(theirs),
    )


@pytest.mark.skipif(VERSION < (1, 8), reason="its QDA has one solver")
@pytest.mark.parametrize("shrinkage", [None, 0.3])
def test_qdas_eigen_solver_is_maximum_likelihood(shrinkage):
    theirs = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage)
    close(
        posteriors(da.QDA(shrinkage=shrinkage or 0, shrinkage_target="identity")),
        posteriors(theirs),
    )


def test_gaussian_nb_differs_only_by_its_smoothing():
    weights = 1 + np.arange(len(y)) % 3
    theirs = GaussianNB(var_smoothing=0).fit(X, y, sample_weight=weights)
    close(
        da.NaiveQDA(shrinkage=0).fit(X, y, sample_weight=weights).predict_proba(X),
        theirs.predict_proba(X),
    )
    wide = X * [1e4, 1, 1, 1]
    added = GaussianNB().fit(wide, y).var_ - da.NaiveQDA(shrinkage=0).fit(wide, y).covariance_
    close(added[:, 1:], 1e-9 * wide[:, 0].var())


def test_reg_param_shrinks_towards_the_unscaled_identity():
    plain = da.QDA(shrinkage=0, ddof=SVD_DDOF).fit(X, y)
    shrunk = 0.7 * plain.covariance_ + 0.3 * np.eye(4)
    built = da.QDA.from_parameters(plain.means_, shrunk, priors=plain.priors_)
    want = posteriors(QuadraticDiscriminantAnalysis(reg_param=0.3))
    close(built.predict_proba(X), want)
    differ(posteriors(da.QDA(ddof=SVD_DDOF, shrinkage=0.3, shrinkage_target="identity")), want)


@pytest.mark.filterwarnings("ignore:The priors do not sum to 1")
@each_pair
def test_priors_that_it_rescales_are_refused(Ours, Theirs):
    close(
        posteriors(Ours(shrinkage=0, priors=PRIORS, ddof=SVD_DDOF)),
        posteriors(Theirs(priors=[2, 3, 5])),
    )
    with pytest.raises(ValueError, match="divide them by their sum"):
        Ours(priors=[2, 3, 5]).fit(X, y)


@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
def test_its_other_solvers_weight_the_covariance_by_the_priors(solver):
    theirs = LinearDiscriminantAnalysis(solver=solver, priors=PRIORS).fit(X, y)
    close(np.tensordot(PRIORS, da.QDA(shrinkage=0).fit(X, y).covariance_, 1), theirs.covariance_)
    differ(da.LDA(priors=PRIORS).fit(X, y).covariance_, theirs.covariance_)


def test_a_threshold_is_the_log_odds_of_its_probability():
    want = FixedThresholdClassifier(da.LDA(), threshold=0.2).fit(X, y == 1).predict(X)
    same(da.LDA(threshold=np.log(0.2 / 0.8)).fit(X, y == 1).predict(X), want)
    assert (da.LDA(threshold=0.2).fit(X, y == 1).predict(X) != want).any()


def test_a_row_at_the_threshold_goes_the_other_way():
    rows, labels = [[-3], [-1], [1], [3]], [0, 0, 1, 1]
    same(FixedThresholdClassifier(da.LDA(), threshold=0.5).fit(rows, labels).predict([[0]]), [1])
    same(da.LDA(threshold=0).fit(rows, labels).predict([[0]]), [0])


@each_pair
def test_cross_val_predict_agrees_only_with_fixed_priors(Ours, Theirs):
    def refits(priors):
        model = Theirs(priors=priors)
        return cross_val_predict(model, X, y, cv=LeaveOneOut(), method="predict_proba")

    ours = da.leave_one_out(Ours(shrinkage=0, ddof=SVD_DDOF), X, y)
    close(ours, refits(np.bincount(y) / len(y)))
    differ(ours, refits(None))


def test_n_components_changes_only_the_projection():
    ours = da.LDA(ddof=SVD_DDOF, n_components=1).fit(X, y)
    theirs = LinearDiscriminantAnalysis(n_components=1).fit(X, y)
    close(ours.transform(X), theirs.transform(X) * np.sign(ours.scalings_ * theirs.scalings_)[0, 0])
    close(ours.predict_proba(X), posteriors(LinearDiscriminantAnalysis()))


def test_a_second_fit_on_the_projection_is_masss_dimen():
    rows, labels = load_iris(return_X_y=True)
    reduced = make_pipeline(da.LDA(ddof=1, n_components=1), da.LDA(ddof=1)).fit(rows, labels)
    # From R: predict(lda(iris[1:4], iris$Species), dimen=1)$posterior[c(71, 84, 134), 3]
    close(
        reduced.predict_proba(rows)[[70, 83, 133], 2], [0.41389674598, 0.93986492502, 0.51123717003]
    )


def test_decision_functions_differ_by_a_term_that_a_row_shares():
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    gap = da.LDA().fit(X, y).decision_function(X) - theirs.decision_function(X)
    close(np.ptp(gap, axis=1), 0)


def test_its_lda_ignores_a_column_that_is_constant_within_classes():
    rows = np.c_[X, y]
    theirs = LinearDiscriminantAnalysis().fit(rows, y)
    close(theirs.predict_proba(rows), posteriors(da.LDA(ddof=SVD_DDOF)))
    with pytest.warns(da.SingularCovarianceWarning):
        ours = da.LDA().fit(rows, y)
    assert theirs.score(rows, y) < ours.score(rows, y) == 1


def test_roc_thresholds_lie_midway_between_its_own():
    labels, scores = y == 1, X[:, 0].round(1)
    fpr, tpr, thresholds = roc_curve(labels, scores, drop_intermediate=False)
    curve = da.roc(labels, scores)
    close(curve.fpr, fpr)
    close(curve.tpr, tpr)
    close(curve.thresholds[1:-1], (thresholds[1:-1] + thresholds[2:]) / 2)
    assert len(roc_curve(labels, scores)[0]) < len(curve.fpr)

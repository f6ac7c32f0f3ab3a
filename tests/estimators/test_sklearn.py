"""At home in scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks

import discriminant as da
from support import close, clouds, each_estimator, printed_by

X, y = clouds([60, 50], 3)
FRAME = pd.DataFrame(X, columns=list("abc"), index=range(500, 610))


@pytest.mark.filterwarnings("ignore")
@each_estimator
def test_check_estimator(Model):
    results = checks.check_estimator(Model(), on_fail=None)
    assert sum(r["status"] == "passed" for r in results) > 40
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if sklearn.__version__.startswith("1.6.") and Model is da.FisherDiscriminant:
        del failed["check_sample_weight_equivalence_on_dense_data"]  # its two label sets differ
    assert failed == {}
    checks.check_dataframe_column_names_consistency(Model.__name__, Model())


@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_set_output_transform_polars,
    ],
)
@pytest.mark.parametrize("Model", [da.LDA, da.FisherDiscriminant])
def test_transformer_checks(Model, check):
    check(Model.__name__, Model())


def test_pipeline_output():
    pipeline = clone(make_pipeline(StandardScaler(), da.LDA()).set_output(transform="pandas"))
    projected = pipeline.fit_transform(FRAME, y)
    assert projected.index.equals(FRAME.index)
    assert projected.columns.tolist() == pipeline.get_feature_names_out().tolist() == ["lda0"]
    assert isinstance(da.LDA().set_output(transform="polars").fit_transform(X, y), pl.DataFrame)


def test_grid_search_in_worker_processes():
    grid = {"pooling": [0, 1], "shrinkage": [None, "auto"]}
    parallel, serial = (GridSearchCV(da.QDA(), grid, n_jobs=n).fit(X, y) for n in (2, 1))
    close(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])


@each_estimator
def test_calibration(Model):
    calibrated = CalibratedClassifierCV(Model()).fit(X, y, sample_weight=1 + y)
    assert da.roc_auc(y, calibrated.predict_proba(X)[:, 1]) > 0.8


@each_estimator
def test_metadata_routing(Model):
    weights = 1 + np.arange(110) % 5
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            cross_validate(Model(), X, y, params={"sample_weight": weights})
        model = Model().set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
        result = cross_validate(
            model, X, y, params={"w": weights}, return_estimator=True, return_indices=True
        )
    rows = result["indices"]["train"][0]
    want = Model().fit(X[rows], y[rows], sample_weight=weights[rows])
    close(result["estimator"][0].means_, want.means_)


def test_repr_shows_what_was_changed():
    assert repr(da.QDA()) == "QDA()"
    assert repr(da.LDA(priors=[0.5, 0.5], ddof=1)) == "LDA(priors=[0.5, 0.5], ddof=1)"
    with pytest.raises(ValueError, match="'solver' for LDA"):
        da.LDA().set_params(ddof=1, solver="svd")


def test_scikit_learns_error_before_fit():
    with pytest.raises(NotFittedError):
        da.LDA().predict(X)


def test_nothing_but_numpy_is_imported():
    code = """
import sys, numpy
before = set(sys.modules)
import discriminant as da
da.LDA().fit([[0], [1], [3], [5]], [0, 0, 1, 1]).transform([[2]])
imported = {name.split(".")[0] for name in set(sys.modules) - before}
print(imported - sys.stdlib_module_names - {"numpy"})
"""
    assert printed_by(code, prelude="") == "{'discriminant'}"


@each_estimator
def test_habits_from_gaussian_nb(Model):
    weights = 1 + np.arange(110) % 3
    named = Model().fit(X, y, sample_weight=weights)
    for model in (Model().fit(X, y, weights), Model().partial_fit(X, y, [0, 1], weights)):
        close(model.decision_function(X), named.decision_function(X))
    assert (
        named.score(X, y, weights) == named.score(X, y, sample_weight=weights) != named.score(X, y)
    )
    assert named._estimator_type == "classifier"


@pytest.mark.parametrize("model", [da.LDA(), da.DiscriminantCV(), da.Stepwise()], ids=repr)
def test_the_feature_names_can_be_set_and_cleared(model):
    import pandas as pd

    rows, labels = clouds([30, 30], 2, gap=3)
    use = getattr(model.fit(rows, labels), "predict_proba", None) or model.transform
    expected = use(rows)
    model.feature_names_in_ = ["u", "v"]
    with pytest.raises(ValueError, match="feature names should match"):
        use(pd.DataFrame(rows, columns=["a", "b"]))
    with pytest.raises(ValueError, match="None or 2 strings"):
        model.feature_names_in_ = ["u"]
    model.feature_names_in_ = None
    assert not hasattr(model, "feature_names_in_")
    np.testing.assert_array_equal(use(pd.DataFrame(rows, columns=["a", "b"])), expected)


def test_the_selector_puts_columns_back_in_their_places():
    rows, labels = clouds([30, 30], 5, gap=3)
    selector = da.Stepwise(max_features=2).fit(rows, labels)
    back = selector.inverse_transform(selector.transform(rows))
    np.testing.assert_array_equal(back, rows * selector.get_support())
    with pytest.raises(ValueError, match="X has 5 features"):
        selector.inverse_transform(rows)

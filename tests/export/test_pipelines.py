"""Whole pipelines, through skl2onnx."""

import numpy as np
import onnx
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import discriminant as da
from support import GAUSSIANS, close, clouds

X, y = clouds([60, 50, 40], 4)
NAMES = np.array(["a", "手首", "c"])
da.register_onnx_converters()


def exported(model, labels, dtype=np.float32, **settings):
    pipeline, rows = make_pipeline(StandardScaler(), model).fit(X, labels), X.astype(dtype)
    graph = to_onnx(pipeline, rows[:1], **settings)
    onnx.checker.check_model(graph, full_check=True)
    predicted, values = onnxruntime.InferenceSession(graph.SerializeToString()).run(
        None, {"X": rows}
    )
    assert list(predicted) == pipeline.predict(rows).tolist()
    return pipeline, values


@pytest.mark.parametrize(
    ("dtype", "opset", "tolerance"), [("f4", None, 1e-5), ("f4", 13, 1e-5), ("f8", 18, 1e-9)]
)
@pytest.mark.parametrize(
    "model",
    [
        *(Model(reject=da.Reject("none", 0.6, 6)) for Model in GAUSSIANS.values()),
        da.DiscriminantCV(),
    ],
    ids=repr,
)
def test_a_pipeline_gives_labels_and_posteriors(model, dtype, opset, tolerance):
    pipeline, values = exported(
        model, NAMES[y], dtype, options={"zipmap": False}, target_opset=opset
    )
    close(values, pipeline.predict_proba(X), tolerance)


@pytest.mark.parametrize("labels", [NAMES[y], y * 10, y > 0, y.astype(float)])
def test_by_default_the_posteriors_come_by_label(labels):
    pipeline, values = exported(da.QDA(), labels)
    close([[row[k] for k in pipeline.classes_] for row in values], pipeline.predict_proba(X), 1e-5)


def test_fisher_gives_its_score():
    pipeline, values = exported(da.FisherDiscriminant(), y > 0)
    close(values, pipeline.decision_function(X), 1e-5)


def test_a_projection_in_the_middle_is_refused():
    with pytest.raises(ValueError, match="LDA can be exported only as the last step"):
        to_onnx(make_pipeline(da.LDA(), da.QDA()).fit(X, y), X[:1])


@pytest.mark.parametrize("options", [None, {"zipmap": False}])
@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(da.LDA(), {"shrinkage": [0.1, 0.2]}),
        make_pipeline(da.Stepwise(max_features=2), da.QDA()),
    ],
    ids=["search", "selection"],
)
def test_wrappers_and_the_selector_export(model, options):
    pipeline, values = exported(model, NAMES[y], options=options)
    table = values if options else [[row[k] for k in pipeline.classes_] for row in values]
    close(table, pipeline.predict_proba(X), 1e-5)


def test_a_step_that_gives_back_its_rows_needs_consent():
    labels = np.where(np.arange(len(y)) < 3, 3, y)
    with pytest.raises(ValueError, match="reveal_rows"):
        exported(da.QDA(), labels)
    exported(da.QDA(), labels, np.float64, options={da.QDA: {"reveal_rows": True}})


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("Model", [*GAUSSIANS.values(), da.FisherDiscriminant])
def test_a_graph_gives_no_class_to_a_row_that_is_not_finite(Model, dtype, bad):
    graph, rows = Model().fit(X, y > 0).to_onnx(dtype=dtype), X[:3].astype(dtype)
    rows[1, 2] = bad
    with pytest.raises(Exception, match="X_has_NaN"):
        onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": rows})

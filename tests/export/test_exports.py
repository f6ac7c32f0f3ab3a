"""Generated C and ONNX, against the model that they came from."""

import ctypes
import json
import re
import subprocess
import warnings

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import clone

import discriminant as da
from discriminant._export import onnx_graph
from support import GAUSSIANS, close, clouds, compiled, peak_growth, same
from systems import WINDOWS, posix_only

X3, y3 = clouds([60, 50, 40], 5, gap=0.6)
X2, y2 = clouds([70, 50], 5, gap=0.6)
AWKWARD = np.array(['*/ "a" \\', "??/\n%s $n", "手首1"])


def fitted(model, X, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", da.CollinearityWarning)
        return model.fit(X, y), np.asarray(X)


def cases():
    dead = np.c_[X3, np.full(150, 0.1), X3[:, 0]]
    for Model in GAUSSIANS.values():
        yield fitted(Model(), pd.DataFrame(X3[:, :3] + 1e4, columns=AWKWARD), AWKWARD[y3])
        yield fitted(Model(threshold=0.7), X2, y2 == 1)
        yield fitted(Model(costs=[[0, 1, 5], [9, 0, 1], [1, 1, 0]]), dead, y3 * 10)
        yield fitted(Model(priors=[0, 0.5, 0.5]), X3 + 1e5 * (y3 == 2)[:, None], y3.astype(float))
    yield fitted(da.LDA(temperature=3, threshold=0.2), X2 + 100, y2)
    yield fitted(da.LDA(temperature=3), X3 + 1e5 * (y3 == 2)[:, None], y3)
    yield fitted(da.QDA(temperature=0.5, costs=[[0, 1, 5], [9, 0, 1], [1, 1, 0]]), X3, y3)
    yield fitted(da.NaiveQDA(temperature=40), X3, y3)
    yield fitted(da.LDA(threshold=-np.inf), X2[:, :1], y2)
    yield fitted(da.QDA(costs=[[0, 1e-60], [4e-60, 0]]), X2, y2)
    for features in (1, 8, 11, 17, 32):  # around the bands of a triangle in C
        yield fitted(da.QDA(), *clouds([90, 80, 70], features))
    yield fitted(da.FisherDiscriminant(threshold=0.3), X2 + 1e4, y2)
    yield fitted(da.LDA(shrinkage="auto", priors="uniform"), *clouds([7, 5, 6], 300))
    yield da.QDA().partial_fit(X2, y2, classes=[0, 1, 2]), X2
    yield fitted(da.LDA(threshold=np.inf), X2, y2)
    for Model in GAUSSIANS.values():
        yield fitted(Model(reject=da.Reject(-1, 0.5, 7), temperature=1.3), X3 + 100, y3)
    yield fitted(da.LDA(reject=da.Reject(-1, None, 7), threshold=0.4), X2, y2)
    yield fitted(da.QDA(reject=da.Reject(-1, 0.4), costs=[[0, 1], [3, 0]]), X2, y2)
    for Model in GAUSSIANS.values():  # few rows bring offsets and a temperature
        yield fitted(Model(), *clouds([2, 9, 4], 6, gap=0.5))
    yield fitted(da.LDA(reject=da.Reject(-1, 0.6, 5)), *clouds([2, 9], 6, gap=0.5))
    yield fitted(da.FisherDiscriminant(), *clouds([2, 9], 6))


CASES = list(cases())
TOLERANCES = {"float64": 1e-9, "float32": 2e-5}
each_case = pytest.mark.parametrize("number", range(len(CASES)))
each_dtype = pytest.mark.parametrize("dtype", TOLERANCES)


def expected(model, X):
    return getattr(model, "predict_proba", model.decision_function)(X)


@pytest.fixture(scope="module", params=["-O0", "-O1 -ffast-math"])
def library(tmp_path_factory, request):
    """Every header in one translation unit."""
    if WINDOWS:
        pytest.skip("needs a Unix compiler")
    folder, source = tmp_path_factory.mktemp("generated"), ""
    for number, (model, _) in enumerate(CASES):
        for dtype, real in [("float64", "double"), ("float32", "float")]:
            n = f"m{number}_{dtype}"
            (folder / f"{n}.h").write_text(
                model.to_c(n, dtype=dtype, reveal_rows=True), encoding="ascii"
            )
            source += f'#include "{n}.h"\n' * 2 + (
                f"int run_{n}(const {real} *x, {real} *out) "
                f"{{ {n}_predict_proba(x, out); return {n}_predict(x); }}\n"
            )
    source += "const char *label(int k) { return m0_float64_label(k); }\n"
    source += "const char *name(int j) { return m0_float64_feature_name((size_t)j); }\n"
    (folder / "use.c").write_text(source)
    strict = ["-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-pedantic", "-Werror"]
    for command in (
        ["cc", "-std=c99", *strict, *request.param.split(), "-fPIC", "-c", "use.c"],
        ["cc", "-shared", "use.o", "-lm", "-o", "use.so"],  # fast-math here would reach the process
        ["c++", *strict, "-fsyntax-only", "-x", "c++", "use.c"],
    ):
        subprocess.run(command, cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "use.so"))


@each_dtype
@each_case
def test_generated_c(library, number, dtype):
    model, X = CASES[number]
    run, rows = getattr(library, f"run_m{number}_{dtype}"), np.ascontiguousarray(X, dtype)
    want = expected(model, rows).reshape(len(rows), -1)
    out = np.full(want.shape, np.nan, dtype)
    chosen = [run(x.ctypes, p.ctypes) for x, p in zip(rows, out, strict=True)]
    same([-1 if k == -2 else model.classes_[k] for k in chosen], model.predict(rows))
    close(out, want, TOLERANCES[dtype])
    for bad in (np.nan, np.inf):
        x = np.r_[rows[0, :-1], bad].astype(dtype)
        out[0] = 0
        assert run(x.ctypes, out.ctypes) == -1
        assert np.isnan(out[0]).all()


def test_text_stays_text_in_c(library):
    library.label.restype = library.name.restype = ctypes.c_char_p
    for text in (library.label, library.name):
        same([text(k).decode() for k in range(3)], AWKWARD)
        assert text(3) is text(-1) is None


@each_dtype
@each_case
def test_onnx(number, dtype):
    model, X = CASES[number]
    graph, rows = model.to_onnx(dtype=dtype, reveal_rows=True), X.astype(dtype)
    onnx.checker.check_model(graph, full_check=True)
    assert [(o.domain, o.version, graph.ir_version) for o in graph.opset_import] == [("", 17, 8)]
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    for part in (rows, rows[:1]):
        labels, values = session.run(["label", "probabilities"], {"X": part})
        assert labels.tolist() == model.predict(part).tolist()
        close(values, expected(model, part), TOLERANCES[dtype])


def test_a_header_states_its_size_and_names_a_rejected_row(tmp_path):
    model = da.QDA(reject=da.Reject(AWKWARD[1], 0.9)).fit(X3, AWKWARD[y3])
    header = model.to_c("m", dtype="float32")
    tables = re.findall(r"static const float (\w+)\[", header)
    sizes = " + ".join(f"sizeof {table}" for table in tables)
    body = (
        f"int bytes(void) {{ return {sizes}; }} const char *label(int k) {{ return m_label(k); }}"
    )
    library = compiled(tmp_path, header, body)
    library.label.restype = ctypes.c_char_p
    assert library.label(-2).decode() == AWKWARD[1]
    assert f"take {library.bytes()} bytes" in header
    assert f"#define m_table_bytes {library.bytes()}\n" in header


def test_a_graph_carries_its_names():
    rows = pd.DataFrame(X3[:, :3], columns=AWKWARD[::-1])
    graph = da.LDA(reject=da.Reject("none", 0.9)).fit(rows, AWKWARD[y3]).to_onnx()
    assert {entry.key: json.loads(entry.value) for entry in graph.metadata_props} == {
        "class_names": AWKWARD.tolist(),
        "reject_label": "none",
        "feature_names": AWKWARD[::-1].tolist(),
    }


def test_bad_exports_are_refused():
    model = CASES[0][0]
    for name in ("", "1a", "a b", "a\n", "é", None):
        with pytest.raises(ValueError, match="C identifier"):
            model.to_c(name)
    with pytest.raises(ValueError, match="dtype must be"):
        model.to_onnx(dtype="float16")
    with pytest.raises(ValueError, match="range of float32"):
        da.LDA().fit(X2 * 1e-60, y2).to_c("tiny", dtype="float32")
    with pytest.raises(ValueError, match="as near 1 as min_posterior"):
        da.LDA(reject=da.Reject(-1, 1)).fit(X2, y2).to_onnx(dtype="float32")
    with pytest.raises(ValueError, match="cannot resolve column 0"):
        da.LDA().fit(np.c_[X2[:, 0], X2[:, 0] + 1e-6 * X2[:, 1]] + 5, y2).to_onnx(dtype="float32")
    with pytest.raises(ValueError, match="cannot resolve column 1"):
        da.QDA().fit(X2 + [0, 1e9, 0, 0, 0], y2).to_c("stamp", dtype="float32")


@each_dtype
@posix_only
def test_a_header_in_double_precision_objects_to_a_narrow_double(dtype):
    source = "#include <float.h>\n#undef DBL_MANT_DIG\n#define DBL_MANT_DIG 24\n"
    source += da.LDA().fit(X2, y2).to_c("m", dtype=dtype).replace("#include <float.h>", "")
    words = ["cc", "-fsyntax-only", "-xc", "-"]
    said = subprocess.run(words, input=source, capture_output=True, text=True).stderr
    assert ("float32" in said) == (dtype == "float64")


@pytest.mark.parametrize("Model", [da.QDA, da.NaiveQDA])
def test_no_tensor_of_a_graph_outgrows_its_result(Model):
    X, y = clouds([20] * 23, 4)
    model = Model().fit(X, y)
    graph = model.to_onnx()
    tensors = onnx.shape_inference.infer_shapes(graph, strict_mode=True).graph.value_info
    sizes = [np.prod([n.dim_value or 1 for n in t.type.tensor_type.shape.dim]) for t in tensors]
    assert max(sizes) == 23
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    close(session.run(None, {"X": X})[1], model.predict_proba(X))


@each_dtype
def test_a_wide_linear_model_is_exported_without_a_matrix(dtype):
    X, y = clouds([4, 4, 4], 17_000)
    model = da.LDA(shrinkage="auto").fit(X, y)
    assert model.to_onnx(dtype=dtype).ByteSize() < 5 * X[0].nbytes


@each_dtype
@pytest.mark.parametrize(
    "model", [da.QDA(), da.LDA(reject=da.Reject(-1, max_distance=9.0))], ids=["QDA", "distances"]
)
def test_an_export_past_its_limit_is_refused_before_it_is_built(model, dtype):
    X, y = clouds([4, 4, 4], 24_000)
    model = clone(model).set_params(shrinkage="auto").fit(X, y)

    def export():
        with pytest.raises(ValueError, match="numbers, past the limit of 10,000,000; use save"):
            model.to_c("wide", dtype=dtype)
        with pytest.raises(ValueError, match="ONNX's limit of 2 GiB"):
            model.to_onnx(dtype=dtype)

    export()  # once for the imports
    assert peak_growth(export) < X.nbytes


def test_the_limit_of_a_header_counts_its_numbers():
    X, y = clouds([4, 4], 3161)  # 2 (d (d + 1) / 2 + 2 d) is just past ten million
    with pytest.raises(ValueError, match="would hold 10,007,726 numbers"):
        da.QDA(shrinkage=0.5).fit(X, y).to_c("wide")


def test_a_marker_column_leaves_a_wide_export_linear():
    X, y = clouds([7, 9, 8], 400)
    X[:, 5] = y == 0
    with pytest.warns(da.SingularCovarianceWarning):
        repaired = da.LDA(shrinkage=0).fit(X, y)
    for model in (da.LDA().fit(X, y), repaired):
        graph, rows = model.to_onnx(), (X[:12] + X[12:]) / 2
        assert graph.ByteSize() < 5 * X[0].nbytes
        session = onnxruntime.InferenceSession(graph.SerializeToString())
        close(session.run(None, {"X": rows})[1], model.predict_proba(rows), 1e-6)
    with pytest.raises(ValueError, match="float32 cannot resolve column 5.*float64"):
        model.to_c("marked", dtype="float32")


def test_a_wide_quadratic_model_is_exported_with_its_triangles():
    X, y = clouds([7, 9], 260)
    model, rows = da.QDA(shrinkage=0.9).fit(X, y), (X[:8] + X[8:]) / 2
    session = onnxruntime.InferenceSession(model.to_onnx(reveal_rows=True).SerializeToString())
    close(np.log(session.run(None, {"X": rows})[1]), model.predict_log_proba(rows))


@pytest.mark.parametrize("Model", GAUSSIANS.values())
def test_the_size_limit_counts_the_whole_graph(Model, monkeypatch):
    model = Model().fit(*clouds([250] * 3, 120))
    monkeypatch.setattr(onnx_graph, "MAX_BYTES", model.to_onnx().ByteSize() - 1)
    with pytest.raises(ValueError, match="ONNX's limit"):
        model.to_onnx()

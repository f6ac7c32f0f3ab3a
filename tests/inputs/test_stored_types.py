"""Integers, 16-bit floats and columns of vectors are read as they are stored."""

import ctypes
import tracemalloc

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import discriminant as da
from discriminant._cli import main
from support import GAUSSIANS, close, clouds, same

INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
TYPES = [*INTEGERS, "float16", ml_dtypes.bfloat16]
LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "scattered": lambda X: X.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "padded": lambda X: np.hstack([X, X])[:, : X.shape[1]],
}


def stored(sizes, features, dtype):
    X, y = clouds(sizes, features)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return (15 * X.clip(-4, 4) + (60 if np.dtype(dtype).kind == "u" else 0)).astype(dtype), y


@pytest.mark.kernel
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_and_layout_gives_the_results_of_float64(dtype, layout):
    # These shapes reach the short rows, both screens, several blocks and the low-rank form.
    for Model, sizes, features in [
        (da.LDA, [90, 70], 1),
        (da.NaiveQDA, [90, 70], 3),
        (da.QDA, [700, 500, 401], 13),
        (da.LDA, [1100, 1001], 67),
        (da.LDA, [80] * 33, 9),
        (da.LDA, [9, 12, 8], 300),
    ]:
        X, y = stored(sizes, features, dtype)
        rows, plain = LAYOUTS[layout](X), Model().fit(X.astype(float), y)
        close(Model().fit(rows, y).covariance_, plain.covariance_)
        same(plain.predict_log_proba(rows), plain.predict_log_proba(X.astype(float)))
        same(plain.predict(rows), plain.predict(X.astype(float)))
        assert plain.predict_one(rows[0]) == plain.predict(rows[:1]) == plain.predict(X)[0]


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", TYPES)
def test_extreme_values_are_read_exactly(dtype):
    if dtype in INTEGERS:
        values = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 1] * 11, dtype)
    else:
        values = np.arange(2**16, dtype="uint16").view(dtype)
        with np.errstate(invalid="ignore"):
            values = values[np.isfinite(values.astype("float32"))]
    model = da.LDA.from_parameters([[-0.5], [0.5]], [[1]])
    expected = model.decision_function(values.astype(float)[:, None])
    close(expected, values.astype(float))
    same(model.decision_function(values[:, None]), expected)
    same(model.decision_function(values.repeat(2)[::2, None]), expected)


@pytest.mark.kernel
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", TYPES[-2:])
def test_a_value_that_is_not_finite_is_named(dtype, bad):
    X, y = stored([60, 60], 20, dtype)
    model, X[77, 18] = da.LDA().fit(X, y), bad
    for call in (model.predict, lambda X: da.QDA().fit(X, y)):
        with pytest.raises(ValueError, match="row 77, column 18"):
            call(X)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", *TYPES[-2:]])
@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: da.cross_validate(da.QDA(), X, y).posteriors,
        lambda X, y: da.leave_one_out(da.LDA(), X, y),
        lambda X, y: da.permutation_test(da.LDA(), X, y, n_permutations=9, random_state=0).null,
        lambda X, y: da.QDA(robust=True).fit(X, y).means_,
        lambda X, y: da.LDA(missing="marginalize").fit(X, y).transform(X),
        lambda X, y: da.LDA(half_life=99).partial_fit(X, y).learn_one(X[0], 1).means_,
        lambda X, y: da.LDA(reject=da.Reject(-1, max_distance=6)).fit(X, y).predict(X),
        lambda X, y: da.LDA().fit(X, y).adapt(X[::3]).predict_proba_one(X[0]),
        lambda X, y: da.Stepwise().fit_transform(X, y),
        lambda X, y: da.summary(X, y).eigenvalues,
    ],
)
def test_every_operation_takes_them(call, dtype):
    X, y = stored([60, 50, 40], 5, dtype)
    close(call(X, y), call(X.astype(float), y))


@pytest.mark.parametrize("Model", GAUSSIANS.values())
@pytest.mark.parametrize("hold", [np.asarray, lambda X: pd.DataFrame(X, copy=False)])
def test_the_rows_are_not_copied(Model, hold):
    X, y = stored([20_000, 20_000], 40, "uint8")
    rows, y = hold(X), y.astype("uint8")
    tracemalloc.start()
    Model().fit(rows, y).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize("dtype", TYPES[-2:])
def test_rounding_to_sixteen_bits_does_not_hide_a_collinear_column(dtype):
    X, y = clouds([200, 200], 2)
    with pytest.warns(da.CollinearityWarning):
        model = da.LDA().fit(np.c_[X, X.sum(axis=1) / 3].astype(dtype), y)
    assert model.rank_ == 2


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Bfloat16DLPack(OnlyDLPack):
    """NumPy exports the bits as uint16, and the capsule's type code is then changed."""

    def __dlpack__(self, **options):
        capsule = self.array.view("uint16").__dlpack__()
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_uint8.from_address(tensor + ctypes.sizeof(ctypes.c_void_p) + 12).value = 4
        return capsule


@pytest.mark.parametrize("layout", LAYOUTS)
def test_bfloat16_is_read_through_dlpack(layout):
    X, y = stored([30, 30], 4, ml_dtypes.bfloat16)
    rows, plain = Bfloat16DLPack(LAYOUTS[layout](X)), da.LDA().fit(X.astype(float), y)
    close(da.LDA().fit(rows, y).predict_proba(rows), plain.predict_proba(X.astype(float)))
    same(plain.predict_proba_one(Bfloat16DLPack(X[3])), plain.predict_proba_one(X[3].astype(float)))


def lists(X):
    return pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])


@pytest.mark.parametrize(
    "column",
    [
        lambda X: pd.Series(list(X)),
        lambda X: pd.Series(X.tolist()),
        lambda X: pd.Series(list(X)).to_numpy(),
        lambda X: lists(np.vstack([X, X]))[len(X) :],
        lambda X: pa.chunked_array([lists(X[:9]), lists(X[9:])]),
        lambda X: pa.array(X.tolist()),
        pa.FixedShapeTensorArray.from_numpy_ndarray,
        lambda X: pl.Series(X),
        lambda X: pl.Series(X.tolist()),
        OnlyDLPack,
    ],
)
def test_a_column_of_vectors_is_a_table(column):
    X, y = stored([30, 30], 4, "float32")
    close(da.LDA().fit(column(X), y).predict_proba(column(X)), da.LDA().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("cell", "fault"), [(None, "NaN.* row 2"), ([1.0], "row 2 of X has 1 value")]
)
@pytest.mark.parametrize("hold", [pd.Series, pa.array])
def test_a_missing_or_short_vector_is_named(cell, fault, hold):
    with pytest.raises(ValueError, match=fault):
        da.LDA().fit(hold([[1.0, 2], [2, 1], cell, [3, 3]]), [0, 0, 1, 1])


def permuted_tensors(X):
    """Tensors of 2 by 3 by 4, which are stored as 4 by 2 by 3."""
    kind = pa.fixed_shape_tensor(pa.float32(), [4, 2, 3], permutation=[1, 2, 0])
    values = X.reshape(-1, 2, 3, 4).transpose(0, 3, 1, 2).reshape(len(X), -1)
    return pa.ExtensionArray.from_storage(kind, lists(values))


def test_a_permuted_tensor_is_read_in_its_logical_order(tmp_path):
    X, y = stored([30, 30], 24, "float32")
    same(da.LDA().fit(permuted_tensors(X), y).means_, da.LDA().fit(X, y).means_)
    pq.write_table(pa.table({"e": permuted_tensors(X), "y": y}), tmp_path / "rows.parquet")
    main(["fit", str(tmp_path / "rows.parquet"), "--label", "y", "-o", str(tmp_path / "m.dsc")])
    close(da.load(tmp_path / "m.dsc").means_, da.LDA().fit(X, y).means_)


@pytest.mark.parametrize(
    ("dtype", "mean", "deviation"), [("float16", 1013, 1), (ml_dtypes.bfloat16, 100, 0.7)]
)
@pytest.mark.parametrize(
    "hold", [np.asarray, lambda X: pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0})]
)
def test_a_sixteen_bit_column_that_varies_by_a_few_steps_is_kept(dtype, mean, deviation, hold):
    rng, y = np.random.default_rng(0), np.arange(3000) % 2
    X = np.c_[mean + deviation * rng.normal(1.8 * y), rng.normal(size=3000)].astype(dtype)
    assert da.LDA().fit(hold(X), y).score(hold(X), y) > 0.78


def test_bfloat16_from_dlpack_serves_wherever_numbers_do():
    X, y = stored([30, 30], 4, ml_dtypes.bfloat16)
    plain, hold = X.astype(float), Bfloat16DLPack
    assert da.roc_auc(hold(y.astype(X.dtype)), hold(X[:, 0])) == da.roc_auc(y, plain[:, 0])
    same(da.Stepwise().fit_transform(hold(X), y), da.Stepwise().fit_transform(plain, y))
    assert da.reference.compare(da.LDA(), hold(X), y).max_posterior_error < 1e-9


def test_a_column_of_vectors_keeps_its_index_and_gives_single_rows():
    X, y = stored([30, 30], 4, "float32")
    model, column = da.LDA().fit(X, y), pd.Series(list(X), np.arange(60) + 500)
    assert model.set_output(transform="pandas").transform(column).index.equals(column.index)
    same(model.predict_proba_one(lists(X)[7]), model.predict_proba_one(X[7]))


def test_a_frame_with_vectors_gets_advice_that_works():
    with pytest.raises(ValueError, match="column 'e'.*pass that column alone"):
        da.LDA().fit(pd.DataFrame({"e": list(np.eye(4))}), [0, 0, 1, 1])

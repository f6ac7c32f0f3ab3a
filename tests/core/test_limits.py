"""Sizes that must work, sizes that are refused, and the memory that a fit takes."""

import numpy as np
import pytest

import discriminant as da
from support import printed_by, same
from systems import linux_only


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
def test_4096_features_with_a_full_covariance():
    y = np.arange(4500) % 2
    X = np.random.default_rng(0).standard_normal((4500, 4096), np.float32) + y[:, None]
    model = da.LDA(shrinkage=0).fit(X, y)
    assert model.rank_ == 4096
    same(model.predict(X), y)


def test_200_000_features_with_diagonal_covariances():
    y = np.arange(40) % 2
    X = np.random.default_rng(0).standard_normal((40, 200_000), np.float32) + y[:, None]
    model = da.NaiveQDA().fit(X, y)
    same(model.predict(X), y)
    assert model.predict_one(X[1]) == 1


@pytest.mark.parametrize("Model", [da.LDA, da.QDA, da.NaiveQDA])
def test_10_000_classes(Model):
    y = np.arange(120_000) % 10_000
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 30 * np.c_[y // 100, y % 100]
    same(Model().fit(X, y).predict(X[:10_000:7]), y[:10_000:7])


@pytest.mark.parametrize(
    ("Model", "rows", "features", "classes", "cause"),
    [
        (da.LDA, 10**6, 16_385, 2, "limit of 16384 for a full covariance; use NaiveLDA"),
        (da.NaiveLDA, 100, 10**10, 2, "limit of 1048576"),
        (da.NaiveLDA, 10**6, 10**5, 10**6, "limit of 65536 classes"),
        (da.QDA, 10**6, 4096, 1000, "limit of 4 GiB"),
    ],
)
def test_limits_are_checked_before_conversion(Model, rows, features, classes, cause):
    """Converting any of these inputs to floats would exhaust the memory."""
    with pytest.raises(ValueError, match=cause):
        Model().fit(np.broadcast_to(np.int8(1), (rows, features)), np.arange(rows) % classes)


@linux_only
def test_the_measure_of_memory_sees_a_call_that_reuses_freed_memory():
    growth = printed_by("""
from support import peak_growth
allocate = lambda: [np.ones(32_000, "u1") for _ in range(1000)]
pin = allocate()[-1]  # keeps the heap from shrinking by itself
print(peak_growth(allocate))
""")
    assert int(growth) == pytest.approx(32e6, abs=4e6)


@linux_only
@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "C"), ("f8", "F")])
def test_fit_reads_its_input_in_place(dtype, order):
    growth = printed_by(f"""
from support import peak_growth
X = np.empty((1_000_000, 32), "{dtype}", "{order}")
np.random.default_rng(0).random(dtype=X.dtype, out=X)
y = np.arange(len(X)) % 10
print(peak_growth(lambda: [M(n_threads=16).fit(X, y) for M in (da.LDA, da.QDA, da.NaiveQDA)]))
""")
    assert int(growth) < 32e6

"""Peak memory beyond the input. A call that passes its limit fails."""

import numpy as np
import pytest

import discriminant as da
from case import SHRINK, data
from measure import peak_growth
from wide_cases import wide_data

CHUNK_ROWS = 100_000
#: Resident memory can move by a huge page for no cause in the call.
NOISE = 2**21


def record(benchmark, name, limit, call):
    memory, _ = benchmark.pedantic(peak_growth, (call,))
    benchmark.extra_info["footprint"] = {"name": name, "bytes": memory}
    assert memory < limit
    return memory


@pytest.mark.parametrize("pieces", [1, 1000])
def test_the_measure_sees_an_allocation(pieces):
    """Even one that is freed before the call ends, and that reuses memory freed before it began."""

    def allocate():
        return [np.ones(32_000_000 // pieces, np.uint8) for _ in range(pieces)]

    _pin = allocate()[-1]  # keeps the heap from shrinking by itself
    assert peak_growth(lambda: len(allocate()))[0] == pytest.approx(32e6, abs=2 * NOISE)
    assert peak_growth(lambda: None)[0] < NOISE


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("rows", [1_000_000, 10_000_000])
def test_fit(benchmark, rows, dtype):
    X, y = data(rows, 32, 10)
    X = X.astype(dtype, copy=False)
    name = f"LDA, QDA and NaiveQDA fit, {rows:,} x 32, {dtype}"
    record(benchmark, name, 32e6, lambda: [M().fit(X, y) for M in (da.LDA, da.QDA, da.NaiveQDA)])


def stream(chunks):
    rng, model = np.random.default_rng(0), da.QDA()
    for _ in range(chunks):
        model.partial_fit(rng.random((CHUNK_ROWS, 8)), rng.integers(10, size=CHUNK_ROWS))
    assert model.statistics_.counts.sum() == chunks * CHUNK_ROWS


@pytest.mark.parametrize("rows", [10_000_000, 100_000_000])
def test_a_stream_needs_no_more_memory_for_more_rows(benchmark, rows):
    stream(2)  # what the first call sets up would raise the short stream's figure
    short, _ = peak_growth(lambda: stream(2))
    name = f"QDA partial_fit, {rows:,} x 8 generated rows, chunks included"
    chunks = max(rows // CHUNK_ROWS // SHRINK, 20)
    assert record(benchmark, name, 16e6, lambda: stream(chunks)) < short + NOISE


@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_few_rows(benchmark, Model):
    X, y = wide_data(80, 66_048, 2)
    name = f"{Model.__name__} fit and predict, 80 x 66,048, of {X.nbytes / 1e6:.0f} MB"
    record(benchmark, name, 12 * X.nbytes, lambda: Model().fit(X, y).predict(X))


@pytest.mark.parametrize("folds", [5, 500])
def test_many_folds(benchmark, folds):
    X, y = data(20_000, 128, 10)
    name = f"QDA cross_validate in {folds} folds, 20,000 x 128, 10 classes"
    record(benchmark, name, 64e6, lambda: da.cross_validate(da.QDA(), X, y, folds))


def test_many_classes(benchmark):
    X, y = data(100_000, 512, 1000)
    record(benchmark, "LDA fit, 100,000 x 512, 1,000 classes", 100e6, lambda: da.LDA().fit(X, y))
